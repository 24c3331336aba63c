"""What stands at each offset of a topic, by Kafka's account and by its producer's."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from .feeds import Feed
from .messages import PARTITIONS, Message
from .patience import Violation


@dataclass
class PartitionLog:
    end: int
    committed: dict[int, Message]
    # What compaction has left of them.
    retained: dict[int, Message]


def _serials(messages: list[Any], partition: int) -> dict[int, int]:
    return {each.offset(): int(each.headers()[0][1]) for each in messages if each.partition() == partition}


def read_log(feed: Feed, tally: Counter[str]) -> list[PartitionLog]:
    readable = feed.topic.read()
    everything = feed.topic.read("read_uncommitted") if feed.is_transactional else readable
    logs = []
    for partition, end in zip(range(PARTITIONS), feed.topic.ends(), strict=True):
        sent = [message for message in feed.committed if message.partition == partition]
        serials = _serials(readable, partition)
        # Without transactions, messages take every offset in turn.
        offsets = list(serials if feed.is_transactional else range(end))
        committed = dict(zip(offsets, sent, strict=False))
        retained = {offset: message for offset, message in committed.items() if serials.get(offset) == message.serial}
        if len(offsets) != len(sent) or len(retained) != len(serials if feed.is_compacted else sent):
            raise Violation(f"Kafka itself does not hold what was sent to {feed.topic.name}, partition {partition}")
        aborted = len(_serials(everything, partition)) - len(serials)
        tally.update(
            offsets=end,
            retained=len(retained),
            compacted=len(committed) - len(retained),
            aborted=aborted,
            markers=end - len(committed) - aborted,
        )
        logs.append(PartitionLog(end, committed, retained))
    return logs
