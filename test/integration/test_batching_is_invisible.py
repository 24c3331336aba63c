"""A stream's batches must leave what plain SQL leaves when it applies each message in a transaction of its own.

Each seed draws a target, a mode and messages. Set KAFKA_STREAM_TEST_SEEDS to try more of them.
"""

import json
import os
import random
from dataclasses import dataclass

import psycopg
import pytest

SEEDS = range(int(os.environ.get("KAFKA_STREAM_TEST_SEEDS", "60")))
MODES = ["upsert", "insert", "deduplicate", "upsert", "ignore", "upsert"]
ODD_PLANNING = {
    "enable_nestloop": "off",
    "enable_indexscan": "off",
    "from_collapse_limit": "1",
    "plan_cache_mode": "force_custom_plan",
    "random_page_cost": "10000",
}

# Values are few, so that rows collide.
VALUES = {"a": range(6), "b": ["x", "y", "z"], "u": range(12), "parent": range(8), "version": range(6)}
UNCONVERTIBLE = {"a": "many", "b": "too long", "u": 2**40}
COLUMNS = "id int PRIMARY KEY, a int DEFAULT 1, b varchar(3), u int, parent int, version int"
CONSTRAINTS = [
    "ALTER a SET NOT NULL",
    "ALTER b SET NOT NULL",
    "ADD CHECK (a <> 4)",
    "ADD CHECK (a <> 2 OR b <> 'x')",
    "ADD FOREIGN KEY (parent) REFERENCES parents",
    "ADD FOREIGN KEY (parent) REFERENCES parents DEFERRABLE INITIALLY DEFERRED",
]
# A partitioned table can have none of these.
CONSTRAINTS_ACROSS_ROWS = [
    "ADD UNIQUE (u)",
    "ADD UNIQUE (u) DEFERRABLE INITIALLY DEFERRED",
    "ADD EXCLUDE USING gist (int4range(u, u + 2) WITH &&) WHERE (u IS NOT NULL)",
    "ADD EXCLUDE (u WITH =) DEFERRABLE INITIALLY DEFERRED",
]
PLAIN = f"CREATE TABLE stored ({COLUMNS})"
PARTITIONED = f"""{PLAIN} PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF stored FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF stored FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""
VIEW = "CREATE VIEW shown AS SELECT * FROM stored WHERE a IS DISTINCT FROM 5 WITH CHECK OPTION"
# Whether an update that changes nothing is run at all is not promised, so the trigger passes over those.
AUDIT = """
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
        IF OLD::text IS DISTINCT FROM NEW::text THEN
            INSERT INTO audit (change) VALUES (concat_ws(' ', TG_OP, OLD, NEW));
            IF NEW.a = 3 AND NEW.b = 'z' THEN RAISE 'refused'; END IF;
        END IF;
        RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    END $$;
    CREATE TRIGGER audit {} INSERT OR UPDATE OR DELETE ON stored FOR EACH ROW EXECUTE FUNCTION audit()"""


@dataclass
class Scenario:
    mode: str
    options: dict
    target: str
    setup: list
    messages: list  # Each is a list of rows, or the id that a tombstone has as its key.


def draw_setup(rng, target):
    table = rng.choice([PLAIN, PLAIN, PARTITIONED])
    constraints = rng.sample(CONSTRAINTS, rng.choice([0, 0, 1, 2]))
    if table == PLAIN and rng.random() < 0.45:
        constraints.append(rng.choice(CONSTRAINTS_ACROSS_ROWS))
    setup = [
        "CREATE TABLE parents (id int PRIMARY KEY); INSERT INTO parents SELECT generate_series(0, 6)",
        "CREATE TABLE audit (position serial, change text)",
        table,
        *(f"ALTER TABLE stored {constraint}" for constraint in constraints),
    ]
    if rng.random() < 0.35:
        setup.append(AUDIT.format(rng.choice(["BEFORE", "AFTER"])))
    return [*setup, VIEW] if target == "shown" else setup


def draw_messages(rng):
    keys = rng.choice([4, 15, 50])
    absent = rng.choice([0, 0.2, 0.5])

    def draw_row():
        row = {"id": rng.randrange(keys)}
        for column, values in VALUES.items():
            if rng.random() >= (0.02 if column == "version" else absent):
                row[column] = None if rng.random() < 0.1 else rng.choice(values)
        if rng.random() < 0.03:
            row.update([rng.choice([*UNCONVERTIBLE.items(), ("id", None)])])
        return row

    return [
        rng.randrange(keys) if rng.random() < 0.12 else [draw_row() for _ in range(rng.choice([1, 1, 1, 1, 2, 4]))]
        for _ in range(100)
    ]


def draw_scenario(seed):
    rng = random.Random(seed)
    mode = MODES[seed % len(MODES)]
    target = "shown" if rng.random() < 0.2 else "stored"
    options = {"batch_rows": rng.choice([3, 10, 40, 1000, 1000])}
    if mode == "upsert" and rng.random() < 0.3:
        options["keep_on_null"] = True
    if mode == "upsert" and rng.random() < 0.3:
        options["version_column"] = "version"
    if rng.random() < 0.5:
        options["on_tombstone"] = "delete"
    if target == "shown" and (mode != "insert" or "on_tombstone" in options):
        options["key"] = ["id"]
    return Scenario(mode, options, target, draw_setup(rng, target), draw_messages(rng))


class Rejected(Exception):
    pass


class Model:
    """The manual's rules, in single-row statements."""

    def __init__(self, session, scenario):
        self.session = session
        self.mode = scenario.mode
        self.options = scenario.options
        self.target = f"model.{scenario.target}"

    def accepts(self, message):
        try:
            with self.session.transaction():
                if isinstance(message, list):
                    for row in message:
                        self.write(row)
                elif "on_tombstone" in self.options:
                    self.session.execute(f"DELETE FROM {self.target} WHERE id = %s", message)
        except (
            Rejected,
            psycopg.IntegrityError,
            psycopg.errors.RaiseException,
            psycopg.errors.WithCheckOptionViolation,
        ):
            return False
        return True

    def write(self, row):
        if row.items() & UNCONVERTIBLE.items() or ("version_column" in self.options and row.get("version") is None):
            raise Rejected
        found = self.session.rows(f"SELECT * FROM {self.target} WHERE id = %s", row["id"])
        if self.mode == "insert" or not found:
            values = ", ".join(["%s"] * len(row))
            self.session.execute(f"INSERT INTO {self.target} ({', '.join(row)}) VALUES ({values})", *row.values())
        elif changes := self.changes(found[0]._asdict(), row):
            assignments = ", ".join(f"{column} = %s" for column in changes)
            self.session.execute(f"UPDATE {self.target} SET {assignments} WHERE id = %s", *changes.values(), row["id"])

    def changes(self, stored, row):
        if self.mode == "ignore" or ("version_column" in self.options and row["version"] < stored["version"]):
            return {}
        if self.mode == "deduplicate":
            return {column: value for column, value in row.items() if stored[column] is None}
        return {
            column: value for column, value in row.items() if value is not None or "keep_on_null" not in self.options
        }


