"""Messages and schemas of any size, for the tests and benchmarks of limits and growth."""

import base64
import json
import os
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
from mock_registry.server import RegistryServer

MIB = 1 << 20
Json = dict[str, Any]


@dataclass(frozen=True)
class Input:
    """One message, and what it is read into. The column may have the type `wide`, of 1,600 integers."""

    value: bytes
    columns: str = "a jsonb"
    format: str = "json"
    mapping: Json = field(default_factory=dict)
    options: Json = field(default_factory=dict)
    schema: str | None = None
    references: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    """By name: its text, and the names that it refers to. The schema refers to those that no other does."""
    is_stored: bool = False

    def registered(self, registry: RegistryServer) -> bytes:
        """The message as its producer would send it."""
        if self.schema is None:
            return self.value
        prefix = uuid.uuid4().hex

        def register(name: str, text: str, names: Iterable[str]) -> int:
            references = [{"name": each, "subject": prefix + each, "version": 1} for each in names]
            request = {"schema": text, "schemaType": self.format.upper(), "references": references}
            with registry.lock:
                return registry.store.register(prefix + name, request).id

        for name, (text, names) in self.references.items():
            register(name, text, names)
        indirect = {name for _, names in self.references.values() for name in names}
        schema_id = register("", self.schema, (name for name in self.references if name not in indirect))
        return b"\0" + schema_id.to_bytes(4, "big") + b"\0" * (self.format == "protobuf") + self.value

    def create_table(self, connection: psycopg.Connection[Any], name: str) -> None:
        if "wide" in self.columns:
            connection.execute(f"DROP TYPE IF EXISTS wide CASCADE; CREATE TYPE wide AS ({int_columns(1600)})")
        connection.execute(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({self.columns})")

    def decode(self, connection: psycopg.Connection[Any], table: str, message: bytes, profile: str) -> int:
        """Returns the number of rows."""
        rows = f"kafka_decode(NULL::{table}, %b, %s, %s, %s, %s)"
        query = f"SELECT count(*) FROM {rows}"
        if self.is_stored:
            query = f"WITH stored AS (INSERT INTO {table} SELECT * FROM {rows} RETURNING 1) SELECT count(*) FROM stored"
        parameters = (message, self.format, json.dumps(self.mapping), json.dumps(self.options), profile)
        return int(psycopg.Cursor(connection).execute(query, parameters).fetchall()[0][0])


def kilobytes_of(pid: int) -> dict[str, int]:
    """The sizes in a process's status, such as RssAnon."""
    lines = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {words[0].rstrip(":"): int(words[1]) for words in lines if words[-1] == "kB"}


@contextmanager
def memory_cap(pid: int, more_bytes: int) -> Iterator[None]:
    """In the block, the process can allocate only so much more private memory."""
    if "SANITIZER" in os.environ:  # Its own memory would be counted.
        yield
        return
    # When root starts the sandbox, its server is another user's.
    owner = Path(f"/proc/{pid}").stat()

    def set_soft_limit(size: int | str) -> None:
        command = ["prlimit", f"--pid={pid}", f"--data={size}:"]
        subprocess.run(command, check=True, user=owner.st_uid, group=owner.st_gid)

    set_soft_limit(kilobytes_of(pid)["VmData"] * 1024 + more_bytes)
    try:
        yield
    finally:
        set_soft_limit("unlimited")


def int_columns(count: int) -> str:
    return ", ".join(f"c{number} int" for number in range(count))


def listed(item: bytes, count: int) -> bytes:
    return (item + b",") * (count - 1) + item


def numbered(pattern: bytes, count: int, separator: bytes = b",") -> bytes:
    """Each number once, in no order."""
    return separator.join([pattern % (number * 1_000_003 % count) for number in range(count)])


def json_field(value: bytes, column_type: str = "jsonb", **options: Any) -> Input:
    return Input(b'{"a":' + value + b"}", f"a {column_type}", options=options)


def json_array(item: bytes, count: int, column_type: str = "jsonb") -> Input:
    return json_field(b"[" + listed(item, count) + b"]", column_type)


def one_field_everywhere(value: bytes, columns: int, column_type: str = "text") -> Input:
    names = [f"c{number}" for number in range(columns)]
    definition = ", ".join(f"{name} {column_type}" for name in names)
    return Input(json_field(value).value, definition, mapping=dict.fromkeys(names, "$.a"))


def connect_array(name: str, parameters: Json, item: bytes, count: int) -> Input:
    """An array of one of Kafka Connect's types that are written as bytes."""
    items = {"type": "bytes", "name": name, "parameters": parameters}
    schema = {"type": "struct", "fields": [{"field": "a", "type": "array", "items": items}]}
    payload = listed(b'"' + base64.b64encode(item) + b'"', count)
    return Input(b'{"schema":%b,"payload":{"a":[%b]}}' % (json.dumps(schema).encode(), payload))


def connect_decimals(size: int, count: int) -> Input:
    return connect_array("org.apache.kafka.connect.data.Decimal", {"scale": "2"}, b"\x55" * size, count)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def avro_bytes(content: bytes) -> bytes:
    return varint(2 * len(content)) + content


def avro_record(types: dict[str, Any], name: str = "Row") -> Json:
    return {"type": "record", "name": name, "fields": [{"name": each, "type": types[each]} for each in types]}


def avro_field(schema: Any, datum: bytes, column_type: str = "jsonb") -> Input:
    return Input(datum, f"a {column_type}", "avro", schema=json.dumps(avro_record({"a": schema})))


def avro_array(items: Any, item: bytes, count: int, column_type: str = "jsonb") -> Input:
    return avro_field({"type": "array", "items": items}, varint(2 * count) + item * count + b"\0", column_type)


def avro_decimals(size: int, count: int) -> Input:
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 3000, "scale": 0}
    return avro_array(decimal, avro_bytes(b"\x55" * size), count)


def delimited(content: bytes, number: int = 1) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def proto_file(declarations: str, imports: Iterable[str] = ()) -> str:
    return 'syntax = "proto3";' + "".join(f'import "{name}";' for name in imports) + declarations


def proto_message(fields: str, value: bytes = b"", others: str = "", column_type: str = "jsonb") -> Input:
    return Input(value, f"a {column_type}", "protobuf", schema=proto_file(f"message Row {{{fields}}} {others}"))


def proto_fields(count: int) -> str:
    """From number 20,000 on, which passes the reserved ones."""
    return "".join(f"int32 f{number}={20_000 + number};" for number in range(count))


def proto_nested(depth: int) -> Input:
    value = b""
    for _ in range(depth - 1):
        value = delimited(value)
    return proto_message("Row a = 1;", value)


def proto_map(count: int, key: bytes = b"%07d") -> Input:
    entry = delimited(delimited(key % 0)).replace(b"%", b"%%").replace(key % 0, key)
    return proto_message("map<string, bool> a = 1;", numbered(entry, count, b""))


def proto_with_imports(files: list[str], chained: bool = False) -> Input:
    """The schema imports every file, or only the first, which imports the next."""
    names = [f"file{number}.proto" for number in range(len(files))]
    imports = [names[number + 1 : number + 2] if chained else [] for number in range(len(files))]
    return Input(
        b"",
        format="protobuf",
        schema=proto_file("message Row {int32 a = 1;}", names[:1] if chained else names),
        references={
            name: (proto_file(f"package p{number}; {files[number]}", imports[number]), imports[number])
            for number, name in enumerate(names)
        },
    )
