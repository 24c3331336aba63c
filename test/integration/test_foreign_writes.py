"""INSERT and COPY into foreign tables."""

import json
import re
from pathlib import Path

import pytest
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness import raises
from write_helpers import Outlet

MANUAL = Path(__file__).parents[2] / "docs" / "topics-as-tables.md"


@pytest.fixture
def outlet(db, topic, registry):
    return Outlet(db, topic, registry)


def ids(outlet):
    return [json.loads(value)["id"] for value in outlet.values()]


def test_avro_is_read_by_confluent_and_by_select(db, outlet, registry):
    outlet.table("field1 text, field2 text", format="avro", subject="greetings-value", key="field1")
    db.execute("INSERT INTO sent VALUES ('hello', 'world')")
    (message,) = outlet.messages()
    context = SerializationContext(outlet.topic.name, MessageField.VALUE)
    assert AvroDeserializer(registry.client)(message.value(), context) == {"field1": "hello", "field2": "world"}
    assert message.key() == b"hello"
    assert registry.client.get_subjects() == ["greetings-value"]
    assert db.rows("TABLE sent") == [("hello", "world")]


def test_copy_partitions_and_returning(db, outlet):
    db.execute("CREATE TABLE parent (id int, note text DEFAULT 'none') PARTITION BY RANGE (id)")
    db.execute("CREATE TABLE local PARTITION OF parent DEFAULT")
    outlet.table("", partition="PARTITION OF parent FOR VALUES FROM (0) TO (100000)")
    assert db.rows("INSERT INTO parent VALUES (0), (-1) RETURNING *") == [(0, "none"), (-1, "none")]
    for table, numbers in [("sent", range(1, 25_000)), ("parent", [-2, 25_000])]:
        with db.connection.cursor().copy(f"COPY {table} (id) FROM STDIN") as copy:
            copy.write("".join(f"{number}\n" for number in numbers))
    db.execute("EXPLAIN INSERT INTO sent VALUES (7)")
    db.execute("WITH written AS (INSERT INTO sent VALUES (25001)) SELECT")
    assert ids(outlet) == list(range(25_002))
    assert db.column("SELECT id FROM local ORDER BY id") == [-2, -1]


def test_a_failed_statement_or_savepoint_leaves_nothing(db, outlet):
    outlet.table("id int NOT NULL")
    with db.transaction():
        db.execute("INSERT INTO sent VALUES (1)")
        with db.transaction(rollback=True):
            db.execute("INSERT INTO sent VALUES (-1)")
        with raises("not-null", "23502"), db.transaction():
            db.execute("INSERT INTO sent SELECT nullif(n, 15000) FROM generate_series(1, 20000) n")
        db.execute("INSERT INTO sent VALUES (2)")
    assert ids(outlet) == [1, 2]


@pytest.mark.parametrize(
    ("timing", "expected"),
    [("BEFORE", [-1, 1, 2, -3, 3, 4]), ("AFTER", [1, 2, 3, 4, -1, -3])],
)
def test_a_statement_inside_another_keeps_its_place(db, outlet, timing, expected):
    outlet.table("id int")
    db.execute(f"""
        CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            BEGIN
                INSERT INTO sent SELECT 0 / n FROM generate_series(1, 0, -1) n;
            EXCEPTION WHEN division_by_zero THEN
            END;
            BEGIN
                INSERT INTO sent VALUES (-NEW.id);
                PERFORM 1 / (NEW.id & 1);
            EXCEPTION WHEN division_by_zero THEN
            END;
            RETURN NEW;
        END $$;
        CREATE TRIGGER echo {timing} INSERT ON sent FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION echo()""")
    db.execute("INSERT INTO sent SELECT generate_series(1, 4)")
    with db.connection.cursor().copy("COPY sent FROM STDIN") as copy:
        copy.write("1\n2\n3\n4\n")
    assert ids(outlet) == expected * 2


def test_partitions_on_one_topic_keep_the_order_of_rows(db, outlet):
    db.execute("CREATE TABLE parent (id int) PARTITION BY LIST ((id & 1))")
    for remainder in (0, 1):
        outlet.table("", f"sent{remainder}", f"PARTITION OF parent FOR VALUES IN ({remainder})")
    db.execute("INSERT INTO parent SELECT generate_series(1, 6)")
    assert ids(outlet) == [1, 2, 3, 4, 5, 6]


