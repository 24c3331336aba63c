"""Running JdbcConsumer.java, which stands in for Kafka Connect's JDBC sink."""

import os
import secrets
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from connect import JAVA

from .database import Connection
from .topics import Topic

SOURCE = Path(__file__).with_name("JdbcConsumer.java")
JVM_OPTIONS = ("-Xms1g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")


@contextmanager
def _url(connection: Connection) -> Iterator[str]:
    """The driver cannot use the socket, and the port demands a password."""
    password = secrets.token_hex()
    connection.execute(f"CREATE ROLE bench_jdbc LOGIN PASSWORD '{password}'")
    try:
        connection.execute("GRANT ALL ON target TO bench_jdbc")
        address = f"127.0.0.1:{os.environ['PGPORT']}/{connection.info.dbname}"
        yield f"jdbc:postgresql://{address}?user=bench_jdbc&password={password}"
    finally:
        connection.execute("DROP OWNED BY bench_jdbc")
        connection.execute("DROP ROLE bench_jdbc")


@contextmanager
def warmed_up(connection: Connection, topic: Topic, on_conflict: str) -> Iterator[Callable[[], None]]:
    """Yields what loads the topic."""
    with _url(connection) as url:
        command = [str(JAVA), *JVM_OPTIONS, str(SOURCE), topic.brokers, topic.name, url, on_conflict]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def expect(word: str) -> None:
                if not process.stdout or process.stdout.readline().strip() != word:
                    raise SystemExit(f"the Java consumer ended before it was {word}")

            def load() -> None:
                print(file=process.stdin, flush=True)
                expect("done")

            try:
                expect("ready")
                yield load
            finally:
                process.kill()
