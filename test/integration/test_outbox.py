"""Publishing: what a read_committed consumer sees, whatever happens on the way."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually, raises
from harness.clusters import temporary_cluster
from harness.servers import SCRIPT


def outlet(db, topic, name="out"):
    db.call("kafka_profile_create", "prod", topic.kafka.brokers, or_replace=True)
    db.execute(f"CREATE FOREIGN TABLE {name} (id int, pad text) SERVER prod OPTIONS (topic %s)", topic.name)


def published(db, name="out"):
    return db.column(f"SELECT id FROM {name}")


def wait(db, topic=None):
    db.call("kafka_outbox_wait", "25 s", topic)


def test_only_what_commits_is_published(db, topic):
    outlet(db, topic)
    with db.transaction(rollback=True):
        db.execute("INSERT INTO out VALUES (-1)")
    with db.transaction():
        db.execute("INSERT INTO out VALUES (1)")
        with db.transaction(rollback=True):
            db.execute("INSERT INTO out VALUES (-2)")
        db.execute("INSERT INTO out SELECT generate_series(2, 50000)")
        with raises("until this transaction ends"), db.transaction():
            wait(db)
    wait(db)
    assert published(db) == list(range(1, 50001))


@pytest.mark.parametrize("ending", ["terminate", "crash"])
def test_a_batch_that_is_in_kafka_but_not_deleted_is_not_repeated(server, db, topic, broker, ending):
    outlet(db, topic)
    locker = db.session()
    with broker.frozen():
        db.execute("INSERT INTO out VALUES (1), (2)")
        locker.execute("BEGIN; SELECT FROM kafka_stream.outbox FOR UPDATE")
    eventually(lambda: published(db), [1, 2])
    getattr(server, ending)(server.workers(db)[0])
    locker.close()
    db.execute("INSERT INTO out VALUES (3)")
    wait(db)
    assert published(db) == [1, 2, 3]


def test_a_missing_topic_and_a_large_message_hold_up_no_other(db, kafka):
    missing, small = kafka.topic(), kafka.topic(config={"max.message.bytes": "20000"})
    missing.delete()
    outlet(db, missing, "lost")
    outlet(db, small)
    db.execute("INSERT INTO lost VALUES (1)")
    db.execute(
        "INSERT INTO out SELECT i, repeat('x', CASE i WHEN 50 THEN 30000 ELSE 500 END) FROM generate_series(1, 99) i"
    )
    errors = "SELECT string_agg(last_error, ' ') FROM kafka_stream.outbox_status"
    eventually(lambda: db.value(errors) or "", lambda text: "does not exist" in text and "too large for" in text)
    assert db.call("kafka_outbox_discard", "prod", small.name, larger_than=20000) == [(1,)]
    wait(db, small.name)
    assert published(db) == [number for number in range(1, 100) if number != 50]
    with raises("its outbox has messages"):
        db.execute("DROP SERVER prod CASCADE")
    db.execute("ALTER SERVER prod RENAME TO renamed")
    missing.create(1)
    wait(db)
    assert published(db, "lost") == [1]


def test_a_restored_dump_is_held_until_resumed(server, db, topic):
    outlet(db, topic)
    server.configure("kafka_stream.enabled", "off")
    db.execute("INSERT INTO out VALUES (1)")
    restored = server.database()
    dump = subprocess.run(["pg_dump", db.dbname], check=True, capture_output=True).stdout
    subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", restored.dbname], input=dump, check=True)
    server.configure("kafka_stream.enabled", "on")
    restored.execute("INSERT INTO out VALUES (2)")
    wait(db)
    with raises("is held"):
        wait(restored)
    assert published(db) == [1]
    assert restored.call("kafka_outbox_resume", in_doubt="discard") == [(1,)]
    wait(restored)
    assert published(db) == [1, 2]


def test_concurrent_writers_keep_their_order_while_workers_are_ended(server, db, topic):
    outlet(db, topic)

    def write(session, first):
        for number in range(first, first + 300):
            with session.transaction(rollback=number % 3 == 0):
                session.execute("INSERT INTO out SELECT %s FROM pg_sleep(0.01)", number)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, db.session(), first) for first in (0, 1000, 2000)]
        for count in (20, 150, 300):
            eventually(lambda: len(published(db)), lambda seen, count=count: seen >= count)
            server.terminate(eventually(lambda: server.workers(db))[0])
        for writer in writers:
            writer.result()
    wait(db)
    by_writer = sorted(published(db), key=lambda number: number // 1000)
    assert by_writer == [number for number in range(2300) if number % 1000 < 300 and number % 3]


def test_keys_land_where_the_java_producer_puts_them(db, kafka):
    ours, theirs = kafka.topic(7), kafka.topic(7)
    keys = ["", *(f"key-{number}" for number in range(100))]
    java = [SCRIPT, "kafka-tool", "org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server", kafka.brokers]
    lines = "".join(f"{key}\tx\n" for key in keys)
    subprocess.run([*java, "--topic", theirs.name, "--property", "parse.key=true"], input=lines.encode(), check=True)
    db.call("kafka_profile_create", "prod", kafka.brokers)
    columns = "k text OPTIONS (source '@key'), p int OPTIONS (source '@partition'), v text OPTIONS (source '@value')"
    for name, topic in (("ours", ours), ("theirs", theirs)):
        db.execute(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER prod OPTIONS (topic %s, format 'raw')", topic.name)
    db.execute("INSERT INTO ours (k, v) SELECT unnest(%s::text[]), 'x'", keys)
    wait(db)
    expected = db.rows("SELECT k, p FROM theirs ORDER BY k")
    assert len(expected) == len(keys)
    assert db.rows("SELECT k, p FROM ours ORDER BY k") == expected


def test_avro_is_registered_and_framed_and_a_large_load_is_vacuumed(db, topic, registry):
    registry.profile(db, "prod")
    db.execute("CREATE FOREIGN TABLE out (id int, pad text) SERVER prod OPTIONS (topic %s, format 'avro')", topic.name)
    with registry.refusing():
        db.execute("INSERT INTO out SELECT generate_series(1, 2000), repeat('x', 10000)")
        eventually(lambda: db.column("SELECT state FROM kafka_stream.outbox_status"), ["retrying"])
    wait(db)
    assert published(db) == list(range(1, 2001))
    eventually(lambda: db.value("SELECT pg_stat_get_vacuum_count('kafka_stream.outbox'::regclass)"))


def test_a_clone_made_before_anything_was_published_is_held(sandbox, server, db, topic):
    outlet(db, topic)
    server.configure("kafka_stream.enabled", "off")
    db.execute("INSERT INTO out VALUES (1)")
    with temporary_cluster(sandbox) as clone:
        clone.create_as_standby()
        (clone.data / "standby.signal").unlink()
        server.configure("kafka_stream.enabled", "on")
        wait(db)
        clone.start()
        copy = clone.session(db.dbname)
        copy.execute("ALTER SYSTEM SET kafka_stream.enabled = on")
        copy.execute("SELECT pg_reload_conf()")
        with raises("has published from this outbox"):
            wait(copy)
        db.execute("INSERT INTO out VALUES (2)")
        wait(db)
        assert copy.call("kafka_outbox_resume", in_doubt="discard") == [(1,)]
        copy.execute("INSERT INTO out VALUES (3)")
        wait(copy)
    assert published(db) == [1, 2, 3]


def test_a_message_without_a_key_can_be_taken_out_of_a_compacted_topics_way(db, kafka):
    topic = kafka.topic(config={"cleanup.policy": "compact"})
    db.call("kafka_profile_create", "prod", kafka.brokers)
    columns = "id int, k text OPTIONS (source '@key')"
    db.execute(f"CREATE FOREIGN TABLE out ({columns}) SERVER prod OPTIONS (topic %s)", topic.name)
    db.execute("INSERT INTO out VALUES (1, 'a'), (2, NULL), (3, 'b')")
    error = "SELECT last_error FROM kafka_stream.outbox_status"
    eventually(lambda: db.value(error) or "", lambda text: "has_key" in text)
    assert db.call("kafka_outbox_discard", "prod", topic.name, has_key=False) == [(1,)]
    wait(db)
    assert published(db) == [1, 3]


def test_nothing_is_published_before_a_synchronous_standby_has_it(server, db, topic):
    outlet(db, topic)
    db.execute("SET synchronous_commit = local; INSERT INTO out VALUES (1)")
    wait(db)
    server.configure("synchronous_standby_names", "absent")
    server.terminate(eventually(lambda: server.workers(db))[0])
    db.execute("INSERT INTO out VALUES (2)")
    error = "SELECT last_error FROM kafka_stream.outbox_status"
    eventually(lambda: db.value(error), "waiting for a synchronous standby")
    assert published(db) == [1]
    server.configure("synchronous_standby_names", "")
    wait(db)
    assert published(db) == [1, 2]


def test_a_broker_that_crashes_amid_a_backlog_loses_and_repeats_nothing(db, topic, broker):
    outlet(db, topic)
    db.execute("INSERT INTO out SELECT generate_series(1, 300000)")
    eventually(lambda: topic.ends()[0] > 1)
    with broker.down(crash=True):
        db.execute("INSERT INTO out VALUES (300001)")
    db.call("kafka_outbox_wait", "90 s")
    assert published(db) == list(range(1, 300002))


def test_the_status_is_not_costly_enough_to_be_compiled(db, topic):
    outlet(db, topic)
    plan = db.value("EXPLAIN (FORMAT json) TABLE kafka_stream.outbox_status")[0]["Plan"]
    assert plan["Total Cost"] < float(db.value("SHOW jit_above_cost"))
