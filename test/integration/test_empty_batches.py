"""Compaction keeps the header of each recent producer's last batch, so a log can have long runs with no message."""

import socket
import struct
import time

from harness import eventually, records


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def sized(data, length_bytes):
    return len(data).to_bytes(length_bytes) + data


def first_batch_of(producer_id):
    """One message, whose key is "k" and whose value is {}."""
    now = int(time.time() * 1000)
    checked = struct.pack(">hiqqqhii", 0, 0, now, now, producer_id, 0, 0, 1) + b"\x12\0\0\0\x02k\x04{}\0"
    return bytes(8) + sized(struct.pack(">ibI", -1, 2, crc32c(checked)) + checked, 4)


def produce_once_each(topic, producer_ids):
    """In version 3 of the protocol, as that many real producers would take minutes to start."""
    host, port = topic.kafka.brokers.split(":")
    start = struct.pack(">hhihhhii", 0, 3, 0, -1, -1, -1, 30_000, 1) + sized(topic.name.encode(), 2)
    with socket.create_connection((host, port)) as broker, broker.makefile("rb") as answers:
        for producer_id in producer_ids:
            broker.sendall(sized(start + struct.pack(">ii", 1, 0) + sized(first_batch_of(producer_id), 4), 4))
            answers.read(int.from_bytes(answers.read(4)))


def test_a_long_run_of_emptied_batches_is_passed(kafka, new_stream):
    topic = kafka.topic(config={"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "60000"})
    produce_once_each(topic, range(10**9, 10**9 + 1000))
    topic.produce(records([1]), key="k")
    # A later time starts a new segment, and only closed ones are compacted.
    topic.produce(records([2]), key="other", timestamp=int(time.time() * 1000) + 120_000)
    eventually(lambda: [message.offset() for message in topic.read()], [1000, 1001])

    # librdkafka complains only of a fetch that ends with a whole batch, and these have 61 bytes.
    stream = new_stream(topic=topic, options={"kafka": {"fetch.max.bytes": 40 * 61}})
    stream.wait("15 s")
    assert (stream.ids(), stream.events("error")) == ([1, 2], [])
