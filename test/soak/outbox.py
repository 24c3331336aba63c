"""Writes to the outbox, and the check of what it published."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

import fastavro
import psycopg
from integration.harness import Registry, Session, Topic

from .servers import Client, is_outage
from .streams import PROFILE

FORMATS = {"published_json": "json", "published_avro": "avro"}
WRITERS = 2


def create_outbox_tables(session: Session) -> None:
    """`written` gets the same rows in the same transaction, so it knows the outcome of a commit that was cut off."""
    session.execute("CREATE TABLE written (topic text, writer int, serial bigint)")
    for topic, format in FORMATS.items():
        session.execute(f"""
            CREATE FOREIGN TABLE {topic} (writer int NOT NULL, serial bigint NOT NULL)
            SERVER {PROFILE} OPTIONS (topic '{topic}', format '{format}', key 'serial')""")


class Writer:
    def __init__(self, client: Client, number: int, seed: int) -> None:
        self.rolled_back = 0
        self._client = client
        self._number = number
        self._random = Random(f"{seed} writer {number}")
        self._serial = 0

    def step(self) -> None:
        try:
            with self._client.transaction(rollback=self._random.random() < 0.2) as transaction:
                for _ in range(2):
                    with self._client.transaction(rollback=self._random.random() < 0.1) as savepoint:
                        count = self._write()
                    self.rolled_back += count * (transaction.force_rollback or savepoint.force_rollback)
        except psycopg.Error as error:
            if not is_outage(error):
                raise
            self._client.close()

    def _write(self) -> int:
        topic, count = self._random.choice(list(FORMATS)), self._random.randint(1, 8)
        rows = f"{self._number}, generate_series({self._serial + 1}, {self._serial + count})"
        self._serial += count
        self._client.execute(f"INSERT INTO {topic} SELECT {rows}; INSERT INTO written SELECT '{topic}', {rows}")
        return count


def check_published(session: Session, topic: Topic, registry: Registry, tally: Counter[str]) -> Iterator[str]:
    schemas: dict[int, Any] = {}

    def decode(value: bytes) -> Any:
        if FORMATS[topic.name] == "json":
            return json.loads(value)
        schema_id = int.from_bytes(value[1:5])
        if schema_id not in schemas:
            schemas[schema_id] = fastavro.parse_schema(
                json.loads(registry.client.get_schema(schema_id).schema_str or "")
            )
        return fastavro.schemaless_reader(io.BytesIO(value[5:]), schemas[schema_id])

    published: Counter[tuple[int, int]] = Counter()
    latest: dict[tuple[int, int], int] = {}
    late = []
    for message in topic.read():
        record = decode(message.value())
        writer, serial = record["writer"], record["serial"]
        published[writer, serial] += 1
        if serial < latest.get((writer, message.partition()), 0):
            late.append((writer, serial))
        latest[writer, message.partition()] = serial
    written = set(map(tuple, session.rows("SELECT writer, serial FROM written WHERE topic = %s", topic.name)))
    tally["published"] += published.total()
    for what, which in {
        "lost": sorted(written - published.keys()),
        "repeated": [each for each, count in published.items() if count > 1],
        "never committed": sorted(published.keys() - written),
        "out of order": late,
    }.items():
        if which:
            yield f"{topic.name}: messages {what}: {len(which)}, such as (writer, serial) {which[:3]}"
