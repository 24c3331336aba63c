"""The option `then`."""

from harness import raises, records


def test_batch_has_the_last_version_of_each_key_that_was_written(db, new_stream, topic):
    db.execute("CREATE TABLE items (gone int, id int PRIMARY KEY, v int, note text DEFAULT 'default')")
    db.execute("ALTER TABLE items DROP gone; INSERT INTO items VALUES (3, 9, 'newer'); CREATE TABLE seen (LIKE items)")
    topic.produce([{"id": 1, "v": 1, "note": "kept"}, {"id": 2, "v": 1}, {"id": 1, "v": 2}, {"id": 3, "v": 1}])
    options = {"version_column": "v", "then": ["INSERT INTO seen TABLE batch"]}
    new_stream(None, topic, mode="upsert", options=options).wait()
    assert [tuple(row) for row in db.rows("TABLE seen ORDER BY id")] == [(1, 2, "kept"), (2, 1, "default")]


def test_its_error_rejects_only_the_message_that_caused_it(db, new_stream):
    db.execute("CREATE TABLE inverses (value int); CREATE TABLE total AS SELECT 0 AS n")
    then = ["UPDATE total SET n = n + (SELECT count(*) FROM batch)", "INSERT INTO inverses SELECT 12 / id FROM batch"]
    stream = new_stream(options={"then": then})
    stream.load(records([1, 2, 0, 3]))
    assert stream.ids() == [1, 2, 3]
    assert db.value("TABLE total") == 3
    (letter,) = stream.dead_letters()
    assert 'statement 2 of option "then": division by zero' in letter.error


def test_it_can_satisfy_a_deferred_constraint(db, new_stream):
    db.execute("CREATE TABLE parents (id int PRIMARY KEY)")
    then = "INSERT INTO parents SELECT id FROM batch WHERE id <> 2"
    stream = new_stream("id int REFERENCES parents DEFERRABLE INITIALLY DEFERRED", options={"then": [then]})
    stream.load(records([1, 2, 3, 4]))
    assert stream.ids() == [1, 3, 4]


def test_creation_checks_the_statements(db, new_stream):
    db.execute("CREATE TABLE items (id int)")
    with raises('statement 1 of option "then": column "name" does not exist'):
        new_stream(None, options={"then": ["SELECT name FROM batch"]})
    with raises("cannot control the transaction"):
        new_stream(None, options={"then": ["COMMIT"]})


def test_it_may_add_a_column_to_the_target_but_not_retype_one(db, new_stream, topic):
    topic.produce([{"id": 1, "v": 1}, {"id": 1, "v": -1}, {"id": 2, "v": 2}])
    adds = {"then": ["ALTER TABLE items ADD COLUMN IF NOT EXISTS n int DEFAULT 1", "TABLE batch"]}
    stream = new_stream("id int PRIMARY KEY, v int CHECK (v > 0)", topic, mode="upsert", options=adds)
    stream.wait()
    assert [tuple(row) for row in db.rows("TABLE items ORDER BY id")] == [(1, 1, 1), (2, 2, 1)]
    stream.call("alter", options={"then": ["ALTER TABLE items ALTER n TYPE text"]})
    topic.produce([{"id": 3}])
    assert "must not drop, rename or retype" in stream.reaches("failed").last_error
