"""The sandbox's PostgreSQL, and the table that every loader fills."""

from typing import Any

import psycopg
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]


def connect() -> Connection:
    return psycopg.connect(autocommit=True)


def scalar(connection: Connection, query: str) -> Any:
    return connection.execute(query).fetchall()[0][0]


def drop_tables(connection: Connection) -> None:
    """Or autovacuum would work on them during a later run."""
    connection.execute("DROP TABLE IF EXISTS target, source, audit")


def recreate_target(
    connection: Connection, columns: str, setup: tuple[str, ...] = (), partition_by: str | None = None
) -> None:
    """Ends with a checkpoint, so that no run pays for the writes of the one before."""
    connection.execute("DROP TABLE IF EXISTS target")
    connection.execute(f"CREATE TABLE target ({columns})" + (f" PARTITION BY {partition_by}" if partition_by else ""))
    for statement in setup:
        connection.execute(statement)
    connection.execute("CHECKPOINT")


def check_row_count(connection: Connection, expected: int, table: str = "target") -> None:
    rows = scalar(connection, f"SELECT count(*) FROM {table}")
    if rows != expected:
        raise SystemExit(f"{table} has {rows:,} rows instead of {expected:,}")


def checksum(connection: Connection) -> int:
    """Covers every value, and ignores the order of rows."""
    return int(scalar(connection, "SELECT sum(hashtextextended(target::text, 0)) FROM target"))
