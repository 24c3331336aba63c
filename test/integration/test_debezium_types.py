"""Kafka Connect's wrapper, and its and Debezium's logical types, into columns."""

import base64
import json

import pytest
from harness.debezium import ENVELOPE, event, struct, wrapped

CONNECT = "org.apache.kafka.connect.data."
BYTES = {"type": "bytes"}
BITS = {**BYTES, "name": "io.debezium.data.Bits", "parameters": {"length": "10"}}
DECIMAL = {**BYTES, "name": f"{CONNECT}Decimal", "parameters": {"scale": "2"}}
POINT_WKB = "AQEAAAAAAAAAAADwPwAAAAAAAABA"


def time(name, base="int64"):
    return {"type": base, "name": f"io.debezium.time.{name}"}


# A column's type, the field's schema, its value, and the column as text in Tokyo.
TYPED = [
    ("timestamp", {"type": "int64", "name": f"{CONNECT}Timestamp"}, 1500, "1970-01-01 00:00:01.5"),
    ("date", {"type": "int32", "name": f"{CONNECT}Date"}, -1, "1969-12-31"),
    ("time", {"type": "int32", "name": f"{CONNECT}Time"}, 1500, "00:00:01.5"),
    ("timestamptz", time("MicroTimestamp"), 1, "1970-01-01 00:00:00.000001+09"),
    ("timestamp", time("NanoTimestamp"), 2000, "1970-01-01 00:00:00.000002"),
    ("timestamp", time("MicroTimestamp"), -9223372036832400000, "-infinity"),
    ("date", time("Date", "int32"), -2147472692, "infinity"),
    ("date", time("Date", "int32"), 2146033979, "infinity"),
    ("time", time("MicroTime"), 86_400_000_000, "24:00:00"),
    ("time", time("NanoTime"), 3000, "00:00:00.000003"),
    ("timestamptz", time("ZonedTimestamp", "string"), "2024-01-02T03:04:05.6Z", "2024-01-02 12:04:05.6+09"),
    ("timestamptz", time("ZonedTimestamp", "string"), "+10000-01-01T00:00:00Z", "10000-01-01 09:00:00+09"),
    ("timetz", time("ZonedTime", "string"), "03:04:05Z", "03:04:05+00"),
    ("timestamp", time("IsoTimestamp", "string"), "2024-01-02T03:04:05Z", "2024-01-02 03:04:05"),
    ("timestamp", time("IsoTimestamp", "string"), "-0043-03-15T12:00:00Z", "0044-03-15 12:00:00 BC"),
    ("date", time("IsoDate", "string"), "2024-01-02Z", "2024-01-02"),
    ("time", time("IsoTime", "string"), "03:04:05Z", "03:04:05"),
    ("interval", time("Interval", "string"), "P1Y2M-3DT4H5M6.78S", "1 year 2 mons -3 days +04:05:06.78"),
    ("interval", time("MicroDuration"), 90_000_000, "00:01:30"),
    ("numeric[]", {"type": "array", "items": DECIMAL}, ["ELM=", None], "{42.75,NULL}"),
    ("numeric", DECIMAL, 42.75, "42.75"),
    ("bytea", BYTES, "AP8=", "\\x00ff"),
    ("bit(10)", BITS, "BQ==", "0000000101"),
    ("int", BITS, "AQI=", "513"),
    ("bytea", BITS, "AQI=", "\\x0201"),
    ("jsonb", {"type": "string", "name": "io.debezium.data.Json"}, '{"a":[1]}', '{"a": [1]}'),
    ("jsonb", {"type": "string"}, '{"a":[1]}', '"{\\"a\\":[1]}"'),
    ("jsonb", {"type": "map", "keys": {"type": "int32"}, "values": DECIMAL}, [[1, "ELM="]], '{"1": 42.75}'),
    ("point", struct(wkb=BYTES), {"x": 1.0, "y": 2.0, "wkb": POINT_WKB, "srid": None}, "(1,2)"),
]

