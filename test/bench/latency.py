"""How soon a look at a large topic answers."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from . import database
from .topics import Topic, empty_topic


@dataclass(frozen=True)
class Workload:
    name: str
    partitions: int
    target_seconds: float


@dataclass(frozen=True)
class Call:
    name: str
    sql: str
    rows: int


@dataclass(frozen=True)
class Result:
    workload: Workload
    call: Call
    messages: int
    seconds: float


CALLS = [
    Call("kafka_sample", "kafka_sample(%s, %s)", 10),
    Call("kafka_sample, 1,000 from the start", "kafka_sample(%s, %s, n => 1000, start_from => 'earliest')", 1000),
    Call("kafka_infer", "kafka_infer(%s, %s)", 4),
]


def _fill(topic: Topic, messages: int) -> None:
    line = '{"id": %.0f, "device": "sensor-7", "at": "2026-01-02T03:04:05Z", "value": 21.5}'
    with subprocess.Popen(["seq", "-f", line, str(messages)], stdout=subprocess.PIPE) as lines:
        spread = ["-X", "sticky.partitioning.linger.ms=0", "-X", "linger.ms=100"]
        command = ["kcat", "-P", "-b", topic.brokers, "-t", topic.name, "-z", "lz4", *spread]
        subprocess.run(command, stdin=lines.stdout, check=True)


def _seconds(topic: Topic, call: Call) -> float:
    """In a new session, as a first look is."""
    with database.connect() as connection:
        started_at = time.monotonic()
        rows = connection.execute(f"SELECT * FROM {call.sql}", (topic.name, topic.brokers)).fetchall()
        seconds = time.monotonic() - started_at
    if len(rows) != call.rows:
        raise SystemExit(f"{call.name} gave {len(rows):,} rows instead of {call.rows:,}")
    return seconds


def measure(workload: Workload, messages: int, repeats: int) -> list[Result]:
    print(f"{workload.name}: filling a topic with {messages:,} messages", file=sys.stderr)
    with empty_topic(workload.partitions) as topic:
        _fill(topic, messages)
        return [
            Result(workload, call, messages, statistics.median(_seconds(topic, call) for _ in range(repeats)))
            for call in CALLS
        ]
