"""What it costs to refuse an input that is past a limit."""

import re
from dataclasses import dataclass

import psycopg
from large_inputs import MIB, memory_cap
from stated_limits import LIMITS, Limit

from . import decoding
from .processes import Cost, cost_to


@dataclass(frozen=True)
class Workload:
    name: str
    target_seconds: float


def refusal(limit: Limit) -> Cost:
    with decoding.prepared(limit.past_it()) as (pid, decode), memory_cap(pid, limit.cap_mib * MIB):
        with cost_to(pid) as cost:
            try:
                outcome = f"it gave {decode()} rows"
            except psycopg.Error as error:
                outcome = str(error)
        if not re.search(limit.error, outcome):
            raise SystemExit(f"{limit.name} was not refused as it should be: {outcome}")
        return cost


def measure() -> dict[str, Cost]:
    return {limit.name: refusal(limit) for limit in LIMITS}
