"""The option on_new_field."""

from datetime import date
from decimal import Decimal

import pytest
from avro_helpers import logical, record, written
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from harness import Stream, eventually, framed, raises, records
from harness.debezium import ENVELOPE, event
from proto_files import ProtoFiles

ADD = {"on_new_field": "add_column"}


def columns(db):
    query = """
        SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = 'items'::regclass AND attnum > 0 AND NOT attisdropped"""
    return dict(db.rows(query))


def added(stream):
    return [each.detail["column"] for each in stream.events("ddl") if each.detail]


def test_reject_names_the_field(db, new_stream):
    stream = new_stream(
        "id int, city text, unwanted text",
        mapping={"city": "$.address.city", "unwanted": None},
        options={"on_new_field": "reject", "filter": "id > 0"},
    )
    stream.load(
        [
            {"id": 1, "address": {"city": "Oslo"}, "unwanted": 1},
            {"id": 2, "address": {"city": "Oslo", "zip": "0150"}},
            {"id": 3, "address": None},
            {"id": 4, "address": {"city": "Oslo", "zip": "0150"}},
            {"id": 5, "a b": None},
            {"id": -1, "filtered": 1},
        ]
    )
    assert stream.ids() == [1, 3]
    named = [letter.error.partition("new field ")[2] for letter in stream.dead_letters()]
    assert [text.partition(". ")[0] for text in named] == ["$.address.zip", "$.address.zip", '$["a b"]']
    db.execute('ALTER TABLE items ADD address_zip text, ADD "a b" text')
    assert [result.loaded for result in db.call("kafka_dead_letter_retry", "items")] == [True] * 3
    assert db.column("SELECT address_zip FROM items ORDER BY id") == [None, "0150", None, "0150", None]


def test_an_object_that_columns_match_by_name_may_be_null_or_empty(new_stream):
    stream = new_stream("id int, geo_point_lat real", options={"on_new_field": "reject"})
    values = [{"point": {"lat": 1}}, None, {}, {"point": None}, {"point": {"lon": None}}, 5]
    stream.load([{"id": number, "geo": geo} for number, geo in enumerate(values)])
    assert stream.ids() == [0, 1, 2, 3]


def test_columns_are_added_and_take_the_message_that_brought_them(db, new_stream, topic):
    odd = 'x"; DROP TABLE items; --'
    topic.produce(
        [
            {"id": 1, "address": {"city": "Oslo", "zip": None}, "later": None},
            {"id": 2, "address": {"city": "Oslo", "zip": "0150"}, "nTx": 1, "later": None},
            {"id": "bad", "never": 1},
            {"id": 3, "nTx": 1.5, "city": "top", odd: True},
        ]
    )
    arguments = {"mapping": {"city": "$.address.city"}, "options": ADD}
    stream = new_stream("id int, city text", topic, **arguments)
    stream.wait()
    assert added(stream) == ["address_zip", "n_tx", "city_2", "x_drop_table_items"]
    stream.create(or_replace=True, **arguments)
    stream.load([{"id": 4, "later": [1, 2], "city": "again"}])
    assert db.rows("TABLE items ORDER BY id") == [
        (1, "Oslo", None, None, None, None, None),
        (2, "Oslo", "0150", 1, None, None, None),
        (3, None, None, Decimal("1.5"), "top", True, None),
        (4, None, None, None, "again", None, [1, 2]),
    ]
    assert stream.counters() == {"messages": 5, "rows": 4, "skipped": 0, "rejected": 1}


def test_a_field_that_was_given_up_does_not_come_back(db, new_stream):
    stream = new_stream("id int, old_name text, total int", mapping={"total": {"expr": "id"}}, options=ADD)
    message = {"oldName": "x", "total": 0, "a": {"b": 1, "c": 2, "d": 3}}
    stream.load([{"id": 1, **message}])
    db.execute("ALTER TABLE items DROP old_name, DROP a_b")
    db.call("kafka_mapping_set", "items", "a_c")
    stream.load([{"id": 2, **message}])
    assert list(columns(db)) == ["id", "total", "a_c", "a_d"]
    db.execute("ALTER TABLE items ADD old_name text, ADD a_b int")
    stream.load([{"id": 3, **message}])
    assert db.rows("TABLE items ORDER BY id")[1:] == [(2, 2, None, 3, None, None), (3, 3, None, 3, "x", 1)]