# With no schema, a column's type, its mapping, the value, and the column as text in Tokyo.
SCHEMALESS = [
    ("timestamp", {}, 1704164645000006, "2024-01-02 03:04:05.000006"),
    ("timestamp[]", {"unit": "ms"}, [1, 9223372036825200000], '{"1970-01-01 00:00:00.001",infinity}'),
    ("timestamp", {}, -9223372036832400000, "-infinity"),
    ("timestamptz", {}, "2024-01-02T03:04:05Z", "2024-01-02 12:04:05+09"),
    ("timestamptz", {}, "+20000-01-01T00:00:00.000000Z", "20000-01-01 09:00:00+09"),
    ("timestamptz", {}, "-0043-03-15T10:00:00.000000Z", "0044-03-15 19:18:59+09:18:59 BC"),
    ("bit(10)", {}, "AQI=", "1000000001"),
    ("bit(4)", {}, "Aw==", "0011"),
    ("bit(4)", {}, "0101", "0101"),
    ("bit(4)", {}, "", "0000"),
    ("date", {"unit": "days"}, 1, "1970-01-02"),
    ("time", {"unit": "us"}, 1_500_000, "00:00:01.5"),
    ("jsonb", {}, '{"a":[1]}', '{"a": [1]}'),
    ("numeric", {"scale": 2}, "ELM=", "42.75"),
]


def decoded(db, types, message, mapping=None, options=None):
    names = [f"c{number}" for number in range(len(types))]
    db.execute(
        f"SET TimeZone = 'Asia/Tokyo'; CREATE TYPE t AS ({', '.join(map(' '.join, zip(names, types, strict=True)))})"
    )
    texts = ", ".join(f"{name}::text" for name in names)
    query = f"SELECT ARRAY[{texts}] FROM kafka_decode_text(NULL::t, %s, mapping => %s::jsonb, options => %s::jsonb)"
    return db.column(query, json.dumps(message), json.dumps(mapping), json.dumps(options))


def numbered(values):
    return {f"c{number}": value for number, value in enumerate(values)}


def test_logical_types(db):
    types, schemas, values, expected = zip(*TYPED, strict=True)
    assert decoded(db, types, wrapped(struct(**numbered(schemas)), numbered(values))) == [list(expected)]


def test_events_without_a_schema(db):
    types, entries, values, expected = zip(*SCHEMALESS, strict=True)
    events = [event("c", numbered(values)), event("d", before=numbered(values))]
    assert decoded(db, types, events, numbered(entries), ENVELOPE) == [list(expected)]


@pytest.mark.parametrize("has_schema", [True, False])
def test_a_path_goes_on_into_a_json_column(db, has_schema):
    message = event("c", {"doc": '{"a": 1.50, "b": [{"c": 2}, {"c": 3}]}', "list": "[4]", "word": '"a"'})
    if has_schema:
        document = {"type": "string", "name": "io.debezium.data.Json"}
        message = wrapped(struct(after=struct(doc=document, list=document, word=document)), message)
    mapping = numbered(["$.doc.a", "$.doc.b[*].c", "$.list[0]", "$.word.a", "$.list"])
    types = ["numeric", "int[]", "int", "text", "text"]
    assert decoded(db, types, message, mapping, ENVELOPE) == [["1.50", "{2,3}", "4", None, "[4]"]]


def test_a_plain_number_with_a_schema_is_an_instant(db):
    message = wrapped(struct(after=struct(c0={"type": "int64"})), event("c", {"c0": 0}))
    assert decoded(db, ["timestamptz"], message, {"c0": {"unit": "s"}}, ENVELOPE) == [["1970-01-01 09:00:00+09"]]


def test_wrapped_keys_and_tombstones(db, new_stream):
    columns = "id text PRIMARY KEY, n int"
    stream = new_stream(columns, mode="upsert", mapping={"id": "@key"}, options={"on_tombstone": "delete"})
    for key, value in [("a", {"n": 1}), ("b", {"n": 2}), ("c", {"n": 3}), ("a", None), ("b", wrapped(None, None))]:
        stream.topic.produce([value], key=json.dumps(wrapped({"type": "string"}, key)))
    stream.wait()
    assert stream.ids() == ["c"]


def test_a_geometry_is_handed_over_as_extended_wkb(db):
    # citext stands in for PostGIS, and shows the text that an extension's input function gets.
    db.execute("CREATE EXTENSION citext")
    coordinates = "000000000000f03f0000000000000040"
    little, big = f"0101000020e6100000{coordinates}", f"0020000001000010e6{coordinates}"
    given = [(f"0101000000{coordinates}", 4326), (f"0000000001{coordinates}", 4326), (little, 4326), (little, None)]
    records = [{"wkb": base64.b64encode(bytes.fromhex(wkb)).decode(), "srid": srid} for wkb, srid in given]
    assert decoded(db, ["citext"] * 4, numbered(records)) == [[little, big, little, little]]
