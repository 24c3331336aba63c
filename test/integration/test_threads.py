"""Batches large enough for other threads to decode them and to read ahead. A sanitizer makes these tests sharper."""

from pathlib import Path

import pytest
from avro_helpers import record, written
from harness import eventually, framed, raises

COUNT = 12_000
BATCHES = {"batch_rows": 3000}
SCHEMA = record(id="int", name="string")
PROTO = 'syntax = "proto3"; message M { fixed32 id = 1; string name = 2; }'


def encoder(format, registry):
    """Makes a message of a number. Those with a registry move to a new schema every 5,000."""
    if format == "avro":
        ids = [registry.register(f"avro{n}", {**SCHEMA, "doc": str(n)}) for n in range(3)]
        return lambda n: framed(ids[n // 5000], written(SCHEMA, {"id": n, "name": "é"}))
    if format == "protobuf":
        ids = [registry.register(f"proto{n}", f"{PROTO} message N{n} {{}}", "PROTOBUF") for n in range(3)]
        return lambda n: framed(ids[n // 5000], b"\0\x0d" + n.to_bytes(4, "little") + b"\x12\x02\xc3\xa9")
    return (lambda n: f"{n},é") if format == "csv" else (lambda n: {"id": n, "name": "é"})


@pytest.mark.parametrize("format", ["json", "csv", "avro", "protobuf"])
def test_streams_and_scans_read_large_batches(db, kafka, registry, new_stream, format):
    encode = encoder(format, registry)
    topic = kafka.topic(3)
    topic.produce([b"\xff" if n % 1000 == 7 else encode(n) for n in range(COUNT)], codec="lz4", headers={"tag": "t"})
    profile = registry.profile(db, "main")
    stream = new_stream("id int, name text", topic, format=format, profile=profile, options=BATCHES)
    db.execute(f"""CREATE FOREIGN TABLE scanned (id int, name text) SERVER main
                   OPTIONS (topic '{topic.name}', format '{format}', on_error 'skip')""")
    stream.wait()
    for table in ("items", "scanned"):
        assert db.rows(f"TABLE {table} ORDER BY id") == [(n, "é") for n in range(COUNT) if n % 1000 != 7]
    assert len(stream.dead_letters()) == COUNT // 1000


def slow_to_decode(count):
    return [{"id": number, "unused": [0] * 20_000} for number in range(count)]


def interrupting_type(db, function, condition):
    """The process signals itself as it converts such a value, so another thread is decoding the next ones."""
    db.execute(f"CREATE DOMAIN fuse AS int CHECK (CASE WHEN {condition} THEN {function}(pg_backend_pid()) END)")


ENDINGS = pytest.mark.parametrize(
    ("function", "error"),
    [("pg_terminate_backend", "terminating connection"), ("pg_cancel_backend", "canceling statement")],
)


def assert_ends_cleanly(db, query, error):
    session = db.session()
    process = Path(f"/proc/{session.pid}")
    with raises(error):
        session.execute(query)
    session.close()
    # The fixture `server` looks for a crash, which would come after the error.
    eventually(process.exists, False)


@ENDINGS
def test_a_scan_ends_while_it_decodes(db, topic, registry, function, error):
    topic.produce(slow_to_decode(300), codec="zstd")
    registry.profile(db, "main")
    interrupting_type(db, function, "VALUE = current_setting('test.last')::int")
    db.execute(f"CREATE FOREIGN TABLE items (id fuse) SERVER main OPTIONS (topic '{topic.name}')")
    for last in (30, 70, 110, 150):
        assert_ends_cleanly(db, f"SET test.last = {last}; TABLE items", error)


@ENDINGS
def test_a_retry_of_dead_letters_ends_while_it_decodes(db, new_stream, function, error):
    interrupting_type(db, function, "VALUE = 1 AND current_setting('test.armed', true) = 'on'")
    stream = new_stream("id fuse CHECK (id < 0)")
    stream.load(slow_to_decode(60), codec="zstd")
    assert_ends_cleanly(db, "SET test.armed = on; SELECT kafka_dead_letter_retry('items')", error)
    assert len(stream.dead_letters()) == 60


@pytest.mark.parametrize("function", ["pg_terminate_backend", "pg_cancel_backend"])
def test_a_workers_batch_ends_while_it_decodes_and_reads_ahead(db, topic, new_stream, function):
    topic.produce(slow_to_decode(300), codec="zstd")
    db.execute("CREATE SEQUENCE conversions")
    interrupting_type(db, function, "nextval('conversions') IN (45, 130, 260)")
    stream = new_stream("id fuse", topic, options={"batch_rows": 40})
    stream.wait("85 s")
    assert stream.ids() == list(range(300))
    assert db.value("SELECT last_value FROM conversions") > 300
