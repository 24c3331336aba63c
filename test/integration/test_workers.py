"""Which processes run the streams, and when."""

from harness import Stream, eventually, raises, records


def test_streams_of_several_databases_come_back_as_they_were(server, topic):
    streams = {}
    for state in ("running", "also running", "paused", "stopped"):
        db = server.database()
        db.execute("CREATE TABLE items (id int)")
        streams[state] = Stream(db, "items", topic).create()
    topic.produce(records([1]))
    for stream in streams.values():
        stream.wait()
    streams["paused"].call("pause")
    streams["stopped"].call("stop")

    server.stop()
    topic.produce(records([2]))
    server.start()

    # Nobody has connected to these databases yet.
    for state in ("running", "also running"):
        eventually(lambda state=state: server.workers(streams[state].session))
        eventually(streams[state].ids, [1, 2])
    streams["paused"].reaches("paused", lag=1)
    streams["stopped"].reaches("stopped")
    assert streams["paused"].ids() == streams["stopped"].ids() == [1]


def test_more_streams_than_workers_share_them(server, db, topic, new_stream):
    server.configure("kafka_stream.max_workers", 2)
    streams = [new_stream(topic=topic, name=f"items_{number}") for number in range(10)]
    topic.produce(records(range(50)))
    for stream in streams:
        stream.wait()
        assert stream.ids() == list(range(50))
    assert len(server.workers(db)) <= 2

    streams[0].call("alter", options={"on_error": "stop"})
    topic.produce(["{", {"id": 50}])
    streams[0].reaches("failed")
    for stream in streams[1:]:
        stream.wait()
        assert stream.ids() == list(range(51))


def test_an_owner_without_a_worker_waits_for_one(server, db, topic, new_stream):
    server.configure("kafka_stream.max_workers", 1)
    first = new_stream(topic=topic, name="first")
    first.load(records([1]))
    session = db.session(server.role("LOGIN SUPERUSER"))
    second = new_stream(topic=topic, name="second", session=session)
    assert any("kafka_stream.max_workers" in notice for notice in session.notices)
    assert "kafka_stream.max_workers" in second.reaches("waiting").last_error
    with raises("timed out.*no worker is free"):
        second.wait("200 ms")

    first.call("stop")
    second.wait()
    assert second.ids() == [1]
    first.call("start")
    first.reaches("waiting")
    server.configure("kafka_stream.max_workers", 2)
    first.reaches("running")


def test_a_stream_with_many_workers_gives_one_up_to_another_database(server, kafka, new_stream):
    server.configure("kafka_stream.max_workers", 2)
    greedy = new_stream(topic=kafka.topic(2), options={"workers": 2})
    eventually(lambda: len(greedy.pids()), 2)
    other = server.database()
    modest = new_stream(topic=greedy.topic, session=other)
    modest.load(records(range(4)))
    greedy.wait()
    assert greedy.ids() == modest.ids() == [0, 1, 2, 3]


def test_streams_can_be_switched_off_for_the_whole_server(server, db, stream):
    stream.load(records([1]))
    server.configure("kafka_stream.enabled", "off")
    eventually(lambda: server.workers(db), [])
    stream.topic.produce(records([2]))
    assert "kafka_stream.enabled" in stream.reaches("waiting").last_error
    assert stream.ids() == [1]
    server.configure("kafka_stream.enabled", "on")
    stream.wait()
    assert stream.ids() == [1, 2]


def test_a_copy_of_the_database_has_its_streams_whole_and_stopped(server, db, stream):
    stream.load(records([1]))
    db.close()
    copy = Stream(server.database(f"TEMPLATE {db.dbname}"), "items", stream.topic)
    stream.load(records([2]))
    assert (copy.status().state, copy.offsets(), copy.ids()) == ("stopped", [1], [1])
    copy.call("start")
    copy.wait()
    assert copy.ids() == stream.ids() == [1, 2]


def test_dropping_the_extension_ends_its_workers(server, db, stream):
    stream.load(records([1]))
    with db.promptly():
        db.execute("DROP EXTENSION kafka_stream")
    eventually(lambda: server.workers(db), [])
    assert stream.ids() == [1]


def test_without_the_preload_the_error_says_what_to_set(server, db, new_stream):
    # An empty string would be taken for the name of a library.
    server.configure("shared_preload_libraries", "plpgsql")
    with raises("Add kafka_stream to shared_preload_libraries"):
        new_stream()
    assert db.rows("""SELECT * FROM kafka_decode_text(NULL::items, '{"id": 1}')""") == [(1,)]
