"""What kafka_stream is measured against."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from . import stream
from .database import Connection
from .datasets import JSON_ORDERS, Dataset
from .topics import Topic

# With its default queue, kcat stops fetching for a second whenever psql falls behind.
KCAT_SETTINGS = ("queued.min.messages=10000000", "queued.max.messages.kbytes=2097151", "fetch.wait.max.ms=10")


@dataclass(frozen=True)
class Peer:
    name: str
    load: Callable[[Connection, Topic], object]
    reads_source: bool = False
    dataset: Dataset | None = None
    """If it is not the workload's."""


def _kcat_into_psql(name: str, *statements: str) -> Peer:
    def load(_connection: Connection, topic: Topic) -> None:
        # Given a count, kcat exits at the last message instead of waiting to learn that it was the last.
        kcat = ["kcat", "-C", "-q", "-b", topic.brokers, "-t", topic.name, "-o", "beginning", "-c", str(topic.messages)]
        kcat += [f"-X{setting}" for setting in KCAT_SETTINGS]
        psql = ["psql", "--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1"]
        psql += [f"--command={statement}" for statement in statements]
        with subprocess.Popen(kcat, stdout=subprocess.PIPE) as consumer:
            subprocess.run(psql, stdin=consumer.stdout, check=True)

    return Peer(name, load)


COPY_CSV = _kcat_into_psql("kcat, COPY", "COPY target FROM STDIN (FORMAT csv)")

# The staging table is temporary, so the peer too writes each row to the WAL only once.
COPY_JSON_ORDERS = _kcat_into_psql(
    "kcat, COPY to jsonb, INSERT",
    "CREATE TEMPORARY TABLE staging (doc jsonb)",
    r"COPY staging FROM STDIN (FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')",
    """INSERT INTO target
       SELECT (doc->'id')::int, doc->>'city', (doc->'amount')::numeric, (doc->'paid')::bool,
              to_timestamp((doc->'placed_at')::bigint), to_timestamp((doc->'paid_at')::bigint / 1e3::float8),
              to_timestamp((doc->'shipped_at')::bigint / 1e6::float8)
       FROM staging""",
)

LOCAL_UPSERT = Peer(
    "local INSERT ... ON CONFLICT",
    lambda connection, _topic: connection.execute("""
        INSERT INTO target TABLE source ON CONFLICT (id) DO UPDATE
        SET city = excluded.city, amount = excluded.amount, paid = excluded.paid, placed_at = excluded.placed_at,
            paid_at = excluded.paid_at, shipped_at = excluded.shipped_at"""),
    reads_source=True,
)


def our_stream(name: str, dataset: Dataset, mode: str = "insert") -> Peer:
    return Peer(name, lambda connection, topic: stream.load(connection, topic, dataset, mode), dataset=dataset)


CLEAN_STREAM = our_stream("no bad messages", JSON_ORDERS)
JSON_STREAM = our_stream("our JSON", JSON_ORDERS)
JSON_UPSERT_STREAM = our_stream("our upsert", JSON_ORDERS, "upsert")
