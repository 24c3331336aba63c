"""A stream as its user sees it."""

from typing import Any

from .database import Session
from .kafka import Topic
from .polling import eventually


class Stream:
    """Its target is the table of the same name, unless `create` is told otherwise."""

    def __init__(self, session: Session, name: str, topic: Topic) -> None:
        self.session = session
        self.name = name
        self.topic = topic

    def create(self, **arguments: Any) -> "Stream":
        defaults = {"topic": self.topic.name, "target": self.name}
        if "profile" not in arguments:
            defaults["brokers"] = self.topic.kafka.brokers
        self.call("create", **{**defaults, **arguments})
        return self

    def call(self, verb: str, /, **arguments: Any) -> None:
        """Calls kafka_stream_VERB: pause, resume, stop, start, skip, alter, drop..."""
        self.session.call(f"kafka_stream_{verb}", self.name, **arguments)

    def wait(self, timeout: str = "30 s") -> None:
        self.call("wait", timeout=timeout)

    def load(self, values: list[Any], **fields: Any) -> None:
        """Produces, and waits until that is accounted for."""
        self.topic.produce(values, **fields)
        self.wait()

    def reset(self, position: str, dry_run: bool = False) -> list[Any]:
        return self.session.call("kafka_offset_reset", self.name, position, dry_run)

    def status(self) -> Any:
        return self.session.row("SELECT * FROM kafka_stream.status WHERE stream = %s", self.name)

    def reaches(self, state: str | None = None, timeout: float = 30, **columns: Any) -> Any:
        """Waits until status has this state and these values, and returns that row."""
        __tracebackhide__ = True
        wanted = {"state": state, **columns} if state else columns
        return eventually(self.status, lambda status: wanted.items() <= status._asdict().items(), timeout)

    def advances(self) -> None:
        """Waits for one more batch to commit."""
        __tracebackhide__ = True
        before = self.status().messages
        eventually(self.status, lambda status: status.messages > before)

    def counters(self) -> dict[str, int]:
        status = self.status()
        return {name: getattr(status, name) for name in ("messages", "rows", "skipped", "rejected")}

    def ids(self) -> list[int]:
        return self.session.column(f"SELECT id FROM {self.name} ORDER BY id")

    def offsets(self) -> list[int]:
        return [row.next_offset for row in self._rows_of("offsets", "topic, partition")]

    def pids(self) -> set[int]:
        return {row.pid for row in self._rows_of("partitions", "partition")} - {None}

    def dead_letters(self) -> list[Any]:
        return self._rows_of("dead_letters", "topic, partition, message_offset")

    def events(self, kind: str) -> list[Any]:
        return [event for event in self._rows_of("events", "id") if event.kind == kind]

    def _rows_of(self, relation: str, order: str) -> list[Any]:
        return self.session.rows(f"SELECT * FROM kafka_stream.{relation} WHERE stream = %s ORDER BY {order}", self.name)
