"""The verdict on a campaign, once its load has ended."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import psycopg
from integration.harness import Session

from .log import PartitionLog, read_log
from .model import Model
from .outbox import check_published
from .patience import PATIENCE, Violation
from .rig import Rig
from .streams import COLUMNS, STREAMS, Stream


def _compare(what: str, found: Counter[Any], least: Counter[Any], most: Counter[Any]) -> Iterator[str]:
    for fault, which in {"missing": least - found, "unexpected": found - most}.items():
        if which:
            yield f"{what} {fault}: {which.total()}, such as {list(which)[:3]}"


def _check_stream(session: Session, stream: Stream, logs: list[PartitionLog], tally: Counter[str]) -> Iterator[str]:
    """A stream may or may not have seen what is now compacted, so two models bound it. Elsewhere they are equal."""
    least, most = Model(stream), Model(stream)
    positions = [0] * len(logs)

    def advance(partition: int, end: int) -> None:
        least.read(logs[partition].retained, positions[partition], end)
        most.read(logs[partition].committed, positions[partition], end)

    query = "SELECT moves, truncated_rows FROM resets WHERE stream = %s ORDER BY number"
    for moves, truncated_rows in session.rows(query, stream.name):
        for partition, reached, resumed in moves:
            advance(partition, reached)
            positions[partition] = resumed
        if truncated_rows is not None:
            yield from _compare("truncated rows", Counter(map(tuple, truncated_rows)), least.rows(), most.rows())
            tally["rows compared"] += len(truncated_rows)
            least.truncate()
            most.truncate()

    counters: Counter[tuple[int, str]] = Counter()
    offsets = session.rows("SELECT * FROM kafka_stream.offsets WHERE stream = %s", stream.name)
    if len(offsets) != len(logs):
        yield f"it has offsets for {len(offsets)} of {len(logs)} partitions"
    for stored in offsets:
        log = logs[stored.partition]
        advance(stored.partition, log.end)
        if not max(log.committed, default=-1) < stored.next_offset <= log.end:
            yield f"partition {stored.partition} is at offset {stored.next_offset}, and ends at {log.end}"
        if stored.messages != stored.rows + stored.skipped + stored.rejected:
            yield f"the counters of partition {stored.partition} do not add up"
        for counter in ("messages", "rows", "skipped", "rejected"):
            counters[stored.partition, counter] = getattr(stored, counter)
        tally.update(loaded=stored.rows, skipped=stored.skipped, rejected=stored.rejected)
    yield from _compare("counts", counters, least.counters, most.counters)

    rows = Counter(map(tuple, session.rows(f"SELECT {', '.join(COLUMNS)} FROM {stream.name}")))
    tally["rows compared"] += rows.total()
    yield from _compare("rows", rows, least.rows(), most.rows())

    query = "SELECT partition, message_offset, value FROM kafka_stream.dead_letters WHERE stream = %s"
    letters = Counter(((partition, offset), value) for partition, offset, value in session.rows(query, stream.name))
    expected = Counter(most.dead_letters.items())
    yield from _compare("dead letters", letters, expected, expected)


def _check_all(rig: Rig, session: Session, tally: Counter[str]) -> Iterator[str]:
    # Reading waits for the last transaction's markers, without which a stream could seem to have caught up.
    logs = {name: read_log(feed, tally) for name, feed in rig.feeds.items()}
    session.execute("SET statement_timeout = 0")
    for stream in STREAMS:
        session.call("kafka_stream_wait", stream.name, f"{PATIENCE} s")
        for finding in _check_stream(session, stream, logs[stream.topic], tally):
            yield f"{stream.name}: {finding}"
    session.call("kafka_outbox_wait", f"{PATIENCE} s")
    for topic in rig.published.values():
        yield from check_published(session, topic, rig.registry, tally)
    tally["rolled back"] = sum(writer.rolled_back for writer in rig.writers)


def check(rig: Rig) -> tuple[list[str], Counter[str]]:
    """Returns what is wrong, and counts of what was checked."""
    findings = list(dict.fromkeys(rig.violations))
    tally: Counter[str] = Counter()
    try:
        with rig.client() as client:
            findings += _check_all(rig, client, tally)
    except (psycopg.Error, Violation) as error:
        findings.append(f"the check could not finish: {error}")
    return findings + [f"the server crashed: {line}" for line in rig.pair.unexpected_crashes()], tally
