"""Loading with kafka_stream, on its default settings."""

from collections.abc import Iterator
from contextlib import contextmanager

from .database import Connection
from .topics import Topic


@contextmanager
def created(
    connection: Connection,
    topic: Topic,
    message_format: str,
    start: bool = True,
    mode: str = "insert",
    name: str = "bench",
) -> Iterator[None]:
    connection.execute(
        "SELECT kafka_stream_create(%s, topic => %s, target => 'target', brokers => %s,"
        " format => %s, start => %s, mode => %s)",
        [name, topic.name, topic.brokers, message_format, start, mode],
    )
    try:
        yield
    finally:
        connection.execute("SELECT kafka_stream_drop(%s)", [name])


def load(connection: Connection, topic: Topic, message_format: str, mode: str = "insert") -> None:
    with created(connection, topic, message_format, mode=mode):
        wait(connection)


def start(connection: Connection) -> None:
    connection.execute("SELECT kafka_stream_start('bench')")


def wait(connection: Connection, name: str = "bench") -> None:
    connection.execute("SELECT kafka_stream_wait(%s, '30 minutes')", [name])


def worker_pids(connection: Connection) -> list[int]:
    query = "SELECT DISTINCT pid FROM kafka_stream.partitions WHERE stream = 'bench' AND pid IS NOT NULL"
    return [pid for (pid,) in connection.execute(query)]
