"""A Schema Registry of a test's own, whose ids start at 1."""

import json
import ssl
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from mock_registry.server import RegistryServer

from .database import Session


def framed(schema_id: int, datum: bytes) -> bytes:
    return b"\0" + schema_id.to_bytes(4, "big") + datum


class Registry:
    def __init__(self, brokers: str, tls: ssl.SSLContext | None = None) -> None:
        self._brokers = brokers
        self.server = RegistryServer(tls=tls)
        self.server.start()
        self.url = f"{'https://localhost' if tls else 'http://127.0.0.1'}:{self.server.server_port}"

    @cached_property
    def client(self) -> SchemaRegistryClient:
        """Confluent's own, for its serializers."""
        return SchemaRegistryClient({"url": self.url})

    def close(self) -> None:
        if "client" in vars(self):
            self.client.__exit__()
        self.server.stop()

    def profile(self, session: Session, name: str | None = None, **options: Any) -> str:
        """Makes a profile with the sandbox's broker, and returns its name. `timeout=1` is schema_registry_timeout."""
        name = name or f"profile_{uuid.uuid4().hex[:8]}"
        named = {f"schema_registry_{option}": value for option, value in {"url": self.url, **options}.items()}
        session.call("kafka_profile_create", name, self._brokers, named)
        return name

    def register(
        self, subject: str, schema: Any, kind: str = "AVRO", references: Iterable[Any] = (), id: int | None = None
    ) -> int:
        """Stores text, or anything else as JSON, and returns its id. It works during an outage too.

        A reference has `name`, `subject` and `version`. If it has a `schema` too, that is registered, with its own
        `references`, under a later id.
        """
        references = list(references)
        request = {
            "id": id,
            "schema": schema if isinstance(schema, str) else json.dumps(schema),
            "schemaType": kind,
            "references": [{key: each[key] for key in ("name", "subject", "version")} for each in references],
        }
        with self.server.lock:
            version = self.server.store.register(subject, request)
        for each in references:
            if "schema" in each:
                self.register(each["subject"], each["schema"], kind, each.get("references", ()))
        return version.id

    def fetches(self) -> list[str]:
        """The paths that have been asked for a schema by its id or guid."""
        return [request.removeprefix("GET ") for request in self.server.requests if "/schemas/" in request]

    @contextmanager
    def refusing(self) -> Iterator[None]:
        self.server.stop()
        try:
            yield
        finally:
            self.server.start()

    @contextmanager
    def answering(self, status: int, body: str = "") -> Iterator[None]:
        self.server.canned = (status, body)
        try:
            yield
        finally:
            self.server.canned = None

    @contextmanager
    def hanging(self) -> Iterator[None]:
        self.server.answering.clear()
        try:
            yield
        finally:
            self.server.answering.set()
