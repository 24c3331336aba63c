"""Each message is in the table once, whatever happens to the processes in between."""

import pytest
from harness import eventually, records


@pytest.fixture
def stream(db, kafka, new_stream):
    """Its workers spend most of their time inside a batch, so that is where they are interrupted."""
    stream = new_stream(topic=kafka.topic(4), options={"workers": 2, "batch_interval": "0ms"})
    db.execute("""
        CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END';
        CREATE TRIGGER linger AFTER INSERT ON items EXECUTE FUNCTION linger();
        ALTER TABLE items ADD CHECK (id % 100 <> 99)""")
    return stream


def assert_each_once(stream, sent):
    stream.wait("60 s")
    good = [number for number in sent if number % 100 != 99]
    assert stream.ids() == good
    assert len(stream.dead_letters()) == len(sent) - len(good)
    assert stream.counters() == {
        "messages": len(sent),
        "rows": len(good),
        "skipped": 0,
        "rejected": len(sent) - len(good),
    }
    assert stream.offsets() == stream.topic.ends()


def all_partitions_advance(stream):
    before = stream.offsets()
    eventually(stream.offsets, lambda offsets: all(now > then for now, then in zip(offsets, before, strict=True)), 60)


def test_terminated_workers_and_launchers(server, db, stream):
    with stream.topic.flowing() as sent:
        for turn in range(8):
            all_partitions_advance(stream)
            workers = server.workers(db)
            assert len(workers) == 2
            if turn % 4 == 3:
                server.terminate(server.launcher())
            server.terminate(workers[turn % 2])
    assert_each_once(stream, sent)


def test_a_new_launcher_adopts_the_workers(server, db, stream):
    with stream.topic.flowing() as sent:
        all_partitions_advance(stream)
        workers = server.workers(db)
        server.terminate(server.launcher())
        server.launcher()
        all_partitions_advance(stream)
        assert server.workers(db) == workers
    assert_each_once(stream, sent)


def test_crashes_and_restarts_of_the_server(server, db, stream):
    with stream.topic.flowing() as sent:
        for _ in range(2):
            for upset in (
                lambda: server.crash(db.await_sleeper()),
                lambda: server.restart(immediate=True),
                lambda: server.crash(server.launcher()),
                server.restart,
            ):
                all_partitions_advance(stream)
                upset()
    assert_each_once(stream, sent)


def test_restarts_of_the_broker(server, db, broker, stream):
    with stream.topic.flowing() as sent:
        all_partitions_advance(stream)
        for _ in range(2):
            with broker.down(crash=True):
                assert stream.topic.kafka.brokers in stream.reaches("retrying", lag=None).last_error
            all_partitions_advance(stream)
            stream.reaches("running", last_error=None)

        with broker.down():
            server.crash(server.workers(db)[0])
            stream.reaches("retrying")
        all_partitions_advance(stream)
    assert_each_once(stream, sent)
    stream.reaches("running", lag=0, last_error=None)


def test_a_crash_undoes_the_batch_that_was_being_written(server, db, new_stream):
    stream = new_stream()
    db.execute("CREATE TABLE hold (); INSERT INTO hold DEFAULT VALUES")
    db.before_insert("items", "IF NEW.id = 50 THEN PERFORM pg_sleep(600) FROM hold; END IF")
    stream.topic.produce(records(range(100)))
    db.await_sleeper()
    db.execute("DELETE FROM hold")
    server.restart(immediate=True)
    stream.wait()
    assert stream.ids() == list(range(100))


@pytest.mark.parametrize("signal", ["pg_cancel_backend", "pg_terminate_backend"])
def test_a_commit_is_interrupted_while_the_next_batch_is_gathered(server, db, new_stream, signal):
    stream = new_stream(options={"batch_rows": 500})
    stream.load(records([0]))
    db.execute("SET synchronous_commit = local")
    with db.session().connection as holder:
        holder.execute("BEGIN; LOCK items")
        stream.topic.produce({"id": number, "padding": "x" * 3000} for number in range(1, 1200))
        eventually(lambda: stream.status().blocked_by)
        server.configure("synchronous_standby_names", "absent")
        holder.execute("ROLLBACK")
    waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND starts_with(query, 'loading stream')"
    eventually(lambda: db.column(f"SELECT {signal}(pid) {waiting}"))
    server.configure("synchronous_standby_names", "")
    stream.wait()
    assert stream.ids() == list(range(1200))


def test_the_number_of_workers_changes_under_load(stream):
    with stream.topic.flowing() as sent:
        for workers in (4, 1, 3):
            stream.call("alter", options={"workers": workers})
            all_partitions_advance(stream)
            eventually(lambda: len(stream.pids()), workers)
    assert_each_once(stream, sent)