def test_a_partition_takes_only_its_own_rows(db, outlet):
    db.execute("CREATE TABLE parent (id int) PARTITION BY LIST (id)")
    outlet.table("", partition="PARTITION OF parent FOR VALUES IN (1)")
    db.execute("INSERT INTO sent VALUES (1)")
    with raises("violates partition constraint", "23514"):
        db.execute("INSERT INTO sent VALUES (2)")
    db.execute("""CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id = 3; RETURN NEW; END';
                  CREATE TRIGGER bump BEFORE INSERT ON sent FOR EACH ROW EXECUTE FUNCTION bump()""")
    with raises("violates partition constraint", "23514"):
        db.execute("INSERT INTO parent VALUES (1)")
    assert ids(outlet) == [1]


def test_a_stored_generated_column_is_written(db, outlet):
    outlet.table("id int, twice int GENERATED ALWAYS AS (id * 2) STORED")
    db.execute("INSERT INTO sent VALUES (2)")
    assert outlet.values() == [b'{"id":2,"twice":4}']


def test_a_row_is_not_mistaken_for_connects_wrapper(db, outlet):
    outlet.table("schema text, payload jsonb")
    outlet.table("schema text, payload jsonb, id int", "keyed", key="schema, payload")
    row = """VALUES (NULL, '{"payload": 2}')"""
    for table in ("sent", "keyed"):
        with raises("Kafka Connect's wrapper"):
            db.execute(f"INSERT INTO {table} {row}")
    db.execute(f"ALTER FOREIGN TABLE sent OPTIONS (unwrap 'false'); INSERT INTO sent {row}")
    outlet.drain()
    assert db.rows("TABLE sent") == [(None, {"payload": 2})]


def test_keys(db, outlet):
    cases = [
        ("id int, name text", {"key": "id"}, b"-2"),
        ("id int, name text", {"key": "id", "key_format": "int"}, b"\xff\xff\xff\xfe"),
        ("id int, name text", {"key": "id", "key_format": "long"}, b"\xff" * 7 + b"\xfe"),
        ("id int, name text", {"key": "name", "key_format": "json"}, b'"a,b"'),
        ("id int, name text", {"key": "name, id"}, b'{"name":"a,b","id":-2}'),
        ("id int, name text", {"key": "id, name", "key_format": "csv"}, b'-2,"a,b"'),
        ("id int OPTIONS (source '@key.n'), name text", {}, b'{"n":-2}'),
        ("id int, name bytea OPTIONS (source '@key')", {"key_format": "avro"}, b"a,b"),
        ("id int, name text, absent text", {"key": "absent"}, None),
    ]
    for number, (columns, options, _) in enumerate(cases):
        outlet.table(columns, f"sent{number}", **options)
        db.execute(f"INSERT INTO sent{number} VALUES (-2, 'a,b')")
    assert [message.key() for message in outlet.messages()] == [key for _, _, key in cases]


def test_headers_partition_and_timestamp(db, kafka, registry):
    outlet = Outlet(db, kafka.topic(3), registry)
    outlet.table("""id int, headers jsonb OPTIONS (source '@headers'), trace bytea OPTIONS (source '@headers.a.b'),
                    part int OPTIONS (source '@partition'), at timestamptz OPTIONS (source '@timestamp'),
                    pos bigint OPTIONS (source '@offset') NOT NULL""")
    db.execute("""INSERT INTO sent VALUES (1, '{"n": 1, "s": "x", "z": null}', '\\xff', 2, '1999-01-01 00:00:00.0019Z'),
                                          (2, NULL, NULL, 0, NULL)""")
    bare, full = outlet.messages()
    assert (bare.value(), bare.partition(), bare.headers()) == (b'{"id":2}', 0, None)
    assert (full.value(), full.partition(), full.timestamp()[1]) == (b'{"id":1}', 2, 915148800001)
    assert full.headers() == [("n", b"1"), ("s", b"x"), ("z", None), ("a.b", b"\xff")]
    for column, value, words in [
        ("pos", "1", '"pos" must be left NULL'),
        ("headers", "'[]'", "must be a JSON object"),
        ("at", "'infinity'", "must be finite"),
        ("part", "-1", "cannot be negative"),
    ]:
        with raises(words):
            db.execute(f"INSERT INTO sent (id, {column}) VALUES (3, {value})")


