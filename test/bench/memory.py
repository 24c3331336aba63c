"""A worker's peak private memory while it works off a backlog."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import database, stream
from .datasets import Dataset
from .topics import filled_topic

MEGABYTE = 1024 * 1024
SAMPLE_SECONDS = 0.01
SAMPLES_PER_PID_LOOKUP = 10


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    partitions: int
    compression: str
    locked_seconds: float = 0


@dataclass(frozen=True)
class Result:
    workload: Workload
    backlog_bytes: int
    peak_bytes: int
    limit_bytes: int


def _backlog(dataset: Dataset, size: int) -> Iterator[bytes]:
    for message in dataset.messages():
        if size <= 0:
            return
        size -= len(message)
        yield message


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


def measure(workload: Workload, backlog_mb: int) -> Result:
    print(f"{workload.name}: producing {backlog_mb:,} MB", file=sys.stderr)
    messages = _backlog(workload.dataset, backlog_mb * MEGABYTE)
    with filled_topic(messages, workload.partitions, workload.compression) as topic, database.connect() as connection:
        database.recreate_target(connection, workload.dataset.columns)
        with stream.created(connection, topic, workload.dataset, start=False), ThreadPoolExecutor() as threads:
            done = threading.Event()
            peak = threads.submit(_peak_until, done)
            try:
                _load(connection, workload.locked_seconds)
            finally:
                done.set()
        database.check_row_count(connection, topic.messages)
        limit = database.scalar(connection, "SELECT pg_size_bytes(current_setting('kafka_stream.worker_memory'))")
        return Result(workload, topic.uncompressed_bytes, peak.result(), limit)
