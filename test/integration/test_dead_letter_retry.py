"""kafka_dead_letter_retry."""

from harness import raises, records


def retry(stream, **arguments):
    return [(row.loaded, row.error) for row in stream.session.call("kafka_dead_letter_retry", stream.name, **arguments)]


def test_letters_load_under_todays_settings_with_their_metadata(db, new_stream):
    mapping = {"tag": "@headers.tag", "key": "@key", "pos": "@offset"}
    stream = new_stream("id int CONSTRAINT small CHECK (id < 10), tag bytea, key text, pos int", mapping=mapping)
    stream.load([{"id": 10}, {"id": "x"}, {"id": "y"}], key="k", headers=[("none", None), ("tag", b"\xff:1")])
    db.execute("ALTER TABLE items DROP CONSTRAINT small")
    db.execute("""UPDATE kafka_stream.dead_letters SET value = '{"id": 2}' WHERE message_offset = 1""")

    with db.transaction(rollback=True):
        retry(stream)
    assert stream.ids() == []

    assert [loaded for loaded, _ in retry(stream)] == [True, True, False]
    assert [tuple(row) for row in db.rows("TABLE items ORDER BY pos")] == [
        (10, b"\xff:1", "k", 0),
        (2, b"\xff:1", "k", 1),
    ]
    assert [letter.message_offset for letter in stream.dead_letters()] == [2]
    assert retry(stream, ids=[999]) == [(False, "the stream has no such dead letter")]


def test_changing_a_stored_row_needs_overwrite_unless_versions_tell(db, new_stream):
    columns = "id int PRIMARY KEY, v int CONSTRAINT odd CHECK (v % 2 = 1)"
    plain = new_stream(columns, name="plain", mode="upsert")
    versioned = new_stream(columns, plain.topic, name="versioned", mode="upsert", options={"version_column": "v"})
    plain.load([{"id": 1, "v": 2}, {"id": 1, "v": 3}, {"id": 2, "v": 4}])
    versioned.wait()
    db.execute("ALTER TABLE plain DROP CONSTRAINT odd; ALTER TABLE versioned DROP CONSTRAINT odd")

    (refused, why), new_key = retry(plain)
    assert (refused, new_key) == (False, (True, None))
    assert "overwrite => true" in why
    assert db.column("SELECT v FROM plain ORDER BY id") == [3, 4]
    assert retry(plain, overwrite=True) == [(True, None)]
    assert db.column("SELECT v FROM plain ORDER BY id") == [2, 4]

    assert retry(versioned) == [(True, None), (True, None)]
    assert db.column("SELECT v FROM versioned ORDER BY id") == [3, 4]


def test_a_stream_that_deletes_needs_overwrite_for_any(db, new_stream):
    stream = new_stream("id int PRIMARY KEY CHECK (id > 1)", mode="upsert", options={"on_tombstone": "delete"})
    stream.load(records([1]))
    db.execute("ALTER TABLE items DROP CONSTRAINT items_id_check")
    assert "overwrite => true" in retry(stream)[0][1]
    assert retry(stream, overwrite=True) == [(True, None)]


def test_triggers_run_as_the_owner_even_if_deferred(db, server, new_stream):
    owner, stranger = server.role(), server.role()
    db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {owner}; GRANT CREATE ON SCHEMA public TO {owner}")
    session = db.session(owner)
    stream = new_stream("id int CHECK (id > 2)", session=session)
    stream.load(records([1, 2]))
    session.execute("""
        ALTER TABLE items DROP CONSTRAINT items_id_check;
        CREATE TABLE callers (name text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.id = 2 THEN RAISE 'not this one'; END IF;
            INSERT INTO callers VALUES (current_user);
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON items INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()""")
    with raises("must be owner"):
        db.session(stranger).call("kafka_dead_letter_retry", "items")
    assert [row.loaded for row in db.call("kafka_dead_letter_retry", "items")] == [True, False]
    assert db.column("TABLE callers") == [owner]
