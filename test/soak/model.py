"""What a stream must leave behind: the result of applying each message alone."""

from collections import Counter
from typing import Any

from .messages import Kind, Message
from .streams import COLUMNS, Stream

Rows = Counter[tuple[Any, ...]]


class Model:
    def __init__(self, stream: Stream) -> None:
        self.counters: Counter[tuple[int, str]] = Counter()
        self.dead_letters: dict[tuple[int, int], bytes | None] = {}
        self._stream = stream
        self._rows: dict[int, dict[str, Any]] = {}

    def rows(self) -> Rows:
        return Counter(tuple(map(row.get, COLUMNS)) for row in self._rows.values())

    def truncate(self) -> None:
        self._rows.clear()

    def read(self, messages: dict[int, Message], start: int, end: int) -> None:
        for offset in range(start, end):
            if message := messages.get(offset):
                outcome = self._apply(message, offset)
                self.counters[message.partition, "messages"] += 1
                self.counters[message.partition, outcome] += 1
                self.dead_letters.pop((message.partition, offset), None)
                if outcome == "rejected":
                    self.dead_letters[message.partition, offset] = message.value

    def _apply(self, message: Message, offset: int) -> str:
        """Returns the counter that the message goes to."""
        if message.kind is Kind.TOMBSTONE:
            if not self._stream.deletes:
                return "skipped"
            self._rows.pop(message.id, None)
            return "rows"
        if message.kind is not Kind.GOOD:
            return "rejected"
        key = message.id if self._stream.has_key else len(self._rows)
        row = message.fields | {"part": message.partition, "pos": offset}
        stored = self._rows.get(key)
        if stored is None:
            self._rows[key] = row
        elif self._stream.mode == "insert":
            return "rejected"
        elif self._stream.mode == "upsert":
            stored.update(row)
        elif self._stream.mode == "deduplicate":
            stored.update({column: value for column, value in row.items() if stored.get(column) is None})
        return "rows"
