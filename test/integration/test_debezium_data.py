"""Events of real connectors, read from the directory KAFKA_STREAM_TEST_DATA.

debezium/{json,confluent-avro}: the test resources of github.com/apache/flink-connector-kafka (Apache-2.0).
"""

import os
from pathlib import Path

import pytest
from harness.debezium import ENVELOPE

DATA = Path(os.environ.get("KAFKA_STREAM_TEST_DATA", "")) / "debezium"
pytestmark = pytest.mark.skipif(not os.environ.get("KAFKA_STREAM_TEST_DATA"), reason="KAFKA_STREAM_TEST_DATA is unset")

PRODUCTS = "id int PRIMARY KEY, name text NOT NULL, description text, weight float8"


@pytest.mark.parametrize(
    "name",
    [
        "data-schema-exclude",
        "data-schema-include",
        "postgres-data-schema-exclude",
        "postgres-data-schema-include",
        "postgres-data-replica-identity",
    ],
)
def test_json(db, new_stream, topic, name):
    topic.produce((DATA / "json" / f"debezium-{name}.txt").read_bytes().splitlines())
    stream = new_stream(PRODUCTS, topic, options=ENVELOPE)
    if name.endswith("replica-identity"):
        # Its delete has no "before", and the file has no keys.
        assert "names no row" in stream.reaches("failed", failed_offset=15).last_error
        assert stream.ids() == list(range(101, 112))
    else:
        stream.wait()
        assert stream.ids() == list(range(101, 111))
    assert db.column("SELECT description FROM items WHERE id = 106") == ["18oz carpenter hammer"]
    assert db.column("SELECT weight FROM items WHERE id = 107") == [pytest.approx(5.1)]


@pytest.mark.parametrize("name", ["data-schema-exclude", "postgres-data-schema-include"])
def test_a_table_is_inferred(db, new_stream, topic, name):
    topic.produce((DATA / "json" / f"debezium-{name}.txt").read_bytes().splitlines())
    stream = new_stream(None, topic, create_table=True, options=ENVELOPE | {"key": ["id"]})
    stream.wait()
    assert stream.ids() == list(range(101, 111))
    assert db.value("SELECT weight::float8 FROM items WHERE id = 107") == pytest.approx(5.1)


def test_confluent_avro(db, new_stream, registry):
    files = DATA / "confluent-avro"
    registry.register("products-value", (files / "debezium-test-schema.json").read_text(), id=81)
    stream = new_stream(PRODUCTS, brokers=None, profile=registry.profile(db), format="avro", options=ENVELOPE)
    weight = 21.799999237060547
    for step, rows in {"insert": [(1, "lisi", weight)], "update": [(1, "zhangsan", weight)], "delete": []}.items():
        stream.load([(files / f"debezium-avro-{step}.avro").read_bytes().removesuffix(b"\n")])
        assert db.execute("SELECT id, name, weight FROM items").fetchall() == rows
