"""Topics, and writing to and reading from them."""

import json
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from confluent_kafka.cimpl import NewPartitions, NewTopic

from .polling import eventually

TIMEOUT = 60


def records(ids: Iterable[int]) -> list[dict[str, int]]:
    return [{"id": number} for number in ids]


def _encode(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict | list) else value


class Kafka:
    def __init__(self, brokers: str) -> None:
        self.brokers = brokers
        self._settings: dict[str, Any] = {
            "bootstrap.servers": brokers,
            "log_level": 0,
            "reconnect.backoff.max.ms": 200,
            "retry.backoff.ms": 10,
            "allow.auto.create.topics": False,
        }
        self.admin = AdminClient(self._settings)
        self._topics: list[str] = []

    def producer(self, settings: dict[str, Any]) -> Producer:
        return Producer({**self._settings, "linger.ms": 1, **settings})

    def consumer(self, settings: dict[str, Any]) -> Consumer:
        return Consumer({**self._settings, "group.id": "unused", "enable.auto.commit": False, **settings})

    def topic(self, partitions: int = 1, config: dict[str, str] | None = None) -> "Topic":
        topic = Topic(self, f"test-{uuid.uuid4().hex[:12]}")
        self._topics.append(topic.name)
        topic.create(partitions, config)
        return topic

    def delete_topics(self) -> None:
        """Every partition that is left behind would slow the broker's restarts."""
        if self._topics:
            wait(self.admin.delete_topics(self._topics).values(), TIMEOUT)


class Topic:
    def __init__(self, kafka: Kafka, name: str) -> None:
        self.kafka = kafka
        self.name = name
        self.partitions = 0

    def create(self, partitions: int, config: dict[str, str] | None = None) -> None:
        self.kafka.admin.create_topics([NewTopic(self.name, partitions, config=config or {})])[self.name].result()
        self._await_leaders(partitions)

    def grow(self, partitions: int) -> None:
        self.kafka.admin.create_partitions([NewPartitions(self.name, partitions)])[self.name].result()
        self._await_leaders(partitions)

    def delete(self) -> None:
        self.kafka.admin.delete_topics([self.name])[self.name].result()
        eventually(lambda: self.name not in self.kafka.admin.list_topics(timeout=TIMEOUT).topics)

    def delete_records(self, before: int, partition: int = 0) -> None:
        for deletion in self.kafka.admin.delete_records([TopicPartition(self.name, partition, before)]).values():
            deletion.result()

    def ends(self) -> list[int]:
        """The end offset of each partition, once each has a leader."""
        return eventually(self._ask_for_ends)

    def _ask_for_ends(self) -> list[int]:
        request = {TopicPartition(self.name, number): OffsetSpec.latest() for number in range(self.partitions)}
        try:
            # The client would otherwise go by what it has cached of the topic.
            self.kafka.admin.list_topics(self.name, timeout=TIMEOUT)
            answers = self.kafka.admin.list_offsets(request, request_timeout=TIMEOUT)
            return [answers[partition].result().offset for partition in request]
        except KafkaException:
            return []

    def _await_leaders(self, partitions: int) -> None:
        self.partitions = partitions
        self.ends()

    def read(self, isolation: str = "read_committed", to_end: bool = True) -> list[Any]:
        """The messages, partition by partition. Without `to_end`, it does not wait for open transactions."""
        settings = {"isolation.level": isolation, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        unread = dict(enumerate(self.ends()))
        found = []
        with closing(self.kafka.consumer(settings)) as consumer:
            # With no leader known, the client would ask for the first offsets only half a second later.
            consumer.list_topics(self.name, timeout=TIMEOUT)
            consumer.assign([TopicPartition(self.name, number, OFFSET_BEGINNING) for number in unread])
            while unread:
                message: Any = eventually(lambda: consumer.consume(1, 1))[0]
                if message.error() is None:
                    found.append(message)
                    continue
                assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                if not to_end or message.offset() >= unread.get(message.partition(), 0):
                    unread.pop(message.partition(), None)
        return sorted(found, key=lambda message: message.partition())

    def produce(self, values: Iterable[Any], codec: str = "none", **fields: Any) -> None:
        """Writes bytes, text, None, or dicts and lists as JSON, to the partitions in turn.

        `fields` apply to each message: partition, key, headers, timestamp (in ms).
        """
        self._send(self.kafka.producer({"compression.type": codec}), values, fields)

    def _send(self, producer: Producer, values: Iterable[Any], fields: dict[str, Any]) -> None:
        outcomes: list[Any] = []
        count = 0
        for count, value in enumerate(values, 1):
            placed = {"partition": (count - 1) % self.partitions, **fields}
            producer.produce(self.name, _encode(value), on_delivery=lambda error, _: outcomes.append(error), **placed)
        producer.flush(TIMEOUT)
        assert outcomes == [None] * count

    @contextmanager
    def transaction(self, values: Iterable[Any], abort: bool = False, **fields: Any) -> Iterator[None]:
        """Writes in a Kafka transaction, which stays open for the block."""
        producer = self.kafka.producer({"transactional.id": uuid.uuid4().hex})
        producer.init_transactions(TIMEOUT)
        producer.begin_transaction()
        self._send(producer, values, fields)
        open_ends = self.ends()
        yield
        (producer.abort_transaction if abort else producer.commit_transaction)(TIMEOUT)
        # The broker answers before it has written the marker.
        eventually(self.ends, lambda ends: ends > open_ends)

    @contextmanager
    def flowing(self, message: Callable[[int], Any] = lambda number: {"id": number}) -> Iterator[list[int]]:
        """Writes ids 0, 1, 2... for as long as the block lasts, each once. Yields the growing list of them."""
        producer = self.kafka.producer({"enable.idempotence": True})
        sent: list[int] = []
        outcomes: list[Any] = []
        done = threading.Event()

        def flow() -> None:
            while not done.wait(0.005):
                for number in range(len(sent), len(sent) + 5):
                    producer.produce(
                        self.name,
                        _encode(message(number)),
                        partition=number % self.partitions,
                        on_delivery=lambda error, _: outcomes.append(error),
                    )
                    sent.append(number)
                producer.poll(0)

        thread = threading.Thread(target=flow)
        thread.start()
        try:
            yield sent
        finally:
            done.set()
            thread.join()
        producer.flush(TIMEOUT)
        assert outcomes == [None] * len(sent)
