"""Partitions that a stream makes as rows need them."""

import json
import random
from functools import partial

import pytest
from harness import Stream, eventually, raises
from partition_helpers import COLUMNS, days_ago, homes, partitioned_stream, partitions, recorded, timed

DEFAULT = "CREATE TABLE rest PARTITION OF items DEFAULT"


@pytest.fixture
def by_day(db, new_stream):
    return partial(partitioned_stream, db, new_stream)


def test_periods_and_names(db, kafka):
    cases = {
        "month": ("timestamptz", "1 month", "Asia/Tokyo", "2024-01-31T15:00Z"),
        "quarter": ("timestamp", "3 months", "Asia/Tokyo", "1999-12-31 23:59:59.999999"),
        "year": ("date", "1 year", "UTC", "0044-03-15 BC"),
        "week": ("date", "1 week", "UTC", "2024-01-07"),
        "hours": ("timestamptz", "6 hours", "Asia/Kolkata", "2024-01-01T13:00Z"),
        "short_day": ("timestamptz", "24 hours", "Europe/Berlin", "2024-03-31T12:00Z"),
        "two_midnights": ("timestamptz", "1 day", "America/Havana", "2023-11-05T04:30Z"),
    }
    db.execute("SET TimeZone = 'UTC'")
    topic = kafka.topic()
    topic.produce([{name: case[3] for name, case in cases.items()}])
    for name, (kind, interval, zone, _) in cases.items():
        db.execute(f"CREATE TABLE t_{name} ({name} {kind}) PARTITION BY RANGE ({name})")
        Stream(db, f"t_{name}", topic).create(options={"partition_interval": interval, "timezone": zone})
    for name in cases:
        Stream(db, f"t_{name}", topic).wait()
    made = db.rows("SELECT relname, pg_get_expr(relpartbound, oid) FROM pg_class WHERE relispartition")
    assert {name: tuple(bounds.split("'")[1::2]) for name, bounds in made} == {
        "t_month_p2024_02": ("2024-01-31 15:00:00+00", "2024-02-29 15:00:00+00"),
        "t_quarter_p1999_10": ("1999-10-01 00:00:00", "2000-01-01 00:00:00"),
        "t_year_p0044bc": ("0044-01-01 BC", "0043-01-01 BC"),
        "t_week_p2024_01_01": ("2024-01-01", "2024-01-08"),
        "t_hours_p2024_01_01_1200": ("2024-01-01 12:00:00+00", "2024-01-01 18:00:00+00"),
        "t_short_day_p2024_03_31": ("2024-03-30 23:00:00+00", "2024-03-31 22:00:00+00"),
        "t_two_midnights_p2023_11_04": ("2023-11-04 04:00:00+00", "2023-11-05 05:00:00+00"),
    }


def test_late_rows_and_the_users_own_partitions(db, by_day):
    stream = by_day(
        setup="""CREATE TABLE mine PARTITION OF items FOR VALUES FROM ('2024-03-10Z') TO ('2024-03-20Z');
                 CREATE TABLE old PARTITION OF items FOR VALUES FROM (MINVALUE) TO ('2020-01-15Z');
                 CREATE TYPE items_p2024_05 AS ENUM ()""",
        partition_interval="1 month",
    )
    stream.load(timed(["2024-05-01", "2024-03-20", "2024-03-15", "2024-03-09", "2020-01-15", "-infinity"]))
    assert homes(db) == ["items_p2024_05_v2", "items_p2024_03", "mine", "items_p2024_03_v2", "items_p2020_01", "old"]
    assert partitions(db)["items_p2024_03"] == "(2024-03-20 00:00:00+00) TO (2024-04-01 00:00:00+00)"
    assert partitions(db)["items_p2024_03_v2"] == "(2024-03-01 00:00:00+00) TO (2024-03-10 00:00:00+00)"
    assert recorded(db) == partitions(db).keys() - {"mine", "old"}
    assert {event.detail["partition"] for event in stream.events("partition")} == {f"public.{n}" for n in recorded(db)}


