"""What the topics are fed with."""

import io
import json
from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import Any

import fastavro
from integration.harness import Registry, framed

PARTITIONS = 3
# A stream needs the registry only for a schema that is new to it.
MESSAGES_PER_SCHEMA = 60


class Kind(Enum):
    GOOD = auto()
    TOMBSTONE = auto()
    MALFORMED = auto()
    OVERFLOWING = auto()
    FAILS_CHECK = auto()


@dataclass(frozen=True)
class Message:
    serial: int
    kind: Kind
    id: int
    fields: dict[str, Any]
    value: bytes | None

    @property
    def partition(self) -> int:
        return self.id % PARTITIONS


class Author:
    """Most keys are new and the others recent, so that later messages seldom hide what became of one."""

    def __init__(self, random: Random, is_compacted: bool, registry: Registry | None) -> None:
        self._random = random
        self._is_compacted = is_compacted
        self._registry = registry
        self._serial = 0
        self._schema: Any = None
        self._schema_id = 0

    def write(self) -> Message:
        random = self._random
        self._serial += 1
        # In a compacted topic, a bad or partial message would make the table depend on when the cleaner ran.
        kind = random.choices(list(Kind), [85, 15, 0, 0, 0] if self._is_compacted else [88, 6, 2, 2, 2])[0]
        if self._is_compacted:
            key = self._serial // 10 + random.randrange(30)
        elif kind is Kind.FAILS_CHECK:
            key = -self._serial
        else:
            key = self._serial + (random.randrange(30) if random.random() < 0.3 else 0)
        amount = {Kind.OVERFLOWING: 1 << 40, Kind.FAILS_CHECK: -1}.get(kind, random.randrange(1000))
        note = random.choice([None, f"né {self._serial}"])
        fields = {"id": key, "serial": self._serial, "amount": amount, "note": note}
        if not self._is_compacted and not self._registry and random.random() < 0.3:
            del fields["note"]
        value = self._as_avro(self._registry, fields) if self._registry else json.dumps(fields).encode()
        spoiled = {Kind.TOMBSTONE: None, Kind.MALFORMED: value[:6]}
        return Message(self._serial, kind, key, fields, spoiled.get(kind, value))

    def _as_avro(self, registry: Registry, fields: dict[str, Any]) -> bytes:
        if self._serial % MESSAGES_PER_SCHEMA == 1:
            types = {"id": "long", "serial": "long", "amount": "long", "note": ["null", "string"]}
            members = [{"name": name, "type": type} for name, type in types.items()]
            schema = {"type": "record", "name": f"from_{self._serial}", "fields": members}
            self._schema_id = registry.register("avro-value", schema)
            self._schema = fastavro.parse_schema(schema)
        datum = io.BytesIO()
        fastavro.schemaless_writer(datum, self._schema, fields)
        return framed(self._schema_id, datum.getvalue())
