"""What a stream can load into, and how it follows DDL."""

from harness import Stream, raises, records


def test_defaults_identities_and_generated_columns_act_as_in_an_insert(db, new_stream):
    stream = new_stream(
        "serial int GENERATED ALWAYS AS IDENTITY, id int, note text DEFAULT 'none',"
        "twice int GENERATED ALWAYS AS (id * 2) STORED"
    )
    stream.load([{"id": 5, "twice": 0}, {"id": 6, "note": None}])
    assert db.rows("TABLE items ORDER BY id") == [(1, 5, "none", 10), (2, 6, None, 12)]


def test_a_view_with_a_check_option(db, new_stream):
    db.execute("""
        CREATE TABLE base (id int, note text DEFAULT 'none');
        CREATE VIEW items AS SELECT * FROM base WHERE id > 0 WITH CHECK OPTION""")
    stream = new_stream(None)
    stream.load(records([1, -1, 2]))
    assert db.rows("TABLE base ORDER BY id") == [(1, "none"), (2, "none")]
    assert [letter.sqlstate for letter in stream.dead_letters()] == ["44000"]


def test_targets_that_could_lose_or_repeat_rows_are_refused(db, topic):
    db.execute("""
        CREATE UNLOGGED TABLE fleeting (id int);
        CREATE VIEW over_fleeting AS TABLE fleeting;
        CREATE TEMPORARY TABLE scratch (id int);
        CREATE FOREIGN DATA WRAPPER nowhere;
        CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
        CREATE FOREIGN TABLE remote (id int) SERVER nowhere;
        CREATE TABLE partly_remote (id int) PARTITION BY LIST (id);
        CREATE FOREIGN TABLE part PARTITION OF partly_remote DEFAULT SERVER nowhere;
        CREATE VIEW constant AS SELECT 1 AS id""")
    for target, complaint in {
        "fleeting": "unlogged",
        "over_fleeting": "unlogged",
        "scratch": "temporary",
        "remote": "foreign",
        "partly_remote": "foreign",
        "constant": "does not accept INSERT",
        "absent": "does not exist",
    }.items():
        with raises(complaint):
            Stream(db, target, topic).create()
    assert db.rows("TABLE kafka_stream.status") == []


def test_a_target_that_becomes_unlogged_fails_the_stream(db, stream):
    stream.load(records([1]))
    db.execute("ALTER TABLE items SET UNLOGGED")
    stream.topic.produce(records([2]))
    assert "unlogged" in stream.reaches("failed").last_error
    assert stream.ids() == [1]


def test_a_renamed_target_and_column_are_followed(db, stream):
    stream.load(records([1]))
    db.execute("""
        CREATE SCHEMA "Other";
        ALTER TABLE items RENAME TO "new; name";
        ALTER TABLE "new; name" SET SCHEMA "Other";
        ALTER TABLE "Other"."new; name" RENAME id TO "the ""key"" now";
        CREATE TABLE items (id int)""")
    stream.load(records([2]))
    assert db.column('TABLE "Other"."new; name" ORDER BY 1') == [1, 2]
    assert stream.ids() == []
    assert stream.status().target == '"Other"."new; name"'


def test_an_added_or_retyped_column_fills_from_the_next_batch(db, stream):
    stream.load([{"id": 1, "note": "early"}])
    assert stream.status().unmapped_fields == ["note"]
    db.execute("ALTER TABLE items ADD note text DEFAULT 'none', ALTER id TYPE bigint")
    stream.load([{"id": 2, "note": "given"}, {"id": 2**40}])
    assert db.rows("TABLE items ORDER BY id") == [(1, "none"), (2, "given"), (2**40, "none")]
    assert stream.status().unmapped_fields == []


def test_ddl_shifts_no_csv_position(db, new_stream):
    stream = new_stream("id int, middle text, last text", format="csv")
    stream.load(["1,m,l"])
    db.execute("ALTER TABLE items DROP middle, ADD added text DEFAULT 'none'; ALTER TABLE items RENAME last TO final")
    stream.load(["2,m,l"])
    assert db.rows("TABLE items ORDER BY id") == [(1, "l", "none"), (2, "l", "none")]


def test_a_dropped_target_fails_the_stream_until_it_gets_another(db, stream):
    stream.load(records([1]))
    with db.transaction(rollback=True):
        db.execute("DROP TABLE items")
    stream.load(records([2]))
    db.execute("DROP TABLE items; CREATE TABLE items (id int)")
    stream.topic.produce(records([3]))
    assert "dropped" in stream.reaches("failed", target=None).last_error
    with raises("dropped.*kafka_stream_alter"):
        stream.call("start")
    stream.call("alter", target="items")
    stream.call("start")
    stream.wait()
    assert stream.ids() == [3]
