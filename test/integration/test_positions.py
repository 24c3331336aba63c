"""Where a stream starts, which partitions it reads, and resets."""

import pytest
from harness import eventually, raises, records

TEN_O_CLOCK = "2026-08-28T10:00:00+08:00"
TEN_O_CLOCK_MS = 1787882400000


@pytest.fixture
def topic(kafka):
    """Even ids to 4 are in partition 0 and odd ones to 5 in partition 1. Only id 4 is from ten o'clock or later."""
    topic = kafka.topic(2)
    topic.produce(records(range(4)), timestamp=TEN_O_CLOCK_MS - 1)
    topic.produce(records([4]), partition=0, timestamp=TEN_O_CLOCK_MS)
    topic.produce(records([5]), partition=1, timestamp=TEN_O_CLOCK_MS - 1)
    return topic


@pytest.fixture
def stream(topic, new_stream):
    stream = new_stream(topic=topic)
    stream.wait()
    return stream


def test_start_from_is_stored_as_numbers_at_creation(topic, new_stream):
    starts = {"earliest": [0, 0], "latest": [3, 3], TEN_O_CLOCK: [2, 3], "0:1,1:2": [1, 2]}
    streams = [new_stream(topic=topic, name=f"t{n}", start_from=start, start=False) for n, start in enumerate(starts)]
    assert [stream.offsets() for stream in streams] == list(starts.values())
    topic.produce(records([6]))
    for stream in streams:
        stream.call("start")
        stream.wait()
    assert [stream.ids() for stream in streams] == [[0, 1, 2, 3, 4, 5, 6], [6], [4, 6], [2, 4, 5, 6]]


def test_without_connecting_the_position_is_taken_at_the_start(topic, new_stream):
    stream = new_stream(topic=topic, start_from="latest", connect=False, start=False)
    assert stream.offsets() == []
    topic.produce(records([6]))
    stream.call("start")
    eventually(stream.offsets, [4, 3])
    stream.load(records([7]))
    assert stream.ids() == [7]


def test_a_missing_topic_is_refused_or_awaited_but_never_created(db, topic, new_stream):
    topic.delete()
    with raises(f"{topic.name}.*does not exist"), db.transaction():
        new_stream(topic=topic)
    stream = new_stream(topic=topic, connect=False)
    assert topic.name in stream.reaches("retrying").last_error
    topic.create(1)
    stream.load(records([1]))
    assert stream.ids() == [1]


def test_only_the_chosen_partitions_are_read(kafka, new_stream):
    stream = new_stream(topic=kafka.topic(4), options={"partitions": "0-1,3"})
    stream.load(records(range(4)))
    assert stream.ids() == [0, 1, 3]
    stream.reaches(lag=0)
    stream.call("alter", options={"partitions": "2"})
    stream.load(records(range(4, 8)))
    assert stream.ids() == [0, 1, 2, 3, 6]
    stream.call("alter", options={"partitions": None})
    stream.wait()
    assert stream.ids() == list(range(8))


def test_new_partitions_are_read_from_their_beginning(topic, new_stream):
    stream = new_stream(topic=topic, start_from="latest")
    stream.reaches("running")
    topic.grow(3)
    stream.load(records([6, 7]), partition=2)
    assert stream.ids() == [6, 7]


def test_each_kind_of_reset(db, stream):
    for position, ids in {"earliest": [0, 1, 2, 3, 4, 5], TEN_O_CLOCK: [4], "1:1": [3, 5], "0:2,1:2": [4, 5]}.items():
        with db.transaction():
            db.execute("TRUNCATE items")
            plan = stream.reset(position)
        stream.wait()
        assert stream.ids() == ids
        assert {row.reset_id for row in plan} == {stream.events("reset")[-1].reset_id}
    assert db.notices == []


def test_a_reset_keeps_the_state(stream):
    for number, (verb, state) in enumerate([("pause", "paused"), ("stop", "stopped")]):
        stream.call(verb)
        stream.topic.produce(records([6, 7]))
        assert [(row.replayed, row.skipped) for row in stream.reset("latest")] == [(0, 1), (0, 1)]
        assert (stream.status().state, stream.offsets()) == (state, [4 + number] * 2)
    stream.call("start")
    stream.load(records([8]))
    assert stream.ids() == [0, 1, 2, 3, 4, 5, 8]


def test_a_dry_run_gives_the_plan_and_changes_nothing(stream):
    stream.load(["{"])
    (plan,) = stream.reset("0:1", dry_run=True)
    assert plan._asdict() == {
        "reset_id": None,
        "topic": stream.topic.name,
        "partition": 0,
        "kafka_oldest": 0,
        "kafka_newest": 4,
        "next_offset": 4,
        "consume_from": 1,
        "replayed": 3,
        "skipped": 0,
        "dead_letters": 1,
    }
    stream.load(records([6]))
    assert stream.ids() == list(range(7))
    assert stream.events("reset") == []


def test_refused_positions(stream):
    stream.topic.delete_records(before=2)
    for position, complaint in {
        "0:1": "outside the retained range",
        "0:4": "outside the retained range",
        "2:0": "partition 2",
        "0:2,0:3": "twice",
        "other:0:2": "other",
        "2026-08-28T10:00:00": "zone",
        "yesterday": "invalid position",
    }.items():
        with raises(complaint):
            stream.reset(position)
    assert stream.offsets() == [3, 3]


def test_a_reset_warns_of_duplicates_and_of_what_kafka_has_dropped(db, stream):
    stream.topic.delete_records(before=2)
    stream.reset("earliest")
    dropped, duplicates = db.notices
    assert dropped.startswith("WARNING: Kafka no longer holds")
    assert duplicates.startswith("WARNING: the replay will duplicate")
    stream.wait()
    assert stream.ids() == [0, 1, 1, 2, 3, 3, 4, 4, 5, 5]


def test_reloading_a_table_under_load(db, kafka, new_stream):
    stream = new_stream(topic=kafka.topic(4), options={"workers": 2, "batch_interval": "0ms"})
    with stream.topic.flowing() as sent:
        for turn in range(10):
            stream.advances()
            with db.promptly(), db.transaction(rollback=turn % 3 == 2):
                db.execute("TRUNCATE items")
                stream.reset("earliest")
            assert db.value("SELECT count(*) - count(DISTINCT id) FROM items") == 0
    stream.wait()
    assert stream.ids() == sent
