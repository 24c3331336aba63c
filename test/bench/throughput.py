"""Rows a second, with kafka_stream and its peer taking turns."""

import itertools
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace

from . import database, stream
from .datasets import Dataset
from .peers import Peer, our_stream
from .timing import Timings
from .topics import Topic, filled_topic


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    peer: Peer
    target_ratio: float
    mode: str = "insert"
    constraints: str = ""
    setup: tuple[str, ...] = ()
    """Runs before each load. The table `source` has the rows of the peer's dataset."""
    options: str | None = None
    """The stream's, in place of the dataset's."""
    partition_by: str | None = None
    """For the stream's target, and not the peer's."""
    partitions: tuple[str, ...] = ()
    """Statements that make them."""
    counted_column: str | None = None
    """If set, a foreign table's SELECT count() of it takes the stream's place."""
    row_weight: int = 1
    """How many narrow rows one of these counts for, so that large messages are fewer."""


@dataclass(frozen=True)
class Result:
    workload: Workload
    rows: int
    ours: Timings
    peers: Timings

    @property
    def ratio(self) -> float:
        return self.peers.median_seconds / self.ours.median_seconds


class Runner(ExitStack):
    """Keeps each dataset's topic for the workloads that follow."""

    def __init__(self, rows: int, partitions: int, repeats: int) -> None:
        super().__init__()
        self._narrow_rows = rows
        self._partitions = partitions
        self._repeats = repeats
        self._topics: dict[Dataset, Topic] = {}
        self._connection = self.enter_context(database.connect())

    def _topic_of(self, dataset: Dataset, rows: int) -> Topic:
        if dataset not in self._topics:
            print(f"producing {rows:,} messages", file=sys.stderr)
            messages = itertools.islice(dataset.messages(), rows)
            self._topics[dataset] = self.enter_context(filled_topic(messages, self._partitions, "lz4"))
        return self._topics[dataset]

    def _fill_source(self, dataset: Dataset, topic: Topic) -> None:
        database.recreate_target(self._connection, dataset.columns)
        stream.load(self._connection, topic, dataset)
        self._connection.execute("DROP TABLE IF EXISTS source")
        self._connection.execute("CREATE TABLE source AS TABLE target ORDER BY id")
        self._connection.execute("VACUUM (FREEZE, ANALYZE) source")

    def _time_count(self, column: str, dataset: Dataset, topic: Topic, checksum: int, timings: Timings) -> None:
        with self._connection.transaction(force_rollback=True):
            self._connection.execute("DROP TABLE target")
            self._connection.execute(
                f"CREATE FOREIGN TABLE target ({dataset.columns}) SERVER {stream.make_profile(self._connection, topic)}"
                f" OPTIONS (topic '{topic.name}', format '{dataset.format}')"
            )
            with timings.run():
                count = database.scalar(self._connection, f"SELECT count({column}) FROM target")
            if (count, database.checksum(self._connection)) != (topic.messages, checksum):
                raise SystemExit("the foreign table has other values than the stream loaded")
        print(f"SELECT count({column}) took {timings.seconds[-1]:.2f} s", file=sys.stderr)

    def measure(self, workload: Workload) -> Result:
        rows = max(1, self._narrow_rows // workload.row_weight)
        peer_dataset = workload.peer.dataset or workload.dataset
        if workload.peer.reads_source or workload.setup:
            self._fill_source(peer_dataset, self._topic_of(peer_dataset, rows))
        result = Result(workload, rows, Timings(), Timings())
        with_options = replace(workload.dataset, options=workload.options or workload.dataset.options)
        ours = our_stream("kafka_stream", with_options, workload.mode)
        turns = [(workload.peer, peer_dataset, result.peers), (ours, workload.dataset, result.ours)]
        # Whatever their formats, two datasets must load the same rows unless one has bad messages.
        checksums: dict[int, int] = {}
        for loader, dataset, timings in turns * self._repeats:
            topic = self._topic_of(dataset, rows)
            if loader is ours and workload.counted_column:
                self._time_count(workload.counted_column, dataset, topic, checksums[dataset.bad_one_in], timings)
                continue
            columns = dataset.columns + workload.constraints
            if loader is ours and workload.partition_by:
                database.recreate_target(self._connection, columns, workload.partitions, workload.partition_by)
            else:
                database.recreate_target(self._connection, columns, workload.setup)
            with loader.prepared(self._connection, topic) as load, timings.run():
                load()
            print(f"{workload.name}: {loader.name} took {timings.seconds[-1]:.2f} s", file=sys.stderr)
            database.check_row_count(self._connection, dataset.good_among(rows))
            checksum = database.checksum(self._connection)
            if checksums.setdefault(dataset.bad_one_in, checksum) != checksum:
                raise SystemExit(f"{loader.name} loaded other values than the run before it")
        return result
