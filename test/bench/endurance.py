"""Whether processes hold more after a great many messages, or streams, than after a few."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from . import database, stream
from .datasets import JSON_ORDERS
from .processes import Holdings, holdings_of, pids_of
from .topics import SharedTopics, filled_topic

SAMPLES = 10
REPLAYS = 25


@dataclass(frozen=True)
class Result:
    amount: str
    samples: list[dict[str, Holdings]]
    """By process, after each tenth of the work."""
    left: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Workload:
    name: str
    measure: Callable[[SharedTopics, int], Result]


def _server_processes(connection: database.Connection) -> dict[str, int]:
    return {kind: pid for kind in ("worker", "launcher") for pid in pids_of(connection, kind)}


def _sample(processes: dict[str, int]) -> dict[str, Holdings]:
    """The least of several looks, which leaves out clients that are closing and requests that are under way."""
    looks = []
    for _ in range(10):
        time.sleep(0.2)
        looks.append({name: holdings_of(pid) for name, pid in processes.items()})
    return {name: Holdings(*map(min, *(look[name] for look in looks))) for name in processes}


def messages(topics: SharedTopics, rows: int) -> Result:
    """One worker loads a topic again and again."""
    topic = topics.of(JSON_ORDERS, rows)
    samples = []
    with database.connect() as connection:
        database.recreate_target(connection, JSON_ORDERS.columns)
        with stream.created(connection, topic, JSON_ORDERS):
            stream.wait(connection)
            processes = _server_processes(connection)
            for done in range(1, REPLAYS + 1):
                if done > 1:
                    connection.execute("TRUNCATE target; SELECT kafka_offset_reset('bench', 'earliest')")
                    stream.wait(connection)
                if done * SAMPLES % REPLAYS < SAMPLES:
                    print(f"messages: {done * rows:,}", file=sys.stderr)
                    samples.append(_sample(processes))
            total = database.scalar(connection, "SELECT rows FROM kafka_stream.status WHERE stream = 'bench'")
        database.check_row_count(connection, rows)
        database.drop_tables(connection)
    return Result(f"{total:,} messages", samples)


@contextmanager
def _one_worker(connection: database.Connection) -> Iterator[None]:
    def apply(change: str) -> None:
        connection.execute(f"ALTER SYSTEM {change}")
        connection.execute("SELECT pg_reload_conf()")

    apply("SET kafka_stream.max_workers = 1")
    try:
        yield
    finally:
        apply("RESET kafka_stream.max_workers")


def _left_behind(connection: database.Connection) -> dict[str, str]:
    tables = "FROM pg_class WHERE relnamespace = 'kafka_stream'::regnamespace AND relkind = 'r'"
    names = [name for (name,) in connection.execute(f"SELECT oid::regclass::text {tables}")]
    rows = sum(database.scalar(connection, f"SELECT count(*) FROM {name}") for name in names)
    size = database.scalar(connection, f"SELECT pg_size_pretty(sum(pg_total_relation_size(oid))) {tables}")
    return {"Catalog": f"{rows} rows, {size}"}


def cycles(_topics: SharedTopics, _rows: int, count: int = 1000) -> Result:
    """Each stream has a new name and loads its topic, in a worker that another stream keeps alive.

    Together they would take more than shared memory's slots for tasks, for partitions and for histories.
    """
    samples = []
    spread = replace(JSON_ORDERS, options='{"workers": 3}')
    with (
        database.connect() as connection,
        _one_worker(connection),
        filled_topic([b'{"id": 1}', b"bad"] * 100, 40, "none") as topic,
    ):
        database.recreate_target(connection, "id int")
        with stream.created(connection, topic, JSON_ORDERS):
            stream.wait(connection)
            processes = _server_processes(connection) | {"caller": connection.info.backend_pid}
            before = _left_behind(connection)
            for done in range(1, count + 1):
                with stream.created(connection, topic, spread, name=f"cycle_{done}"):
                    stream.wait(connection, f"cycle_{done}")
                    shown = f"SELECT count(pid) FROM kafka_stream.partitions WHERE stream = 'cycle_{done}'"
                    if done == count and database.scalar(connection, shown) != topic.partitions:
                        raise SystemExit("shared memory has no slots left for partitions")
                if done % (count // SAMPLES) == 0:
                    print(f"cycles: {done:,}", file=sys.stderr)
                    samples.append(_sample(processes))
            left = {name: f"{before[name]} before; {after} after" for name, after in _left_behind(connection).items()}
        database.check_row_count(connection, 100 * (count + 1))
        database.drop_tables(connection)
    return Result(f"{count:,} streams", samples, left)
