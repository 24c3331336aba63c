"""Rows a second, with kafka_stream and its peer taking turns on one topic."""

import itertools
import statistics
import sys
import time
from dataclasses import dataclass

from . import database, stream
from .datasets import Dataset
from .peers import Peer
from .topics import Topic, filled_topic


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    peer: Peer
    target_ratio: float


@dataclass(frozen=True)
class Result:
    workload: Workload
    rows: int
    stream_seconds: list[float]
    peer_seconds: list[float]

    @property
    def ratio(self) -> float:
        return statistics.median(self.peer_seconds) / statistics.median(self.stream_seconds)


def _time_stream(connection: database.Connection, workload: Workload, topic: Topic) -> float:
    started = time.perf_counter()
    with stream.created(connection, topic, workload.dataset.format):
        stream.wait(connection)
        return time.perf_counter() - started


def _time_peer(_connection: database.Connection, workload: Workload, topic: Topic) -> float:
    started = time.perf_counter()
    workload.peer.load(topic)
    return time.perf_counter() - started


def measure(workload: Workload, rows: int, partitions: int, repeats: int) -> Result:
    print(f"{workload.name}: producing {rows:,} messages", file=sys.stderr)
    result = Result(workload, rows, [], [])
    loaders = [
        (workload.peer.name, _time_peer, result.peer_seconds),
        ("kafka_stream", _time_stream, result.stream_seconds),
    ]
    checksums = set()
    messages = itertools.islice(workload.dataset.messages(), rows)
    with filled_topic(messages, partitions, "lz4") as topic, database.connect() as connection:
        for name, time_loader, seconds in loaders * repeats:
            database.recreate_target(connection, workload.dataset.columns)
            seconds.append(time_loader(connection, workload, topic))
            print(f"{workload.name}: {name} took {seconds[-1]:.2f} s", file=sys.stderr)
            database.check_row_count(connection, rows)
            checksums.add(database.checksum(connection))
            if len(checksums) > 1:
                raise SystemExit(f"{name} loaded other values than the run before it")
    return result