def test_a_partition_is_like_its_parent(server, db, new_stream):
    owner = server.role("NOLOGIN")
    table = '"Odd s"."' + 'é""' * 21 + '"'
    db.execute(f"""
        CREATE SCHEMA "Odd s"; CREATE TABLE kinds (kind int PRIMARY KEY);
        INSERT INTO kinds VALUES (7);
        CREATE TABLE {table} (
            gone int, id int CHECK (id > 0), "At" timestamptz, kind int DEFAULT 7 REFERENCES kinds,
            twice int GENERATED ALWAYS AS (id * 2) STORED, n int GENERATED ALWAYS AS IDENTITY, PRIMARY KEY (id, "At")
        ) PARTITION BY RANGE ("At");
        ALTER TABLE {table} DROP gone, OWNER TO {owner}, ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY FULL;
        GRANT REFERENCES ON kinds TO {owner}""")
    stream = new_stream(None, target=table, options={"partition_interval": "1 year", "time_column": "At"})
    stream.load([{"id": 1, "At": "2024-06-01"}, {"id": -1, "At": "2024-06-01"}, {"id": 1, "At": "2024-06-01"}])
    assert [letter.sqlstate for letter in stream.dead_letters()] == ["23514", "23505"]
    (partition,) = recorded(db)
    assert partition.startswith('"Odd s"."é""')
    assert partition.endswith('_p2024"')
    assert db.rows(f"SELECT id, kind, twice, n IS NOT NULL FROM {partition}") == [(1, 7, 2, True)]
    facts = "SELECT relowner::regrole::text, relrowsecurity, relreplident FROM pg_class WHERE oid = %s::regclass"
    assert db.row(facts, partition) == (owner, True, "f")


def test_a_partition_is_in_its_parents_tablespace(db, by_day):
    db.execute("SET allow_in_place_tablespaces = on")
    db.execute(f"CREATE TABLESPACE {db.dbname} LOCATION ''")
    try:
        by_day(setup=f"ALTER TABLE items SET TABLESPACE {db.dbname}").load(timed(["2024-01-01"]))
        assert db.column("SELECT tablespace FROM pg_tables WHERE tablename ~ '^items_p'") == [db.dbname]
    finally:
        db.execute("DROP TABLE items")
        db.execute(f"DROP TABLESPACE {db.dbname}")


def test_what_does_not_fit_is_refused(server, db, by_day):
    for clause in ("", "PARTITION BY LIST (at)", "PARTITION BY RANGE (id)", "PARTITION BY RANGE (at, id)"):
        db.execute(f"CREATE TABLE items ({COLUMNS}) {clause}")
        with raises("partitioned by range on one column", "42809"):
            by_day(None)
        db.execute("DROP TABLE items")
    stream = by_day("id int, at date")
    for options, cause in [
        ({"partition_interval": "59 minutes"}, "from 1 hour to 1 year"),
        ({"partition_interval": "13 months"}, "from 1 hour to 1 year"),
        ({"partition_interval": "1 month 1 day"}, "whole number"),
        ({"partition_interval": "36 hours"}, "column of type date"),
        ({"partition_interval": "monthly"}, "partition_interval.*length of time"),
        ({"retention": "30"}, "retention.*with its unit"),
        ({"retention": "6M"}, 'retention.*"months" or "minutes"'),
        ({"retention": "1 y 6 m"}, 'retention.*"months" or "minutes"'),
        ({"retention": "0"}, "longer than zero"),
        ({"retention": "1 day ago"}, "not negative"),
        ({"max_future": "1000000 years"}, "max_future.*out of range"),
        ({"time_column": "id"}, 'partitioned by "at"'),
        ({"partition_interval": None, "retention": "1 day"}, 'needs the option "partition_interval"'),
    ]:
        with raises(cause, "22023"):
            stream.call("alter", options=options)

    role = server.role()
    db.execute(f"GRANT ALL ON items TO {role}; GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}")
    with raises("must own the target", "42501"):
        stream.call("alter", owner=role)
    db.execute(f"ALTER TABLE items OWNER TO {role}")
    with raises("may not create partitions in schema public", "42501"):
        stream.call("alter", owner=role)
    db.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
    stream.call("alter", owner=role)
    stream.load(timed(["2024-01-01"]))
    assert recorded(db.session(role)) == {"items_p2024_01_01"}
    assert recorded(db.session(server.role())) == set()