def test_whole_values(db, outlet):
    outlet.table("key text, value bytea", format="raw")
    outlet.table("id int, body jsonb OPTIONS (source '@value')", "documents")
    db.execute("INSERT INTO sent VALUES ('a', '\\x00ff'), (NULL, ''), ('a', NULL)")
    db.execute("""INSERT INTO documents VALUES (NULL, '{"a":1}'), (2, NULL)""")
    assert outlet.values() == [b"\0\xff", b"", None, b'{"a": 1}', b'{"id":2}']
    for statement, words in [
        ("sent VALUES (NULL, NULL)", "tombstone, and needs a key"),
        ("sent VALUES ('a', repeat('x', 2000000)::bytea)", "too large"),
        ("documents VALUES (1, '{}')", '"id" must be left NULL'),
        ("documents VALUES (NULL, '1')", "must be an object"),
    ]:
        with raises(words):
            db.execute(f"INSERT INTO {statement}")


def test_csv_options(db, outlet):
    outlet.table("a text, b text", format="csv", delimiter=";", quote="'", null="-", header="true")
    outlet.table("a text, b text", "named", format="csv", csv_columns="B, other, a")
    outlet.table("a text, b text", "plain", format="csv")
    db.execute("INSERT INTO sent VALUES ('-', NULL), ('it''s', ';'); INSERT INTO named VALUES ('1', '')")
    assert outlet.values() == [b"a;b\n'-';-", b"a;b\n'it''s';';'", b'"",,1']
    for row, words in [("NULL, NULL", "blank line"), ("'a', 'B'", "CSV header"), ("'b', 'a'", "CSV header")]:
        with raises(words):
            db.execute(f"INSERT INTO plain VALUES ({row})")


@pytest.mark.parametrize("key", ["id", "region, id"])
def test_a_stream_deletes_by_our_tombstones(db, outlet, new_stream, key):
    outlet.table(
        "id int, region text, name text NOT NULL, gone boolean OPTIONS (source '@tombstone')", format="avro", key=key
    )
    db.execute("INSERT INTO sent VALUES (1, 'n', 'a', NULL), (2, 'n', 'b', false), (1, 'n', NULL, true)")
    outlet.drain()
    stream = new_stream(
        f"id int, region text, name text, PRIMARY KEY ({key})",
        outlet.topic,
        profile=outlet.profile,
        format="avro",
        mode="upsert",
        options={"on_tombstone": "delete"},
    )
    stream.wait()
    assert db.rows("TABLE items") == [(2, "n", "b")]
    assert db.rows("SELECT id, gone FROM sent") == [(1, False), (2, False)]


def test_the_manuals_trigger_publishes_changes(db, topic, registry, new_stream):
    outlet = Outlet(db, topic, registry)
    section = MANUAL.read_text().partition("### Publishing a table's changes")[2]
    recipe = re.findall(r"```sql\n(.*?)```", section, re.DOTALL)[0]
    db.execute(recipe.replace("SERVER main", f"SERVER {outlet.profile}").replace("'customers'", f"'{topic.name}'"))
    db.execute("""INSERT INTO customers VALUES (1, 'a'), (2, 'b'), (3, 'c');
                  UPDATE customers SET name = 'B' WHERE id = 2;
                  UPDATE customers SET id = 4 WHERE id = 3; DELETE FROM customers WHERE id = 1""")
    outlet.drain()
    options = {"on_tombstone": "delete"}
    new_stream("id bigint PRIMARY KEY, name text", topic, mode="upsert", options=options).wait()
    assert db.rows("TABLE items ORDER BY id") == [(2, "B"), (4, "c")]


