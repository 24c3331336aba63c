"""kafka_stream_create with create_table."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from avro_helpers import logical, record, written
from harness import Stream
from harness.database import raises
from harness.debezium import ENVELOPE, event, struct, wrapped
from harness.registry import framed

MILLIS = 1651043583000
TAKEN = datetime.fromtimestamp(MILLIS / 1000, UTC)
READING = {"sensor": {"name": "attic"}, "celsius": 12.25, "takenAt": MILLIS}
LINE = "attic;12,25;2022-04-27T07:13:03Z"
HEADER = "Sensor Name;Celsius;takenAt"


@pytest.fixture
def create(db, topic):
    def run(messages=(), **arguments):
        topic.produce(messages)
        stream = Stream(db, "items", topic).create(create_table=True, **arguments)
        stream.wait()
        return stream

    return run


def columns(db):
    query = "SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute"
    return db.column(f"{query} WHERE attrelid = 'items'::regclass AND attnum > 0 ORDER BY attnum")


def test_one_call_loads_nested_json(db, topic):
    topic.produce([READING, "junk"])
    db.execute(f"""SELECT kafka_stream_create('readings', topic => '{topic.name}', target => 'readings',
                                              brokers => '{topic.kafka.brokers}', create_table => true)""")
    db.execute("SELECT kafka_stream_wait('readings')")
    assert db.rows("SELECT sensor_name, celsius, taken_at FROM readings") == [("attic", 12.25, TAKEN)]
    assert db.row("TABLE kafka_stream.status").rows == 1
    assert "CREATE TABLE public.readings (\n    sensor_name text," in "".join(db.notices)
    assert "1 of the 2 sampled messages will be rejected" in "".join(db.notices)


@pytest.mark.parametrize(
    ("messages", "rows", "names"),
    [
        ([f"{HEADER}\n{LINE}"] * 2, 2, "sensor_name, celsius, taken_at"),
        ([f"Readings\n{HEADER}\n{LINE}"] * 2, 2, "sensor_name, celsius, taken_at"),
        ([HEADER] + [LINE] * 1500, 1500, "sensor_name, celsius, taken_at"),
        ([LINE] * 2, 2, "column_1, column_2, column_3"),
        ([f";a;a\n{LINE}"] * 2, 2, "column_1, a, a_2"),
        ([f";a;b\n{LINE}", LINE], 2, "column_1, a, b"),
    ],
    ids=["header in each", "title", "header first", "no header", "odd header", "header first with a gap"],
)
def test_csv(db, create, messages, rows, names):
    stream = create(messages, format="csv")
    assert db.rows(f"SELECT {names} FROM items") == [("attic", 12.25, TAKEN)] * rows
    stream.create(create_table=True, format="csv", or_replace=True)
    assert stream.dead_letters() == stream.events("alter") == []


def test_avro_takes_every_sampled_version(db, create, registry):
    old = record(id="int", at=logical("long", "timestamp-millis"))
    new = record(id="long", note=["null", record("Note", size="float")])
    messages = [(old, {"id": 1, "at": TAKEN}), (new, {"id": 2**40, "note": None})]
    values = [framed(registry.register("s", schema), written(schema, datum)) for schema, datum in messages]
    stream = create(values, format="avro", profile=registry.profile(db))
    assert columns(db) == ["id bigint", "at timestamp with time zone", "note_size real"]
    assert db.rows("SELECT * FROM items ORDER BY id") == [(1, TAKEN, None), (2**40, None, None)]
    wider = record(id="long", note=record("Note", size="double"))
    sizes = [written(wider, {"id": 3, "note": {"size": size}}) for size in (0.1, 0.123456789012)]
    stream.load([framed(registry.register("s", wider), datum) for datum in sizes])
    (letter,) = stream.dead_letters()
    assert "TYPE double precision" in letter.error


def test_protobuf_on_an_empty_topic_takes_the_latest_version(db, create, registry, topic):
    text = """syntax = "proto3"; import "google/protobuf/timestamp.proto";
        message M { uint64 id = 1; repeated string tags = 2; M next = 3; google.protobuf.Timestamp at = 4;
                    map<string, int32> counts = 5; }"""
    schema_id = registry.register(f"{topic.name}-value", text, "PROTOBUF")
    stream = create(format="protobuf", profile=registry.profile(db))
    assert columns(db) == ["id numeric", "tags text[]", "next jsonb", "at timestamp with time zone", "counts jsonb"]
    stream.load([framed(schema_id, b"\0\x08\x07\x12\x01a")])
    assert db.rows("SELECT id, tags FROM items") == [(7, ["a"])]
    assert len(db.call("kafka_infer", topic.name, profile=registry.profile(db), format="protobuf")) == 5


@pytest.mark.parametrize("has_schema", [True, False])
def test_change_events_give_the_row_and_its_key(db, create, topic, has_schema):
    row = struct(userId={"type": "int64"}, born={"type": "int32", "name": "io.debezium.time.Date"})
    schema = struct(before=row, after=row, op={"type": "string"}) if has_schema else None
    for op, user in [("c", 1), ("c", 2), ("u", 2), ("d", 1)]:
        change = event(op, **{"before" if op == "d" else "after": {"userId": user, "born": 1}}, lsn=5)
        topic.produce([wrapped(schema, change)], key=f'{{"userId": {user}}}')
    create(options=ENVELOPE, mapping={"lsn": "@source.lsn"})
    assert db.rows("SELECT user_id, born, lsn FROM items") == [(2, date(1970, 1, 2) if has_schema else 1, 5)]


def test_raw(db, create):
    create([b"\xff"], format="raw")
    assert db.rows("SELECT message_offset, value FROM items") == [(0, b"\xff")]


def test_the_mapping_wins_and_the_same_call_changes_nothing(db, create):
    mapping = {
        "celsius": {"type": "numeric(5,1)"},
        "place": "$.sensor.name",
        "extra": {"type": "jsonb"},
        "secret": None,
        "twice": {"expr": "celsius * 2"},
        "pos": "@offset",
    }
    stream = create([READING | {"extra": {"a": 1}, "secret": "x"}], mapping=mapping)
    assert [column.split()[0] for column in columns(db)] == ["place", "celsius", "taken_at", "extra", "pos", "twice"]
    assert db.rows("TABLE items") == [("attic", Decimal("12.3"), TAKEN, {"a": 1}, 0, Decimal("24.6"))]
    db.execute("ALTER TABLE items ADD humidity int")
    stream.load([{"humidity": 3, "other": 1}])
    before = db.rows("TABLE kafka_stream.mappings"), stream.events("alter"), columns(db)
    create(mapping=mapping, or_replace=True)
    assert (db.rows("TABLE kafka_stream.mappings"), stream.events("alter"), columns(db)) == before


def test_a_partitioned_table_has_the_time_in_its_key(db, create):
    options = {"key": ["sensor_name"], "time_column": "taken_at", "partition_interval": "1 month"}
    readings = [READING, READING | {"celsius": 1}, READING | {"takenAt": MILLIS + 40 * 86_400_000}]
    stream = create(readings, mode="upsert", options=options)
    assert db.column("SELECT celsius FROM items ORDER BY taken_at") == [1, 12.25]
    assert db.value("SELECT count(DISTINCT tableoid) FROM items") == 2
    altered = stream.events("alter")
    create(mode="upsert", options=options, or_replace=True)
    assert stream.events("alter") == altered


def test_a_computed_time_partitions_too(db, create):
    options = {"time_column": "day", "partition_interval": "1 day"}
    create([{"y": 2024}], mapping={"day": {"expr": "make_date(y::int, 1, 2)"}}, options=options)
    assert db.rows("TABLE items") == [(2024, date(2024, 1, 2))]


def test_an_existing_table_is_kept_and_filled(db, create):
    db.execute("CREATE TABLE items (sensor_name text, taken_at bigint)")
    create([READING])
    assert db.rows("TABLE items") == [("attic", MILLIS)]


def test_samples_stand_in_for_the_topic_and_are_not_stored(db, topic):
    stream = Stream(db, "items", topic)
    with raises('"samples"'):
        stream.create(create_table=True)
    stream.create(create_table=True, connect=False, options={"samples": ['{"a": {"b": 1}}']})
    stream.load([{"a": {"b": 2}}])
    assert db.column("SELECT a_b FROM items") == [2]
    assert db.value("SELECT options FROM kafka_stream.streams") == {}


def test_mistakes_are_named_and_leave_no_table(db, create, topic):
    topic.produce([READING | {"day": "01/02/2024"}])
    for arguments, pattern in [
        ({"options": {"time_column": "takenAt"}}, 'Did you mean "taken_at"'),
        ({"options": {"time_column": "day"}}, "date_order"),
        ({"options": {"partition_interval": "1 day"}}, "time_column"),
        ({"mode": "upsert"}, 'option "key"'),
        ({"mapping": {"day": {"type": "int); DROP TABLE t; --"}}}, "syntax error|invalid type"),
    ]:
        with raises(pattern):
            create(**arguments)
    assert db.value("SELECT to_regclass('items')") is None


def test_the_table_is_made_with_the_callers_rights_and_search_path(db, server, topic):
    role = server.role()
    db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}")
    stream = Stream(db.session(role), "items", topic)
    topic.produce([READING])
    with raises("permission denied for schema public"):
        stream.create(create_table=True)
    db.execute(f"CREATE SCHEMA AUTHORIZATION {role}")
    stream.create(create_table=True)
    assert db.row("SELECT schemaname, tableowner FROM pg_tables WHERE tablename = 'items'") == (role, role)