@pytest.mark.parametrize("table", ["id int", "id int, price text"], ids=["added", "by name"])
def test_a_column_that_replaces_a_dropped_one_takes_its_field(db, new_stream, table):
    stream = new_stream(table, options=ADD)
    stream.load([{"id": 1, "price": "1"}])
    db.execute("ALTER TABLE items ADD cost int, DROP price; ALTER TABLE items RENAME cost TO price")
    stream.load([{"id": 2, "price": "2"}, {"id": 3, "price": "0", "cost": 3}])
    assert db.rows("TABLE items ORDER BY id") == [(1, None), (2, 2), (3, 3)]


def test_a_retyped_column_follows_the_users_rules(db, new_stream):
    stream = new_stream(options={**ADD, "timezone": "UTC"})
    stream.load([{"id": 1, "code": "007", "seen": "2024-01-02T03:04:05Z"}])
    db.execute("ALTER TABLE items ALTER code TYPE int USING code::int, ALTER seen TYPE date")
    stream.load([{"id": 2, "code": "008", "seen": "2024-01-03T03:04:05Z"}])
    assert db.rows("SELECT code, seen FROM items WHERE id = 2") == [(8, date(2024, 1, 3))]


def test_past_the_limit_messages_are_kept_until_it_is_raised(db, new_stream):
    stream = new_stream(options={**ADD, "max_new_columns": 2})
    stream.load([{"id": 1, "a": 1}, {"id": 2, "b": 2, "c": 3}, {"id": 3, "d": 4}])
    db.execute("ALTER TABLE items DROP d")
    stream.load([{"id": 4, "e": 5}, {"id": 5, "f": None}])
    assert stream.ids() == [1, 3, 5]
    assert ["max_new_columns" in letter.error for letter in stream.dead_letters()] == [True, True]
    stream.call("alter", options={"max_new_columns": 5})
    assert [result.loaded for result in db.call("kafka_dead_letter_retry", "items")] == [True, True]
    assert db.rows("SELECT b, c, e FROM items WHERE id IN (2, 4) ORDER BY id") == [(2, 3, None), (None, None, 5)]


def test_the_servers_own_limit(db, new_stream):
    spent = [f"c{n}" for n in range(1598)]
    db.execute(f"CREATE TABLE items (id int, {' int, '.join(spent)} int)")
    db.execute(f"ALTER TABLE items DROP {', DROP '.join(spent)}")
    stream = new_stream(None, options=ADD)
    stream.load([{"id": 1, "a": 1}, {"id": 2, "b": 2}, {"id": 3, "a": 3}])
    assert db.rows("TABLE items ORDER BY id") == [(1, 1), (3, 3)]
    assert ["1600 columns" in letter.error for letter in stream.dead_letters()] == [True]


@pytest.mark.parametrize(
    ("arguments", "messages"),
    [
        ({"format": "csv", "options": {"header": True}}, ["id\n1", "Unit Price,id\n2.5,2", "id\n3"]),
        ({"format": "csv", "options": {"csv_columns": ["id", "unit price"]}}, ["1,", "2,2.5", "3,"]),
        ({"format": "csv", "options": {}, "mapping": {"id": "$[0]"}}, ["1", "2,2.5", "3"]),
        (
            {"options": ENVELOPE},
            [event("c", {"id": 1}), event("c", {"id": 2, "price": 2.5}), {"id": 3, "__op": "c", "__deleted": "false"}],
        ),
    ],
    ids=["header", "csv_columns", "positions", "debezium"],
)
def test_other_formats(db, new_stream, arguments, messages):
    stream = new_stream("id int PRIMARY KEY", **{**arguments, "options": {**arguments["options"], **ADD}})
    stream.load(messages)
    assert db.rows("TABLE items ORDER BY id") == [(1, None), (2, 2.5), (3, None)]