def test_a_refused_schema_fails_the_insert(db, outlet, registry):
    outlet.table("id int", format="avro", subject="strict")
    db.execute("INSERT INTO sent VALUES (1)")
    registry.server.store.incompatible.add("strict")
    db.execute("ALTER FOREIGN TABLE sent ADD name text NOT NULL")
    with raises('refuses the schema for subject "strict".*incompatible with an earlier schema'):
        db.execute("INSERT INTO sent VALUES (2, 'b')")
    registry.server.store.incompatible.clear()
    db.execute("INSERT INTO sent VALUES (3, 'c')")
    assert len(outlet.values()) == 2


def test_credentials_that_only_read_use_a_registered_schema(db, outlet, registry, monkeypatch):
    outlet.table("id int", format="avro")
    db.session().execute("BEGIN; INSERT INTO sent VALUES (0); ROLLBACK")
    respond = registry.server.respond

    def only_reading(method, target, *rest):
        if method == "POST" and target.endswith("/versions"):
            return 403, '{"error_code": 40301, "message": "Denied"}'
        return respond(method, target, *rest)

    monkeypatch.setattr(registry.server, "respond", only_reading)
    db.execute("INSERT INTO sent VALUES (1)")
    outlet.drain()
    assert db.column("TABLE sent") == [1]
    db.execute("ALTER FOREIGN TABLE sent ADD name text")
    with raises("refuses the schema.*lacks this schema.*403"):
        db.execute("INSERT INTO sent VALUES (2)")


@pytest.mark.parametrize("outage", ["refusing", "hanging"])
def test_a_registrys_outage_fails_no_insert(db, outlet, registry, outage):
    outlet.table("id int", format="avro")
    with getattr(registry, outage)(), db.promptly():
        db.execute("DO $$ BEGIN FOR n IN 1..5 LOOP INSERT INTO sent VALUES (n); END LOOP; END $$")
    outlet.drain()
    assert db.column("TABLE sent") == [1, 2, 3, 4, 5]


def test_what_cannot_be_written(db, kafka, outlet):
    outlet.table("id int")
    outlet.table("id int", "buffers", format="protobuf")
    outlet.table("id int, name text", "keyed", key="id, name", key_format="int")
    outlet.table("id bigint", "wide", key="id", key_format="int")
    outlet.table("a jsonb, b int OPTIONS (source '$.a.b')", "overlapping")
    db.call("kafka_profile_create", "bare", kafka.brokers)
    db.execute("CREATE FOREIGN TABLE unregistered (id int) SERVER bare OPTIONS (topic 't', format 'avro')")
    for statement, words in [
        ("UPDATE sent SET id = 1", "cannot update foreign table"),
        ("DELETE FROM sent", "cannot delete from foreign table"),
        ("INSERT INTO buffers VALUES (1)", 'cannot write .* format "protobuf"'),
        ("INSERT INTO keyed VALUES (1)", "json or csv"),
        ("INSERT INTO wide VALUES (2147483648)", "not an integer of 32 bits"),
        ("INSERT INTO overlapping VALUES (NULL)", "writes the same field"),
        ("INSERT INTO unregistered VALUES (1)", "needs a Schema Registry"),
    ]:
        with raises(words):
            db.execute(statement)


def test_writing_takes_rights_on_the_table_and_the_profile(db, server, outlet):
    outlet.table("id int")
    role = server.role()
    user = db.session(role)
    with raises("permission denied for foreign table"):
        user.execute("INSERT INTO sent VALUES (-1)")
    db.execute(f"CREATE VIEW door AS TABLE sent; GRANT INSERT ON sent, door TO {role}")
    user.execute("INSERT INTO door VALUES (1)")
    with raises(outlet.profile, "42501"):
        user.execute("INSERT INTO sent VALUES (-2)")
    db.execute(f"GRANT USAGE ON FOREIGN SERVER {outlet.profile} TO {role}")
    user.execute("INSERT INTO sent VALUES (2)")
    assert ids(outlet) == [1, 2]
    db.execute(f"REVOKE USAGE ON FOREIGN SERVER {outlet.profile} FROM {role}")
    with raises(outlet.profile, "42501"):
        user.execute("INSERT INTO sent VALUES (-3)")
