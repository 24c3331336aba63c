"""What users do to a stream and its table while it loads. Each step may be repeated, as an outage can cut it off."""

from typing import Any

from psycopg.types.json import Jsonb

from .fault import Fault, Strike
from .patience import Violation
from .streams import PROFILE, ROW_AS_JSON

DDL = [
    ["ALTER TABLE {0} ADD IF NOT EXISTS extra int DEFAULT 7", "ALTER TABLE {0} DROP IF EXISTS extra"],
    ["CREATE INDEX IF NOT EXISTS {0}_serial ON {0} (serial)", "DROP INDEX IF EXISTS {0}_serial"],
    ["ALTER TABLE IF EXISTS {0} RENAME TO {0}_renamed", "ALTER TABLE IF EXISTS {0}_renamed RENAME TO {0}"],
    ["ALTER TABLE {0} ALTER serial TYPE numeric", "ALTER TABLE {0} ALTER serial TYPE bigint"],
    ["VACUUM FULL {0}"],
]


def _run(strike: Strike, statement: str, *parameters: Any) -> None:
    def attempt() -> None:
        with strike.promptly(statement):
            strike.client.execute(statement, *parameters)

    strike.client.insist(attempt)


def change_table(strike: Strike) -> str:
    first, *others = (statement.format(strike.stream.name) for statement in strike.random.choice(DDL))
    _run(strike, first)
    for statement in others:
        strike.linger(1)
        _run(strike, statement)
    return first


def lock_table(strike: Strike) -> None:
    def attempt() -> None:
        with strike.client.transaction():
            with strike.promptly("LOCK TABLE"):
                strike.client.execute(f"LOCK TABLE {strike.stream.name}")
            strike.linger()

    strike.client.insist(attempt)


def alter_stream(strike: Strike) -> str:
    choices: dict[str, list[Any]] = {"workers": [1, 2, 3], "batch_rows": [40, None], "batch_interval": ["200ms", None]}
    options = {name: strike.random.choice(values) for name, values in choices.items()}
    _run(strike, "SELECT kafka_stream_alter(%s, options => %s)", strike.stream.name, Jsonb(options))
    return str(options)


def alter_profile(strike: Strike) -> None:
    brokers = ",".join(proxy.address for proxy in strike.random.sample(strike.rig.brokers.proxies, 3))
    _run(strike, "SELECT kafka_profile_alter(%s, brokers => %s)", PROFILE, brokers)


def _halt(strike: Strike, function: str) -> None:
    name = strike.stream.name
    query = f"""
        SELECT sum(next_offset) AS offsets, sum(messages) AS messages, (SELECT sum(serial) FROM {name}) AS serials
        FROM kafka_stream.offsets WHERE stream = '{name}'"""
    _run(strike, f"SELECT {function}(%s)", name)
    before = strike.client.insist(lambda: tuple(strike.client.row(query)))
    strike.linger()
    after = strike.client.insist(lambda: tuple(strike.client.row(query)))
    _run(strike, "SELECT kafka_stream_resume(%s)", name)
    if after != before:
        raise Violation(f"{name}: a batch committed after {function}: {before} became {after}")


def pause_stream(strike: Strike) -> None:
    _halt(strike, "kafka_stream_pause")


def stop_stream(strike: Strike) -> None:
    _halt(strike, "kafka_stream_stop")


def roll_back_a_call(strike: Strike) -> str:
    call = strike.random.choice(["kafka_stream_drop(%s)", "kafka_stream_stop(%s)", "kafka_offset_reset(%s, 'latest')"])

    def attempt() -> None:
        with strike.client.transaction(rollback=True):
            strike.client.execute(f"SELECT {call}", strike.stream.name)
            strike.linger(0.6)

    strike.client.insist(attempt)
    return call.partition("(")[0]


def _reset(strike: Strike, position: str, truncates: bool = False) -> None:
    client, name = strike.client, strike.stream.name
    with client.transaction():
        rows = "NULL"
        if truncates:
            with strike.promptly("LOCK TABLE"):
                client.execute(f"LOCK TABLE {name}")
            rows = f"(SELECT coalesce(json_agg({ROW_AS_JSON}), '[]') FROM {name})"
        client.execute(f"""
            INSERT INTO resets (stream, moves, truncated_rows)
            SELECT '{name}', jsonb_agg(ARRAY[partition, next_offset, consume_from]), {rows}
            FROM kafka_offset_reset('{name}', '{position}')""")
        if truncates:
            client.execute(f"TRUNCATE {name}")


def rewind_stream(strike: Strike) -> None:
    query = """
        SELECT string_agg(partition || ':' || greatest(next_offset - %s, 0), ',')
        FROM kafka_stream.offsets WHERE stream = %s"""
    distance = strike.random.randint(1, 100)
    strike.client.insist(lambda: _reset(strike, strike.client.value(query, distance, strike.stream.name)))


def reload_stream(strike: Strike) -> None:
    """The truncated rows are kept for the checker. It could not tell what they should be after a compaction."""
    truncates = not strike.rig.feeds[strike.stream.topic].is_compacted
    strike.client.insist(lambda: _reset(strike, "earliest", truncates))


ADMIN_FAULTS = [
    Fault(change_table, 7, "stream"),
    Fault(lock_table, 2, "stream"),
    Fault(alter_stream, 6, "stream"),
    Fault(alter_profile, 1),
    Fault(pause_stream, 5, "stream"),
    Fault(stop_stream, 2, "stream"),
    Fault(roll_back_a_call, 3, "stream"),
    Fault(rewind_stream, 5, "stream"),
    Fault(reload_stream, 1, "stream"),
]
