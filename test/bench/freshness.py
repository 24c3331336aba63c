"""How soon a message can be read as a row."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka import Producer

from . import database, stream
from .datasets import JSON_ORDERS
from .topics import empty_topic, filled_topic

PARTITIONS = 4
MESSAGES_A_SECOND = 10_000
STEADY_SECONDS = 10
POLL_SECONDS = 0.001
PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Workload:
    name: str
    description: str
    delays: Callable[[database.Connection], list[float]]
    """One run's, in seconds."""
    percentile: int
    target_seconds: float


@dataclass(frozen=True)
class Result:
    workload: Workload
    sorted_seconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.sorted_seconds)

    @property
    def at_percentile(self) -> float:
        return self.sorted_seconds[len(self.sorted_seconds) * self.workload.percentile // 100]


def _pause(started: float) -> None:
    if time.perf_counter() - started > PATIENCE_SECONDS:
        raise SystemExit(f"rows were still missing after {PATIENCE_SECONDS} s")
    time.sleep(POLL_SECONDS)


def create_to_first_row(connection: database.Connection) -> list[float]:
    database.recreate_target(connection, JSON_ORDERS.columns)
    with filled_topic(list(itertools.islice(JSON_ORDERS.messages(), 100_000)), PARTITIONS, "lz4") as topic:
        started = time.perf_counter()
        with stream.created(connection, topic, JSON_ORDERS):
            while not database.scalar(connection, "SELECT EXISTS (TABLE target)"):
                _pause(started)
            return [time.perf_counter() - started]


def _send_and_watch(connection: database.Connection, send: Callable[[int], None], ids: range) -> list[float]:
    """Counts from when each message was due, so that a stall of this loop cannot hide a delay."""
    delays: dict[int, float] = {}
    unsent = unseen = ids.start
    started = time.perf_counter()
    while unseen < ids.stop:
        while unsent < ids.stop and unsent - ids.start <= (time.perf_counter() - started) * MESSAGES_A_SECOND:
            send(unsent)
            unsent += 1
        rows = connection.execute("SELECT id FROM target WHERE id >= %s", [unseen]).fetchall()
        elapsed = time.perf_counter() - started
        for (number,) in rows:
            delays.setdefault(number, elapsed - (number - ids.start) / MESSAGES_A_SECOND)
        while unseen in delays:
            unseen += 1
        _pause(started)
    return list(delays.values())


def produce_to_visible(connection: database.Connection) -> list[float]:
    warm_up = range(1, MESSAGES_A_SECOND + 1)
    steady = range(warm_up.stop, warm_up.stop + MESSAGES_A_SECOND * STEADY_SECONDS)
    messages = dict(zip(range(1, steady.stop), JSON_ORDERS.messages(), strict=False))
    database.recreate_target(connection, JSON_ORDERS.columns + ", PRIMARY KEY (id)")
    # A plan made while the table is empty would read all of it at every look.
    connection.execute("SET enable_seqscan = off")
    with empty_topic(PARTITIONS) as topic, stream.created(connection, topic, JSON_ORDERS):
        producer = Producer({"bootstrap.servers": topic.brokers, "enable.idempotence": True})

        def send(number: int) -> None:
            producer.produce(topic.name, messages[number], partition=number % PARTITIONS)
            producer.poll(0)

        _send_and_watch(connection, send, warm_up)
        delays = _send_and_watch(connection, send, steady)
        producer.flush()
    database.check_row_count(connection, len(messages))
    return delays


def measure(workload: Workload, repeats: int) -> Result:
    print(f"{workload.name}: {repeats} runs", file=sys.stderr)
    with database.connect() as connection:
        return Result(workload, sorted(delay for _ in range(repeats) for delay in workload.delays(connection)))
