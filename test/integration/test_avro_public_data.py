"""avro-share in the directory KAFKA_STREAM_TEST_DATA: share/test of github.com/apache/avro (Apache-2.0)."""

import io
import json
import os
import re
from pathlib import Path

import fastavro
import pytest
from avro_helpers import decoded, fixed, record, written
from harness import raises

DATA = Path(os.environ.get("KAFKA_STREAM_TEST_DATA", "")) / "avro-share"
pytestmark = pytest.mark.skipif(not os.environ.get("KAFKA_STREAM_TEST_DATA"), reason="KAFKA_STREAM_TEST_DATA is unset")


def container(file):
    """Without the header's binary entries, which fastavro would take for text."""
    layout = record(magic=fixed(4, "Magic"), meta={"type": "map", "values": "bytes"}, sync=fixed(16, "Sync"))
    with (DATA / "data" / file).open("rb") as stream:
        header = fastavro.schemaless_reader(stream, layout)
        header["meta"] = {key: value for key, value in header["meta"].items() if key in ("avro.schema", "avro.codec")}
        return io.BytesIO(written(layout, header) + stream.read())


def datums_of(file):
    """A container file's schema, its datums with the very bytes that it has, and what fastavro makes of them."""
    datums, values = [], []
    with container(file) as stream:
        blocks = fastavro.block_reader(stream)
        for block in blocks:
            start = 0
            for value in block:
                end = block.bytes_.tell()
                datums.append(block.bytes_.getvalue()[start:end])
                values.append(value)
                start = end
        return blocks.metadata["avro.schema"], datums, values


def load(db, new_stream, topic, file):
    schema, datums, values = datums_of(file)
    topic.produce(datums)
    mapping = {"doc": "$", "place": "@offset"}
    new_stream("doc jsonb, place int", topic, format="avro", mapping=mapping, options={"avro_schema": schema}).wait()
    rows = db.column("SELECT doc FROM items ORDER BY place")
    assert rows == values
    return rows


@pytest.mark.parametrize("variant", ["", "-deflate", "-snappy", "-zstd", "-sorted"])
def test_weather(db, variant):
    db.execute("CREATE TYPE weather AS (station text, time bigint, temp int)")
    schema, datums, _ = datums_of(f"weather{variant}.avro")
    rows = [decoded(db, "weather", json.loads(schema), datum)[0]._asdict() for datum in datums]
    expected = [json.loads(line) for line in (DATA / "data" / "weather.json").read_text().splitlines()]
    if variant == "-sorted":
        rows.sort(key=lambda row: (row["station"], row["time"]))
    assert rows == expected


@pytest.mark.parametrize(
    ("file", "count"), [("syncInMeta.avro", 6001), ("schemas/simple/data.avro", 3), ("schemas/withUnion/data.avro", 3)]
)
def test_container_files(db, new_stream, topic, file, count):
    assert len(load(db, new_stream, topic, file)) == count


def test_the_datum_of_a_single_object(db):
    db.execute("CREATE TYPE person AS (id bigint, name text, tags text[])")
    schema = json.loads((DATA / "data" / "messageV1" / "test_schema.avsc").read_text())
    message = (DATA / "data" / "messageV1" / "test_message.bin").read_bytes()
    assert decoded(db, "person", schema, message[10:]) == [(42, "Bill", ["dog_lover", "cat_hater"])]
    with raises("Avro"):
        decoded(db, "person", schema, message)


def test_every_schema_compiles(db):
    db.execute("CREATE TYPE item AS (id int)")
    listed = (DATA / "data" / "schema-tests.txt").read_text()
    texts = re.findall(r"^<<INPUT (.+)$", listed, re.M) + re.findall(r"^<<INPUT\n(.*?)^INPUT$", listed, re.M | re.S)
    assert len(texts) == listed.count("\n<<INPUT")
    texts += [file.read_text() for file in (DATA / "schemas").glob("*.avsc")]
    for text in texts:
        schema = record(id="int", none={"type": "array", "items": json.loads(text)})
        assert decoded(db, "item", schema, written(record(id="int", none="int"), {"id": 7, "none": 0})) == [(7,)]


def test_every_type_of_the_interop_schema(db):
    db.execute("""
        CREATE TYPE node AS (label text, children jsonb);
        CREATE TYPE item AS (int_field int, long_field bigint, string_field text, bool_field bool, float_field real,
            double_field float8, bytes_field bytea, null_field text, array_field float8[], map_field jsonb,
            union_field bytea[], enum_field text, fixed_field bytea, record_field node)""")
    schema = json.loads((DATA / "schemas" / "interop.avsc").read_text())
    leaf = {"label": "leaf", "children": []}
    values = [12, 2**40, "hey", True, 0.5, -1234.1, b"\0\1", None, [5.0, 0.25], {"a": {"label": "b"}}, [b"x"], "C"]
    values += [bytes(range(16)), {"label": "root", "children": [leaf]}]
    datum = written(schema, {field["name"]: value for field, value in zip(schema["fields"], values, strict=True)})
    ((*columns, _, label, children),) = decoded(db, "item", schema, datum, "*, (record_field).*")
    assert [*columns, {"label": label, "children": children}] == values
