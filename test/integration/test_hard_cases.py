"""Faults that need unlucky timing or damage to show."""

import time

import pytest
from harness import eventually, raises, records


@pytest.mark.parametrize("on_data_loss", ["stop", "skip"])
def test_topic_recreated_between_two_fetches_is_not_read_across(db, new_stream, on_data_loss):
    # With a short queue and the table locked, the consumer stops fetching, and so is told of nothing.
    stream = new_stream(options={"batch_rows": 1, "on_data_loss": on_data_loss, "kafka": {"queued.min.messages": 3}})
    stream.load(records([0]))
    holder = db.session()
    with holder.transaction():
        holder.execute("LOCK items")
        stream.topic.produce(records(range(1, 8)))
        stream.reaches("retrying")
        paused_at = time.monotonic()
        stream.topic.delete()
        stream.topic.create(1)
        stream.topic.produce(records(range(100, 120)))
        # A pause counts if it is four times as long as the last check, which a busy machine slows.
        eventually(lambda: time.monotonic() > paused_at + 5)
    if on_data_loss == "stop":
        assert "was replaced" in stream.reaches("failed").last_error
        assert max(stream.ids()) < 100
    else:
        eventually(lambda: [number for number in stream.ids() if number >= 100], list(range(100, 120)))


def test_replaced_topic_with_older_times_is_read_from_its_start(new_stream):
    stream = new_stream(options={"on_data_loss": "skip"})
    stream.load(records(range(3)))
    stream.call("stop")
    stream.topic.delete()
    stream.topic.create(1, {"retention.ms": "-1"})
    stream.topic.produce(records(range(10, 15)), timestamp=1_600_000_000_000)
    stream.call("start")
    eventually(stream.ids, [0, 1, 2, 10, 11, 12, 13, 14])


def test_corrupt_batch_is_shown_and_never_passed(sandbox, new_stream, topic):
    topic.produce(records([1]))
    topic.produce([{"id": 2, "note": "fragile"}])
    topic.produce(records([3]))
    (segment,) = sandbox.glob(f"**/{topic.name}-0/*.log")

    def overwrite(old, new):
        with segment.open("r+b") as log:
            log.seek(log.read().index(old))
            log.write(new)

    overwrite(b"fragile", b"damaged")
    stream = new_stream(topic=topic)
    assert "CRC" in stream.reaches("retrying").last_error
    assert stream.ids() == [1]
    overwrite(b"damaged", b"fragile")
    stream.wait()
    assert stream.ids() == [1, 2, 3]


def test_overtaken_worker_does_not_fail_on_what_the_other_loaded(db, server, new_stream):
    server.configure("kafka_stream.max_workers", 1)
    new_stream(name="other")
    stream = new_stream("id int PRIMARY KEY", options={"on_error": "stop"})
    db.before_insert("items", "PERFORM pg_sleep(0.1)")
    stream.topic.produce(records(range(4)))
    db.await_sleeper()
    server.configure("kafka_stream.max_workers", 2)
    stream.wait()
    stream.load(records([4]))
    assert stream.ids() == [0, 1, 2, 3, 4]


def test_batch_far_past_its_timeout_is_split(db, new_stream):
    stream = new_stream(
        "id int, batch xid8 DEFAULT pg_current_xact_id()", start=False, options={"batch_timeout": "1ms"}
    )
    db.before_insert("items", "PERFORM pg_sleep(0.15)")
    stream.topic.produce(records(range(12)))
    stream.call("start")
    stream.wait()
    assert stream.ids() == list(range(12))
    assert db.value("SELECT count(DISTINCT batch::text) FROM items") > 1


def test_trigger_that_refuses_with_a_privilege_error_rejects_the_message(db, stream):
    db.before_insert("items", "IF NEW.id = 2 THEN RAISE insufficient_privilege; END IF")
    stream.load(records([1, 2, 3]))
    assert stream.ids() == [1, 3]
    assert [letter.sqlstate for letter in stream.dead_letters()] == ["42501"]


def test_only_owners_can_lock_dead_letters_and_they_cannot_be_dropped(db, server, new_stream):
    role = server.role()
    db.execute("GRANT USAGE ON FOREIGN DATA WRAPPER kafka_stream TO PUBLIC; CREATE TABLE items (id int)")
    db.execute("GRANT INSERT ON items TO PUBLIC")
    session = db.session(role)
    with raises("permission denied"), session.transaction():
        session.execute("LOCK kafka_stream.dead_letters")
    stream = new_stream(None, session=session)
    with raises("cannot be dropped"):
        db.execute(f"DROP ROLE {role}")
    stream.call("drop")
    session.close()
    db.execute(f"DROP ROLE {role}")
