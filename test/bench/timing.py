"""Elapsed time, and the CPU time that the whole machine spent meanwhile."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


def _machine_busy_seconds() -> float:
    user, nice, system, _idle, _iowait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Timings:
    seconds: list[float] = field(default_factory=list)
    busy_seconds: list[float] = field(default_factory=list)

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds)

    @contextmanager
    def run(self) -> Iterator[None]:
        busy, started = _machine_busy_seconds(), time.perf_counter()
        yield
        self.seconds.append(time.perf_counter() - started)
        self.busy_seconds.append(_machine_busy_seconds() - busy)
