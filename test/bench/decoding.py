"""One message through kafka_decode, in a new backend."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from large_inputs import Input
from mock_registry.server import RegistryServer

from . import database


@contextmanager
def prepared(given: Input) -> Iterator[tuple[int, Callable[[], int]]]:
    """Yields the backend's pid, and what decodes the message there."""
    registry = RegistryServer()
    registry.start()
    try:
        with database.connect() as connection:
            connection.execute(
                "SELECT kafka_profile_create('decoding', %s, jsonb_build_object('schema_registry_url', %s::text),"
                " or_replace => true)",
                [os.environ["KAFKA_BROKERS"], f"http://127.0.0.1:{registry.server_port}"],
            )
            given.create_table(connection, "target")
        message = given.registered(registry)
        with database.connect() as connection:
            yield connection.info.backend_pid, lambda: given.decode(connection, "target", message, "decoding")
    finally:
        registry.stop()
