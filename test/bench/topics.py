"""Topics on the sandbox's broker."""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from . import message_files
from .datasets import Dataset

# Without stickiness, messages are spread evenly over the partitions however few they are.
PRODUCER_SETTINGS = ("enable.idempotence=true", "linger.ms=100", "sticky.partitioning.linger.ms=0")
# kcat reads a message and what ends it into a buffer of this size.
LARGEST_MESSAGE = "message.max.bytes=2000000"


@dataclass(frozen=True)
class Topic:
    brokers: str
    name: str
    partitions: int
    messages: int = 0

    def produce(self, path: Path, compression: str, keyed: bool = False) -> None:
        command = ["kcat", "-P", "-b", self.brokers, "-t", self.name, f"-Xcompression.type={compression}"]
        command += [f"-X{setting}" for setting in (*PRODUCER_SETTINGS, LARGEST_MESSAGE)]
        command += ["-K", message_files.KEY_END] if keyed else []
        subprocess.run([*command, "-D", message_files.MESSAGE_END, "-l", str(path)], check=True)

    def partition_sizes(self) -> list[int]:
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": "bench", "log_level": 4})
        try:
            return [consumer.get_watermark_offsets(TopicPartition(self.name, n))[1] for n in range(self.partitions)]
        finally:
            consumer.close()


def _await_leaders(topic: Topic) -> None:
    """The broker answers before it has made the partitions, and a busy one takes seconds over hundreds."""
    deadline = time.monotonic() + 60
    while True:
        try:
            topic.partition_sizes()
            return
        except KafkaException:
            if time.monotonic() > deadline:
                raise


@contextmanager
def empty_topic(partitions: int, config: dict[str, str] | None = None) -> Iterator[Topic]:
    topic = Topic(os.environ["KAFKA_BROKERS"], f"bench-{uuid.uuid4().hex[:8]}", partitions)
    admin = AdminClient({"bootstrap.servers": topic.brokers, "log_level": 4})
    admin.create_topics([NewTopic(topic.name, partitions, config=config or {})])[topic.name].result()
    try:
        _await_leaders(topic)
        yield topic
    finally:
        admin.delete_topics([topic.name])[topic.name].result()


@contextmanager
def filled_topic(values: Sequence[bytes], partitions: int, compression: str) -> Iterator[Topic]:
    with empty_topic(partitions) as topic, tempfile.NamedTemporaryFile() as file:
        message_files.write(Path(file.name), values)
        topic.produce(Path(file.name), compression)
        yield replace(topic, messages=len(values))


class SharedTopics(ExitStack):
    """Keeps each topic for the workloads that follow."""

    def __init__(self, partitions: int) -> None:
        super().__init__()
        self._usual_partitions = partitions
        self._topics: dict[tuple[object, ...], Topic] = {}

    def of(
        self, dataset: Dataset, messages: int, copies: int = 1, partitions: int | None = None, compression: str = "lz4"
    ) -> Topic:
        """The dataset's first `messages`, `copies` times over."""
        partitions = partitions or self._usual_partitions
        key = (dataset.name, messages, copies, partitions, compression)
        if key not in self._topics:
            path = message_files.file_of(dataset, messages)
            print(f"producing {messages * copies:,} messages of {dataset.name}", file=sys.stderr)
            topic = self.enter_context(empty_topic(partitions))
            for _ in range(copies):
                topic.produce(path, compression, keyed=dataset.key_of is not None)
            # Or the first loader would share the disk with the writing of the broker's log.
            os.sync()
            self._topics[key] = replace(topic, messages=messages * copies)
        return self._topics[key]
