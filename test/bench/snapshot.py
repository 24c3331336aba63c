"""What a snapshot that is held for long costs a stream with a steady trickle of messages."""

import itertools
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from confluent_kafka import Producer

from . import database, stream
from .datasets import JSON_ORDERS
from .processes import cpu_seconds
from .topics import Topic, empty_topic

WINDOW_SECONDS = 5


@dataclass(frozen=True)
class Workload:
    name: str
    partitions: int
    ages: tuple[int, ...]
    """Of the snapshot, in seconds, at the end of each window that is measured."""


@dataclass(frozen=True)
class Window:
    when: str
    rows: int
    commits: int
    cpu_seconds: float
    offsets_bytes: int


@contextmanager
def _trickle(topic: Topic) -> Iterator[None]:
    """Nearly a thousand messages a second, to the partitions in turn."""
    producer = Producer({"bootstrap.servers": topic.brokers, "log_level": 4})
    done = threading.Event()

    def produce() -> None:
        partitions = itertools.cycle(range(topic.partitions))
        while not done.wait(0.01):
            producer.poll(0)
            for partition in itertools.islice(partitions, 10):
                producer.produce(topic.name, b'{"id": 1}', partition=partition)

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        producer.flush()


def _window(connection: database.Connection, when: str) -> Window:
    (pid,) = stream.worker_pids(connection)
    start, cpu_before = database.scalar(connection, "SELECT now()"), cpu_seconds(pid)
    time.sleep(WINDOW_SECONDS)
    end, cpu = database.scalar(connection, "SELECT now()"), cpu_seconds(pid) - cpu_before
    query = "SELECT count(*), count(DISTINCT at) FROM target WHERE at <@ tstzrange(%s, %s)"
    ((rows, commits),) = connection.execute(query, [start, end])
    size = database.scalar(connection, "SELECT pg_total_relation_size('kafka_stream.offsets')")
    return Window(when, rows, commits, cpu, size)


def _windows(connection: database.Connection, workload: Workload) -> Iterator[Window]:
    yield _window(connection, "none")
    with database.connect() as holder, holder.transaction():
        holder.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT")
        taken_at = time.monotonic()
        for age in workload.ages:
            time.sleep(max(taken_at + age - WINDOW_SECONDS - time.monotonic(), 0))
            yield _window(connection, f"{age} s old")
    for when in ("just ended", f"ended {WINDOW_SECONDS} s before"):
        yield _window(connection, when)


def measure(workload: Workload) -> list[Window]:
    print(f"{workload.name}: holding a snapshot for {workload.ages[-1]} s", file=sys.stderr)
    with database.connect() as connection, empty_topic(workload.partitions) as topic:
        connection.execute("VACUUM FULL kafka_stream.offsets")
        database.recreate_target(connection, "id int, at timestamptz DEFAULT now()")
        with stream.created(connection, topic, JSON_ORDERS), _trickle(topic):
            time.sleep(WINDOW_SECONDS)
            windows = list(_windows(connection, workload))
        database.drop_tables(connection)
        return windows
