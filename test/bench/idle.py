"""What streams cost while their topics are quiet."""

import os
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import database, stream
from .datasets import JSON_ORDERS
from .memory import private_bytes
from .topics import filled_topic


@dataclass(frozen=True)
class Workload:
    name: str
    streams: int
    seconds: float
    target_cores: float


@dataclass(frozen=True)
class Result:
    workload: Workload
    processes: int
    cores: float
    private_bytes: int


def _processes(connection: database.Connection) -> list[int]:
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'kafka_stream %' ORDER BY pid"
    return [pid for (pid,) in connection.execute(query)]


def _cpu_seconds(pid: int) -> float:
    """User and system time, of all the process's threads."""
    fields_after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields_after_name[11:13])) / os.sysconf("SC_CLK_TCK")


def measure(workload: Workload) -> Result:
    print(f"{workload.name}: starting {workload.streams} streams", file=sys.stderr)
    with database.connect() as connection, ExitStack() as cleanup:
        database.recreate_target(connection, "id int")
        names = [f"idle_{number}" for number in range(workload.streams)]
        for name in names:
            topic = cleanup.enter_context(filled_topic([b'{"id": 1}'], 1, "none"))
            cleanup.enter_context(stream.created(connection, topic, JSON_ORDERS, name=name))
        for name in names:
            stream.wait(connection, name)
        database.check_row_count(connection, workload.streams)

        pids = _processes(connection)
        cpu_before, started_at = sum(map(_cpu_seconds, pids)), time.monotonic()
        time.sleep(workload.seconds)
        running = database.scalar(connection, "SELECT count(*) FROM kafka_stream.status WHERE state = 'running'")
        if _processes(connection) != pids or running != workload.streams:
            raise SystemExit("the streams did not keep running while idle")
        cores = (sum(map(_cpu_seconds, pids)) - cpu_before) / (time.monotonic() - started_at)
        return Result(workload, len(pids), cores, sum(map(private_bytes, pids)))
