"""Streams of what Confluent's own serializer writes."""

import json
from datetime import UTC, datetime
from decimal import Decimal

from avro_helpers import array, logical, record, written
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness.registry import framed


def serializer(registry, topic, schema, field=MessageField.VALUE):
    serialize = AvroSerializer(registry.client, schema if isinstance(schema, Schema) else json.dumps(schema))
    return lambda value: serialize(value, SerializationContext(topic.name, field))


def test_schema_versions_mix_in_one_batch(db, new_stream, topic, registry):
    at = datetime(2024, 1, 2, 3, 4, 5, 678000, UTC)
    price = logical("bytes", "decimal", precision=9, scale=2)
    versions = [
        serializer(registry, topic, record(id="int", at=logical("long", "timestamp-millis"))),
        serializer(registry, topic, record(price=price, at=logical("long", "timestamp-micros"), id="long")),
        serializer(registry, topic, record(id="long", price=["null", "double"])),
    ]
    # Enough for decoding to move to a thread of its own.
    count = 3000
    topic.produce(
        versions[n % 3]({"id": n, "at": at, "price": Decimal("1.25") if n % 3 == 1 else None}) for n in range(count)
    )
    columns = "id int, at timestamptz, price numeric DEFAULT 9"
    new_stream(columns, topic, format="avro", profile=registry.profile(db)).wait()

    by_version = [(at, 9), (at, Decimal("1.25")), (None, None)]
    assert db.rows("TABLE items ORDER BY id") == [(n, *by_version[n % 3]) for n in range(count)]
    assert len(registry.fetches()) == 3


def test_references(db, new_stream, topic, registry):
    def referring(schema, *names):
        return Schema(json.dumps(schema), "AVRO", [SchemaReference(f"shop.{name}", name, 1) for name in names])

    unit = {"type": "enum", "name": "shop.Unit", "symbols": ["mm", "cm"]}
    registry.client.register_schema("Unit", referring(unit))
    registry.client.register_schema("Size", referring(record("shop.Size", n="int", unit="shop.Unit"), "Unit"))
    box = referring(record("shop.Box", sizes=array("shop.Size"), unit="Unit"), "Size", "Unit")
    topic.produce([serializer(registry, topic, box)({"sizes": [{"n": 12, "unit": "cm"}], "unit": "mm"})])
    new_stream("sizes jsonb, unit text", topic, format="avro", profile=registry.profile(db)).wait()
    assert db.rows("TABLE items") == [([{"n": 12, "unit": "cm"}], "mm")]


def test_keys(db, new_stream, topic, registry):
    value = serializer(registry, topic, record(id="int"))
    keys = [(record("Key", day=logical("int", "date")), {"day": 1}), ("string", "one"), ("long", -5), ("bytes", b"raw")]
    for number, (schema, key) in enumerate(keys):
        topic.produce([value({"id": number})], key=serializer(registry, topic, schema, MessageField.KEY)(key))
    new_stream("id int, key text", topic, format="avro", mapping={"key": "@key"}, profile=registry.profile(db)).wait()
    assert db.column("SELECT key FROM items ORDER BY id") == ['{"day":"1970-01-02"}', "one", "-5", "raw"]


def test_schema_ids_in_headers(db, new_stream, topic, registry):
    headers = []

    def unprefixed(schema, datum, field):
        serialize = AvroSerializer(
            registry.client, json.dumps(schema), conf={"schema.id.serializer": header_schema_id_serializer}
        )
        return serialize(datum, SerializationContext(topic.name, field, headers))

    # Each starts with a zero byte, as a prefix would.
    value = unprefixed(record(id="int", note="string"), {"id": 0, "note": "in a header"}, MessageField.VALUE)
    key = unprefixed(record("Key", shard="int", name="string"), {"shard": 0, "name": "first"}, MessageField.KEY)
    assert [name for name, _ in headers] == ["__value_schema_id", "__key_schema_id"]
    topic.produce([value], key=key, headers=headers)
    topic.produce([serializer(registry, topic, record(id="int"))({"id": 1})])
    columns = "id int, note text, name text"
    new_stream(columns, topic, format="avro", mapping={"name": "@key.name"}, profile=registry.profile(db)).wait()
    assert db.rows("TABLE items ORDER BY id") == [(0, "in a header", "first"), (1, None, None)]


def test_messages_past_a_limit_become_dead_letters(db, new_stream, topic, registry):
    doubling = record("R0")
    for level in range(1, 60):
        doubling = record(f"R{level}", left=doubling, right=f"R{level - 1}")
    hostile = [
        (record(next=["null", "Row"]), b"\2" * 500_000, "256 levels"),
        (record(again="Row"), b"\0", "256 levels"),
        (record(nothing=array("null")), written("long", 2**62), "values"),
        (record(ids=array("int")), written("long", 2**31), "past the end"),
        (record(note="string"), written("long", 2**62), "past the end"),
        (doubling, b"\0", "values"),
    ]
    good = serializer(registry, topic, record(id="int"))
    bad = [framed(registry.register(f"bad{n}", schema), datum) for n, (schema, datum, _) in enumerate(hostile)]
    topic.produce([*bad, *(good({"id": n}) for n in range(3000))])
    stream = new_stream("id int", topic, format="avro", profile=registry.profile(db))
    stream.wait()
    assert stream.ids() == list(range(3000))
    for letter, (_, _, words) in zip(stream.dead_letters(), hostile, strict=True):
        assert words in letter.error
