"""The four modes, versions, and columns computed from partial messages."""

import pytest
from harness import raises

COLUMNS = "id int PRIMARY KEY, a text, b text DEFAULT 'default', c int NOT NULL"
MESSAGES = [
    {"id": 1, "a": "first", "b": None, "c": 1},
    {"id": 1, "b": "second"},
    {"id": 1, "a": None, "b": "third", "c": 3},
    {"id": 2, "c": 2},
]


def table(db):
    return [tuple(row) for row in db.rows("TABLE items ORDER BY 1")]


@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.parametrize(
    ("mode", "options", "first_row", "rejected"),
    [
        ("insert", {}, (1, "first", None, 1), 2),
        ("upsert", {}, (1, None, "third", 3), 0),
        ("upsert", {"keep_on_null": True}, (1, "first", "third", 3), 0),
        ("deduplicate", {}, (1, "first", "second", 1), 0),
        ("ignore", {}, (1, "first", None, 1), 0),
    ],
)
def test_what_each_mode_does_with_a_key_that_exists(
    db, new_stream, topic, batch_rows, mode, options, first_row, rejected
):
    topic.produce(MESSAGES)
    stream = new_stream(COLUMNS, topic, mode=mode, options={**options, "batch_rows": batch_rows})
    stream.wait()
    assert table(db) == [first_row, (2, None, "default", 2)]
    assert stream.counters()["rejected"] == rejected


def test_an_older_version_never_overwrites_a_newer(db, new_stream):
    stream = new_stream("id int PRIMARY KEY, v int, note text", mode="upsert", options={"version_column": "v"})
    stream.load([{"id": 1, "v": v, "note": note} for v, note in [(2, "a"), (1, "old"), (2, "tie"), (None, "none")]])
    assert table(db) == [(1, 2, "tie")]
    assert [(letter.message_offset, letter.column_name) for letter in stream.dead_letters()] == [(3, "v")]


def test_keys_are_equal_as_their_index_says(db, new_stream):
    db.execute("CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    stream = new_stream(
        "n numeric, name text COLLATE blind, note text, UNIQUE NULLS NOT DISTINCT (name, n)",
        mode="upsert",
        options={"key": ["n", "name"]},
    )
    stream.load(
        [
            '{"n": 1.0, "name": "Ann", "note": "a"}',
            '{"n": 1.00, "name": "ANN", "note": "b"}',
            '{"n": 2, "name": null, "note": "c"}',
            '{"n": 2, "name": null, "note": "d"}',
        ]
    )
    assert db.column("SELECT note FROM items ORDER BY n") == ["b", "d"]


def test_a_key_that_a_trigger_or_generation_makes_still_finds_its_row(db, new_stream):
    generated = new_stream(
        "mail text, id text GENERATED ALWAYS AS (lower(mail)) STORED PRIMARY KEY, n int", name="one", mode="upsert"
    )
    triggered = new_stream("mail text PRIMARY KEY, n int", generated.topic, name="two", mode="upsert")
    db.before_insert("two", "NEW.mail = lower(NEW.mail)")
    generated.load([{"mail": "A", "n": 1}, {"mail": "a", "n": 2}, {"mail": "A", "n": 3}])
    triggered.wait()
    assert db.column("SELECT n FROM one") == db.column("SELECT n FROM two") == [3]


def test_a_computed_column_follows_the_stored_fields_that_a_message_lacks(db, new_stream):
    stream = new_stream(
        "id int PRIMARY KEY, price int, qty int, total int, note text",
        mode="upsert",
        mapping={"total": {"expr": "price * qty"}},
    )
    stream.load([{"id": 1, "price": 5, "qty": 2}, {"id": 1, "qty": 3}, {"id": 1, "note": "x"}])
    assert table(db) == [(1, 5, 3, 15, "x")]


def test_one_hot_key_among_many_messages(db, new_stream, topic):
    topic.produce([{"id": n % 3, "n": n} for n in range(6000)])
    merged = new_stream("id int PRIMARY KEY, n int", topic, name="merged", mode="upsert")
    checked = new_stream("id int PRIMARY KEY, n int CHECK (n <> 5000)", topic, name="checked", mode="upsert")
    for stream, rejected in [(merged, []), (checked, [5000])]:
        stream.wait()
        assert db.column(f"SELECT n FROM {stream.name} ORDER BY id") == [5997, 5998, 5999]
        assert [letter.message_offset for letter in stream.dead_letters()] == rejected


