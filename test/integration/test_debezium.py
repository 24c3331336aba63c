"""The option envelope: change events applied to a copy."""

import json
import random

import pytest
from harness import raises
from harness.debezium import ENVELOPE, UNCHANGED, event, struct, wrapped

NOTES = "id int PRIMARY KEY, note text"
LENIENT = {**ENVELOPE, "on_error": "dead_letter"}
TRUNCATING = {**ENVELOPE, "on_truncate": "apply"}


def table(db, name="items"):
    return [tuple(row) for row in db.execute(f"TABLE {name} ORDER BY 1")]


def errors(stream):
    return [letter.error for letter in stream.dead_letters()]


def change_key(topic, old, new, partitions=(0, 0), **fields):
    old_key, new_key = json.dumps({"id": old}), json.dumps({"id": new})
    headers = {"__debezium.newkey": new_key}
    topic.produce([event("d", before={"id": old}), None], key=old_key, headers=headers, partition=partitions[0])
    topic.produce([event("c", {"id": new, **fields})], key=new_key, partition=partitions[1])


def test_each_kind_of_event(db, new_stream):
    columns = f"{NOTES}, op text, lsn bigint, at timestamptz"
    mapping = {"op": "@op", "lsn": "@source.lsn", "at": "@source.ts_ms"}
    stream = new_stream(columns, mapping=mapping, options={**ENVELOPE, "timezone": "Asia/Tokyo"})
    stream.topic.produce(event("r", {"id": number, "note": "old"}, lsn=1) for number in range(1, 6))
    stream.topic.produce([event("u", {"id": 1, "note": "new"}, lsn=2, ts_ms=5000), {"op": "m", "source": {}}])
    stream.topic.produce([event("d", before={"id": 2, "note": None}), None], key='{"id": 5}')
    stream.topic.produce([event("d")], key='{"id": 3}')
    key = wrapped(struct(id={"type": "int32"}), {"id": 4})
    stream.load([event("d", before={"note": "old"})], key=json.dumps(key))

    query = "SELECT id, note, op, lsn, extract(epoch FROM at) FROM items ORDER BY id"
    assert db.execute(query).fetchall() == [(1, "new", "u", 2, 5), (5, "old", "r", 1, None)]
    assert stream.counters() == {"messages": 11, "rows": 9, "skipped": 2, "rejected": 0}


def test_flattened_events(db, new_stream):
    stream = new_stream(f"{NOTES}, deleted bool, lsn int", mapping={"lsn": "@source.lsn"}, options=ENVELOPE)
    stream.load(
        [
            {"id": 1, "note": "a", "__deleted": "false"},
            {"id": 2, "note": "b", "__deleted": False},
            {"id": 1, "note": UNCHANGED, "__deleted": "false", "__source_lsn": 9},
            wrapped(None, {"id": 2, "note": None, "__deleted": "true"}),
        ]
    )
    assert table(db) == [(1, "a", None, 9)]


def test_defaults_follow_the_envelope(db, new_stream):
    def mode():
        return db.value("SELECT mode FROM kafka_stream.streams")

    stream = new_stream(NOTES)
    stream.load([event("c", {"id": 1})])
    assert 'set the option "envelope" to "debezium"' in errors(stream)[0]
    stream.call("alter", options=ENVELOPE)
    assert mode() == "upsert"
    stream.create(or_replace=True)
    assert mode() == "insert"
    stream.create(or_replace=True, options=ENVELOPE)
    assert mode() == "upsert"

    stream.topic.produce([event("c", {"id": 2}), event("d"), event("c", {"id": 3})])
    assert "delete event names no row" in stream.reaches("failed", failed_offset=2).last_error
    assert stream.ids() == [2]
    (refused,) = db.call("kafka_dead_letter_retry", stream.name)
    assert "overwrite => true" in refused.error
    db.call("kafka_dead_letter_retry", stream.name, overwrite=True)
    assert stream.ids() == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"mapping": {"note": "@op"}}, 'needs the option "envelope"'),
        ({"format": "raw", "mapping": {"note": "@value"}, "options": ENVELOPE}, 'format "raw"'),
        ({"options": TRUNCATING}, "one partition"),
    ],
)
def test_refused_definitions(kafka, new_stream, arguments, words):
    with raises(words):
        new_stream(NOTES, kafka.topic(2), **arguments)


def test_placeholders_keep_what_is_stored(db, new_stream):
    db.execute("CREATE EXTENSION hstore")
    columns = "id int PRIMARY KEY, n int, t text NOT NULL, b bytea, j jsonb, ts text[], ns int[], us uuid[], h hstore"
    options = {**LENIENT, "allow_missing_fields": False, "null_as_default": True}
    stream = new_stream(f"{columns}, rest jsonb", mapping={"rest": "@rest"}, options=options)
    first = {"t": "a", "b": "AQ==", "j": '{"a": 1}', "ts": ["a"], "ns": [1], "us": [], "h": {"a": "b"}, "more": "a"}
    stream.load([event("c", {"id": 1, "n": 0, **first})])
    (before,) = table(db)
    assert before[4] == {"a": 1}

    left_out = {
        **dict.fromkeys(["t", "j", "more"], UNCHANGED),
        "b": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
        "ts": [UNCHANGED],
        "ns": list(UNCHANGED.encode()),
        "us": ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        "h": {UNCHANGED: UNCHANGED},
    }
    stream.load([event("u", {"id": 1, "n": 1, **left_out}), event("u", {"id": 2, "n": 1, **first, "b": left_out["b"]})])
    assert table(db) == [(1, 1, *before[2:])]
    (error,) = errors(stream)
    assert "no row to keep it from" in error


