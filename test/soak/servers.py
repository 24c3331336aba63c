"""A primary and its synchronous standby, which change places."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from integration.harness import Session
from integration.harness.clusters import Cluster
from integration.harness.servers import crashes_in

from .patience import PATIENCE, Violation, await_that
from .volume import Volume

T = TypeVar("T")

SETTINGS = """
synchronous_standby_names = '*'
max_worker_processes = 16
# Fewer than the streams ask for, so that some share.
kafka_stream.max_workers = 8
# A full disk then soon reaches the log too.
wal_recycle = off
max_wal_size = 32MB
wal_keep_size = 64MB
wal_retrieve_retry_interval = 100ms
checkpoint_warning = 0
shared_buffers = 32MB
jit = off
"""
OUT_OF_SPACE = re.compile(r"\[(\d+)\] PANIC: .*No space left on device")


def is_outage(error: psycopg.Error) -> bool:
    """Whether a fault explains it: a lost connection to the server or to Kafka, a shutdown or a full disk."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(("08", "57P", "53100"))


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Server(Cluster):
    def __init__(self, sandbox: Path, directory: Path, megabytes: int) -> None:
        # Its socket asks for no password.
        directory.mkdir(0o700)
        super().__init__(sandbox, directory)
        self.volume = Volume(directory / "volume", megabytes)
        shutil.chown(self.volume.path, directory.stat().st_uid)
        self.data = self.volume.path / "pgdata"

    def initialize(self) -> None:
        options = "--username=postgres --auth=trust --locale=C.UTF-8 --no-sync --wal-segsize=1"
        self.run("pg_ctl", "initdb", "--silent", "--pgdata", self.data, "--options", options)
        self._configure()
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(SETTINGS)

    def follow(self, primary: "Server") -> None:
        shutil.rmtree(self.data, ignore_errors=True)
        copying = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
        self.run("pg_basebackup", "--host", primary.directory, "--pgdata", self.data, *copying)
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(f"unix_socket_directories = '{self.directory}'\n")
        self.start()

    def processes(self) -> list[int]:
        """The postmaster, then its children."""
        try:
            pid = int((self.data / "postmaster.pid").read_text().partition("\n")[0])
        except (FileNotFoundError, ValueError):
            return []
        children = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True).stdout
        return [pid, *map(int, children.split())] if is_alive(pid) else []

    def kill(self) -> None:
        """Kills the postmaster alone. The others must notice, and leave."""
        postmaster, *children = self.processes()
        os.kill(postmaster, signal.SIGKILL)
        await_that("a killed server's processes have left", lambda: not any(map(is_alive, [postmaster, *children])))
        # Until it has been reaped, its lock files would keep a new one from starting.
        for lock in (self.data / "postmaster.pid", *self.directory.glob(".s.PGSQL.*.lock")):
            lock.unlink()

    def revive(self) -> None:
        """Returns once it takes connections, and starts it if it has to."""

        def is_ready() -> bool:
            with suppress(psycopg.OperationalError, subprocess.CalledProcessError):
                if not self.processes():
                    self.start()
                with closing(Session("postgres", host=str(self.directory))) as session:
                    return bool(session.value("SELECT true"))
            return False

        await_that("the server is up", is_ready)

    def remove(self) -> None:
        with closing(self.volume):
            if self.processes():
                self.stop("immediate")
            shutil.rmtree(self.data, ignore_errors=True)


class Pair:
    def __init__(self, primary: Server, standby: Server) -> None:
        self.primary = primary
        self.standby = standby
        self.killed: list[int] = []

    def promote(self) -> None:
        """The primary must be down. It comes back as the standby."""
        self.standby.run("pg_ctl", "promote", "--silent", "--pgdata", self.standby.data)
        self.primary, self.standby = self.standby, self.primary
        self.standby.follow(self.primary)
        self.await_standby()

    def await_standby(self) -> None:
        query = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        with closing(Client(self)) as client:
            await_that("the standby is synchronous", lambda: client.insist(lambda: client.rows(query)))

    def unexpected_crashes(self) -> list[str]:
        log = self.primary.log() + self.standby.log()
        # PostgreSQL answers a full disk under its log with a crash.
        excuses = [text for pid in OUT_OF_SPACE.findall(log) for text in (f"[{pid}] PANIC", f"(PID {pid}) was term")]
        return [line for line in crashes_in(log, self.killed) if not any(text in line for text in excuses)]


class Client(Session):
    """A session with whichever server is the primary."""

    def __init__(self, pair: Pair) -> None:
        super().__init__("postgres")
        self._pair = pair

    @property
    def connection(self) -> psycopg.Connection[Any]:
        self.host = str(self._pair.primary.directory)
        return super().connection

    def insist(self, action: Callable[[], T]) -> T:
        """Tries until no outage is in the way. An attempt that seemed to fail may have committed."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return action()
            except psycopg.Error as error:
                if not is_outage(error):
                    raise
                if time.monotonic() > deadline:
                    raise Violation(f"an outage did not end: {error}") from error
                self.close()
                time.sleep(0.2)


@contextmanager
def running_pair(sandbox: Path, directory: Path, megabytes: int) -> Iterator[Pair]:
    with ExitStack() as stack:
        servers = []
        for name in ("server-a", "server-b"):
            servers.append(Server(sandbox, directory / name, megabytes))
            stack.callback(servers[-1].remove)
        pair = Pair(*servers)
        pair.primary.initialize()
        pair.primary.start()
        pair.standby.follow(pair.primary)
        pair.await_standby()
        yield pair
