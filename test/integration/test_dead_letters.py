"""A message's own fault rejects that message and no other."""

from datetime import UTC, datetime

from harness import raises, records


def causes(stream):
    return [(letter.message_offset, letter.sqlstate) for letter in stream.dead_letters()]


def test_a_dead_letter_keeps_the_message_and_the_cause(kafka, new_stream):
    stream = new_stream(topic=kafka.topic(2))
    stream.topic.produce([{"id": 1}, b"\x00\xff{"], partition=1)
    stream.topic.produce([{"id": "ten"}], partition=1, key=b"\xfek", headers={"trace": "t1"}, timestamp=1651043583123)
    stream.load(records([2]), partition=1)
    assert stream.ids() == [1, 2]
    binary, letter = stream.dead_letters()
    assert (binary.value, binary.key) == (b"\x00\xff{", None)
    assert (letter.topic, letter.partition, letter.message_offset) == (stream.topic.name, 1, 2)
    assert (letter.key, letter.value, letter.headers) == (b"\xfek", b'{"id": "ten"}', {"trace": "t1"})
    assert letter.message_time == datetime(2022, 4, 27, 7, 13, 3, 123000, UTC)
    assert (letter.sqlstate, letter.column_name) == ("22P02", "id")
    assert "ten" in letter.error


def test_headers_of_any_bytes_do_not_keep_a_message_from_being_rejected(stream):
    stream.load(["{"], headers=[("a", b"\xff\x00"), ("a", b"\x00"), ("", None)])
    assert stream.counters() == {"messages": 1, "rows": 0, "skipped": 0, "rejected": 1}


def test_constraints_and_triggers_reject_only_the_guilty(db, topic, new_stream):
    db.execute("""
        CREATE TABLE parents (id int PRIMARY KEY);
        INSERT INTO parents VALUES (1);
        CREATE TABLE items (
            id int PRIMARY KEY CHECK (id > 0),
            parent int REFERENCES parents DEFERRABLE INITIALLY DEFERRED,
            code text UNIQUE DEFERRABLE INITIALLY DEFERRED,
            wide text UNIQUE)""")
    db.before_insert("items", "IF NEW.id = 13 THEN RAISE 'unlucky'; END IF")
    incompressible = db.value("SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n")
    topic.produce(
        [
            {"id": 1, "parent": 1, "code": "first"},
            {"id": 1},
            {"id": -1},
            {"id": None},
            {"id": 2, "parent": 2},
            {"id": 3, "code": "first"},
            {"id": 13},
            {"id": 4, "wide": incompressible},
            {"id": 2},
        ]
    )
    stream = new_stream(None, topic)
    stream.wait()
    assert db.rows("SELECT id, code FROM items ORDER BY id") == [(1, "first"), (2, None)]
    assert causes(stream) == list(enumerate(["23505", "23514", "23502", "23503", "23505", "P0001", "54000"], 1))
    assert "unlucky" in stream.dead_letters()[5].error
    assert stream.counters() == {"messages": 9, "rows": 2, "skipped": 0, "rejected": 7}


def test_a_message_of_several_rows_yields_all_or_none(new_stream):
    stream = new_stream("id int PRIMARY KEY")
    stream.load([records([1, 2]), records([3, 1]), [{"id": 4}, {"id": "x"}], records([5, 5]), records([3, 4, 5])])
    assert stream.ids() == [1, 2, 3, 4, 5]
    assert causes(stream) == [(1, "23505"), (2, "22P02"), (3, "23505")]


def test_many_bad_messages_among_many_good_ones(db, topic, new_stream):
    topic.produce({"id": "x" if number % 7 == 0 else number} for number in range(3000))
    stream = new_stream("id int CHECK (id % 11 <> 0)", topic)
    stream.wait()
    assert stream.ids() == [number for number in range(3000) if number % 7 and number % 11]
    assert [offset for offset, _ in causes(stream)] == [n for n in range(3000) if n % 7 == 0 or n % 11 == 0]


def test_on_error_stop_commits_what_came_before_and_skip_goes_on(topic, new_stream):
    topic.produce([{"id": 1}, {"id": "x"}, {"id": 2}, {"id": -1}, {"id": 3}])
    stream = new_stream("id int CHECK (id > 0)", topic, options={"on_error": "stop"})
    assert "kafka_stream_skip" in stream.reaches("failed", failed_partition=0, failed_offset=1).last_error
    assert (stream.ids(), stream.offsets(), causes(stream)) == ([1], [1], [])
    stream.call("start")
    stream.reaches("failed", failed_offset=1)
    stream.call("skip")
    stream.reaches("failed", failed_offset=3)
    assert stream.ids() == [1, 2]
    stream.call("skip")
    stream.wait()
    assert (stream.ids(), causes(stream)) == ([1, 2, 3], [(1, "22P02"), (3, "23514")])
    assert stream.counters() == {"messages": 5, "rows": 3, "skipped": 0, "rejected": 2}
    with raises("has not failed"):
        stream.call("skip")


def test_too_many_errors_in_a_row_fail_the_stream(new_stream):
    stream = new_stream(options={"max_consecutive_errors": 3})
    stream.load(["a", "b", {"id": 1}, "c", "d", {"id": 2}])
    stream.load(["3", "4"])
    stream.topic.produce(["5", "6", "7"])
    assert "max_consecutive_errors" in stream.reaches("failed", failed_offset=9, rejected=7).last_error
    stream.call("alter", format="csv")
    stream.call("start")
    stream.wait()
    assert stream.ids() == [1, 2, 6, 7]


def test_a_replay_replaces_dead_letters_unless_they_were_edited(db, new_stream):
    stream = new_stream("id int CONSTRAINT positive CHECK (id > 0)")
    stream.load([{"id": -1}, {"id": "still bad"}, {"id": "edited"}])
    db.execute("""UPDATE kafka_stream.dead_letters SET value = '{"id": 3}' WHERE message_offset = 2""")
    _, before, edited = stream.dead_letters()
    db.execute("ALTER TABLE items DROP CONSTRAINT positive")
    assert stream.reset("earliest")[0].dead_letters == 3
    stream.wait()
    assert stream.ids() == [-1]
    after, kept = stream.dead_letters()
    assert after.value == before.value
    assert after.rejected_at > before.rejected_at
    assert kept == edited
