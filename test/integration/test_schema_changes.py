"""Columns that are added, dropped, renamed and retyped under a running stream."""

from datetime import UTC, date, datetime
from decimal import Decimal

from avro_helpers import record, written
from harness import framed, raises

MOMENT = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
MILLIS = int(MOMENT.timestamp()) * 1000


def test_every_kind_of_change_under_load_loses_and_repeats_nothing(db, kafka, new_stream):
    db.execute("""
        CREATE TABLE items (id int, twice int, doomed text) PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 1)""")
    stream = new_stream(
        None, kafka.topic(2), mapping={"twice": {"expr": "id * 2"}}, options={"workers": 2, "filter": "id >= 0"}
    )
    with stream.topic.flowing(lambda n: {"id": n, "doomed": "x", "lateNote": f"n{n}"}) as sent:
        for change in [
            "ADD late_note text",
            "DROP doomed",
            "RENAME id TO number",
            "ALTER twice TYPE numeric",
            "RENAME late_note TO note",
            "RENAME number TO id",
        ]:
            stream.advances()
            with db.promptly():
                db.execute(f"ALTER TABLE items {change}")
        stream.advances()
    stream.wait()
    assert stream.ids() == sent
    assert db.rows("TABLE items ORDER BY id DESC LIMIT 1") == [(sent[-1], sent[-1] * 2, f"n{sent[-1]}")]
    assert db.value("SELECT count(*) FROM items WHERE twice <> id * 2 OR note <> 'n' || id") == 0
    assert stream.dead_letters() == db.notices == []


def test_a_column_added_while_versions_of_a_schema_mix(db, new_stream, registry):
    versions = [record(id="int"), record(id="int", colour="string")]
    ids = [registry.register("items", schema) for schema in versions]

    def message(version, **datum):
        return framed(ids[version], written(versions[version], datum))

    stream = new_stream(format="avro", profile=registry.profile(db))
    stream.load([message(0, id=1)])
    worker = stream.pids()
    db.execute("ALTER TABLE items ADD colour text DEFAULT 'plain'")
    stream.load([message(1, id=2, colour="red"), message(0, id=3), message(1, id=4, colour="blue")])
    assert db.column("SELECT colour FROM items ORDER BY id") == ["plain", "red", "plain", "blue"]
    assert stream.pids() == worker


def test_an_added_column_finds_its_nested_field(db, new_stream):
    stream = new_stream(
        "id int PRIMARY KEY, address_city text", mode="upsert", mapping={"address_city": "$.address.city"}
    )
    db.execute("ALTER TABLE items ADD address_zip text, ADD geo_point_lat real, ADD n_tx int")
    full = {"address": {"city": "Oslo", "ZIP": "0150"}, "geoPoint": {"lat": 1.5, "lon": 2}, "nTx": 7}
    stream.load(
        [
            {"id": 1, **full},
            {"id": 2, **full, "address_zip": "top"},
            {"id": 3, **full},
            {"id": 3, "address": None},
            {"id": 4, "geo": {"point": {"lat": 1}, "point_lat": 2}},
        ]
    )
    assert db.rows("TABLE items ORDER BY id") == [
        (1, "Oslo", "0150", 1.5, 7),
        (2, "Oslo", "top", 1.5, 7),
        (3, None, None, 1.5, 7),
    ]
    assert [letter.column_name for letter in stream.dead_letters() if "ambiguous" in letter.error] == ["geo_point_lat"]
    assert sorted(stream.status().unmapped_fields) == ["address.ZIP", "geoPoint.lon"]


def test_sql_and_options_follow_columns_that_swap_names(db, new_stream):
    stream = new_stream(
        "id int UNIQUE, low int, high int, span int",
        mode="upsert",
        mapping={"span": {"expr": 'HIGH -"low"'}},
        options={"key": ["id"], "version_column": "high", "filter": "low < high AND 'low' <> ''"},
    )
    for old, new in [("low", "spare"), ("high", "low"), ("spare", "high"), ("id", '"The Id"'), ('"The Id"', "code")]:
        db.execute(f"ALTER TABLE items RENAME {old} TO {new}")
    stream.load([{"id": 1, "low": 1, "high": 9}, {"id": 1, "low": 5, "high": 8}, {"id": 2, "low": 3, "high": 2}])
    assert db.rows("TABLE items") == [(1, 1, 9, 8)]
    assert db.value("SELECT options ->> 'filter' FROM kafka_stream.streams") == "high < low AND 'low' <> ''"


def test_a_column_cannot_take_a_helper_fields_name(db, new_stream):
    new_stream(mapping={"kind": {"type": "text"}})
    with raises('helper field "kind".*kafka_mapping_drop'):
        db.execute("ALTER TABLE items RENAME id TO kind")


def test_a_change_that_breaks_the_stream_warns_and_loses_nothing(db, new_stream):
    db.execute("CREATE TABLE copies (id int)")
    options = {"filter": "kind <> 'test'", "then": ["INSERT INTO copies SELECT id FROM batch"]}
    stream = new_stream("id int, kind text", options=options)
    with db.transaction():
        db.execute("ALTER TABLE items RENAME id TO code")
        stream.call("alter", options={"then": ["INSERT INTO copies SELECT code FROM batch"]})
    db.execute("ALTER TABLE items DROP kind")
    renamed, dropped = db.notices
    assert 'option "then"' in renamed
    assert 'option "filter"' in dropped

    stream.topic.produce([{"id": 1, "kind": "test"}, {"id": 2, "kind": "sale"}])
    assert '"kind" does not exist' in stream.reaches("failed").last_error
    db.call("kafka_mapping_set", "items", "kind", type="text")
    stream.call("start")
    stream.wait()
    assert db.column("TABLE items") == db.column("TABLE copies") == [2]


def test_units_and_scales_outlive_a_retype(db, new_stream):
    stream = new_stream(
        "day timestamptz, raw timestamptz, at bigint, price numeric",
        mapping={"price": {"scale": 2}},
        options={"timezone": "UTC"},
    )
    message = {"day": MILLIS, "raw": MILLIS, "at": MILLIS, "price": "MDk="}
    stream.load([message])
    db.execute("""
        TRUNCATE items;
        ALTER TABLE items ALTER day TYPE date, ALTER raw TYPE bigint USING 0, ALTER at TYPE timestamptz USING now(),
            ALTER price TYPE numeric(9, 1)""")
    stream.load([message])
    assert db.rows("TABLE items") == [(date(2024, 1, 2), MILLIS, MOMENT, Decimal("123.5"))]


def test_an_inferred_table_is_altered_and_its_script_runs_again(db, topic, new_stream):
    topic.produce([{"id": 1, "address": {"city": "Oslo"}, "seen": "2024-01-02T03:04:05Z"}])
    stream = new_stream(None, topic, create_table=True, options={"timezone": "UTC"})
    stream.wait()
    db.execute("""
        ALTER TABLE items RENAME address_city TO town;
        ALTER TABLE items ALTER town TYPE varchar(9), ALTER seen TYPE date, ADD address_zip text, ADD n_tx int""")
    stream.create(create_table=True, or_replace=True, options={"timezone": "UTC"})
    stream.load([{"id": 2, "address": {"city": "Rome", "zip": "00100"}, "seen": "2024-01-03T03:04:05Z", "nTx": 3}])
    query = "SELECT town, seen, address_zip, n_tx FROM items WHERE id = 2"
    assert db.rows(query) == [("Rome", date(2024, 1, 3), "00100", 3)]
