"""Pausing, stopping, altering and dropping: at commit, and not at all on rollback."""

import pytest
from harness import Stream, eventually, raises, records


def test_a_paused_stream_keeps_its_lag_and_a_stopped_one_holds_nothing(server, db, stream):
    stream.load(records([1]))
    for _ in range(2):
        stream.call("pause")
    stream.topic.produce(records([2, 3]))
    stream.reaches("paused", lag=2, messages=1)
    for _ in range(2):
        stream.call("stop")
    eventually(lambda: server.workers(db), [])
    stream.reaches("stopped", lag=None, messages=1)
    for _ in range(2):
        stream.call("resume")
    stream.wait()
    stream.call("pause")
    for _ in range(2):
        stream.call("start")
    stream.load(records([4]))
    assert stream.ids() == [1, 2, 3, 4]


def test_nothing_commits_after_a_pause_or_a_drop_has(server, db, kafka, new_stream):
    stream = new_stream(topic=kafka.topic(2), options={"workers": 2, "batch_interval": "0ms"})
    with stream.topic.flowing() as sent:
        for _ in range(3):
            stream.advances()
            stream.call("pause")
            loaded = stream.ids()
            produced = len(sent)
            eventually(lambda produced=produced: len(sent) > produced + 100)
            assert stream.ids() == loaded
            stream.call("resume")
        stream.advances()
        stream.call("drop")
        loaded = stream.ids()
        eventually(lambda: server.workers(db), [])
    assert stream.ids() == loaded == sorted(set(loaded))


def test_no_batch_commits_under_old_settings(db, new_stream):
    db.execute("CREATE TABLE successor (id int)")
    stream = new_stream(options={"batch_interval": "0ms"})
    with stream.topic.flowing() as sent:
        stream.advances()
        stream.call("alter", target="successor")
        loaded = stream.ids()
        stream.advances()
    stream.wait()
    assert stream.ids() == loaded
    assert loaded + db.column("TABLE successor ORDER BY id") == sent


CHANGES = [
    lambda stream: stream.call("pause"),
    lambda stream: stream.call("stop"),
    lambda stream: stream.call("drop"),
    lambda stream: stream.call("alter", options={"filter": "false"}),
    lambda stream: stream.reset("earliest"),
    lambda stream: stream.reset("latest"),
    lambda stream: stream.reset("0:1"),
    lambda stream: stream.reset("2020-01-01T00:00:00Z"),
]


def test_changes_that_are_rolled_back_leave_no_trace(db, stream):
    with stream.topic.flowing() as sent:
        stream.advances()
        for change in CHANGES:
            with db.transaction(rollback=True):
                change(stream)
            stream.advances()
            with db.transaction(), db.transaction(rollback=True):
                change(stream)
            stream.advances()
    stream.wait()
    assert stream.ids() == sent
    assert stream.events("reset") == stream.events("alter") == []


def test_a_start_or_a_creation_that_is_rolled_back_starts_nothing(server, db, topic, new_stream):
    topic.produce(records([1]))
    stopped = new_stream(topic=topic, start=False)
    db.execute("CREATE TABLE unborn (id int)")
    with db.transaction(rollback=True):
        stopped.call("start")
        Stream(db, "unborn", topic).create()
    with db.transaction():
        witness = new_stream(topic=topic, name="witness")
        with db.transaction(rollback=True):
            stopped.call("resume")
            Stream(db, "unborn", topic).create()
    witness.wait()
    assert db.rows("SELECT stream, state FROM kafka_stream.status") == [("items", "stopped"), ("witness", "running")]
    assert stopped.ids() == db.column("TABLE unborn") == []


def test_a_change_outlives_a_later_savepoint_that_is_rolled_back(server, db, stream):
    stream.load(records([1]))
    with db.transaction():
        stream.call("stop")
        with db.transaction(rollback=True):
            stream.call("start")
    eventually(lambda: server.workers(db), [])
    assert stream.status().state == "stopped"


def test_a_stream_is_replaced_by_a_namesake_in_one_transaction(db, kafka, stream):
    stream.load([{"id": 1}, "{"])
    namesake = Stream(db, "items", kafka.topic())
    with db.transaction():
        stream.call("drop")
        namesake.create()
    namesake.load(records([2]))
    assert namesake.ids() == [1, 2]
    assert namesake.counters() == {"messages": 1, "rows": 1, "skipped": 0, "rejected": 0}
    assert namesake.dead_letters() == []


def test_alter_merges_options_and_null_unsets_one(db, new_stream):
    stream = new_stream(options={"filter": "id > 1", "batch_rows": 5})
    stream.load(records([1, 2]))
    stream.call("alter", format="csv", options={"filter": None, "delimiter": ";"})
    assert db.value("SELECT options FROM kafka_stream.streams") == {"batch_rows": 5, "delimiter": ";"}
    stream.load(["0"])
    assert stream.ids() == [0, 2]
    with raises('batch_row".*batch_rows'):
        stream.call("alter", options={"batch_row": 1})


def test_alter_moves_a_stream_to_another_topic(kafka, stream):
    stream.load(records([1]))
    other = kafka.topic()
    other.produce(records([2]))
    stream.call("alter", topic=other.name)
    stream.topic.produce(records([3]))
    stream.wait()
    assert stream.ids() == [1, 2]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT kafka_stream_pause('items')",
        "SELECT kafka_stream_drop('items')",
        "SELECT kafka_offset_reset('items', 'latest')",
        "ALTER TABLE items ADD note text",
        "DROP TABLE items",
    ],
)
def test_a_slow_batch_is_cancelled_rather_than_waited_for(db, stream, statement):
    db.before_insert("items", "PERFORM pg_sleep(600)")
    stream.topic.produce(records([1]))
    db.await_sleeper()
    with db.promptly():
        db.execute(statement)
    assert stream.dead_letters() == []


def test_a_cancelled_batch_is_loaded_later(db, stream):
    db.before_insert("items", "PERFORM pg_sleep(600)")
    stream.topic.produce(records([1, 2]))
    db.await_sleeper()
    with db.promptly():
        db.execute("ALTER TABLE items DISABLE TRIGGER hook")
    stream.wait()
    assert stream.ids() == [1, 2]
