"""Connections to a test's database."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psycopg
import pytest
from psycopg import sql
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

from .polling import eventually


class Session:
    """A connection in autocommit mode, which is opened again after a restart. `notices` has its warnings too."""

    def __init__(self, dbname: str, user: str | None = None, host: str | None = None) -> None:
        self.dbname = dbname
        self.user = user
        self.host = host
        self.notices: list[str] = []
        self._connection: psycopg.Connection[Any] | None = None

    @property
    def connection(self) -> psycopg.Connection[Any]:
        if self._connection is None or self._connection.closed:
            self._connection = psycopg.connect(
                dbname=self.dbname,
                user=self.user,
                host=self.host,
                autocommit=True,
                row_factory=namedtuple_row,
                cursor_factory=psycopg.ClientCursor,
                client_encoding="UTF8",
                options="-c statement_timeout=90s",
            )
            self._connection.add_notice_handler(
                lambda notice: self.notices.append(f"{notice.severity}: {notice.message_primary}")
            )
        return self._connection

    @property
    def pid(self) -> int:
        return self.connection.info.backend_pid

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def execute(self, query: str, *parameters: Any) -> psycopg.Cursor[Any]:
        return self.connection.execute(query, parameters or None)

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        return self.execute(query, *parameters).fetchall()

    def row(self, query: str, *parameters: Any) -> Any:
        (only,) = self.rows(query, *parameters)
        return only

    def column(self, query: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: Any) -> Any:
        return self.row(query, *parameters)[0]

    def call(self, function: str, /, *positional: Any, **named: Any) -> list[Any]:
        """Calls a SQL function. A dict is passed as jsonb."""

        def literal(value: Any) -> str:
            return sql.quote(Jsonb(value) if isinstance(value, dict) else value, self.connection)

        arguments = [*map(literal, positional), *(f'"{name}" => {literal(value)}' for name, value in named.items())]
        return self.rows(f"SELECT * FROM {function}({', '.join(arguments)})")

    def transaction(self, rollback: bool = False) -> Any:
        """A transaction for `with`, or a savepoint inside another."""
        return self.connection.transaction(force_rollback=rollback)

    @contextmanager
    def promptly(self) -> Iterator[None]:
        """Statements in the block fail if they take longer than a stream may delay them."""
        self.execute("SET statement_timeout = '5 s'")
        yield
        self.execute("RESET statement_timeout")

    @contextmanager
    def in_background(self, query: str) -> Iterator[Future[Any]]:
        """Runs a statement that is expected to block, and waits for it on leaving."""
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.execute, query)
            yield running
            running.result()


class Database(Session):
    """A superuser's session, from which further ones are opened."""

    def __init__(self, dbname: str) -> None:
        super().__init__(dbname)
        self._sessions: list[Session] = []

    def session(self, user: str | None = None) -> Session:
        self._sessions.append(Session(self.dbname, user))
        return self._sessions[-1]

    def close(self) -> None:
        for session in self._sessions:
            session.close()
        super().close()

    def configure(self, settings: dict[str, str]) -> None:
        """For the sessions and workers that connect from now on."""
        for name, value in settings.items():
            self.execute(f"ALTER DATABASE {self.dbname} SET {name} = %s", value)

    def before_insert(self, table: str, body: str) -> None:
        """Sets the PL/pgSQL statements that run before each row is inserted."""
        self.execute(f"""
            CREATE OR REPLACE FUNCTION {table}_hook() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN {body}; RETURN NEW; END $$;
            CREATE OR REPLACE TRIGGER hook BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION {table}_hook()""")

    def await_sleeper(self) -> int:
        """Waits until a process of this database is inside pg_sleep, and returns its pid."""
        query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
        return eventually(lambda: self.column(query))[0]


@contextmanager
def raises(pattern: str, sqlstate: str | None = None) -> Iterator[None]:
    """Expects an error from the server whose message, detail or hint matches."""
    with pytest.raises(psycopg.Error, match=re.compile(pattern, re.DOTALL)) as caught:
        yield
    assert sqlstate in (None, caught.value.sqlstate), f"SQLSTATE {caught.value.sqlstate}: {caught.value}"