def produce(topic, messages):
    producer = topic.kafka.producer({})
    for message in messages:
        if isinstance(message, list):
            producer.produce(topic.name, json.dumps(message if len(message) > 1 else message[0]))
        else:
            producer.produce(topic.name, None, json.dumps({"id": message}))
    assert producer.flush(60) == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_batches_equal_one_message_at_a_time(db, new_stream, topic, seed):
    scenario = draw_scenario(seed)
    print(scenario.mode, scenario.options, *scenario.setup[2:], *enumerate(scenario.messages), sep="\n")
    db.execute("SET synchronous_commit = off")
    if seed % 2 == 0:
        db.configure(ODD_PLANNING)
    for schema in ("model", "streamed"):
        db.execute(
            f"CREATE SCHEMA {schema}; SET search_path = {schema}; {'; '.join(scenario.setup)}; RESET search_path"
        )
    produce(topic, scenario.messages)
    stream = new_stream(None, topic, target=f"streamed.{scenario.target}", mode=scenario.mode, options=scenario.options)
    model = Model(db, scenario)
    rejected = [offset for offset, message in enumerate(scenario.messages) if not model.accepts(message)]
    stream.wait()

    assert stream.offsets() == [len(scenario.messages)]
    assert [letter.message_offset for letter in stream.dead_letters()] == rejected
    for query in ("TABLE {}.stored ORDER BY id", "SELECT change FROM {}.audit ORDER BY position"):
        assert db.rows(query.format("streamed")) == db.rows(query.format("model"))