def test_creation_says_what_a_mode_lacks(db, new_stream):
    db.execute("CREATE TABLE items (id int, code text UNIQUE, v int)")
    with raises(r'no primary key.*"key" to \["code"\]'):
        new_stream(None, mode="upsert")
    with raises("no unique index"):
        new_stream(None, mode="ignore", options={"key": ["id"]})
    with raises('Did you mean "code"'):
        new_stream(None, mode="upsert", options={"key": ["cod"]})
    with raises('"version_column" needs mode "upsert"'):
        new_stream(None, options={"version_column": "v"})


def test_a_stored_key_after_many_new_ones_is_still_updated(db, new_stream):
    stream = new_stream("id int PRIMARY KEY, n int", mode="upsert")
    for number in range(5):
        stream.load([{"id": number, "n": 0}])
    stream.load([{"id": 5, "n": 0}, {"id": 2, "n": 1}, {"id": 6, "n": 0}])
    assert db.column("SELECT n FROM items ORDER BY id") == [0, 0, 1, 0, 0, 0, 0]
    assert stream.dead_letters() == []


@pytest.mark.parametrize(
    ("columns", "arguments", "messages", "row"),
    [
        pytest.param(
            "rest jsonb",
            {"mapping": {"rest": "@rest"}},
            [{"a": 1, "b": 1}, {"b": 2}, {}],
            ({"a": 1, "b": 2},),
            id="rest",
        ),
        pytest.param(
            "name text",
            {"mapping": {"a": {"type": "text"}, "b": {"type": "text"}, "name": {"expr": "a || b"}}},
            [{"a": "x", "b": "y"}, {"a": "z"}],
            ("xy",),
            id="helpers",
        ),
        pytest.param(
            "a text DEFAULT 'default', b text",
            {"options": {"null_as_default": True}},
            [{"a": "x", "b": "y"}, {"a": None, "b": None}],
            ("default", None),
            id="null_as_default",
        ),
        pytest.param(
            "a int, b int, sum int",
            {"mode": "deduplicate", "mapping": {"sum": {"expr": "a + b"}}},
            [{"a": 1}, {"a": 10, "b": 2}],
            (1, 2, 3),
            id="deduplicate",
        ),
    ],
)
def test_partial_messages_leave_a_consistent_row(db, new_stream, columns, arguments, messages, row):
    stream = new_stream(f"id int PRIMARY KEY, {columns}", **{"mode": "upsert", **arguments})
    stream.load([{"id": 1, **message} for message in messages])
    assert table(db) == [(1, *row)]


def test_an_after_trigger_has_run_before_the_next_message(db, new_stream, topic):
    db.execute("""
        CREATE TABLE items (id int); CREATE TABLE stock AS SELECT 10 AS qty;
        CREATE FUNCTION take() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN UPDATE stock SET qty = qty - 6; RETURN NULL; END';
        CREATE TRIGGER take AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION take()""")
    db.before_insert("items", "IF (TABLE stock) < 6 THEN RAISE 'sold out'; END IF")
    topic.produce([{"id": 1}, {"id": 2}])
    stream = new_stream(None, topic)
    stream.wait()
    assert (stream.ids(), db.value("TABLE stock")) == ([1], 4)


def test_a_null_partition_key_is_the_messages_fault(db, new_stream):
    db.execute("CREATE TABLE items (id int, day int NOT NULL) PARTITION BY LIST (day)")
    db.execute("CREATE TABLE first PARTITION OF items FOR VALUES IN (1)")
    stream = new_stream(None)
    stream.load([{"id": 1}, {"id": 2, "day": None}, {"id": 3, "day": 1}])
    assert (stream.ids(), [letter.sqlstate for letter in stream.dead_letters()]) == ([3], ["23502", "23502"])


def test_a_change_that_a_policy_forbids_is_rejected(db, server, new_stream):
    owner = server.role()
    db.execute(f"""
        CREATE TABLE items (id int PRIMARY KEY, v int); ALTER TABLE items ENABLE ROW LEVEL SECURITY;
        CREATE POLICY reads ON items FOR SELECT USING (true); CREATE POLICY adds ON items FOR INSERT WITH CHECK (true);
        GRANT ALL ON items TO {owner}; GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {owner}""")
    options = {"version_column": "v", "on_tombstone": "delete"}
    stream = new_stream(None, session=db.session(owner), mode="upsert", options=options)
    stream.load([{"id": 1, "v": 1}, {"id": 1, "v": 2}, None], key="1")
    assert table(db) == [(1, 1)]
    assert ["policy" in letter.error for letter in stream.dead_letters()] == [True, True]