def test_absurd_clocks(db, by_day):
    stream = by_day()
    whole_message = json.dumps(timed(["2024-02-02", "2999-01-01"], 10))
    stream.load([*timed([*days_ago(0), "2999-01-01", "infinity", "-infinity", None, "1970-01-01"]), whole_message])
    assert stream.ids() == [0, 5]
    assert len(partitions(db)) == 2
    causes = ["max_future", "max_future", "no partition can be made", "cannot be null", "max_future"]
    for letter, cause in zip(stream.dead_letters(), causes, strict=True):
        assert (letter.column_name, cause in letter.error) == ("at", True)
    assert ["1970-01-01" in event.message for event in stream.events("warning")] == [True]

    stream.call("alter", options={"max_future": "1000 years"})
    assert [row.loaded for row in db.call("kafka_dead_letter_retry", "items")] == [True, False, False, False, True]
    assert stream.ids() == [0, 1, 5, 10, 11]
    assert recorded(db) == partitions(db).keys()


def test_the_stream_fails_at_max_partitions(db, by_day):
    stream = by_day(max_partitions=5)
    stream.topic.produce(timed(days_ago(*range(7))))
    status = stream.reaches("failed")
    assert (status.failed_offset, stream.ids()) == (5, [0, 1, 2, 3, 4])
    assert 'raise the option "max_partitions"' in status.last_error
    assert ["has 4 partitions" in event.message for event in stream.events("warning")] == [True]
    stream.call("skip")
    stream.reaches("failed", failed_offset=6)
    assert "max_partitions is 5" in db.call("kafka_dead_letter_retry", "items")[0].error
    stream.call("alter", options={"max_partitions": 6})
    stream.call("start")
    stream.wait()
    assert stream.ids() == [0, 1, 2, 3, 4, 6]


def test_a_retry_makes_a_bounded_number_of_partitions(db, by_day):
    stream = by_day(max_future="0")
    stream.load(timed(days_ago(*range(-105, 0))))
    stream.call("alter", options={"max_future": None})
    refused = [row.error for row in db.call("kafka_dead_letter_retry", "items") if not row.loaded]
    assert ["another transaction" in error for error in refused] == [True] * 5
    db.call("kafka_dead_letter_retry", "items")
    assert stream.ids() == list(range(105))


@pytest.mark.parametrize("default", ["now()", "clock_timestamp()"])
def test_a_time_from_the_columns_default(db, by_day, default):
    stream = by_day(f"id int, at timestamptz NOT NULL DEFAULT {default}")
    stream.load([{"id": 1}, {"id": 2, "at": "2024-01-01"}])
    assert db.column("SELECT at > now() - interval '1 hour' FROM items ORDER BY id") == [True, False]


def test_upserts_reach_only_their_partitions_and_deletes_make_none(db, by_day):
    stream = by_day(f"{COLUMNS}, n int, PRIMARY KEY (id, at)", arguments={"mode": "upsert"}, on_tombstone="delete")
    rows = timed(f"2024-01-{day:02}" for day in range(1, 26))
    stream.load(rows)
    stream.load([{**row, "n": 1} for row in rows[::2]])
    with (other := db.session()).transaction():
        other.execute("LOCK items_p2024_01_02")
        stream.load([{**row, "n": 2} for row in (rows[0], rows[2])])
    for key in (rows[3], {"id": 0, "at": "2020-01-01"}, {"id": 0, "at": "2999-01-01"}):
        stream.load([None], key=json.dumps(key))
    assert db.column("SELECT n FROM items ORDER BY id") == [2, None, 2, *([1, None] * 10), 1]
    assert (len(partitions(db)), stream.dead_letters()) == (25, [])


