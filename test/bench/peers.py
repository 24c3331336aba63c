"""What kafka_stream is measured against."""

import os
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import jdbc, stream
from .database import Connection, scalar
from .datasets import JSON_ORDERS, Dataset
from .topics import Topic

# With its default queue, kcat stops fetching for a second whenever psql falls behind. This one outlasts the pause.
KCAT_SETTINGS = ("queued.min.messages=2000000", "queued.max.messages.kbytes=2097151", "fetch.wait.max.ms=10")

Load = Callable[[], object]
Preparation = Callable[[Connection, Topic], AbstractContextManager[Load]]


@dataclass(frozen=True)
class Peer:
    name: str
    prepared: Preparation
    """Only the load that it yields is timed."""
    reads_source: bool = False
    dataset: Dataset | None = None
    """If it is not the workload's."""


def _at_once(load: Callable[[Connection, Topic], object]) -> Preparation:
    return lambda connection, topic: nullcontext(partial(load, connection, topic))


def _pipe(topic: Topic, messages: int, statements: tuple[str, ...], *kcat_options: str) -> None:
    # Given a count, kcat exits at the last message instead of waiting to learn that it was the last.
    kcat = ["kcat", "-C", "-q", "-b", topic.brokers, "-t", topic.name, "-o", "0", "-c", str(messages)]
    kcat += [*kcat_options, *(f"-X{setting}" for setting in KCAT_SETTINGS)]
    psql = ["psql", "--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1"]
    psql += [f"--command={statement}" for statement in statements]
    with subprocess.Popen(kcat, stdout=subprocess.PIPE) as consumer:
        subprocess.run(psql, stdin=consumer.stdout, check=True)


def _kcat_into_psql(name: str, *statements: str) -> Peer:
    return Peer(name, _at_once(lambda _connection, topic: _pipe(topic, topic.messages, statements)))


COPY_STATEMENT = "COPY target FROM STDIN (FORMAT csv)"


@contextmanager
def _pipe_for_each_partition(_connection: Connection, topic: Topic) -> Iterator[Load]:
    pipes = [
        partial(_pipe, topic, size, (COPY_STATEMENT,), f"-p{partition}")
        for partition, size in enumerate(topic.partition_sizes())
        if size
    ]
    with ThreadPoolExecutor(len(pipes)) as threads:
        yield lambda: list(threads.map(lambda pipe: pipe(), pipes))


COPY_CSV = _kcat_into_psql("kcat into COPY", COPY_STATEMENT)
PARALLEL_COPY_CSV = Peer("kcat into COPY for each partition", _pipe_for_each_partition)


def _through_jsonb(select: str) -> Peer:
    """The staging table is temporary, so the peer too writes each row to the WAL only once."""
    return _kcat_into_psql(
        "kcat into COPY to jsonb, then INSERT",
        "CREATE TEMPORARY TABLE staging (doc jsonb)",
        r"COPY staging FROM STDIN (FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')",
        f"INSERT INTO target {select}",
    )


STAGED_ORDERS = """
    SELECT (doc->'id')::int, doc->>'city', (doc->'amount')::numeric, (doc->'paid')::bool,
           to_timestamp((doc->'placed_at')::bigint), to_timestamp((doc->'paid_at')::bigint / 1e3::float8),
           to_timestamp((doc->'shipped_at')::bigint / 1e6::float8)
    FROM staging"""
UPDATE_ORDER = """ON CONFLICT (id) DO UPDATE
    SET city = excluded.city, amount = excluded.amount, paid = excluded.paid, placed_at = excluded.placed_at,
        paid_at = excluded.paid_at, shipped_at = excluded.shipped_at"""

COPY_JSON_ORDERS = _through_jsonb(STAGED_ORDERS)
COPY_JSON_BY_NAME = _through_jsonb("SELECT fields.* FROM staging, jsonb_populate_record(NULL::target, doc) fields")
# COPY fills a new table in order. Grouping finds each key's last message without the sort that DISTINCT ON needs.
COPY_LATEST_JSON_ORDERS = _through_jsonb(
    f"{STAGED_ORDERS} WHERE ctid = ANY (ARRAY(SELECT max(ctid) FROM staging GROUP BY (doc->'id')::int)) {UPDATE_ORDER}"
)

LOCAL_UPSERT = Peer(
    "local INSERT ... ON CONFLICT",
    _at_once(lambda connection, _topic: connection.execute(f"INSERT INTO target TABLE source {UPDATE_ORDER}")),
    reads_source=True,
)

JDBC_APPEND = Peer("Java and JDBC (stand-in for Connect)", partial(jdbc.warmed_up, on_conflict=""))
JDBC_UPSERT = Peer(JDBC_APPEND.name, partial(jdbc.warmed_up, on_conflict=UPDATE_ORDER))


@contextmanager
def _binary_file(connection: Connection, _topic: Topic) -> Iterator[Load]:
    path = Path(scalar(connection, "SHOW data_directory")) / "bench.copy"
    connection.execute(f"COPY source TO '{path}' (FORMAT binary)")
    try:
        # Or the load's commit would share the disk with the writing of this file.
        with path.open("rb") as file:
            os.fsync(file)
        yield lambda: connection.execute(f"COPY target FROM '{path}' (FORMAT binary)")
    finally:
        path.unlink()


BINARY_COPY = Peer("local binary COPY", _binary_file, reads_source=True)


def our_stream(name: str, dataset: Dataset, mode: str = "insert") -> Peer:
    return Peer(name, _at_once(partial(stream.load, dataset=dataset, mode=mode)), dataset=dataset)


CLEAN_STREAM = our_stream("no bad messages", JSON_ORDERS)
JSON_STREAM = our_stream("our JSON", JSON_ORDERS)
JSON_UPSERT_STREAM = our_stream("our upsert", JSON_ORDERS, "upsert")
