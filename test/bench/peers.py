"""What people do without the extension: kcat piped into psql."""

import subprocess
from dataclasses import dataclass

from .topics import Topic

# With its default queue, kcat stops fetching for a second whenever psql falls behind.
KCAT_SETTINGS = ("queued.min.messages=10000000", "queued.max.messages.kbytes=2097151", "fetch.wait.max.ms=10")


@dataclass(frozen=True)
class Peer:
    name: str
    statements: tuple[str, ...]

    def load(self, topic: Topic) -> None:
        # Given a count, kcat exits at the last message instead of waiting to learn that it was the last.
        kcat = ["kcat", "-C", "-q", "-b", topic.brokers, "-t", topic.name, "-o", "beginning", "-c", str(topic.messages)]
        kcat += [f"-X{setting}" for setting in KCAT_SETTINGS]
        psql = ["psql", "--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1"]
        psql += [f"--command={statement}" for statement in self.statements]
        with subprocess.Popen(kcat, stdout=subprocess.PIPE) as consumer:
            subprocess.run(psql, stdin=consumer.stdout, check=True)


COPY_CSV = Peer("kcat, COPY", ("COPY target FROM STDIN (FORMAT csv)",))

# The staging table is temporary, so the peer too writes each row to the WAL only once.
COPY_JSON_ORDERS = Peer(
    "kcat, COPY to jsonb, INSERT",
    (
        "CREATE TEMPORARY TABLE staging (doc jsonb)",
        r"COPY staging FROM STDIN (FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')",
        """INSERT INTO target
           SELECT (doc->'id')::int, doc->>'city', (doc->'amount')::numeric, (doc->'paid')::bool,
                  to_timestamp((doc->'placed_at')::bigint), to_timestamp((doc->'paid_at')::bigint / 1e3::float8),
                  to_timestamp((doc->'shipped_at')::bigint / 1e6::float8)
           FROM staging""",
    ),
)
