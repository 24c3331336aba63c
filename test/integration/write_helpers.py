"""Foreign tables to write to, and what then reaches their topics."""

from typing import Any

from harness import Registry, Session, Topic
from psycopg import sql


class Outlet:
    """A topic, and a profile that has a registry."""

    def __init__(self, db: Session, topic: Topic, registry: Registry) -> None:
        self.db = db
        self.topic = topic
        self.profile = registry.profile(db)

    def table(self, columns: str, name: str = "sent", partition: str = "", **options: str) -> None:
        listed = ", ".join(
            f'"{key}" {sql.quote(value)}' for key, value in {"topic": self.topic.name, **options}.items()
        )
        self.db.execute(
            f"CREATE FOREIGN TABLE {name} {partition or f'({columns})'} SERVER {self.profile} OPTIONS ({listed})"
        )

    def drain(self) -> None:
        self.db.execute("SELECT kafka_outbox_wait()")

    def messages(self) -> list[Any]:
        """All that has been committed, as another client reads it, partition by partition."""
        self.drain()
        return self.topic.read()

    def values(self) -> list[bytes | None]:
        return [message.value() for message in self.messages()]
