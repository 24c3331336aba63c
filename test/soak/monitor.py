"""Who is making progress."""

import time

import psycopg

from .outbox import FORMATS
from .rig import Rig
from .servers import Client, is_outage
from .streams import STREAMS, Stream

# A stream that has committed this recently is loading.
RECENT = 1.5
PROGRESS = """
    SELECT stream, partition, messages FROM kafka_stream.offsets
    UNION ALL
    SELECT topic, 0, min(id) FROM kafka_stream.outbox GROUP BY topic"""
TROUBLE = """
    SELECT stream, state, lag, last_error FROM kafka_stream.status WHERE stream = ANY(%s)
    UNION ALL
    SELECT topic, state, messages, last_error FROM kafka_stream.outbox_status WHERE topic = ANY(%s)"""
STUCK = """
    SELECT stream, error FROM kafka_stream.controls WHERE wanted = 'failed'
    UNION ALL
    SELECT 'outbox', held FROM kafka_stream.publishers WHERE held IS NOT NULL"""


class Monitor:
    """Follows each partition of each stream, and each topic of the outbox."""

    def __init__(self, rig: Rig, client: Client) -> None:
        self._rig = rig
        self._client = client
        self._marks: dict[tuple[str, int], int] = {}
        self._moved_at: dict[tuple[str, int], float] = {}

    def step(self) -> None:
        try:
            marks = {(name, partition): mark for name, partition, mark in self._client.rows(PROGRESS)}
            stuck = self._client.rows(STUCK)
        except psycopg.Error as error:
            if not is_outage(error):
                raise
            return
        self._rig.violations += [f"{name}: needs a person: {error}" for name, error in stuck]
        moved = [place for place, mark in marks.items() if self._marks.get(place) != mark]
        drained = [(topic, 0) for topic in FORMATS if (topic, 0) not in marks]
        self._moved_at = self._moved_at | dict.fromkeys(moved + drained, time.monotonic())
        self._marks = marks

    def loading(self, since: float = 0) -> list[Stream]:
        since = max(since, time.monotonic() - RECENT)
        names = {name for (name, _), at in self._moved_at.items() if at > since}
        return [stream for stream in STREAMS if stream.name in names]

    def still_since(self, moment: float) -> list[str]:
        return sorted({name for (name, _), at in self._moved_at.items() if at < moment})

    def explain(self, names: list[str]) -> str:
        with self._rig.client() as client:
            states = client.insist(lambda: client.rows(TROUBLE, names, names))
        silences = {name: round(time.monotonic() - feed.delivered_at) for name, feed in self._rig.feeds.items()}
        return f"{[tuple(state) for state in states]}; seconds since each topic was last fed: {silences}"
