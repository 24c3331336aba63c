"""Lists and patterns of topics, and or_replace."""

import uuid

from harness import Topic, eventually, raises, records


def test_a_list_of_topics_with_positions_by_topic(db, kafka, new_stream):
    topics = [kafka.topic() for _ in range(5)]
    for number, topic in enumerate(topics):
        topic.produce(records([number, 10 + number]))
    stream = new_stream(topic=topics[0], start=False)
    stream.call("alter", topic=", ".join(topic.name for topic in topics), options={"workers": 2})
    with raises("must name a topic"):
        stream.reset("0:1")
    stream.reset(f"{topics[1].name}:0:1")
    stream.call("start")
    stream.wait()
    assert stream.ids() == [0, 2, 3, 4, 10, 11, 12, 13, 14]
    with raises('topic "absent" does not exist'):
        stream.call("alter", topic=",".join([topic.name for topic in topics] + ["absent"]))


def test_a_pattern_takes_topics_as_they_come_and_go(db, kafka, new_stream):
    prefix = f"shop-{uuid.uuid4().hex[:8]}"
    early, late, other = (Topic(kafka, f"{prefix}.{name}") for name in ("1", "2", "other"))
    for topic in (early, other):
        topic.create(1)
        topic.produce(records([0]))
    stream = new_stream(topic=Topic(kafka, rf"^{prefix}\.\d+$"), start_from="latest")
    stream.wait()
    early.produce(records([1]))
    eventually(stream.ids, [1])

    early.delete()
    late.create(2)
    late.produce(records([2, 3]))
    eventually(stream.ids, [1, 2, 3])
    stream.reaches("running", lag=0)
    assert set(db.column("SELECT topic FROM kafka_stream.partitions")) == {late.name}
    assert ["no longer exists" in event.message for event in stream.events("gap")] == [True]
    late.delete()
    other.delete()


def test_a_pattern_is_checked_and_may_match_nothing_yet(db, kafka, new_stream):
    db.execute("CREATE TABLE items (id int)")
    with raises("invalid regular expression"):
        new_stream(None, Topic(kafka, "^("))
    new_stream(None, Topic(kafka, "^(__consumer_offsets|nothing)$")).wait()
    assert "WARNING: no topic matches the pattern yet" in db.notices


def test_or_replace_converges(db, new_stream):
    definition = {"mapping": {"note": "$.text"}, "options": {"batch_rows": 10}, "or_replace": True}
    stream = new_stream("id int, note text, at timestamptz", **definition)
    stream.load([{"id": 1, "text": "a", "at": 1651043583}])
    stream.call("pause")
    db.execute("ALTER TABLE items ADD extra int")

    def stored():
        return db.rows("SELECT s.xmin::text, revision FROM kafka_stream.streams s, kafka_stream.controls")

    before = stored()
    db.execute("SET TimeZone = 'Asia/Tokyo'")
    stream.create(**definition, start_from="latest")
    assert stored() == before

    stream.create(mapping={"note": "$.body"}, or_replace=True)
    assert (stream.status().state, stream.offsets()) == ("paused", [1])
    assert db.value("SELECT options FROM kafka_stream.streams") == {}
    assert db.value("SELECT unit FROM kafka_stream.mappings WHERE column_name = 'at'") == "s"
    stream.call("resume")
    stream.load([{"id": 2, "text": "b", "body": "c"}])
    assert db.column("SELECT note FROM items ORDER BY id") == ["a", "c"]

    stream.create(or_replace=True)
    stream.load([{"id": 3, "note": "d", "body": "e"}])
    assert db.value("SELECT note FROM items WHERE id = 3") == "d"
