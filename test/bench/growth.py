"""Whether ten times the size costs about ten times as much."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from large_inputs import Input

from . import decoding
from .growth_inputs import INPUTS
from .growth_streams import STREAMS
from .processes import Cost, cost_to

FACTOR = 10


@dataclass(frozen=True)
class Workload:
    name: str
    tolerated_ratio: float
    """More than FACTOR, as sorting and the processor's caches make large inputs somewhat dearer."""


@dataclass(frozen=True)
class Result:
    size: int
    small: Cost
    large: Cost


def _decode(make: Callable[[int], Input], size: int) -> Cost:
    with decoding.prepared(make(size)) as (pid, decode), cost_to(pid) as cost:
        decode()
    return cost


CASES = {name: (size, partial(_decode, make)) for name, (size, make) in INPUTS.items()} | STREAMS


def measure() -> dict[str, Result]:
    results = {}
    for name, (size, cost_of) in CASES.items():
        print(f"growth: {name}", file=sys.stderr)
        results[name] = Result(size, cost_of(size), cost_of(FACTOR * size))
    return results
