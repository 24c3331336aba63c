"""Fixtures for tests against the sandbox that the environment names. The tests run one at a time."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import Broker, Database, Kafka, Registry, Server, Session, Stream, Topic


@pytest.fixture(scope="session")
def sandbox() -> Path:
    directory = os.environ.get("KAFKA_STREAM_SANDBOX", "")
    # These tests crash the server and change its settings, so it must be the sandbox's and no other.
    if not directory or os.environ.get("PGHOST") != f"{directory}/socket" or "KAFKA_BROKERS" not in os.environ:
        pytest.exit('these tests need the sandbox: scripts/sandbox up && eval "$(scripts/sandbox env)"', 2)
    return Path(directory)


@pytest.fixture(autouse=True)
def server(sandbox: Path) -> Iterator[Server]:
    """Fails the test if the server crashed without being told to."""
    server = Server(sandbox)
    yield server
    try:
        server.restore()
    finally:
        print(server.log())
    assert server.unexpected_crashes() == []


@pytest.fixture(scope="session")
def broker(sandbox: Path) -> Broker:
    return Broker(sandbox)


@pytest.fixture
def kafka(sandbox: Path) -> Iterator[Kafka]:
    kafka = Kafka(os.environ["KAFKA_BROKERS"])
    yield kafka
    kafka.delete_topics()


@pytest.fixture
def registry(sandbox: Path) -> Iterator[Registry]:
    """Empty, and the test's alone: new_stream(format="avro", profile=registry.profile(db))."""
    registry = Registry(os.environ["KAFKA_BROKERS"])
    yield registry
    registry.close()


@pytest.fixture
def db(server: Server) -> Database:
    return server.database()


@pytest.fixture
def topic(kafka: Kafka) -> Topic:
    return kafka.topic()


@pytest.fixture
def new_stream(db: Database, kafka: Kafka) -> Callable[..., Stream]:
    """Makes a table and a stream of one name, and a topic if none is given.

    With `columns=None` the table is the caller's to make. Other arguments are those of kafka_stream_create.
    """

    def make(
        columns: str | None = "id int",
        topic: Topic | None = None,
        name: str = "items",
        session: Session = db,
        **arguments: Any,
    ) -> Stream:
        if columns is not None:
            session.execute(f"CREATE TABLE {name} ({columns})")
        return Stream(session, name, topic or kafka.topic()).create(**arguments)

    return make


@pytest.fixture
def stream(new_stream: Callable[..., Stream]) -> Stream:
    """A JSON stream from an empty topic of one partition into `items (id int)`."""
    return new_stream()
