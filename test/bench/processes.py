"""What one of the server's processes uses."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from large_inputs import kilobytes_of

from .database import Connection


def pids_of(connection: Connection, kind: str = "%") -> list[int]:
    """The extension's processes, or only each "worker" or "launcher"."""
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE %s ORDER BY pid"
    return [pid for (pid,) in connection.execute(query, [f"kafka_stream {kind}"])]


def end_workers(connection: Connection) -> None:
    """The next one is then new, and all that it has used is the next case's."""
    for pid in pids_of(connection, "worker"):
        connection.execute("SELECT pg_terminate_backend(%s, 10000)", [pid])


class Holdings(NamedTuple):
    private_bytes: int
    descriptors: int
    threads: int


def _descriptors_of(pid: int) -> int:
    """Without the files of tables and the log, which the server keeps in a bounded cache of its own."""
    data_directory, count = Path(f"/proc/{pid}/cwd").readlink(), 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += not descriptor.readlink().is_relative_to(data_directory)
    return count


def holdings_of(pid: int) -> Holdings:
    threads = len(list(Path(f"/proc/{pid}/task").iterdir()))
    return Holdings(kilobytes_of(pid)["RssAnon"] * 1024, _descriptors_of(pid), threads)


def cpu_seconds(pid: int) -> float:
    """User and system time, of all the process's threads."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def peak_private_bytes(pid: int) -> int:
    """Over its whole life. Too low by the shared memory that it first touched after its peak."""
    sizes = kilobytes_of(pid)
    return (sizes["VmHWM"] - sizes["RssShmem"] - sizes["RssFile"]) * 1024


@dataclass
class Cost:
    cpu_seconds: float = 0
    peak_bytes: int = 0


@contextmanager
def cost_to(pid: int) -> Iterator[Cost]:
    """Filled in when the block ends."""
    cost, before = Cost(), cpu_seconds(pid)
    yield cost
    cost.cpu_seconds, cost.peak_bytes = cpu_seconds(pid) - before, peak_private_bytes(pid)
