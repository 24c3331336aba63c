"""Rows a second, with kafka_stream and its peer taking turns."""

import sys
from dataclasses import dataclass, replace

from . import database, stream
from .datasets import Dataset
from .peers import Peer, our_stream
from .timing import Timings
from .topics import SharedTopics, Topic


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    peer: Peer
    target_ratio: float
    mode: str = "insert"
    constraints: str = ""
    setup: tuple[str, ...] = ()
    """Runs before each load. It may read the table `source` if the peer does."""
    filled_tables: tuple[str, ...] = ("target",)
    """Each must end with every row."""
    options: str | None = None
    """The stream's, in place of the dataset's."""
    partition_by: str | None = None
    partitions: tuple[str, ...] = ()
    """Statements that make them."""
    peer_is_unpartitioned: bool = False
    counted_column: str | None = None
    """If set, a foreign table's SELECT count() of it takes the stream's place."""
    row_weight: int = 1
    """How many narrow rows one of these counts for, so that large or slow messages are fewer."""
    copies: int = 1
    """How many times the topic holds each message. The runs are fewer in proportion."""
    topic_partitions: int | None = None


@dataclass(frozen=True)
class Result:
    workload: Workload
    rows: int
    ours: Timings
    peers: Timings


def _fill_source(connection: database.Connection, dataset: Dataset, topic: Topic) -> None:
    database.recreate_target(connection, dataset.columns)
    stream.load(connection, topic, dataset)
    connection.execute("DROP TABLE IF EXISTS source")
    connection.execute("CREATE TABLE source AS TABLE target ORDER BY id")
    connection.execute("VACUUM (FREEZE, ANALYZE) source")


def _time_count(
    connection: database.Connection, workload: Workload, topic: Topic, checksum: int, timings: Timings
) -> None:
    with connection.transaction(force_rollback=True):
        connection.execute("DROP TABLE target")
        connection.execute(
            f"CREATE FOREIGN TABLE target ({workload.dataset.columns}) SERVER {stream.make_profile(connection, topic)}"
            f" OPTIONS (topic '{topic.name}', format '{workload.dataset.format}')"
        )
        with timings.run():
            count = database.scalar(connection, f"SELECT count({workload.counted_column}) FROM target")
        if count != topic.messages or (len(timings.seconds) == 1 and database.checksum(connection) != checksum):
            raise SystemExit("the foreign table has other values than the stream loaded")
    print(f"{workload.name}: SELECT took {timings.seconds[-1]:.2f} s", file=sys.stderr)


def _make_target(connection: database.Connection, workload: Workload, dataset: Dataset, partitioned: bool) -> None:
    columns = dataset.columns + workload.constraints
    if partitioned:
        database.recreate_target(connection, columns, workload.partitions + workload.setup, workload.partition_by)
    else:
        database.recreate_target(connection, columns, workload.setup)


def measure(workload: Workload, topics: SharedTopics, narrow_rows: int, repeats: int) -> Result:
    messages = max(1, narrow_rows // workload.row_weight)

    def topic_of(dataset: Dataset) -> Topic:
        return topics.of(dataset, messages, workload.copies, workload.topic_partitions)

    result = Result(workload, messages * workload.copies, Timings(), Timings())
    peer_dataset = workload.peer.dataset or workload.dataset
    with_options = replace(workload.dataset, options=workload.options or workload.dataset.options)
    ours = our_stream("kafka_stream", with_options, workload.mode)
    turns = [(workload.peer, peer_dataset, result.peers), (ours, workload.dataset, result.ours)]
    # Whatever their formats, two datasets must load the same rows unless one has bad messages.
    checksums: dict[int, int] = {}
    with database.connect() as connection:
        if workload.peer.reads_source:
            _fill_source(connection, peer_dataset, topic_of(peer_dataset))
        for loader, dataset, timings in turns * max(1, repeats // workload.copies):
            topic = topic_of(dataset)
            if loader is ours and workload.counted_column:
                _time_count(connection, workload, topic, checksums[dataset.bad_one_in], timings)
                continue
            _make_target(connection, workload, dataset, loader is ours or not workload.peer_is_unpartitioned)
            with loader.prepared(connection, topic) as load, timings.run():
                load()
            print(f"{workload.name}: {loader.name} took {timings.seconds[-1]:.2f} s", file=sys.stderr)
            for table in workload.filled_tables:
                database.check_row_count(connection, dataset.rows_from(topic.messages), table)
            # Once for each loader, since it takes as long as a load.
            if len(timings.seconds) == 1:
                checksum = database.checksum(connection)
                if checksums.setdefault(dataset.bad_one_in, checksum) != checksum:
                    raise SystemExit(f"{loader.name} loaded other values than {workload.peer.name}")
        database.drop_tables(connection)
    return result
