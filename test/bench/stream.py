"""Loading with kafka_stream, on its default settings."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .database import Connection, scalar
from .datasets import Dataset
from .topics import Topic


def make_profile(connection: Connection, topic: Topic) -> str:
    options = json.dumps({"schema_registry_url": os.environ["SCHEMA_REGISTRY_URL"]})
    connection.execute("SELECT kafka_profile_create('bench', %s, %s, or_replace => true)", [topic.brokers, options])
    return "bench"


@contextmanager
def created(
    connection: Connection,
    topic: Topic,
    dataset: Dataset,
    start: bool = True,
    mode: str = "insert",
    name: str = "bench",
) -> Iterator[None]:
    brokers, profile = (None, make_profile(connection, topic)) if dataset.has_schemas else (topic.brokers, None)
    connection.execute(
        "SELECT kafka_stream_create(%s, topic => %s, target => 'target', brokers => %s, profile => %s,"
        " format => %s, start => %s, mode => %s, options => %s)",
        [name, topic.name, brokers, profile, dataset.format, start, mode, dataset.options],
    )
    try:
        yield
    finally:
        connection.execute("SELECT kafka_stream_drop(%s)", [name])


def load(connection: Connection, topic: Topic, dataset: Dataset, mode: str = "insert") -> None:
    with created(connection, topic, dataset, mode=mode):
        if dataset.distinct_keys:
            poll_until_loaded(connection, topic)
        else:
            wait(connection)


def poll_until_loaded(connection: Connection, topic: Topic) -> None:
    """kafka_stream_wait is one long statement, whose snapshot would keep every version of a hot row."""
    deadline = time.monotonic() + 1800
    while scalar(connection, "SELECT sum(messages) FROM kafka_stream.offsets WHERE stream = 'bench'") < topic.messages:
        if time.monotonic() > deadline:
            raise SystemExit("the stream has not loaded the topic")
        time.sleep(0.01)


def start(connection: Connection) -> None:
    connection.execute("SELECT kafka_stream_start('bench')")


def wait(connection: Connection, name: str = "bench") -> None:
    connection.execute("SELECT kafka_stream_wait(%s, '30 minutes')", [name])


def worker_pids(connection: Connection) -> list[int]:
    query = "SELECT DISTINCT pid FROM kafka_stream.partitions WHERE stream = 'bench' AND pid IS NOT NULL"
    return [pid for (pid,) in connection.execute(query)]
