"""Taking over from a consumer group, and showing offsets in one."""

import json
import subprocess
import uuid
from contextlib import closing

import pytest
from confluent_kafka import Consumer, TopicPartition
from harness import eventually, raises, records
from harness.servers import SCRIPT


@pytest.fixture
def group():
    return f"group-{uuid.uuid4().hex[:8]}"


def member_of(group, topic, protocol="classic"):
    settings = {"group.id": group, "group.protocol": protocol, "auto.offset.reset": "earliest"}
    consumer = Consumer({"bootstrap.servers": topic.kafka.brokers, "enable.auto.commit": False, **settings})
    consumer.subscribe([topic.name])
    return closing(consumer)


def take(consumer, count):
    messages = consumer.consume(count, timeout=30)
    for message in messages:
        consumer.commit(message, asynchronous=False)
    return [json.loads(message.value())["id"] for message in messages]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_stream_takes_over_from_a_stopped_group(db, kafka, new_stream, group, protocol):
    topic = kafka.topic(3)
    topic.produce(records(range(2)))
    db.execute("CREATE TABLE items (id int)")
    with raises("has no committed offset"):
        new_stream(None, topic, start_from=f"group:{group}")
    with member_of(group, topic, protocol) as consumer:
        taken = take(consumer, 2)
        topic.produce(records(range(2, 9)))
        taken += take(consumer, 3)
        with raises("has live members", "55006"):
            new_stream(None, topic, start_from=f"group:{group}")
        with raises("has live members", "55006"):
            new_stream(None, topic, options={"consumer_group": group})
        taken += take(consumer, 4)
    topic.produce(records(range(9, 15)))
    stream = new_stream(None, topic, start_from=f"group:{group}")
    stream.wait()
    assert sorted(taken + stream.ids()) == list(range(15))
    assert sum(row.replayed for row in stream.reset(f"group:{group}", dry_run=True)) == 6


def test_kafkas_own_tool_shows_the_lag_that_status_does(kafka, new_stream, group):
    stream = new_stream(topic=kafka.topic(2), options={"consumer_group": group, "workers": 2})
    stream.load(records(range(10)))
    stream.call("pause")
    stream.topic.produce(records(range(7)))
    stream.reaches("paused", lag=7)

    def lag_in_tool():
        tool = [SCRIPT, "kafka-tool", "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"]
        arguments = ["--bootstrap-server", kafka.brokers, "--describe", "--group", group]
        lines = subprocess.run(tool + arguments, capture_output=True, text=True, check=True).stdout.splitlines()
        return sum(int(line.split()[5]) for line in lines if stream.topic.name in line)

    eventually(lag_in_tool, 7)
    stream.reset("earliest")
    stream.reaches("paused", lag=17)
    eventually(lag_in_tool, 17)


def test_the_last_commit_before_a_failure_reaches_the_group(db, new_stream, topic, group):
    topic.produce([{"id": 1}, {"id": 2}, {"id": "x"}])
    stream = new_stream(topic=topic, options={"consumer_group": group, "on_error": "stop"})
    stream.reaches("failed")
    with closing(Consumer({"bootstrap.servers": topic.kafka.brokers, "group.id": group})) as reader:
        eventually(lambda: reader.committed([TopicPartition(topic.name, 0)], 10)[0].offset, 2)
    new_stream(topic=topic, name="other", options={"consumer_group": group}, start=False)
    assert any("will overwrite the offsets" in notice for notice in db.notices)