def test_a_key_without_the_time_is_sought_in_every_partition(db, by_day):
    server = db.connection.info
    archive = f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{server.host}', port '{server.port}', dbname '{server.dbname}');
        CREATE USER MAPPING FOR CURRENT_USER SERVER here;
        CREATE TABLE base ({COLUMNS});
        CREATE FOREIGN TABLE archive PARTITION OF items FOR VALUES FROM (MINVALUE) TO ('2020-01-01Z')
            SERVER here OPTIONS (table_name 'base')"""
    stream = by_day(setup=archive, arguments={"mode": "ignore"}, key=["id"])
    stream.load(timed(["2024-01-01"]))
    stream.load(timed(["2024-01-05", "2024-01-05"]))
    assert homes(db) == ["items_p2024_01_01", "items_p2024_01_05"]


def test_a_default_partition(db, by_day):
    stream = by_day(setup=f"{DEFAULT}; INSERT INTO items VALUES (-1, '2024-01-01 12:00Z')")
    stream.load(timed(["2024-01-01", "2024-01-02", None, "-infinity", "2024-01-01"]))
    assert homes(db) == ["rest", "rest", "items_p2024_01_02", "rest", "rest", "rest"]
    assert ["go to the default partition" in event.message for event in stream.events("warning")] == [True]

    with (reader := db.session()).transaction():
        reader.execute("TABLE items")
        stream.topic.produce(timed(["2024-01-02", "2024-01-03"], 5))
        assert "public.rest is locked" in stream.reaches("retrying").last_error
        with db.promptly():
            assert stream.ids()[-1] == 5
    stream.wait()
    assert homes(db)[-1] == "items_p2024_01_03"


def test_a_long_reader_holds_up_nothing_and_analyze_only_new_partitions(db, by_day):
    stream = by_day()
    stream.load(timed(["2024-01-01"]))
    with (other := db.session()).transaction():
        other.execute("TABLE items")
        stream.load(timed(["2024-01-02"], 1))
        other.execute("ANALYZE items")
        stream.topic.produce(timed(["2024-01-01", "2024-01-03"], 2))
        assert "cannot attach a partition" in stream.reaches("retrying").last_error
        assert stream.ids() == [0, 1, 2]
    stream.wait()
    assert stream.ids() == [0, 1, 2, 3]


def test_autovacuum_gives_way(server, db, by_day):
    stream = by_day(
        setup=f"""{DEFAULT} WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
                  INSERT INTO items SELECT generate_series(-100000, -1); SELECT pg_stat_force_next_flush()"""
    )
    server.configure("autovacuum_naptime", 1)
    eventually(lambda: db.rows("SELECT FROM pg_stat_progress_vacuum WHERE relid = 'rest'::regclass"))
    stream.load(timed(["2024-01-01"]))
    assert homes(db)[-1] == "items_p2024_01_01"


def test_workers_and_streams_make_each_partition_once(db, kafka, by_day):
    topic = kafka.topic(partitions=2)
    for partition in (0, 1):
        topic.produce(timed(days_ago(*range(40)), partition * 40), partition=partition)
    with db.transaction():
        first = by_day(arguments={"topic": topic}, workers=2)
        second = by_day(None, arguments={"topic": topic, "name": "twin", "target": "items"})
    first.wait()
    second.wait()
    assert first.ids() == sorted([*range(80)] * 2)
    assert len(partitions(db)) == len(first.events("partition") + second.events("partition")) == 40


def test_rows_scattered_over_more_partitions_than_a_transaction_should_lock(db, by_day):
    indexes = "".join(f"CREATE INDEX ON items ((id + {n})) WHERE id < 0;" for n in range(30))
    stream = by_day(setup=indexes, arguments={"start": False})
    days = [*range(100)] * 5
    random.Random(1).shuffle(days)
    # The first message alone needs more partitions than one transaction makes.
    stream.topic.produce([json.dumps(timed(days_ago(*range(25)), 500)), *timed(days_ago(*days))])
    stream.call("start")
    stream.wait("60 s")
    assert stream.ids() == list(range(525))
    assert db.value("SELECT max(n) FROM (SELECT count(*) n FROM kafka_stream.made_partitions GROUP BY made_at) t") == 10
    db.execute("ALTER TABLE items ADD batch xid8; ALTER TABLE items ALTER batch SET DEFAULT pg_current_xact_id()")
    stream.reset("earliest")
    stream.wait()
    reach = db.value(
        "SELECT max(n) FROM (SELECT count(DISTINCT tableoid) n FROM items WHERE batch > '0' GROUP BY batch) t"
    )
    assert 25 <= reach < 100
