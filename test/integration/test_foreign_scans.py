"""SELECT from foreign tables."""

import random
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from avro_helpers import record, written
from harness import eventually, framed, raises, records

POSITIONS = """part int OPTIONS (source '@partition'), pos bigint OPTIONS (source '@offset'),
               sent timestamptz OPTIONS (source '@timestamp')"""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@pytest.fixture
def foreign(db, registry):
    registry.profile(db, "main")

    def make(topic, columns=f"id int, {POSITIONS}", name="items", **options):
        listed = ", ".join(f"{option} '{value}'" for option, value in {"topic": topic.name, **options}.items())
        db.execute(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER main OPTIONS ({listed})")

    return make


def scan_of(db, query, analyze=True):
    plan = db.value(f"EXPLAIN (ANALYZE {analyze}, FORMAT json) {query}")[0]["Plan"]
    while plan["Node Type"] != "Foreign Scan":
        plan = plan["Plans"][-1]
    return plan


def test_every_format_is_read(db, kafka, registry, foreign):
    schema = record(id="int", name="string")
    avro_id = registry.register("avro", schema)
    proto_id = registry.register("proto", 'syntax = "proto3"; message M { int32 id = 1; string name = 2; }', "PROTOBUF")
    for format, value, options in [
        ("json", {"id": 7, "name": "é"}, {"key": "id, name"}),
        ("csv", "é;7".encode("latin1"), {"delimiter": ";", "csv_columns": "name, id", "encoding": "LATIN1"}),
        ("avro", framed(avro_id, written(schema, {"id": 7, "name": "é"})), {}),
        ("protobuf", framed(proto_id, b"\0\x08\x07\x12\x02\xc3\xa9"), {}),
    ]:
        topic = kafka.topic()
        topic.produce([value, None], key="other")
        foreign(topic, "id int, name text", f"in_{format}", format=format, **options)
        assert db.rows(f"TABLE in_{format}") == [(7, "é")]
    foreign(topic, 'key text, value bytea, "offset" int', format="raw")
    assert db.rows("TABLE items") == [("other", value, 0)]
    assert scan_of(db, 'SELECT * FROM items WHERE "offset" = 0')["Pushed Down"] == "@offset = 0"


def test_a_failing_registry_is_not_skipped(db, topic, registry, foreign):
    topic.produce([framed(registry.register("avro", record(id="int")), b"\x02")])
    foreign(topic, format="avro", on_error="skip")
    with registry.answering(500), raises("offset 0 of partition 0.*registry"):
        db.execute("TABLE items")


def test_options_are_checked(db, topic, foreign):
    for columns, options, complaint in [
        ("id int", {"fromat": "csv"}, 'Did you mean "format"'),
        ("id int", {"batch_rows": 5}, "is for streams"),
        ("id int", {"on_error": "stop"}, "error, skip"),
        ("id int", {"timezone": "Nowhere/Land"}, "Nowhere/Land"),
        ("id int OPTIONS (sorce '@key')", {}, 'Did you mean "source"'),
        ("id int OPTIONS (source '@ofset')", {}, "@ofset"),
        ("id int OPTIONS (unit 'weeks')", {}, "weeks"),
        ("id int OPTIONS (scale 'x')", {}, 'for "scale": "x"'),
    ]:
        with raises(complaint):
            foreign(topic, columns, **options)
    with raises('needs the option "topic"'):
        db.execute("CREATE FOREIGN TABLE items (id int) SERVER main")
    foreign(topic, key="idd")
    with raises('Did you mean "id"'):
        db.execute("TABLE items")


def test_a_statement_sees_what_was_committed_when_it_began(db, topic, foreign):
    foreign(topic)
    assert db.rows("TABLE items") == []
    topic.produce(records([1, 2]))
    with topic.transaction(records([3]), abort=True):
        pass
    with topic.transaction(records([4])):
        assert db.column("SELECT id FROM items") == [1, 2]
    with db.transaction():
        db.execute("""DECLARE held SCROLL CURSOR WITH HOLD FOR
                      SELECT (SELECT array_agg(id) FROM items WHERE id > n) FROM generate_series(0, 2) n""")
        topic.produce(records([5]))
        assert db.value("FETCH held") == [1, 2, 4]
    assert db.column("FETCH ALL held") == [[2, 4], [4]]
    assert db.value("SELECT count(*) FROM items a JOIN items b USING (id)") == 4


def test_pushed_conditions_select_what_unpushed_ones_do(db, kafka, foreign):
    chance = random.Random(11)
    topic = kafka.topic(3)
    start = int(datetime.now(UTC).timestamp()) // 86400 * 86400_000
    times = [start + 250 * chance.randrange(-12, 12) + chance.choice([-1, 0, 0, 1]) for _ in range(60)]
    producer = kafka.producer({})
    for number, time in enumerate(times):
        producer.produce(topic.name, f'{{"id": {number}}}', partition=number % 3, timestamp=time)
    assert producer.flush(60) == 0
    topic.ends()
    db.execute("CREATE DOMAIN whole_second AS timestamptz(0); SET TimeZone = 'Asia/Tokyo'")
    rest = "second whole_second OPTIONS (source '@timestamp'), millis bigint OPTIONS (source '@timestamp')"
    foreign(topic, f"id int, {POSITIONS}, {rest}")
    db.execute("CREATE TABLE copied AS TABLE items")
    assert db.column("SELECT millis FROM copied ORDER BY id") == times

    def value(column):
        if chance.random() < 0.05:
            return "NULL"
        if column == "millis":
            return str(chance.choice(times))
        if column in ("part", "pos"):
            return f"({chance.randrange(-1, 4 if column == 'part' else 22)})::int{chance.choice('248')}"
        time = EPOCH + timedelta(milliseconds=chance.choice(times), microseconds=chance.choice([-1, 0, 0, 0, 1]))
        literal = f"'{time.replace(microsecond=0) if column == 'second' and chance.random() < 0.7 else time}'"
        return f"{literal}::timestamptz{chance.choice(['', '', '::timestamp'])}"

    def condition():
        column = chance.choice(["part", "pos", "sent", "second", "millis"])
        operator = chance.choice(["=", "<", "<=", ">", ">="])
        first, second = value(column), value(column)
        return chance.choice(
            [
                f"{column} {operator} {first}",
                f"{first} {operator} {column}",
                f"{column} BETWEEN {first} AND {second}",
                f"{column} IN ({first}, {second})",
            ]
        )

    edges = [
        *(f"sent {side} '{end}'" for side in "<>" for end in ("infinity", "-infinity", "1960-01-01")),
        *(f"pos {side} {end}" for side in ("<", ">=", ">") for end in (2**63 - 1, -(2**63))),
        "sent >= current_date - 1",
        "sent < '5874897-01-01'::date",
        "pos > ANY ('{17, NULL, 15}')",
        "pos <> ALL ('{1, 2}')",
        "pos = ANY ('{}')",
        "pos = 1 OR part = 2",
        "pos = part",
        "pos > (SELECT 17)",
    ]
    seeded = [" AND ".join(condition() for _ in range(chance.choice([1, 1, 2]))) for _ in range(120)]
    for where in edges + seeded:
        query = f"SELECT id FROM {{table}} WHERE {where} ORDER BY id"
        assert db.rows(query.replace("{table}", "items")) == db.rows(query.replace("{table}", "copied")), where


def test_conditions_and_limits_spare_reading(db, kafka, foreign):
    topic = kafka.topic(2)
    hours_ago = int((datetime.now(UTC) - timedelta(hours=2)).timestamp() * 1000)
    topic.produce(records(range(40_000)), timestamp=hours_ago)
    topic.produce(records(range(40_000, 40_006)))
    foreign(topic)
    assert db.row("SELECT count(DISTINCT id), sum(id) FROM items") == (40_006, sum(range(40_006)))
    for where, rows in [
        ("part = 1 AND 100 > pos", 100),
        ("pos IN (3, 19000)", 4),
        ("sent > now() - interval '1 hour'", 6),
        ("part = 9", 0),
    ]:
        scan = scan_of(db, f"SELECT * FROM items WHERE {where}")
        assert (scan["Messages Read"], scan["Actual Rows"]) == (rows, rows)
    assert scan_of(db, "TABLE items LIMIT 3")["Messages Read"] < 100

    db.execute("SET plan_cache_mode = force_generic_plan; PREPARE one AS SELECT id FROM items WHERE pos = $1")
    assert [sorted(db.column(f"EXECUTE one({pos})")) for pos in (5, 2)] == [[10, 11], [4, 5]]
    lookups = "SELECT (SELECT id FROM items WHERE part = 0 AND pos >= n LIMIT 1) FROM unnest('{9, 2, 700}'::int[]) n"
    assert db.column(lookups) == [18, 4, 1400]
    assert scan_of(db, lookups)["Pushed Down"] == "@offset >= <parameter> AND @partition = 0"


def test_explain_needs_no_broker(db, topic, foreign):
    foreign(topic)
    db.call("kafka_profile_alter", "main", "127.0.0.1:1")
    scan = scan_of(db, "SELECT * FROM items WHERE 5 < pos AND id = 1", analyze=False)
    assert (scan["Kafka Topic"], scan["Pushed Down"]) == (topic.name, "@offset > 5")


@pytest.mark.parametrize("bad", ["{", {"id": "x"}, {"id": -1}, {"id": 1, "name": None}, {"name": "no id"}])
def test_a_bad_message_fails_only_queries_that_reach_it(db, topic, foreign, bad):
    topic.produce([{"id": 1, "name": "a"}, bad, {"id": 3, "name": "c"}])
    db.execute("CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)")
    foreign(topic, f"id positive, name text NOT NULL, {POSITIONS}")
    with raises(f'offset 1 of partition 0 of topic "{topic.name}".*on_error'):
        db.execute("SELECT count(*) FROM items")
    assert db.column("SELECT id FROM items LIMIT 1") == [1]
    assert db.column("SELECT id FROM items WHERE pos IN (0, 2)") == [1, 3]
    db.execute("ALTER FOREIGN TABLE items OPTIONS (on_error 'skip')")
    assert db.column("SELECT id FROM items") == [1, 3]
    assert scan_of(db, "TABLE items")["Bad Messages Skipped"] == 1


def test_a_row_depends_on_its_message_alone(db, topic, foreign):
    topic.produce([{"at": 1_700_000_000}, {"at": 1_700_000_000_000}, {"at": 5000}])
    foreign(topic, f"at timestamptz, seen timestamptz DEFAULT now(), {POSITIONS}")
    assert db.rows("SELECT at, seen FROM items WHERE pos < 2") == [(EPOCH + timedelta(seconds=1_700_000_000), None)] * 2
    for start in (0, 2):
        with raises("offset 2 .*unit"):
            db.execute(f"SELECT * FROM items WHERE pos >= {start}")
    db.execute("ALTER FOREIGN TABLE items ALTER at OPTIONS (unit 'ms')")
    assert db.value("SELECT at FROM items WHERE pos = 2") == EPOCH + timedelta(seconds=5)


def test_a_scan_joins_a_parallel_plan_and_feeds_an_update(db, topic, foreign):
    topic.produce(records(range(5)))
    foreign(topic, "gone int, id int")
    db.execute("""ALTER FOREIGN TABLE items DROP gone; CREATE TABLE big AS SELECT generate_series(1, 1000) id;
                  SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0""")
    query = "SELECT count(*) FROM big JOIN items USING (id)"
    assert "Gather" in str(db.rows(f"EXPLAIN {query}"))
    assert db.value(query) == 4
    assert db.execute("UPDATE big SET id = 0 FROM items WHERE items.id = big.id").rowcount == 4


def test_scans_that_end_early_leave_nothing_behind(db, topic, broker, foreign):
    topic.produce([*records(range(500)), "{"])
    foreign(topic)

    def threads():
        return len(list(Path(f"/proc/{db.pid}/task").iterdir()))

    with db.transaction(rollback=True):
        db.execute("DECLARE abandoned CURSOR FOR TABLE items; FETCH abandoned")
        assert threads() > 1
    with raises("offset 500"):
        db.execute("TABLE items")
    with broker.frozen(), raises("statement timeout"):
        db.execute("SET statement_timeout = '200 ms'")
        db.execute("TABLE items")
    eventually(threads, 1)


def test_reading_needs_the_table_and_the_profile(server, db, topic, foreign):
    topic.produce(records([1]))
    foreign(topic)
    role = server.role()
    user = db.session(role)
    with raises("permission denied for foreign table", "42501"):
        user.execute("TABLE items")
    db.execute(f"""CREATE VIEW shown AS SELECT id FROM items;
                   CREATE VIEW invoked WITH (security_invoker) AS SELECT id FROM items;
                   GRANT SELECT ON items, shown, invoked TO {role}""")
    assert user.column("TABLE shown") == [1]
    for relation in ("items", "invoked"):
        with raises("may not use profile", "42501"):
            user.execute(f"TABLE {relation}")
    db.execute(f"ALTER VIEW shown OWNER TO {role}")
    with raises("may not use profile", "42501"):
        db.execute("TABLE shown")
    db.execute(f"GRANT USAGE ON FOREIGN SERVER main TO {role}")
    assert user.column("SELECT id FROM items") == [1]


def test_a_table_keeps_its_profile_through_a_rename_and_a_dump(server, db, topic, foreign, tmp_path):
    topic.produce(records([7]))
    foreign(topic)
    db.execute("ALTER SERVER main RENAME TO other")
    with raises("foreign tables use it.*public.items", "2BP01"):
        db.call("kafka_profile_drop", "other")
    copy = server.database()
    subprocess.run(["pg_dump", "-Fc", "-f", tmp_path / "dump", db.dbname], check=True)
    subprocess.run(["pg_restore", "--exit-on-error", "-d", copy.dbname, tmp_path / "dump"], check=True)
    assert copy.rows("SELECT id, pos FROM items") == [(7, 0)]


def test_a_stream_cannot_load_into_a_topic(topic, foreign, new_stream):
    foreign(topic, "id int")
    with raises("a foreign table on a Kafka topic"):
        new_stream(None, mode="ignore", options={"key": ["id"]})
