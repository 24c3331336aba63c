"""How long the worst messages within the limits can keep a process from noticing a cancel or a shutdown."""

import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from confluent_kafka import Producer
from large_inputs import (
    MIB,
    Input,
    avro_array,
    avro_bytes,
    avro_decimals,
    avro_field,
    connect_decimals,
    delimited,
    json_array,
    json_field,
    listed,
    numbered,
    one_field_everywhere,
    proto_map,
    proto_message,
)

from . import database, decoding, stream
from .datasets import JSON_ORDERS
from .processes import Cost, cost_to, cpu_seconds, end_workers
from .topics import empty_topic

DURATION = {"type": "fixed", "name": "Duration", "size": 12, "logicalType": "duration"}


def _letters(count: int) -> bytes:
    return random.Random(1).randbytes(count).translate(b"ACGT" * 64)


WORST: dict[str, Callable[[], Input]] = {
    "JSON objects one after another": lambda: Input(b'{"a":1}' * 9_000_000, "a int"),
    "JSON names, into jsonb": lambda: json_field(b"{" + numbered(b'"%07d":0', 5_000_000) + b"}"),
    "JSON names, unmapped": lambda: Input(b'{"a":1,' + listed(b'"A_b":0', 8_000_000) + b"}", "a int, z_z int"),
    "an array literal": lambda: json_field(b'"{' + listed(b"1", 20_000_000) + b'}"', "int[]"),
    "a JSON array of numerics": lambda: json_array(b"1.5e9", 9_999_000, "numeric[]"),
    "one number in many columns": lambda: one_field_everywhere(b"0." + b"7" * 60 * MIB, 50, "float8"),
    "Connect's decimals": lambda: connect_decimals(32, 1_400_000),
    "CSV lines": lambda: Input(b"1\n" * 14_000_000, "a int", "csv", {"a": "$[0]"}),
    "CSV fields": lambda: Input(b"1" + b"," * 11_000_000, "a int", "csv", {"a": "$[0]"}),
    "Avro decimals": lambda: avro_decimals(32, 2_000_000),
    "Avro durations": lambda: avro_array(DURATION, b"\x55" * 12, 5_500_000),
    "Avro control characters, into json": lambda: avro_field("string", avro_bytes(b"\1" * 63 * MIB), "json"),
    "a Protobuf map": lambda: proto_map(3_300_000, b"same_key%07d"),
    "Protobuf floats": lambda: proto_message("repeated float a = 1;", delimited(b"\x55" * 4 * 9_999_000)),
    "text that is slow to compress, stored": lambda: replace(
        json_field(b'"%b"' % _letters(63 * MIB), "text"), is_stored=True
    ),
    "Avro decimals, stored": lambda: replace(avro_decimals(32, 2_000_000), is_stored=True),
}

KEYED = "a int PRIMARY KEY"

# With the stream's mode.
WORST_TO_LOAD: dict[str, tuple[str, Callable[[], Input]]] = {
    "many rows, inserted": ("insert", lambda: Input(b'{"a":1}' * 9_000_000, "a int")),
    "many keys, upserted": ("upsert", lambda: Input(numbered(b'{"a":%d}', 4_500_000, b""), KEYED)),
    "one key, upserted": ("upsert", lambda: Input(b'{"a":1}' * 9_000_000, KEYED)),
    "a dead letter": ("insert", lambda: Input(_letters(8192) * 25_000)),
}


@dataclass(frozen=True)
class Workload:
    name: str
    target_seconds: float


@dataclass(frozen=True)
class Result:
    message_bytes: int
    whole: Cost
    deaf_cpu_seconds: float


def _measure(given: Input, pid: int, work: Callable[[], object]) -> Result:
    """A request to log memory contexts is served wherever a cancel would be, and lets the work go on."""
    log_path = Path(os.environ["KAFKA_STREAM_SANDBOX"]) / "postgres.log"
    longest = 0.0
    with database.connect() as other, log_path.open("rb") as log:
        log.seek(0, os.SEEK_END)
        with cost_to(pid) as cost, ThreadPoolExecutor() as threads:
            working = threads.submit(work)
            while not working.done():
                asked_at, logged = cpu_seconds(pid), b""
                other.execute("SELECT pg_log_backend_memory_contexts(%s)", [pid])
                while b"Grand total" not in logged:
                    time.sleep(0.05)
                    logged += log.read()
                longest = max(longest, cpu_seconds(pid) - asked_at)
            working.result()
    return Result(len(given.value), cost, longest)


def _in_session(make: Callable[[], Input]) -> Result:
    given = make()
    with decoding.prepared(given) as (pid, decode):
        return _measure(given, pid, decode)


def _in_worker(mode: str, make: Callable[[], Input]) -> Result:
    given, room = make(), 256 * MIB
    with database.connect() as connection, empty_topic(1, {"max.message.bytes": str(room)}) as topic:
        producer = Producer({"bootstrap.servers": topic.brokers, "message.max.bytes": room, "compression.type": "gzip"})

        def load(value: bytes | None) -> None:
            producer.produce(topic.name, value)
            if producer.flush(600) > 0:
                raise SystemExit("the broker has not taken the message")
            stream.wait(connection)

        end_workers(connection)
        given.create_table(connection, "target")
        with stream.created(connection, topic, JSON_ORDERS, mode=mode):
            load(None)
            (pid,) = stream.worker_pids(connection)
            result = _measure(given, pid, lambda: load(given.value))
            if database.scalar(connection, "SELECT messages FROM kafka_stream.status") != 2:
                raise SystemExit("the broker has refused the message")
        database.drop_tables(connection)
        return result


CASES = {name: partial(_in_session, make) for name, make in WORST.items()} | {
    f"in a worker: {name}": partial(_in_worker, *case) for name, case in WORST_TO_LOAD.items()
}


def measure() -> dict[str, Result]:
    results = {}
    for name, run in CASES.items():
        print(f"cancel: {name}", file=sys.stderr)
        results[name] = run()
    return results
