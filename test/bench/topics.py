"""Topics on the sandbox's broker."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from confluent_kafka import KafkaError, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic


@dataclass(frozen=True)
class Topic:
    brokers: str
    name: str
    messages: int
    uncompressed_bytes: int


@contextmanager
def filled_topic(values: Iterable[bytes], partitions: int, compression: str) -> Iterator[Topic]:
    brokers = os.environ["KAFKA_BROKERS"]
    name = f"bench-{uuid.uuid4().hex[:8]}"
    admin = AdminClient({"bootstrap.servers": brokers, "log_level": 4})
    admin.create_topics([NewTopic(name, partitions)])[name].result()
    try:
        yield _produce(brokers, name, values, partitions, compression)
    finally:
        admin.delete_topics([name])[name].result()


def _produce(brokers: str, name: str, values: Iterable[bytes], partitions: int, compression: str) -> Topic:
    failures: list[KafkaError | None] = []

    def note_failure(error: KafkaError | None, _message: Message) -> None:
        failures.append(error)

    producer = Producer(
        {
            "bootstrap.servers": brokers,
            "compression.type": compression,
            "enable.idempotence": True,
            "linger.ms": 100,
            "delivery.report.only.error": True,
            "on_delivery": note_failure,
        }
    )
    producer.list_topics(name)
    messages = size = 0
    for value in values:
        while True:
            try:
                producer.produce(name, value, partition=messages % partitions)
                break
            except BufferError:
                producer.poll(0.05)
        messages += 1
        size += len(value)
    producer.flush()
    if failures:
        raise SystemExit(f"could not fill the topic: {failures[0]}")
    return Topic(brokers, name, messages, size)
