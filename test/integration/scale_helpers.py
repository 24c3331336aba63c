"""Servers with Citus or TimescaleDB, and a comparison of their tables with a plain one."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest
from harness import Session, Stream, Topic
from harness.clusters import Cluster, temporary_cluster

SETTINGS = {
    "citus": """
        citus.enable_statistics_collection = off
        citus.shard_count = 4
        citus.recover_2pc_interval = -1
        citus.local_hostname = '{directory}'
        max_prepared_transactions = 100
    """,
    "timescaledb": """
        timescaledb.max_background_workers = 0
        timescaledb.telemetry_level = off
    """,
}


def require(extension: str) -> None:
    admin = Session("postgres")
    is_available = admin.rows("SELECT FROM pg_available_extensions WHERE name = %s", extension)
    admin.close()
    if not is_available:
        pytest.skip(f"{extension} is not installed in this PostgreSQL")


def preload(cluster: Cluster, *libraries: str) -> None:
    """Creates the cluster, and leaves it stopped."""
    cluster.create()
    with (cluster.data / "postgresql.conf").open("a") as settings:
        settings.write(f"shared_preload_libraries = '{','.join(libraries)}'\n")
        settings.writelines(SETTINGS.get(name, "").format(directory=cluster.directory) for name in libraries)


@contextmanager
def running(sandbox: Path, *libraries: str) -> Iterator[Cluster]:
    """A further server that preloads these, and has their extensions."""
    for name in libraries:
        require(name)
    with temporary_cluster(sandbox) as cluster:
        preload(cluster, *libraries)
        cluster.start()
        for name in libraries:
            cluster.session().execute(f"CREATE EXTENSION {name}")
        yield cluster


@contextmanager
def citus_cluster(sandbox: Path) -> Iterator[list[Cluster]]:
    """A coordinator, and then its two nodes. Citus's periodic recovery is off, so that no test relies on it."""
    with ExitStack() as stack:
        coordinator, *nodes = servers = [stack.enter_context(running(sandbox, "citus")) for _ in range(3)]
        coordinator.stop()
        with (coordinator.data / "postgresql.conf").open("a") as settings:
            settings.write("shared_preload_libraries = 'citus,kafka_stream'\n")
        coordinator.start()
        db = coordinator.session()
        port = db.connection.info.port
        db.call("citus_set_coordinator_host", str(coordinator.directory), port)
        for node in nodes:
            db.call("citus_add_node", str(node.directory), port)
        db.execute("CREATE EXTENSION kafka_stream")
        yield servers


@contextmanager
def scratch(cluster: Cluster) -> Iterator[Session]:
    """A session whose tables and streams are gone afterwards."""
    db = cluster.session()
    db.execute("CREATE SCHEMA scratch; ALTER DATABASE postgres SET search_path = scratch, public")
    db.close()
    try:
        yield db
    finally:
        db.close()
        db.execute("SELECT kafka_stream_drop(stream) FROM kafka_stream.status")
        db.execute("DROP SCHEMA scratch CASCADE")
        db.close()


class Twins:
    """Two streams of one topic: into `plain`, and into `items`, which `convert` has made another kind of table."""

    def __init__(self, db: Session, topic: Topic, columns: str, convert: str) -> None:
        self.db = db
        self.topic = topic
        self.plain, self.items = self.streams = [Stream(db, name, topic) for name in ("plain", "items")]
        db.execute(f"CREATE TABLE plain ({columns}); CREATE TABLE items ({columns})")
        if convert:
            db.execute(convert)

    def start(self, then: tuple[str, ...] = (), options: dict[str, Any] | None = None, **arguments: Any) -> None:
        """In `then`, {} stands for the stream's name."""
        for stream in self.streams:
            following = {"then": [statement.format(stream.name) for statement in then]} if then else {}
            stream.create(options={**(options or {}), **following}, **arguments)

    def load(self, messages: list[tuple[Any, Any]]) -> None:
        """Takes keys and values. They wait in the topic first, so that batches are large."""
        for stream in self.streams:
            stream.call("pause")
        producer = self.topic.kafka.producer({"enable.idempotence": True})
        for key, value in messages:
            producer.produce(self.topic.name, None if value is None else json.dumps(value), json.dumps(key))
        assert producer.flush(60) == 0
        for stream in self.streams:
            stream.call("resume")
        for stream in self.streams:
            stream.wait("80 s")

    def rows(self, table: str, columns: str = "*") -> list[str]:
        return sorted(self.db.column(f"SELECT shown::text FROM (SELECT {columns} FROM {table}) shown"))

    def assert_alike(self, columns: str = "*") -> None:
        found, expected = dict(rejections(self.items)), dict(rejections(self.plain))
        assert list(found) == list(expected)
        # Of a row with two faults, a compressed chunk finds the stored key first.
        assert all(code in (expected[offset], "23505") for offset, code in found.items())
        assert self.rows("items", columns) == self.rows("plain", columns) != []
        assert self.items.counters() == self.plain.counters()


def rejections(stream: Stream) -> list[tuple[int, str]]:
    return [(letter.message_offset, letter.sqlstate) for letter in stream.dead_letters()]
