"""Every stated limit is refused with its cause, under a cap on memory, and what refused it goes on."""

import re

import pytest
from harness import Registry, Server, Stream, eventually, measures_memory, raises
from large_inputs import MIB, int_columns, memory_cap, numbered
from stated_limits import LIMITS

BY_NAME = {limit.name: limit for limit in LIMITS}


@pytest.fixture(scope="module")
def shared_db(sandbox):
    server = Server(sandbox)
    yield server.database()
    server.restore()


@pytest.mark.parametrize("name", BY_NAME)
def test_a_message_past_a_limit_is_refused(shared_db, registry: Registry, name):
    limit, session = BY_NAME[name], shared_db.session()
    given, profile = limit.past_it(), registry.profile(session)
    given.create_table(session.connection, "target")
    message = given.registered(registry.server)
    with memory_cap(session.pid, limit.cap_mib * MIB):
        with raises(limit.error):
            given.decode(session.connection, "target", message, profile)
        assert session.value("SELECT count(*) FROM kafka_decode_text(NULL::pg_am, '{\"oid\": 1}')") == 1
    session.close()


def test_streams_go_on_past_messages_that_are_over_limits(server, db, kafka, registry):
    server.configure("kafka_stream.max_workers", 1)
    profile = registry.profile(db)
    names = ["json nesting, far past", "connect long decimals", "avro values for its size", "avro schema name"]
    names += ["protobuf nesting", "protobuf defaults", "registry levels", "rows of a message"]
    streams = []
    for number, name in enumerate(names):
        given = BY_NAME[name].past_it()
        given.create_table(db.connection, f"t{number}")
        stream = Stream(db, f"t{number}", kafka.topic(config={"max.message.bytes": str(4 * MIB)}))
        streams.append((stream.create(profile=profile, format=given.format), given.registered(registry.server)))
        stream.load([None])
    (worker,) = server.workers(db)
    with memory_cap(worker, 256 * MIB):
        for (stream, message), name in zip(streams, names, strict=True):
            produce_large(stream, message)
            stream.load([None])
            (letter,) = stream.dead_letters()
            assert re.search(BY_NAME[name].error, letter.error), letter.error
            assert (letter.sqlstate, letter.value, stream.offsets()) == ("54000", message, [3])
    assert server.workers(db) == [worker]


def produce_large(stream, message, codec="none"):
    producer = stream.topic.kafka.producer({"message.max.bytes": 200 * MIB, "compression.type": codec})
    producer.produce(stream.topic.name, message)
    assert producer.flush(60) == 0


@pytest.mark.parametrize(("size", "codec"), [(64 * MIB + 1, "zstd"), (100_000_001, "none")])
def test_a_message_over_64_mib_becomes_a_dead_letter(db, kafka, new_stream, size, codec):
    stream = new_stream(topic=kafka.topic(config={"max.message.bytes": str(200 * MIB)}))
    stream.load([{"id": 1}])
    (worker,) = stream.pids()
    with memory_cap(worker, 12 * size):
        produce_large(stream, b" " * size, codec)
        stream.load([{"id": 2}])
    assert (stream.ids(), stream.pids()) == ([1, 2], {worker})
    error = f"message of {size} bytes is over the limit of 64 MiB"
    assert db.row("SELECT length(value), error FROM kafka_stream.dead_letters") == (size, error)


@pytest.mark.parametrize("codec", ["zstd", "none"])
def test_a_batch_too_large_to_receive_waits_until_the_limit_is_raised(kafka, new_stream, codec):
    topic = kafka.topic(config={"max.message.bytes": str(8 * MIB)})
    stream = new_stream(topic=topic, options={"kafka": {"receive.message.max.bytes": 2 * MIB, "fetch.max.bytes": MIB}})
    produce_large(stream, b'{"id": 1}' + b" " * 4 * MIB, codec)
    eventually(lambda: stream.status().last_error or "", lambda error: 'raise "receive.message.max.bytes"' in error)
    stream.call("alter", options={"kafka": None})
    stream.wait()
    assert (stream.ids(), stream.dead_letters()) == ([1], [])


