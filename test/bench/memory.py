"""A worker's peak private memory while it works off a backlog."""

import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import database, stream
from .datasets import Dataset
from .topics import SharedTopics, Topic

MEGABYTE = 1024 * 1024
SAMPLE_SECONDS = 0.01
SAMPLES_PER_PID_LOOKUP = 10
COPIES = 10
"""How many times a long backlog holds each message."""
TOLERATED_GROWTH = 0.1


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    partitions: int
    compression: str
    locked_seconds: float = 0
    compares_lengths: bool = False
    """Whether it works off a short backlog and a long one, sized in rows, or one sized in bytes."""


@dataclass(frozen=True)
class Result:
    workload: Workload
    peak_bytes: dict[int, int]
    """By the number of messages, the fewest first."""
    limit_bytes: int


def private_bytes(pid: int) -> int:
    """Leaves out shared buffers and mapped files. A process that has exited holds nothing."""
    try:
        found = re.search(r"RssAnon:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(found[1]) * 1024 if found else 0


def _peak_until(done: threading.Event) -> int:
    peak = 0
    with database.connect() as connection:
        while not done.is_set():
            pids = stream.worker_pids(connection)
            for _ in range(SAMPLES_PER_PID_LOOKUP):
                peak = max([peak, *map(private_bytes, pids)])
                done.wait(SAMPLE_SECONDS)
    if peak == 0:
        raise SystemExit("the worker was never seen: use a larger backlog")
    return peak


def _load(connection: database.Connection, locked_seconds: float) -> None:
    with database.connect() as blocker, blocker.transaction():
        if locked_seconds:
            blocker.execute("LOCK target IN SHARE MODE")
        stream.start(connection)
        time.sleep(locked_seconds)
    stream.wait(connection)


def _peak_bytes(connection: database.Connection, workload: Workload, topic: Topic) -> int:
    print(f"{workload.name}: loading {topic.messages:,} messages", file=sys.stderr)
    database.recreate_target(connection, workload.dataset.columns)
    with stream.created(connection, topic, workload.dataset, start=False), ThreadPoolExecutor() as threads:
        done = threading.Event()
        peak = threads.submit(_peak_until, done)
        try:
            _load(connection, workload.locked_seconds)
        finally:
            done.set()
    database.check_row_count(connection, topic.messages)
    database.drop_tables(connection)
    return peak.result()


def measure(workload: Workload, topics: SharedTopics, rows: int, backlog_mb: int) -> Result:
    if workload.compares_lengths:
        sizes = [(rows, 1), (rows, COPIES)]
    else:
        sizes = [(backlog_mb * MEGABYTE // len(next(workload.dataset.messages())) // COPIES, COPIES)]
    backlogs = [topics.of(workload.dataset, *size, workload.partitions, workload.compression) for size in sizes]
    with database.connect() as connection:
        peaks = {topic.messages: _peak_bytes(connection, workload, topic) for topic in backlogs}
        limit = database.scalar(connection, "SELECT pg_size_bytes(current_setting('kafka_stream.worker_memory'))")
    return Result(workload, peaks, limit)
