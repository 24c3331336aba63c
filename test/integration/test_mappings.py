"""Changing the mapping of a running stream."""

from harness import raises


def set_entry(db, column, **keys):
    db.call("kafka_mapping_set", "items", column, **keys)


def test_an_entry_is_set_replaced_unmapped_and_dropped(db, new_stream):
    stream = new_stream("id int, n int DEFAULT -1")
    for number, keys in enumerate([{"source": "$.other"}, {"expr": "id + 100"}, {}]):
        set_entry(db, "n", **keys)
        stream.load([{"id": number, "n": 5, "other": 7}])
    db.call("kafka_mapping_drop", "items", "n")
    stream.load([{"id": 3, "n": 5, "other": 7}])
    assert db.column("SELECT n FROM items ORDER BY id") == [7, 101, -1, 5]


def test_only_an_inferred_unit_goes_with_its_source(db, new_stream):
    new_stream("at timestamptz").load([{"at": 1651043583}])
    unit = "SELECT unit, unit_inferred FROM kafka_stream.mappings"
    assert db.row(unit) == ("s", True)
    set_entry(db, "at", source="$.a")
    assert db.row(unit) == (None, False)
    set_entry(db, "at", unit="ms")
    set_entry(db, "at", source="$.b")
    assert db.row(unit) == ("ms", False)


def test_changes_that_would_break_the_mapping_are_refused(db, stream):
    set_entry(db, "helper", type="int")
    set_entry(db, "id", expr="helper + 1")
    with raises("helper"):
        db.call("kafka_mapping_drop", stream.name, "helper")
    with raises("not both"):
        set_entry(db, "id", unit="s")
    with raises("Did you mean"):
        set_entry(db, "idd", source="$.a")
    with raises("no column or helper field"):
        db.call("kafka_mapping_drop", stream.name, "idd")


def test_sql_keeps_the_search_path_of_the_call_that_set_it(db, new_stream):
    for number, schema in enumerate(["one", "two", "three"], 1):
        db.execute(f"""
            CREATE SCHEMA {schema};
            CREATE TABLE {schema}.numbers AS SELECT {number} AS n;
            CREATE FUNCTION {schema}.f() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (TABLE numbers); END'""")
    db.execute("SET search_path = public, one")
    stream = new_stream("id int, a int, b int", mapping={"a": {"expr": "f()"}})
    db.execute("SET search_path = public, two")
    set_entry(db, "b", expr="f()")
    db.execute("SET search_path = public, three")
    stream.call("alter", options={"filter": "id = f()"})
    stream.load([{"id": 1}, {"id": 2}, {"id": 3}])
    assert db.rows("TABLE items") == [(3, 1, 2)]


def test_a_source_past_the_stored_positions_lengthens_csv_lines(db, new_stream):
    stream = new_stream("id int", format="csv")
    db.execute("ALTER TABLE items ADD note text")
    set_entry(db, "note", source="$[2]")
    stream.load(["1,ignored,taken"])
    db.call("kafka_mapping_drop", "items", "note")
    stream.load(["2"])
    assert db.rows("TABLE items ORDER BY id") == [(1, "taken"), (2, None)]


def test_a_renamed_column_takes_its_new_name_when_the_old_is_absent(db, new_stream):
    stream = new_stream("id int, old text, rest jsonb", mapping={"rest": "@rest"})
    db.execute("ALTER TABLE items RENAME old TO new_name")
    stream.load([{"id": 1, "newName": "a"}, {"id": 2, "new_name": "b", "old": "c"}])
    set_entry(db, "rest", source="$.new_name")
    stream.load([{"id": 3, "new_name": "d"}])
    assert db.rows("TABLE items ORDER BY id") == [(1, "a", {}), (2, "c", {"new_name": "b"}), (3, None, "d")]
