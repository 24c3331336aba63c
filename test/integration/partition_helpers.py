"""Streams into `items`, a table that is partitioned by its column `at`."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from harness import Session, Stream

COLUMNS = "id int, at timestamptz"


def partitioned_stream(
    db: Session,
    new_stream: Callable[..., Stream],
    columns: str | None = COLUMNS,
    setup: str = "",
    arguments: dict[str, Any] | None = None,
    **options: Any,
) -> Stream:
    """With `columns=None` the table is the caller's to make."""
    if columns:
        db.execute(f"CREATE TABLE items ({columns}) PARTITION BY RANGE (at); {setup}")
    return new_stream(None, options={"partition_interval": "1 day", "timezone": "UTC", **options}, **(arguments or {}))


def timed(times: Iterable[str | None], first_id: int = 0) -> list[dict[str, Any]]:
    return [{"id": number, "at": time} for number, time in enumerate(times, first_id)]


def days_ago(*counts: float) -> list[str]:
    now = datetime.now(UTC)
    return [(now - timedelta(days=count)).isoformat() for count in counts]


def partitions(db: Session) -> dict[str, str]:
    """Their bounds by their names, in UTC."""
    db.execute("SET TimeZone = 'UTC'")
    rows = db.rows("""
        SELECT relname, pg_get_expr(relpartbound, oid) FROM pg_class JOIN pg_inherits ON inhrelid = oid
        WHERE inhparent = 'items'::regclass""")
    return {name: bounds.removeprefix("FOR VALUES FROM ").replace("'", "") for name, bounds in rows}


def homes(db: Session) -> list[str]:
    """The partition of each row, by id."""
    return db.column("SELECT relname FROM items JOIN pg_class ON pg_class.oid = items.tableoid ORDER BY id")


def recorded(db: Session) -> set[str]:
    return set(db.column("SELECT partition::text FROM kafka_stream.made_partitions"))
