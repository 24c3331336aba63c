"""Faults of PostgreSQL's processes and its disk."""

import os
import signal
import time
from contextlib import closing, suppress

import psycopg

from .fault import Fault, Missed, Strike
from .patience import PROMPT, Violation, await_that
from .servers import is_alive


def _process(strike: Strike, kind: str) -> int:
    """One that is inside a transaction, if there is any."""
    query = "SELECT pid, xact_start IS NOT NULL AS is_busy FROM pg_stat_activity WHERE backend_type = %s ORDER BY pid"
    found = strike.client.insist(lambda: strike.client.rows(query, f"kafka_stream {kind}"))
    if not found:
        raise Missed
    busy = [each for each in found if each.is_busy]
    return int(strike.random.choice(busy if busy and strike.random.random() < 0.5 else found).pid)


def _signal_backend(strike: Strike, function: str, kind: str) -> str:
    pid = _process(strike, kind)
    if not strike.client.insist(lambda: strike.client.value(f"SELECT {function}(%s)", pid)):
        raise Missed
    return f"pid {pid}"


def _crash(strike: Strike, kind: str) -> str:
    pair, pid = strike.rig.pair, _process(strike, kind)
    processes = pair.primary.processes()
    if pid not in processes:
        raise Missed
    pair.killed.append(pid)
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    await_that("the killed process has gone", lambda: not is_alive(pid))
    strike.linger(0.4)
    pair.primary.revive()
    pair.await_standby()
    return f"pid {pid}"


def _freeze(strike: Strike, pids: list[int]) -> None:
    def send(number: int) -> None:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    try:
        send(signal.SIGSTOP)
        strike.linger()
    finally:
        send(signal.SIGCONT)


def terminate_worker(strike: Strike) -> str:
    return _signal_backend(strike, "pg_terminate_backend", "worker")


def cancel_worker(strike: Strike) -> str:
    return _signal_backend(strike, "pg_cancel_backend", "worker")


def terminate_launcher(strike: Strike) -> str:
    return _signal_backend(strike, "pg_terminate_backend", "launcher")


def kill_worker(strike: Strike) -> str:
    return _crash(strike, "worker")


def kill_launcher(strike: Strike) -> str:
    return _crash(strike, "launcher")


def freeze_worker(strike: Strike) -> None:
    _freeze(strike, [_process(strike, "worker")])


def freeze_launcher(strike: Strike) -> None:
    _freeze(strike, [_process(strike, "launcher")])


def freeze_server(strike: Strike) -> None:
    _freeze(strike, strike.rig.pair.primary.processes())


def kill_server(strike: Strike) -> None:
    pair = strike.rig.pair
    pair.primary.kill()
    pair.primary.revive()
    pair.await_standby()


def restart_server(strike: Strike) -> str:
    """Only the extension's processes are timed: the last checkpoint is not its doing."""
    pair = strike.rig.pair
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'kafka_stream%'"
    ours = strike.client.insist(lambda: strike.client.column(query))
    everyone = pair.primary.processes()
    began = time.monotonic()
    os.kill(everyone[0], signal.SIGINT)
    await_that("the extension's processes have left", lambda: not any(map(is_alive, ours)))
    taken = time.monotonic() - began
    await_that("the server has shut down", lambda: not any(map(is_alive, everyone)))
    pair.primary.revive()
    pair.await_standby()
    if taken > PROMPT:
        raise Violation(f"a shutdown was held up for {taken:.1f} s")
    return f"left in {taken:.1f} s"


def promote_standby(strike: Strike) -> None:
    """The standby is cut off first, so that the primary dies with commits that are then lost."""
    pair = strike.rig.pair
    with closing(pair.standby.session()) as standby:
        standby.execute("ALTER SYSTEM SET primary_conninfo = ''")
        standby.execute("SELECT pg_reload_conf()")
    strike.linger(1)
    pair.primary.kill()
    pair.promote()


def _fill(strike: Strike, needs_new_segment: bool) -> str:
    pair = strike.rig.pair
    before = pair.primary.log().count("No space left")
    with pair.primary.volume.full():
        if needs_new_segment:
            with suppress(psycopg.OperationalError):
                strike.client.execute("SELECT pg_switch_wal()")
        else:
            time.sleep(1)
        strike.linger()
    pair.primary.revive()
    pair.await_standby()
    refused = pair.primary.log().count("No space left") - before
    if not refused:
        raise Missed
    return f"{refused} writes refused"


def fill_disk(strike: Strike) -> str:
    return _fill(strike, needs_new_segment=False)


def fill_disk_under_wal(strike: Strike) -> str:
    return _fill(strike, needs_new_segment=True)


DISK_FAULTS = [Fault(fill_disk, 2, "server"), Fault(fill_disk_under_wal, 1, "server")]
SERVER_FAULTS = [
    Fault(terminate_worker, 10),
    Fault(cancel_worker, 4),
    Fault(terminate_launcher, 3),
    Fault(kill_worker, 2, "server"),
    Fault(kill_launcher, 1, "server"),
    Fault(freeze_worker, 4, "server"),
    Fault(freeze_launcher, 2, "server"),
    Fault(freeze_server, 1, "server"),
    Fault(kill_server, 1, "server"),
    Fault(restart_server, 1, "server"),
    Fault(promote_standby, 1, "server"),
]
