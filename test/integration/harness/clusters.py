"""Further PostgreSQL clusters, run by the sandbox's programs and its servers' user."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .database import Session
from .servers import crashes_in


class Cluster:
    """Has the sandbox's settings and port number, but listens only on a socket in its own directory."""

    def __init__(self, sandbox: Path, directory: Path) -> None:
        self.programs = sandbox / "bin"
        self.directory = directory
        self.data = directory / "pgdata"
        self._original = sandbox / "pgdata"
        self._log = directory / "postgres.log"
        self._sessions: list[Session] = []
        owner = self._original.stat()
        os.chown(directory, owner.st_uid, owner.st_gid)
        self._identity: dict[str, Any] = {}
        if os.geteuid() == 0:
            self._identity = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.directory, check=True, timeout=120, **self._identity)

    def create(self) -> None:
        self.run("initdb", self.data, "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        self._configure()

    def create_as_standby(self) -> None:
        self.run("pg_basebackup", "--pgdata", self.data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        self._configure()

    def _configure(self) -> None:
        settings = (self._original / "postgresql.conf").read_text()
        settings += f"listen_addresses = ''\nunix_socket_directories = '{self.directory}'\n"
        (self.data / "postgresql.conf").write_text(settings)

    def start(self) -> None:
        self.run("pg_ctl", "start", "--silent", "--pgdata", self.data, "--log", self._log)

    def stop(self, mode: str = "fast") -> None:
        for session in self._sessions:
            session.close()
        if (self.data / "postmaster.pid").exists():
            self.run("pg_ctl", "stop", "--silent", "--pgdata", self.data, "--mode", mode)

    def session(self, dbname: str = "postgres") -> Session:
        self._sessions.append(Session(dbname, host=str(self.directory)))
        return self._sessions[-1]

    def log(self) -> str:
        return self._log.read_text(errors="replace") if self._log.exists() else ""


@contextmanager
def temporary_cluster(sandbox: Path) -> Iterator[Cluster]:
    """Fails the test if the cluster crashed."""
    cluster = Cluster(sandbox, Path(tempfile.mkdtemp(prefix="kafka_stream-cluster-", dir="/tmp")))
    try:
        yield cluster
    finally:
        log = cluster.log()
        print(log)
        cluster.stop("immediate")
        shutil.rmtree(cluster.directory)
    assert crashes_in(log) == []