def test_a_placeholder_matters_only_where_a_column_takes_it(db, new_stream, topic):
    topic.produce([event("u", {"id": 1, "note": "a", "body": "gone"})])
    options = {**LENIENT, "toast_placeholder": "gone"}
    new_stream(NOTES, topic, options=options).wait()
    whole = new_stream("id int PRIMARY KEY, doc jsonb", topic, name="docs", mapping={"doc": "$"}, options=options)
    whole.wait()
    assert table(db) == [(1, "a")]
    assert "takes the whole row" in errors(whole)[0]


def test_a_key_change_carries_unchanged_values_over(db, new_stream):
    stream = new_stream("id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text NOT NULL, n int", options=ENVELOPE)
    large = random.Random(1).randbytes(50_000).hex()
    stream.load([event("c", {"id": 7, "note": large, "n": 0})])
    change_key(stream.topic, 7, 8, note=UNCHANGED, n=1)
    change_key(stream.topic, 8, 9, note=UNCHANGED, n=2)
    change_key(stream.topic, 20, 21, note="never seen before", n=3)
    stream.wait()
    assert table(db) == [(9, large, 2), (21, "never seen before", 3)]


def test_a_key_change_across_partitions_stores_no_wrong_value(db, kafka, new_stream):
    stream = new_stream(NOTES, kafka.topic(2), options=LENIENT)
    stream.load([event("c", {"id": 1, "note": "large"})], partition=0)
    change_key(stream.topic, 1, 2, partitions=(0, 1), note=UNCHANGED)
    stream.wait()
    assert table(db) == []
    assert "REPLICA IDENTITY FULL" in errors(stream)[0]


def test_an_update_of_the_targets_key_leaves_no_old_row(db, new_stream):
    columns = "code text PRIMARY KEY, serial int GENERATED ALWAYS AS IDENTITY, note text"
    stream = new_stream(columns, options=ENVELOPE)
    row = {"code": "a", "serial": 40, "note": "x"}
    renamed = {**row, "code": "b"}
    stream.load([event("c", row), event("u", renamed, row), event("u", {**renamed, "note": "y"}, renamed)])
    assert table(db) == [("b", 40, "y")]


def test_truncate(db, new_stream, topic):
    topic.produce([event("c", {"id": 1}), event("t"), event("c", {"id": 2})])
    topic.produce([[event("c", {"id": 3}), event("t"), event("c", {"id": 4})]])
    stream = new_stream(NOTES, topic, options=ENVELOPE)
    assert '"on_truncate"' in stream.reaches("failed", failed_offset=1).last_error
    stream.call("alter", options={"on_truncate": "skip"})
    stream.call("start")
    stream.wait()
    assert stream.ids() == [1, 2, 3, 4]

    # A reader's open transaction would hold up TRUNCATE.
    db.execute(f"CREATE TABLE copied ({NOTES}); CREATE TABLE seen (id int)")
    options = {**TRUNCATING, "then": ["INSERT INTO seen SELECT id FROM batch"]}
    copied = new_stream(None, topic, name="copied", options=options, start=False)
    reader = db.session()
    with reader.transaction():
        reader.execute("TABLE copied")
        copied.call("start")
        copied.wait()
    assert copied.ids() == [4]
    assert table(db, "seen") == [(1,), (2,), (4,)]


def test_a_child_waits_for_its_parent(new_stream):
    parents = new_stream("id int PRIMARY KEY", name="parents", options=ENVELOPE)
    children = new_stream("id int PRIMARY KEY, parent int REFERENCES parents", options=LENIENT)
    children.topic.produce([event("c", {"id": 1}), event("c", {"id": 2, "parent": 7}), event("c", {"id": 3})])
    assert "foreign key" in children.reaches("retrying").last_error
    assert children.ids() == [1]
    parents.load([event("c", {"id": 7})])
    children.wait()
    assert children.ids() == [1, 2, 3]
    children.reaches("running", rejected=0)


@pytest.mark.parametrize("constraint", ["", "CHECK (n >= 0)", "UNIQUE"])
def test_a_random_history_gives_the_sources_table(db, new_stream, topic, constraint):
    chance = random.Random(constraint)
    source = {}
    producer = topic.kafka.producer({})

    def send(value, **fields):
        producer.produce(topic.name, json.dumps(value), **fields)

    for n in range(1500):
        key, other, roll = chance.randrange(30), chance.randrange(30), chance.random()
        if roll < 0.003:
            source.clear()
            send(event("t"))
        elif key not in source or roll < 0.3:
            send(event("u" if key in source else "c", {"id": key, "note": str(n), "n": n}))
            source[key] = (str(n), n)
        elif roll < 0.5:
            del source[key]
            send(event("d", before={"id": key}))
        elif roll < 0.7 and other not in source:
            source[other] = (source.pop(key)[0], n)
            send(event("d", before={"id": key}), headers={"__debezium.newkey": json.dumps({"id": other})})
            send(event("c", {"id": other, "note": UNCHANGED, "n": n}))
        else:
            source[key] = (source[key][0], n)
            send(event("u", {"id": key, "note": UNCHANGED, "n": n}))
    assert producer.flush(30) == 0
    new_stream(f"{NOTES}, n int {constraint}", topic, options=TRUNCATING).wait()
    assert table(db) == sorted((key, *values) for key, values in source.items())
