"""How long the worst messages within the limits can keep a process from noticing a cancel or a shutdown."""

import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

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
    proto_map,
    proto_message,
)

from . import database, decoding
from .processes import Cost, cost_to, cpu_seconds

DURATION = {"type": "fixed", "name": "Duration", "size": 12, "logicalType": "duration"}


def _letters(count: int) -> bytes:
    return random.Random(1).randbytes(count).translate(b"ACGT" * 64)


WORST: dict[str, Callable[[], Input]] = {
    "JSON objects one after another": lambda: Input(b'{"a":1}' * 9_000_000, "a int"),
    "JSON names, into jsonb": lambda: json_field(b"{" + numbered(b'"%07d":0', 5_000_000) + b"}"),
    "JSON names, unmapped": lambda: Input(b'{"a":1,' + listed(b'"A_b":0', 8_000_000) + b"}", "a int, z_z int"),
    "an array literal": lambda: json_field(b'"{' + listed(b"1", 20_000_000) + b'}"', "int[]"),
    "a JSON array of numerics": lambda: json_array(b"1.5e9", 9_999_000, "numeric[]"),
    "Connect's decimals": lambda: connect_decimals(32, 1_400_000),
    "CSV lines": lambda: Input(b"1\n" * 14_000_000, "a int", "csv", {"a": "$[0]"}),
    "CSV fields": lambda: Input(b"1" + b"," * 11_000_000, "a int", "csv", {"a": "$[0]"}),
    "Avro decimals": lambda: avro_decimals(32, 2_000_000),
    "Avro durations": lambda: avro_array(DURATION, b"\x55" * 12, 5_500_000),
    "Avro control characters, into json": lambda: avro_field("string", avro_bytes(b"\1" * 63 * MIB), "json"),
    "a Protobuf map": lambda: proto_map(3_300_000, b"same_key%07d"),
    "Protobuf floats": lambda: proto_message("repeated float a = 1;", delimited(b"\x55" * 4 * 9_999_000)),
    "text that is slow to compress, stored": lambda: replace(json_field(b'"%b"' % _letters(63 * MIB), "text"), is_stored=True),
    "Avro decimals, stored": lambda: replace(avro_decimals(32, 2_000_000), is_stored=True),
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


def _measure(given: Input) -> Result:
    """A request to log memory contexts is served wherever a cancel would be, and lets the work go on."""
    log_path = Path(os.environ["KAFKA_STREAM_SANDBOX"]) / "postgres.log"
    longest = 0.0
    with decoding.prepared(given) as (pid, decode), database.connect() as other, log_path.open("rb") as log:
        log.seek(0, os.SEEK_END)
        with cost_to(pid) as cost, ThreadPoolExecutor() as threads:
            decoded = threads.submit(decode)
            while not decoded.done():
                asked_at, logged = cpu_seconds(pid), b""
                other.execute("SELECT pg_log_backend_memory_contexts(%s)", [pid])
                while b"Grand total" not in logged:
                    time.sleep(0.05)
                    logged += log.read()
                longest = max(longest, cpu_seconds(pid) - asked_at)
            decoded.result()
    return Result(len(given.value), cost, longest)


def measure() -> dict[str, Result]:
    results = {}
    for name, make in WORST.items():
        print(f"cancel: {name}", file=sys.stderr)
        results[name] = _measure(make())
    return results
