"""How fast rows become readable in Kafka, and how large the outbox grows under sustained load."""

import statistics
import subprocess
import time

from . import database
from .topics import Topic, filled_topic

NAME = "publish"
TARGET_RATIO = 0.5
SUSTAINED_STATEMENTS = 200


def _through_outbox(connection: database.Connection) -> float:
    started_at = time.monotonic()
    connection.execute("INSERT INTO outlet TABLE outgoing")
    connection.execute("SELECT kafka_outbox_wait('10 min')")
    return time.monotonic() - started_at


def _through_kcat(topic: Topic) -> float:
    started_at = time.monotonic()
    with subprocess.Popen(["psql", "-Xc", "COPY outgoing TO STDOUT (FORMAT csv)"], stdout=subprocess.PIPE) as copy:
        subprocess.run(["kcat", "-P", "-b", topic.brokers, "-t", topic.name], stdin=copy.stdout, check=True)
    return time.monotonic() - started_at


def _peak_bytes(connection: database.Connection, rows: int) -> int:
    connection.execute("VACUUM FULL kafka_stream.outbox")
    peak = 0
    for _ in range(SUSTAINED_STATEMENTS):
        connection.execute("INSERT INTO outlet TABLE outgoing LIMIT %s", (max(rows // 100, 1),))
        peak = max(peak, database.scalar(connection, "SELECT pg_total_relation_size('kafka_stream.outbox')"))
    connection.execute("SELECT kafka_outbox_wait('10 min')")
    return peak


def measure(rows: int, partitions: int, repeats: int) -> str:
    return "".join(_measure(message_format, rows, partitions, repeats) for message_format in ("csv", "json"))


def _measure(message_format: str, rows: int, partitions: int, repeats: int) -> str:
    with filled_topic([], partitions, "none") as topic, database.connect() as connection:
        connection.execute("SELECT kafka_profile_create('publish', %s, or_replace => true)", (topic.brokers,))
        connection.execute(f"""
            CREATE FOREIGN TABLE outlet (id int, at timestamptz, amount numeric, note text)
                SERVER publish OPTIONS (topic '{topic.name}', format '{message_format}');
            CREATE TABLE outgoing AS
                SELECT i, now() + i * interval '1 s' AS at, i * 0.01 AS amount, md5(i::text)
                FROM generate_series(1, {rows}) i""")
        try:
            turns = [(_through_outbox(connection), _through_kcat(topic)) for _ in range(repeats)]
            ours, peer = map(statistics.median, zip(*turns, strict=True))
            peak = _peak_bytes(connection, rows)
        finally:
            connection.execute("SELECT kafka_outbox_discard('publish', %s)", (topic.name,))
            connection.execute("DROP TABLE outgoing; DROP SERVER publish CASCADE")
    return (
        f"\nPublishing {rows:,} rows as {message_format}: {rows / ours / 1000:,.0f} thousand a second, "
        f"{peer / ours:.2f} of psql COPY TO | kcat -P in CSV (target {TARGET_RATIO}). "
        f"Under sustained load the outbox peaked at {peak >> 20} MB."
    )
