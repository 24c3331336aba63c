"""Each way in which the work of a stream, a retry, inference or the outbox can grow."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from large_inputs import int_columns, numbered

from . import database, stream
from .datasets import JSON_ORDERS
from .processes import Cost, cost_to, cpu_seconds, end_workers, peak_private_bytes, pids_of
from .topics import Topic, empty_topic, filled_topic

KEYED = "id int PRIMARY KEY, n int"
TOLERANT = {"max_consecutive_errors": 1_000_000}


def _worker_cost(connection: database.Connection) -> Cost:
    """The last case's publisher may have had a worker started for it again."""
    pids = pids_of(connection, "worker")
    return Cost(sum(map(cpu_seconds, pids)), max(map(peak_private_bytes, pids)))


@contextmanager
def _loaded(topic: Topic, columns: str, mode: str, options: dict[str, object]) -> Iterator[database.Connection]:
    with database.connect() as connection:
        end_workers(connection)
        database.recreate_target(connection, columns)
        with stream.created(connection, topic, replace(JSON_ORDERS, options=json.dumps(options)), mode=mode):
            stream.poll_until_loaded(connection, topic)
            yield connection


def _load(
    values: Sequence[bytes], columns: str = "id int", mode: str = "insert", partitions: int = 1, **options: object
) -> Cost:
    with filled_topic(values, partitions, "lz4") as topic, _loaded(topic, columns, mode, TOLERANT | options) as loaded:
        return _worker_cost(loaded)


def _ids(count: int) -> list[bytes]:
    return [b'{"id":%d}' % number for number in range(count)]


def _versions(count: int) -> list[bytes]:
    return [b'{"id":1,"n":%d}' % number for number in range(count)]


def _topics(count: int) -> Cost:
    with ExitStack() as cleanup:
        topics = [cleanup.enter_context(filled_topic(_ids(100), 1, "none")) for _ in range(count)]
        together = replace(topics[0], name=",".join(topic.name for topic in topics), messages=100 * count)
        return _worker_cost(cleanup.enter_context(_loaded(together, "id int", "insert", {})))


def _retry(count: int, load: bool) -> Cost:
    with (
        filled_topic([b'{"id":"x"}'] * count, 1, "lz4") as topic,
        _loaded(topic, "id int", "insert", {**TOLERANT}) as connection,
    ):
        if load:
            connection.execute("ALTER TABLE target ALTER id TYPE text")
        with cost_to(connection.info.backend_pid) as cost:
            loaded = database.scalar(connection, "SELECT sum(loaded::int) FROM kafka_dead_letter_retry('bench')")
        if loaded != count * load:
            raise SystemExit(f"the retry loaded {loaded} of {count} dead letters")
        return cost


def _infer(samples: list[bytes]) -> Cost:
    with database.connect() as connection, cost_to(connection.info.backend_pid) as cost:
        connection.execute("SELECT count(*) FROM kafka_infer(samples => %s)", [[each.decode() for each in samples]])
    return cost


def _publish(topics: int, statements: int, rows: int, row_bytes: int) -> Cost:
    """The whole backlog commits at once."""
    with database.connect() as connection, ExitStack() as cleanup:
        end_workers(connection)
        connection.execute("VACUUM FULL kafka_stream.outbox")
        outlets = [cleanup.enter_context(empty_topic(1)) for _ in range(topics)]
        profile = stream.make_profile(connection, outlets[0])
        cleanup.callback(connection.execute, f"DROP SERVER {profile} CASCADE")
        with connection.transaction():
            for number, topic in enumerate(outlets):
                connection.execute(f"""
                    CREATE FOREIGN TABLE outlet_{number} (v text OPTIONS (source '@value'))
                        SERVER {profile} OPTIONS (topic '{topic.name}', format 'raw');
                    DO $$ BEGIN FOR i IN 1..{statements} LOOP
                        INSERT INTO outlet_{number} SELECT repeat('x', {row_bytes}) FROM generate_series(1, {rows});
                    END LOOP; END $$""")
        # The snapshot of kafka_outbox_wait would change what vacuuming does.
        deadline = time.monotonic() + 1800
        while database.scalar(connection, "SELECT count(*) FROM (SELECT FROM kafka_stream.outbox LIMIT 1) first"):
            if time.monotonic() > deadline:
                raise SystemExit("the outbox has not drained")
            time.sleep(0.5)
        return _worker_cost(connection)


def _new_fields(count: int) -> Cost:
    values = [b'{"id":1,%b}' % numbered(b'"c%d":1', count)] * 100
    return _load(values, on_new_field="add_column", max_new_columns=1600)


def _wide_upsert(count: int) -> Cost:
    values = [b'{"id":%d,%b}' % (number % 500, numbered(b'"c%d":1', count)) for number in range(1000)]
    return _load(values, f"id int PRIMARY KEY, {int_columns(count)}", "upsert")


# With the smaller of the two sizes that are compared.
STREAMS: dict[str, tuple[int, Callable[[int], Cost]]] = {
    "messages with new names": (20_000, lambda n: _load([b'{"id":1,"name%d":1}' % each for each in range(n)])),
    "columns, upserted": (150, _wide_upsert),
    "columns to add": (150, _new_fields),
    "repeats of a key": (20_000, lambda n: _load(_versions(n), KEYED, "upsert")),
    "repeats of a key, under a check": (500, lambda n: _load(_versions(n), f"{KEYED} CHECK (n >= 0)", "upsert")),
    "repeats of a key in a message": (4000, lambda n: _load([b"".join(_versions(n))], KEYED, "upsert")),
    "the same, under a check": (2000, lambda n: _load([b"".join(_versions(n))], f"{KEYED} CHECK (n >= 0)", "upsert")),
    "malformed messages": (5000, lambda n: _load([b"{"] * n)),
    "messages that fail a check": (500, lambda n: _load(_ids(n), "id int CHECK (id % 2 = 0)")),
    "messages that repeat a unique key": (500, lambda n: _load(_versions(n), KEYED)),
    "dead letters that a retry loads": (3000, lambda n: _retry(n, load=True)),
    "dead letters that a retry keeps": (3000, lambda n: _retry(n, load=False)),
    "Kafka partitions": (50, lambda n: _load(_ids(100 * n), partitions=n)),
    "topics": (10, _topics),
    "names to infer from": (10_000, lambda n: _infer([b"{" + numbered(b'"name%d":1', n) + b"}"])),
    "records to infer from": (10_000, lambda n: _infer([b"".join(_versions(n))])),
    "megabytes in the outbox": (200, lambda n: _publish(1, n, 100, 10_000)),
    "statements in the outbox": (10_000, lambda n: _publish(1, n, 1, 10)),
    "topics in the outbox": (10, lambda n: _publish(n, 1, 1, 10)),
}
