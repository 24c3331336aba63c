"""How fast rows become readable in Kafka, and how large the outbox grows under sustained load."""

import subprocess
from dataclasses import dataclass

from . import database
from .timing import Timings
from .topics import Topic, empty_topic

PEER = "COPY TO into kcat -P, CSV"
TARGET_RATIO = 0.5
SUSTAINED_STATEMENTS = 200


@dataclass(frozen=True)
class Workload:
    name: str
    formats: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    format: str
    rows: int
    ours: Timings
    peers: Timings
    peak_outbox_bytes: int


def _through_outbox(connection: database.Connection) -> None:
    connection.execute("INSERT INTO outlet TABLE outgoing")
    connection.execute("SELECT kafka_outbox_wait('10 min')")


def _through_kcat(topic: Topic) -> None:
    with subprocess.Popen(["psql", "-Xc", "COPY outgoing TO STDOUT (FORMAT csv)"], stdout=subprocess.PIPE) as copy:
        subprocess.run(["kcat", "-P", "-b", topic.brokers, "-t", topic.name], stdin=copy.stdout, check=True)


def _peak_bytes(connection: database.Connection, rows: int) -> int:
    connection.execute("VACUUM FULL kafka_stream.outbox")
    peak = 0
    for _ in range(SUSTAINED_STATEMENTS):
        connection.execute("INSERT INTO outlet TABLE outgoing LIMIT %s", (max(rows // 100, 1),))
        peak = max(peak, database.scalar(connection, "SELECT pg_total_relation_size('kafka_stream.outbox')"))
    connection.execute("SELECT kafka_outbox_wait('10 min')")
    return peak


def measure(workload: Workload, rows: int, partitions: int, repeats: int) -> list[Result]:
    return [_measure(message_format, rows, partitions, repeats) for message_format in workload.formats]


def _measure(message_format: str, rows: int, partitions: int, repeats: int) -> Result:
    ours, peers = Timings(), Timings()
    with empty_topic(partitions) as topic, database.connect() as connection:
        connection.execute("SELECT kafka_profile_create('publish', %s, or_replace => true)", (topic.brokers,))
        connection.execute(f"""
            CREATE FOREIGN TABLE outlet (id int, at timestamptz, amount numeric, note text)
                SERVER publish OPTIONS (topic '{topic.name}', format '{message_format}');
            CREATE TABLE outgoing AS
                SELECT i, now() + i * interval '1 s' AS at, i * 0.01 AS amount, md5(i::text)
                FROM generate_series(1, {rows}) i""")
        try:
            # Or the first to read the rows would pay for setting their hint bits.
            connection.execute("VACUUM (FREEZE, ANALYZE) outgoing")
            for _ in range(repeats):
                with ours.run():
                    _through_outbox(connection)
                # Or autovacuum would clear up after us in the peer's time.
                connection.execute("VACUUM kafka_stream.outbox")
                with peers.run():
                    _through_kcat(topic)
            peak = _peak_bytes(connection, rows)
        finally:
            connection.execute("SELECT kafka_outbox_discard('publish', %s)", (topic.name,))
            connection.execute("DROP TABLE outgoing; DROP SERVER publish CASCADE")
    return Result(message_format, rows, ours, peers, peak)
