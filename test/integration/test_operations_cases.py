"""Faults that other Kafka loaders are known for. The rest are tested beside the feature that they concern."""

import json
import re
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from confluent_kafka import Consumer, TopicPartition
from harness import eventually, measures_memory, records
from harness.proxy import proxy_to


@pytest.mark.parametrize("postgres", ["running", "stopped"])
def test_partitions_added(server, topic, new_stream, postgres):
    topic.produce(records([-1]))
    stream = new_stream(topic=topic, start_from="latest")
    stream.reaches("running")
    if postgres == "stopped":
        server.stop()
    topic.grow(3)
    topic.produce(records(range(5)), partition=1)
    topic.produce(records(range(5, 10)), partition=2)
    if postgres == "stopped":
        server.start()
    # kafka_stream_wait would prompt the worker, which must notice by itself.
    eventually(stream.ids, list(range(10)))
    assert stream.offsets() == [1, 5, 5]


def test_latest_on_empty_topic(server, kafka, new_stream):
    topic = kafka.topic(5)
    streams = [
        new_stream(topic=topic, name=name, start_from="latest", connect=connect)
        for name, connect in (("connected", True), ("unconnected", False))
    ]
    for stream in streams:
        stream.reaches("running")
        assert stream.offsets() == [0] * 5
    server.stop()
    topic.produce(records(range(3)))
    server.start()
    for stream in streams:
        stream.wait()
        assert stream.ids() == [0, 1, 2]


def first_retained_offset(topic):
    consumer = Consumer({"bootstrap.servers": topic.kafka.brokers, "group.id": uuid.uuid4().hex, "log_level": 0})
    try:
        consumer.assign([TopicPartition(topic.name, 0, 0)])
        return consumer.poll(30).offset()
    finally:
        consumer.close()


def test_compacted_gaps(db, kafka, new_stream):
    compacted = {"cleanup.policy": "compact", "segment.ms": "1000", "min.cleanable.dirty.ratio": "0"}
    topic = kafka.topic(config=compacted)
    stream = new_stream("id int PRIMARY KEY, version int", topic, mode="upsert")

    def update(versions, timestamp):
        for key in range(5):
            values = [{"id": key, "version": version} for version in versions]
            topic.produce(values, key=str(key), timestamp=timestamp)

    update(range(2), timestamp=1_000)
    stream.wait()
    stream.call("pause")
    update(range(2, 19), timestamp=1_000)
    # A later time closes the segment, and only closed ones are compacted.
    update([19], timestamp=10_000)
    eventually(lambda: first_retained_offset(topic), lambda offset: offset > 10)

    stream.call("resume")
    stream.wait()
    assert db.rows("TABLE items ORDER BY id") == [(key, 19) for key in range(5)]
    assert stream.reaches("running", lag=0, last_error=None).messages < 100
    assert (stream.offsets(), stream.events("gap")) == ([100], [])


def test_broker_disconnect_crashes_server(server, db, kafka, new_stream):
    bystander = db.session()
    bystander_pid = bystander.pid
    tuning = {"debug": "broker,topic,metadata,fetch,protocol", "reconnect.backoff.ms": 1, "reconnect.backoff.max.ms": 5}
    with proxy_to(kafka.brokers) as proxy:
        stream = new_stream(topic=kafka.topic(2), brokers=proxy.address, options={"kafka": tuning})
        with stream.topic.flowing() as sent:
            for cut in range(50):
                if cut % 10 == 0:
                    stream.advances()
                cut_off = set(eventually(proxy.clients.copy))
                proxy.cut()
                eventually(lambda cut_off=cut_off: proxy.clients - cut_off)
        stream.wait()
        assert stream.ids() == sent
        stream.call("drop")
    assert bystander.value("SELECT pg_backend_pid()") == bystander_pid
    assert "librdkafka: FETCH" in server.log()
    assert kafka.brokers not in server.log(), "the stream went round the proxy"


def private_megabytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@measures_memory
def test_prefetch_memory(server, db, kafka, new_stream):
    limit_mb, count = 64, 45_000
    server.configure("kafka_stream.worker_memory", f"{limit_mb}MB")
    topic = kafka.topic(90)
    topic.produce([json.dumps({"id": 1, "padding": "x" * 10_000}).encode()] * count, codec="zstd")
    stream = new_stream(topic=topic, start=False)
    samples = []

    def sampled_status():
        samples.extend(map(private_megabytes, server.workers(db)))
        return stream.status()

    holder = db.session()
    with holder.transaction():
        holder.execute("LOCK items IN SHARE MODE")
        stream.call("start")
        eventually(sampled_status, lambda status: status.blocked_by == [holder.pid])
        # Unchecked, prefetching would take in the whole topic in this time.
        until = db.value("SELECT now()") + timedelta(seconds=3)
        eventually(sampled_status, lambda status: status.messages == 0 and db.value("SELECT now()") > until)
    eventually(sampled_status, lambda status: status.messages == count, timeout=120)
    assert 0 < max(samples) <= limit_mb


def test_column_added_while_running(server, db, stream):
    stream.load(records([0]))
    workers = server.workers(db)
    with stream.topic.flowing() as sent:
        stream.advances()
        with db.promptly():
            db.execute("ALTER TABLE items ADD note text DEFAULT 'none'")
        stream.topic.produce([{"id": -1, "note": "given"}, {"id": -2}, {"id": -3, "note": "given"}])
        stream.advances()
    stream.wait()
    assert db.column("SELECT id FROM items WHERE note = 'given' ORDER BY id") == [-3, -1]
    assert db.column("SELECT id FROM items WHERE note = 'none' ORDER BY id") == [-2, 0, *sent]
    assert server.workers(db) == workers
