"""An ordinary role's streams run as that role, and are its own business."""

import pytest
from harness import Stream, raises, records


@pytest.fixture
def new_user(server, db):
    def make():
        role = server.role()
        db.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
        db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}")
        return db.session(role)

    return make


def test_a_stream_runs_as_its_owner(db, new_user, new_stream):
    alice, bob = new_user(), new_user()
    db.execute("""
        CREATE TABLE items (id int, author text DEFAULT current_user, login text DEFAULT session_user);
        GRANT INSERT ON items TO PUBLIC;
        ALTER TABLE items ENABLE ROW LEVEL SECURITY;
        CREATE POLICY positive ON items WITH CHECK (id > 0)""")
    stream = new_stream(None, session=alice)
    stream.load(records([1, -1]))
    assert "row-level security" in stream.dead_letters()[0].error

    with raises("member", "42501"):
        stream.call("alter", owner=bob.user)
    db.execute(f"GRANT {bob.user} TO {alice.user}")
    stream.call("alter", owner=bob.user)
    stream.load(records([2]))
    assert db.rows("TABLE items ORDER BY id") == [(1, alice.user, alice.user), (2, bob.user, bob.user)]


def test_another_role_neither_sees_nor_manages_it(server, db, new_user, new_stream):
    stream = new_stream(session=new_user())
    stream.load([{"id": "secret"}])
    stream.call("alter", options={"on_error": "stop"})
    stream.reaches("running", lag=0)
    stranger = Stream(new_user(), "items", stream.topic)
    for relation in ("streams", "mappings", "offsets", "status", "partitions", "dead_letters", "events"):
        assert stream.session.rows(f"TABLE kafka_stream.{relation}") != []
        assert stranger.session.rows(f"TABLE kafka_stream.{relation}") == []
    for verb in ("pause", "resume", "stop", "start", "skip", "drop", "wait", "alter"):
        with raises("does not exist|must be owner"):
            stranger.call(verb)
    with raises("does not exist|must be owner"):
        stranger.reset("earliest", dry_run=True)
    with raises("permission denied"):
        stream.session.execute("UPDATE kafka_stream.offsets SET next_offset = 0")

    stream.topic.produce([{"id": "secret"}])
    assert "secret" in stream.reaches("failed").last_error
    monitor = Stream(db.session(server.role("LOGIN IN ROLE pg_monitor")), "items", stream.topic)
    assert "secret" not in monitor.reaches("failed", rejected=1).last_error
    assert monitor.dead_letters() == []


def test_creation_needs_the_wrapper_and_the_target(server, db, topic):
    role = server.role()
    stream = Stream(db.session(role), "items", topic)
    db.execute(f"CREATE TABLE items (id int); GRANT INSERT ON items TO {role}")
    with raises("GRANT USAGE ON FOREIGN DATA WRAPPER", "42501"):
        stream.create()
    db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO {role}; REVOKE INSERT ON items FROM {role}")
    with raises("items", "42501"):
        stream.create()
