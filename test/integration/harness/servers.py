"""Control of the sandbox's PostgreSQL and Kafka."""

import os
import re
import signal
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from .database import Database, Session
from .polling import eventually

SCRIPT = Path(__file__).parents[3] / "scripts" / "sandbox"
# A worker may end with an error, such as that its database is gone. The launcher has no reason to.
CRASH = re.compile(
    r"was terminated by signal|PANIC:|TRAP:|terminate called"
    r'|\) exited with exit code (?![01]$)|"kafka_stream launcher" \(PID \d+\) exited'
)
TERMINATED = re.compile(r"\[(\d+)\] FATAL:  terminating background worker")

measures_memory = pytest.mark.skipif("SANITIZER" in os.environ, reason="a sanitizer's own memory would be counted")


def crashes_in(log: str, killed: Iterable[int] = ()) -> list[str]:
    caused = [f"(PID {pid}) was terminated by signal 9" for pid in killed]
    caused += [f"(PID {pid}) exited with exit code 1" for pid in TERMINATED.findall(log)]
    crashes = filter(CRASH.search, log.splitlines())
    return [line for line in crashes if not any(end in line for end in caused)]


def _sandbox(*command: str) -> None:
    subprocess.run([SCRIPT, *command], check=True, timeout=200)


class Server:
    """PostgreSQL during one test. `restore` undoes what was done through this object."""

    def __init__(self, sandbox: Path) -> None:
        self.admin = Session("postgres")
        self._log = sandbox / "postgres.log"
        self._log_start = self._log.stat().st_size
        self._databases: list[Database] = []
        self._roles: list[str] = []
        self._settings: set[str] = set()
        self._killed: list[int] = []
        self._is_stopped = False

    def database(self, clauses: str = "") -> Database:
        """A new database with the extension. `clauses` are those of CREATE DATABASE."""
        database = Database(f"test_{uuid.uuid4().hex[:12]}")
        self.admin.execute(f"CREATE DATABASE {database.dbname} {clauses}")
        self._databases.append(database)
        database.execute("CREATE EXTENSION IF NOT EXISTS kafka_stream")
        database.notices.clear()
        return database

    def role(self, clauses: str = "LOGIN") -> str:
        name = f"role_{uuid.uuid4().hex[:12]}"
        self.admin.execute(f"CREATE ROLE {name} {clauses}")
        self._roles.append(name)
        return name

    def configure(self, name: str, value: str | int) -> None:
        """Changes a setting, restarting if it needs that."""
        self._settings.add(name)
        self.admin.execute(f"ALTER SYSTEM SET {name} = %s", str(value))
        self._apply({name})

    def _apply(self, names: set[str]) -> None:
        if "postmaster" in self.admin.column("SELECT context FROM pg_settings WHERE name = ANY(%s)", list(names)):
            self.restart()
            return
        loaded_at = self.admin.value("SELECT pg_conf_load_time()")
        self.admin.execute("SELECT pg_reload_conf()")
        eventually(lambda: self.admin.value("SELECT pg_conf_load_time()") > loaded_at)

    def stop(self, immediate: bool = False) -> None:
        self._is_stopped = True
        _sandbox("kill" if immediate else "stop", "postgres")
        self._disconnect()

    def start(self) -> None:
        _sandbox("start", "postgres")
        self._is_stopped = False

    def restart(self, immediate: bool = False) -> None:
        self.stop(immediate)
        self.start()

    def crash(self, pid: int) -> None:
        """Kills one of the server's processes with SIGKILL, and waits for the recovery that follows."""
        assert self.admin.rows("SELECT FROM pg_stat_activity WHERE pid = %s", pid), f"{pid} is not the server's"
        recoveries = self.log().count("reinitializing")
        self._killed.append(pid)
        os.kill(pid, signal.SIGKILL)
        self._disconnect()
        eventually(lambda: self.log().count("reinitializing") > recoveries)
        self.start()

    def terminate(self, pid: int) -> None:
        self.admin.execute("SELECT pg_terminate_backend(%s)", pid)
        eventually(lambda: self.admin.column("SELECT pid FROM pg_stat_activity WHERE pid = %s", pid), [])

    def launcher(self) -> int:
        return eventually(lambda: self._processes("launcher", None))[0]

    def workers(self, database: Session) -> list[int]:
        return self._processes("worker", database.dbname)

    def _processes(self, kind: str, dbname: str | None) -> list[int]:
        return self.admin.column(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = %s AND datname IS NOT DISTINCT FROM %s ORDER BY pid",
            f"kafka_stream {kind}",
            dbname,
        )

    def log(self) -> str:
        """What the server has logged during this test."""
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def unexpected_crashes(self) -> list[str]:
        return crashes_in(self.log(), self._killed)

    def _disconnect(self) -> None:
        for session in (self.admin, *self._databases):
            session.close()

    def restore(self) -> None:
        self._disconnect()
        if self._is_stopped or self.unexpected_crashes():
            self.start()
        for database in self._databases:
            self.admin.execute(f"DROP DATABASE IF EXISTS {database.dbname} WITH (FORCE)")
        for role in self._roles:
            self.admin.execute(f"DROP ROLE IF EXISTS {role}")
        for name in self._settings:
            self.admin.execute(f"ALTER SYSTEM RESET {name}")
        if self._settings:
            self._apply(self._settings)
        self.admin.close()


class Broker:
    """Kafka's process. Each outage lasts for a block, so that a failing test leaves it running."""

    def __init__(self, sandbox: Path) -> None:
        self._pid_file = sandbox / "kafka.pid"

    @contextmanager
    def down(self, crash: bool = False) -> Iterator[None]:
        """Starting again takes seconds: use it sparingly."""
        _sandbox("kill" if crash else "stop", "kafka")
        try:
            yield
        finally:
            _sandbox("start", "kafka")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open, and nothing is answered."""
        pid = int(self._pid_file.read_text())
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)
