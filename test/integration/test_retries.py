"""Trouble that is no message's fault moves no offset."""

import pytest
from harness import eventually, records


def assert_nothing_moved(stream):
    assert (stream.offsets(), stream.dead_letters(), stream.status().messages) == ([0], [], 0)


def assert_recovers(stream, count):
    stream.wait()
    assert (stream.ids(), stream.dead_letters()) == (list(range(count)), [])
    stream.reaches("running", last_error=None, lag=0)


@pytest.mark.parametrize("sqlstate", ["53100", "40P01"])
def test_a_full_disk_or_a_deadlock(server, db, stream, sqlstate):
    db.before_insert("items", f"RAISE 'not just now' USING ERRCODE = '{sqlstate}'")
    stream.topic.produce(records(range(100)))
    assert "not just now" in stream.reaches("retrying").last_error
    assert_nothing_moved(stream)
    db.execute("DROP TRIGGER hook ON items")
    assert_recovers(stream, 100)
    assert len(stream.events("error")) == server.log().count("not just now") == 1


def test_a_revoked_privilege(server, db, stream):
    role = server.role()
    db.execute(f"GRANT INSERT ON items TO {role}; GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}")
    stream.call("alter", owner=role)
    db.execute(f"REVOKE INSERT ON items FROM {role}")
    stream.topic.produce(records(range(100)))
    assert "permission denied" in stream.reaches("retrying").last_error
    assert_nothing_moved(stream)
    db.execute(f"GRANT INSERT ON items TO {role}")
    assert_recovers(stream, 100)


@pytest.mark.parametrize("statement", ["LOCK items", "INSERT INTO items VALUES (0)"])
def test_a_lock_names_its_holder(db, new_stream, statement):
    stream = new_stream("id int PRIMARY KEY")
    holder = db.session()
    with holder.transaction(rollback=True):
        holder.execute(statement)
        stream.topic.produce(records(range(10)))
        stream.reaches(blocked_by=[holder.pid], lag=10)
        assert_nothing_moved(stream)
    assert_recovers(stream, 10)
    eventually(stream.status, lambda status: not status.blocked_by)


def test_a_missing_partition(db, new_stream):
    db.execute("CREATE TABLE items (id int) PARTITION BY RANGE (id)")
    stream = new_stream(None)
    stream.topic.produce(records(range(10)))
    assert "no partition" in stream.reaches("retrying").last_error
    assert_nothing_moved(stream)
    db.execute("CREATE TABLE first PARTITION OF items FOR VALUES FROM (0) TO (10)")
    assert_recovers(stream, 10)


def test_an_exhausted_sequence(db, new_stream):
    db.execute("CREATE SEQUENCE serials MAXVALUE 2; SELECT setval('serials', 2)")
    stream = new_stream("id int, serial bigint DEFAULT nextval('serials')")
    stream.topic.produce(records(range(10)))
    assert "serials" in stream.reaches("retrying").last_error
    assert_nothing_moved(stream)
    db.execute("ALTER SEQUENCE serials NO MAXVALUE")
    assert_recovers(stream, 10)


def test_an_unknown_error_fails_the_stream_and_names_the_offset(db, stream):
    db.before_insert("items", "IF NEW.id = 3 THEN PERFORM FROM absent; END IF")
    stream.topic.produce(records(range(6)))
    error = stream.reaches("failed", failed_partition=0, failed_offset=3).last_error
    assert "absent" in error
    assert "offset 3" in error
    assert (stream.ids(), stream.dead_letters()) == ([0, 1, 2], [])
    db.execute("CREATE TABLE absent ()")
    stream.call("resume")
    assert_recovers(stream, 6)
