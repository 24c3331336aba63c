"""A real Debezium captures a table, and the stream's copy equals it. `make test-debezium` runs this."""

import os
import uuid

import pytest
from connect import JSON_CONVERTER, running_connect
from harness import eventually

pytestmark = pytest.mark.real_debezium

COLUMNS = """id int PRIMARY KEY, note text, body text, blob bytea, doc jsonb, words text[],
    price numeric(12, 3), ratio numeric, weight float8, small real, big bigint, flag bool, token uuid,
    day date, at_ms timestamp(3), at_us timestamp, at_zoned timestamptz, clock time, clock_zoned timetz,
    span interval, bits bit(10), address inet, amounts numeric(6, 2)[]"""
# Too long and too random to stay in the row.
LARGE = "(SELECT string_agg(md5(n || '/' || k), '') FROM generate_series(1, 400) k)"
INSERT = f"""
    INSERT INTO source SELECT n, 'note "' || n || '" é', {LARGE}, convert_to({LARGE}, 'UTF8'),
        jsonb_build_object('n', n, 'text', {LARGE}), ARRAY[{LARGE}, 'b'],
        (n - 20) * 1234.567, (n - 20) / 7.0, n / 3.0, n / 3.0, 9007199254740993 * n, n %% 2 = 0, md5(n::text)::uuid,
        date '1969-12-20' + n, timestamp '1969-12-31 23:59:50.001' + n * interval '1 s',
        timestamp '2024-03-31 02:30:00.000001' - n * interval '1000 days',
        timestamptz '2024-10-27 00:30:00.123456+00' + n * interval '10 min',
        time '23:00:00.000001' + n * interval '1 min',
        timetz '10:00:00.5+00', n * interval '1 hour 0.000001 s', n::bit(10), inet '10.0.0.0' + n, ARRAY[-1.25, n, NULL]
    FROM generate_series(%s, %s) n"""
CHANGES = """
    UPDATE source SET note = 'changed', price = -price WHERE id % 3 = 0;
    UPDATE source SET body = NULL, day = NULL, ratio = 1e-30 WHERE id % 7 = 0;
    UPDATE source SET at_us = 'infinity', at_ms = '-infinity', at_zoned = 'infinity', day = 'infinity',
        weight = 'NaN' WHERE id = 4;
    UPDATE source SET day = '-infinity', at_zoned = '-infinity' WHERE id = 8;
    UPDATE source SET id = id + 1000 WHERE id % 5 = 0;
    UPDATE source SET note = 'moved, then changed' WHERE id > 1020;
    DELETE FROM source WHERE id % 4 = 1;
    INSERT INTO source (id, note) VALUES (1, 'back again'), (-1, 'the last')"""

SCHEMALESS = {
    "key.converter": JSON_CONVERTER,
    "key.converter.schemas.enable": "false",
    "value.converter": JSON_CONVERTER,
    "value.converter.schemas.enable": "false",
    "decimal.handling.mode": "string",
    "time.precision.mode": "isostring",
    "interval.handling.mode": "string",
}
FLATTENED = {
    "transforms": "flatten",
    "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState",
    "transforms.flatten.delete.tombstone.handling.mode": "rewrite",
}


def differences(db):
    return db.rows("""
        SELECT id, field.key, left(field.value::text, 60) AS sent, left((to_jsonb(items) -> field.key)::text, 60)
        FROM source FULL JOIN items USING (id), jsonb_each(coalesce(to_jsonb(source), '{"id": null}')) field
        WHERE field.value IS DISTINCT FROM to_jsonb(items) -> field.key ORDER BY 1, 2""")


@pytest.mark.parametrize(
    ("settings", "identity", "partitions"),
    [
        ({}, "DEFAULT", 1),
        ({}, "FULL", 3),
        (FLATTENED, "FULL", 1),
        (FLATTENED, "DEFAULT", 1),
        (SCHEMALESS, "DEFAULT", 1),
    ],
    ids=["defaults", "full-identity", "flattened", "flattened-placeholders", "schemaless"],
)
def test_the_copy_equals_the_source(server, db, kafka, new_stream, tmp_path, settings, identity, partitions):
    server.configure("wal_level", "logical")
    password = uuid.uuid4().hex
    user = server.role(f"LOGIN SUPERUSER PASSWORD '{password}'")
    db.execute(f"CREATE TABLE source ({COLUMNS}); ALTER TABLE source REPLICA IDENTITY {identity}")
    db.execute(INSERT, 1, 20)
    topic = kafka.topic(partitions)
    connector = {
        "name": "source",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1",
        "database.port": os.environ["PGPORT"],
        "database.user": user,
        "database.password": password,
        "database.dbname": db.dbname,
        "table.include.list": "public.source",
        "topic.prefix": "test",
        "slot.name": db.dbname,
        **settings,
        "transforms": ",".join([*settings.get("transforms", "").split(), "route"]),
        "transforms.route.type": "org.apache.kafka.connect.transforms.RegexRouter",
        "transforms.route.regex": "test.public.source",
        "transforms.route.replacement": topic.name,
    }
    # A zone other than UTC shows whether zoneless values are shifted.
    stream = new_stream(COLUMNS, topic, options={"envelope": "debezium", "timezone": "Asia/Tokyo"})

    def settled():
        status = stream.status()
        assert status.state != "failed", status.last_error
        return differences(db)

    with running_connect(tmp_path, [connector]) as log:
        try:
            eventually(settled, lambda left: len(stream.ids()) == 20 and not left, timeout=120)
            db.execute(INSERT, 21, 40)
            db.execute(CHANGES)
            eventually(settled, lambda left: not left, timeout=30)
        finally:
            print(log.read_text()[-3000:])
    stream.wait()
    assert differences(db) == []
    assert stream.dead_letters() == []
    eventually(lambda: db.column("SELECT active FROM pg_replication_slots"), [False])