def test_a_new_version_of_a_schema_gives_the_types(db, new_stream, registry):
    old = record(id="int")
    new = record(id="int", ratio="double", born=logical("int", "date"), unset=["null", "string"])
    old_id, new_id = (registry.register("items", schema) for schema in (old, new))
    stream = new_stream(format="avro", profile=registry.profile(db), options=ADD)
    datum = {"id": 2, "ratio": 1, "born": 1, "unset": None}
    stream.load([framed(old_id, written(old, {"id": 1})), framed(new_id, written(new, datum))] * 2)
    assert columns(db) == {"id": "integer", "ratio": "double precision", "born": "date"}
    assert db.rows("TABLE items ORDER BY id") == [(1, None, None)] * 2 + [(2, 1, date(1970, 1, 2))] * 2


def test_a_new_version_in_protobuf(db, new_stream, topic, registry):
    def serialized(fields, **values):
        kind = ProtoFiles({"main.proto": f'syntax = "proto3"; message M {{ {fields} }}'})["M"]
        return ProtobufSerializer(kind, registry.client)(kind(**values), SerializationContext(topic.name, "value"))

    newer = "int32 id = 1; message Spot { double x = 1; } Spot spot = 2; repeated string tags = 3;"
    stream = new_stream("id int", topic, format="protobuf", profile=registry.profile(db), options=ADD)
    stream.load([serialized("int32 id = 1;", id=1), serialized(newer, id=2, spot={"x": 1}, tags=["a"])])
    assert columns(db) == {"id": "integer", "spot_x": "double precision", "tags": "text[]"}
    assert db.rows("SELECT id, spot_x, tags FROM items ORDER BY id") == [(1, None, None), (2, 1, ["a"])]


def test_workers_and_streams_add_each_column_once(db, kafka, new_stream):
    topic = kafka.topic(4)
    options = {**ADD, "workers": 2}
    streams = [new_stream("id int", topic, options=options)]
    streams.append(Stream(db, "twin", topic).create(target="items", options=options))
    topic.produce({"id": n, f"odd.{'abcde'[n // 40]}": n} for n in range(200))
    for stream in streams:
        stream.wait()
    names = [f"odd_{letter}" for letter in "abcde"]
    assert sorted(added(streams[0]) + added(streams[1])) == names
    assert sorted(columns(db)) == ["id", *names]
    query = f"SELECT id, coalesce({', '.join(names)}) FROM items ORDER BY id"
    assert db.rows(query) == [(n // 2, n // 2) for n in range(400)]


def test_a_long_reader_holds_up_the_stream_and_nobody_else(db, new_stream):
    stream = new_stream(options=ADD)
    stream.load(records([1]))
    reader = db.session()
    with reader.transaction():
        reader.execute("TABLE items")
        stream.topic.produce([{"id": 2}, {"id": 3, "note": "new"}, {"id": 4}])
        assert "is in use" in stream.reaches("retrying").last_error
        assert stream.status().blocked_by == [reader.pid]
        db.execute("SET lock_timeout = '1ms'")
        assert stream.ids() == [1, 2]
        db.execute("RESET lock_timeout")
    eventually(stream.ids, [1, 2, 3, 4])
    assert db.column("SELECT note FROM items ORDER BY id") == [None, None, "new", None]


def test_what_cannot_work_is_refused_at_creation(db, server, kafka, topic):
    role = server.role()
    db.call("kafka_profile_create", "main", kafka.brokers)
    db.execute(f"""
        CREATE TABLE items (id int, rest jsonb); CREATE VIEW shown AS TABLE items;
        GRANT INSERT ON items TO {role}; GRANT USAGE ON FOREIGN SERVER main TO {role}""")
    with raises("must own the table", "42501"):
        Stream(db.session(role), "items", topic).create(profile="main", options=ADD)
    with raises("A view"):
        Stream(db, "shown", topic).create(options=ADD)
    with raises("@rest"):
        Stream(db, "items", topic).create(mapping={"rest": "@rest"}, options=ADD)

    db.execute(f"ALTER TABLE items OWNER TO {role}")
    stream = Stream(db.session(role), "items", topic).create(profile="main", options=ADD)
    stream.load([{"id": 1, "note": "mine"}])
    assert db.column("SELECT note FROM items") == ["mine"]
