"""After a few batches of new keys, a stream inserts without looking. A wrong guess must not show."""

import pytest

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, n int, note text);"
FRESH = [{"id": number, "n": 0} for number in range(100, 300)]
FIRST = {"id": 7, "n": 2, "note": None}
SECOND = {"id": 7, "n": 1, "note": "second"}


@pytest.fixture
def expecting_new_keys(db, new_stream):
    def start(ddl="", mode="upsert", **options):
        db.execute(ITEMS + ddl)
        stream = new_stream(None, mode=mode, options=options)
        for number in range(-4, 0):
            stream.load([{"id": number, "n": 0}])
        return stream

    return start


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, (1, "second")),
        ({"version_column": "n"}, (2, None)),
        ({"mode": "deduplicate"}, (2, "second")),
        ({"mode": "ignore"}, (2, None)),
    ],
    ids=["upsert", "version", "deduplicate", "ignore"],
)
def test_a_new_key_may_repeat_within_a_batch(db, expecting_new_keys, arguments, expected):
    stream = expecting_new_keys(**arguments)
    stream.load([FIRST, *FRESH, SECOND])
    assert stream.dead_letters() == []
    assert db.rows("SELECT n, note FROM items WHERE id = 7") == [expected]
    assert db.value("SELECT count(*) FROM items WHERE id >= 100") == len(FRESH)


def test_then_sees_nothing_of_a_wrong_guess(db, expecting_new_keys):
    stream = expecting_new_keys("CREATE TABLE seen (id int, n int)", then=["INSERT INTO seen SELECT id, n FROM batch"])
    stream.load([*FRESH, {"id": -1, "n": 5}])
    assert db.column("SELECT n FROM seen WHERE id = -1 ORDER BY n") == [0, 5]
    assert db.column("SELECT id FROM seen WHERE id >= 100 ORDER BY id") == [row["id"] for row in FRESH]


def test_a_new_key_may_be_deleted_within_a_batch(expecting_new_keys):
    stream = expecting_new_keys(on_tombstone="delete")
    stream.load([FIRST, *FRESH, None], key='{"id": 7}')
    assert stream.ids() == [*range(-4, 0), *(row["id"] for row in FRESH)]


def test_a_key_in_an_inheriting_table_is_not_taken_for_new(db, expecting_new_keys):
    stream = expecting_new_keys("CREATE TABLE older () INHERITS (items); INSERT INTO older VALUES (7, 0)")
    stream.load([SECOND])
    assert db.rows("SELECT tableoid::regclass::text AS place, n FROM items WHERE id = 7") == [("older", 1)]
