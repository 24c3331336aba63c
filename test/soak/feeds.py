"""The topics that streams read, and their producers."""

import time
from collections.abc import Callable
from random import Random
from typing import Any

from confluent_kafka import KafkaException
from integration.harness import Kafka, Registry, Topic

from .messages import PARTITIONS, Author, Message
from .patience import PATIENCE, Violation

COMPACTION = {"cleanup.policy": "compact", "segment.ms": "4000", "min.cleanable.dirty.ratio": "0.01"}


class Feed:
    def __init__(self, kafka: Kafka, name: str, seed: int, registry: Registry) -> None:
        self.is_transactional = name == "transactional"
        self.is_compacted = name == "compacted"
        self.topic = Topic(kafka, name)
        self.topic.create(PARTITIONS, COMPACTION if self.is_compacted else None)
        self.committed: list[Message] = []
        self.delivered_at = time.monotonic()
        self._random = Random(f"{seed} {name}")
        self._author = Author(self._random, self.is_compacted, registry if name == "avro" else None)
        settings = {"enable.idempotence": True, "linger.ms": 20, "compression.type": "lz4", "retry.backoff.ms": 50}
        self._producer = kafka.producer(settings | ({"transactional.id": name} if self.is_transactional else {}))
        self._errors: list[Any] = []
        if self.is_transactional:
            self._producer.init_transactions(PATIENCE)

    def step(self) -> None:
        # Now and then there are enough for the quicker way of inserting, or for reading and decoding ahead.
        [count] = self._random.choices([self._random.randint(6, 14), 400, 5000], [993, 5, 2])
        messages = [self._author.write() for _ in range(count)]
        if self._send_in_transaction(messages) if self.is_transactional else self._send(messages):
            self.committed += messages
            self.delivered_at = time.monotonic()
        elif not self.is_transactional:
            raise Violation(f"Kafka did not take the messages for {self.topic.name}: {self._errors}")

    def _send(self, messages: list[Message]) -> bool:
        self._errors.clear()
        for message in messages:
            self._producer.produce(
                self.topic.name,
                message.value,
                str(message.id),
                message.partition,
                on_delivery=lambda error, _: self._errors.append(error),
                headers={"serial": str(message.serial)},
            )
        self._producer.flush(PATIENCE)
        return self._errors == [None] * len(messages)

    def _send_in_transaction(self, messages: list[Message]) -> bool:
        is_wanted = self._random.random() < 0.8
        self._producer.begin_transaction()
        if self._send(messages) and is_wanted and self._end(self._producer.commit_transaction):
            return True
        self._end(self._producer.abort_transaction)
        return False

    def _end(self, ending: Callable[[float], None]) -> bool:
        try:
            ending(PATIENCE)
        except KafkaException as exception:
            if exception.args[0].txn_requires_abort():
                return False
            raise
        return True
