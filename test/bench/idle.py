"""What streams cost while their topics are quiet."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass

from . import database, stream
from .datasets import JSON_ORDERS
from .memory import private_bytes
from .processes import cpu_seconds, pids_of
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

        pids = pids_of(connection)
        cpu_before, started_at = sum(map(cpu_seconds, pids)), time.monotonic()
        time.sleep(workload.seconds)
        running = database.scalar(connection, "SELECT count(*) FROM kafka_stream.status WHERE state = 'running'")
        if pids_of(connection) != pids or running != workload.streams:
            raise SystemExit("the streams did not keep running while idle")
        cores = (sum(map(cpu_seconds, pids)) - cpu_before) / (time.monotonic() - started_at)
        return Result(workload, len(pids), cores, sum(map(private_bytes, pids)))
