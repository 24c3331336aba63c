"""Moving the leadership of partitions between live brokers."""

import socket
import struct
from concurrent.futures import wait
from random import Random

from confluent_kafka import ElectionType, TopicPartition

from .brokers import Brokers
from .patience import PATIENCE, await_that

ALTER_PARTITION_REASSIGNMENTS = 45
NO_TAGS = b"\0"


def _array(items: list[bytes]) -> bytes:
    return bytes([len(items) + 1]) + b"".join(items)


def _reorder_replicas(broker: str, topic: str, orders: dict[int, list[int]]) -> None:
    """librdkafka lacks this request, and Kafka's own tool takes seconds to start."""
    partitions = [
        number.to_bytes(4) + _array([replica.to_bytes(4) for replica in order]) + NO_TAGS
        for number, order in orders.items()
    ]
    name = bytes([len(topic) + 1]) + topic.encode()
    header = struct.pack(">hhih", ALTER_PARTITION_REASSIGNMENTS, 0, 0, -1) + NO_TAGS
    request = header + (PATIENCE * 1000).to_bytes(4) + _array([name + _array(partitions) + NO_TAGS]) + NO_TAGS
    host, port = broker.split(":")
    with socket.create_connection((host, int(port)), PATIENCE) as connection:
        connection.sendall(len(request).to_bytes(4) + request)
        connection.recv(1)


def move_leaders(brokers: Brokers, random: Random) -> str:
    """Gives each partition of one topic, which may be a coordinator's, another leader. Returns the topic."""
    admin = brokers.kafka.admin
    topics = admin.list_topics(timeout=PATIENCE).topics
    topic = random.choice(sorted(topics))
    orders = {}
    for number, partition in sorted(topics[topic].partitions.items()):
        followers = sorted(set(partition.replicas) - {partition.leader})
        first = random.choice(followers)
        orders[number] = [first, *sorted(set(partition.replicas) - {first})]
    _reorder_replicas(random.choice(brokers.direct), topic, orders)

    def elect() -> bool:
        wait([admin.elect_leaders(ElectionType.PREFERRED, [TopicPartition(topic, number) for number in orders])])
        partitions = admin.list_topics(topic, timeout=PATIENCE).topics[topic].partitions
        return all(partitions[number].leader == order[0] for number, order in orders.items())

    await_that(f"{topic} has its new leaders", elect)
    return topic
