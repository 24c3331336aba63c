"""The streams under test, and their tables."""

from dataclasses import dataclass, field
from typing import Any

from integration.harness import Session

PROFILE = "soak"
COLUMNS = ("id", "serial", "amount", "note", "part", "pos")
ROW_AS_JSON = f"json_build_array({', '.join(COLUMNS)})"
# At a modest rate, only this makes a fault likely to find a batch written and not yet committed.
LINGERING = {"then": ["SELECT pg_sleep(0.08)"]}
DELETING = {"on_tombstone": "delete"}


@dataclass(frozen=True)
class Stream:
    name: str
    topic: str
    mode: str
    has_key: bool = True
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def deletes(self) -> bool:
        return "on_tombstone" in self.options

    def create(self, session: Session) -> None:
        session.execute(f"""
            CREATE TABLE {self.name} (
                id bigint {"PRIMARY KEY" if self.has_key else ""}, serial bigint, amount int CHECK (amount >= 0),
                note text, part int, pos bigint)""")
        session.call(
            "kafka_stream_create",
            *(self.name, self.topic, self.name),
            profile=PROFILE,
            format="avro" if self.topic == "avro" else "json",
            mode=self.mode,
            mapping={"part": "@partition", "pos": "@offset"},
            options=self.options,
        )


STREAMS = (
    Stream("appended", "transactional", "insert", False, {"workers": 2}),
    Stream("upserted", "transactional", "upsert", True, {"workers": 2} | DELETING | LINGERING),
    Stream("deduplicated", "plain", "deduplicate", True, LINGERING),
    Stream("ignored", "plain", "ignore", True, {"consumer_group": "mirror"}),
    Stream("latest", "compacted", "upsert", True, DELETING),
    Stream("history", "compacted", "insert", False, LINGERING),
    Stream("decoded", "avro", "insert", True, LINGERING),
)

# A reset is noted in its own transaction, so the checker knows of exactly those that committed.
RESETS = "CREATE TABLE resets (number bigserial, stream text, moves jsonb, truncated_rows json)"