@measures_memory
def test_a_worker_that_is_short_of_memory_rejects_nothing_and_recovers(kafka, new_stream):
    stream = new_stream("id int, a jsonb")
    stream.load([{"id": 1}])
    (worker,) = stream.pids()
    with memory_cap(worker, 100 * MIB):
        produce_large(stream, b'{"id": 2, "a": [' + b"null," * 9_000_000 + b"1]}", "zstd")
        eventually(lambda: stream.status().last_error or "", lambda error: "out of memory" in error)
    stream.wait()
    assert (stream.ids(), stream.dead_letters(), stream.pids()) == ([1, 2], [], {worker})


def test_a_message_that_needs_over_1600_columns_is_rejected(new_stream):
    options = {"on_new_field": "add_column", "max_new_columns": 1600}
    stream = new_stream(f"id int, {int_columns(1598)}", options=options)
    stream.load([b'{"id": 1, ' + numbered(b'"new%d": 1', 2) + b"}", {"id": 2, "last": 1}])
    assert stream.ids() == [2]
    assert ["at most 1600 columns" in letter.error for letter in stream.dead_letters()] == [True]


def test_options_past_their_limits_are_refused(db, new_stream):
    stream = new_stream(start=False)
    refused = [
        ({"workers": 65}, "from 1 to 64"),
        ({"batch_rows": 10_000_001}, "from 1 to 10000000"),
        ({"batch_bytes": "1025MB"}, "to 1073741824 bytes"),
        ({"batch_timeout": "61min"}, "to 3600000 ms"),
        ({"batch_interval": "61min"}, "to 3600000 ms"),
        ({"max_new_columns": 1601}, "from 0 to 1600"),
        ({"max_consecutive_errors": 2**31}, "to 2147483647"),
        ({"partitions": f"0-{2**31}"}, "partition numbers and ranges"),
    ]
    with memory_cap(db.pid, 64 * MIB):
        for options, cause in refused:
            with raises(cause, "22023"):
                stream.call("alter", options=options)


def test_arguments_past_their_limits_are_refused(db, kafka, topic):
    db.execute("CREATE TABLE items (id int)")

    def create(name="items", **arguments):
        Stream(db, name, topic).create(**{"target": "items", "connect": False, **arguments})

    def profile(**options):
        db.call("kafka_profile_create", "p", kafka.brokers, {"schema_registry_url": "https://127.0.0.1:1", **options})

    with memory_cap(db.pid, 128 * MIB):
        with raises("255 bytes"):
            create("n" * 256)
        with raises("249"):
            create(topic="t" * 250)
        with raises("1000"):
            create(mapping={"id": {"scale": 1001}})
        with raises("more steps than a message has levels"):
            create(mapping={"id": "$" + ".a" * 100_000})
        with raises("from 0 to 100000"):
            db.call("kafka_sample", topic.name, kafka.brokers, n=100_001)
        with raises("limit is 10000"):
            db.call("kafka_infer", format="csv", samples=["1," * 10_000 + "1"])
        with raises("600"):
            profile(schema_registry_timeout=600)
        with raises("1 to 1048576 bytes"):
            profile(schema_registry_ca_pem="x" * (MIB + 1))
        with raises("1 to 4096 bytes"):
            profile(**{"security.protocol": "sasl_plaintext", "sasl.username": "u" * 4097, "sasl.password": "p"})


def test_the_server_refuses_a_stream_past_2048(server, db, topic):
    server.configure("kafka_stream.enabled", "off")
    db.execute("CREATE TABLE items (id int)")
    for number in range(32):
        Stream(db, f"s{number}", topic).create(target="items", connect=False, options={"workers": 64})
    with raises("can add up to 2048", "53400"):
        Stream(db, "extra", topic).create(target="items", connect=False)
    db.call("kafka_stream_drop", "s0")
    Stream(db, "extra", topic).create(target="items", connect=False)


def test_the_outbox_refuses_a_message_over_its_limit_and_goes_on(db, kafka, topic):
    db.call("kafka_profile_create", "p", kafka.brokers)
    db.execute(f"""CREATE FOREIGN TABLE sent (v text OPTIONS (source '@value'))
                   SERVER p OPTIONS (topic '{topic.name}', format 'raw')""")
    with memory_cap(db.pid, 512 * MIB):
        for size in (MIB, 64 * MIB + 1):
            with raises(f"message of {size} bytes is too large", "54000"):
                db.execute("INSERT INTO sent VALUES (repeat('x', %s))", size)
        db.execute("INSERT INTO sent VALUES ('small')")
    db.call("kafka_outbox_wait")
    assert [message.value() for message in topic.read()] == [b"small"]
