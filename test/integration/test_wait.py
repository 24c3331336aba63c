"""kafka_stream_wait: when it returns, and what it says when it cannot."""

from harness import eventually, raises, records

WAIT = "SELECT kafka_stream_wait('items')"


def test_it_returns_although_more_keeps_coming(stream):
    with stream.topic.flowing():
        (end,) = eventually(stream.topic.ends, lambda ends: ends > [20])
        stream.wait()
        assert stream.ids()[:end] == list(range(end))


def test_a_stream_that_is_not_meant_to_run(db, new_stream):
    stream = new_stream(start=False, options={"on_error": "stop"})
    with raises("is stopped.*kafka_stream_start"):
        stream.wait()
    stream.call("pause")
    with raises("is paused"):
        stream.wait()
    stream.call("start")
    with raises("has failed.*oops.*kafka_stream_skip"):
        stream.load([{"id": "oops"}])
    with raises("does not exist"):
        db.call("kafka_stream_wait", "nothing")


def test_the_callers_own_transaction_is_in_the_way(db, topic, new_stream):
    topic.produce(records([1]))
    with raises("until this transaction ends"), db.transaction():
        new_stream(topic=topic).wait()
    stream = new_stream(topic=topic)
    stream.wait()
    with raises("until this transaction ends.*lock"), db.transaction():
        db.execute("LOCK items")
        stream.load(records([2]))


def test_it_sees_progress_from_inside_an_old_snapshot(db, stream):
    with db.transaction():
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        assert stream.ids() == []
        stream.load(records([1]))
    assert stream.ids() == [1]


def test_it_reports_progress_and_says_why_it_timed_out(db, stream):
    waiter = db.session()
    holder = db.session()
    holder.execute("BEGIN; LOCK items")
    stream.topic.produce(records([1, 2]))
    with waiter.in_background(WAIT):
        stream.reaches("retrying")
        with raises("timed out.*2 messages.*lock"):
            stream.wait("1 s")
        assert "2 messages" in eventually(lambda: waiter.notices)[0]
        holder.execute("COMMIT")
    assert stream.ids() == [1, 2]


def test_it_ends_when_the_stream_is_paused_meanwhile(db, stream):
    db.before_insert("items", "PERFORM pg_sleep(600)")
    stream.topic.produce(records([1]))
    with raises("is paused"), db.session().in_background(WAIT):
        db.await_sleeper()
        stream.call("pause")
