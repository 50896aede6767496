"""The little that differs between SQLite and PostgreSQL: connecting, locking and errors."""

import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import orjson

from alsobought.errors import ConfigError, StoreError

FILE_MODE = 0o660
"""These files name users, so like a snapshot they are for the owner and the group at most."""
_WAIT_SECONDS = 5
_ROWS_A_STATEMENT = 1_000
_WRITERS_LOCK = int.from_bytes(b"alsobght")
# A network that drops packets must fail a call, not hang it. The URL may set its own.
_CONNECTION_DEFAULTS = {
    "application_name": "alsobought",
    "client_encoding": "utf8",
    "connect_timeout": 2,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "tcp_user_timeout": _WAIT_SECONDS * 1000,
}
# libpq's messages quote the URL and the rows, so only these fixed phrases are passed on.
_SAFE_PHRASES = (
    "connection refused",
    "no such file",
    "failed to resolve host",
    "timeout",
    "password authentication failed",
    "no password supplied",
    "does not exist",
    "permission denied",
    "read-only",
    "certificate",
)
_creating = threading.Lock()


class _Dialect(NamedTuple):
    placeholder: str
    find_table: str
    column_as_json: str


_SQLITE = _Dialect("?", "SELECT 1 FROM sqlite_master WHERE name = ?", "json_group_array({})")
_POSTGRES = _Dialect(
    "%s",
    # Not to_regclass, whose cache misses a table made while this writer waited its turn.
    "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = ANY(current_schemas(false))",
    "json_agg({})::text",
)


class Session:
    """Runs SQL written with `?` for its parameters.

    Rows travel in bulk: sqlite3 gives up the GIL for each, and in a busy server waits for it.
    """

    def __init__(self, connection: Any, dialect: _Dialect) -> None:
        self._connection, self._dialect = connection, dialect

    def run(self, sql: str, *parameters: object) -> list[Any]:
        cursor = self._connection.execute(sql.replace("?", self._dialect.placeholder), parameters)
        return list(cursor.fetchall()) if cursor.description else []

    def run_with_rows(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """`{}` in the statement stands for a VALUES list of the rows."""
        remaining = iter(rows)
        while part := list(islice(remaining, _ROWS_A_STATEMENT)):
            row = f"({', '.join('?' * len(part[0]))})"
            self.run(sql.format("VALUES " + ", ".join([row] * len(part))), *chain(*part))

    def columns(self, table: str, *names: str) -> list[list[Any]]:
        """Whole columns, their rows in one order."""
        wanted = ", ".join(map(self._dialect.column_as_json.format, names))
        (texts,) = self.run(f"SELECT {wanted} FROM {table}")
        return [orjson.loads(text or "[]") for text in texts]

    def has_table(self, name: str) -> bool:
        return bool(self.run(self._dialect.find_table, name))


class Driver(Protocol):
    def session(self, *, writing: bool) -> AbstractContextManager[Session]:
        """Writers take turns, and what one wrote is on disk once its block ends."""


class Sqlite:
    """Keeps SQLite's rollback journal: unlike its write-ahead log, a reader needs no rights."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def session(self, *, writing: bool) -> Iterator[Session]:
        try:
            if writing:
                # Alone, since closing a file drops the locks that SQLite holds on it.
                with _creating, suppress(FileExistsError):
                    self.path.touch(FILE_MODE, exist_ok=False)
            target = (
                f"{self.path.absolute().as_uri()}?mode=rw"
                if writing or self.path.exists()
                else ":memory:"
            )
            opened = sqlite3.connect(target, _WAIT_SECONDS, isolation_level=None, uri=True)
            with closing(opened) as connection, connection:
                if writing:
                    connection.execute("PRAGMA synchronous = EXTRA")
                    connection.execute("BEGIN IMMEDIATE")
                yield Session(connection, _SQLITE)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"cannot use the database of changes {self.path}: {error}") from None


class Postgres:
    """One connection, opened when first needed and again after it breaks."""

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise ConfigError("PostgreSQL needs alsobought's `postgres` extra") from None
        try:
            self._settings = _CONNECTION_DEFAULTS | psycopg.conninfo.conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            raise ConfigError(
                "the database URL is malformed; percent-encode any signs in its password"
            ) from None
        self._psycopg: Any = psycopg
        self._connection: Any = None
        self._close: Callable[[], object] = lambda: None
        self._turn = threading.Lock()

    @contextmanager
    def session(self, *, writing: bool) -> Iterator[Session]:
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise StoreError("cannot use the PostgreSQL database of changes: timeout")
        try:
            connection = self._connected()
            session = Session(connection, _POSTGRES)
            with connection.transaction():
                session.run(f"SET LOCAL statement_timeout = {_WAIT_SECONDS * 1000}")
                if writing:
                    session.run("SET LOCAL synchronous_commit = on")
                    # A writer whose machine has died must not keep the others out.
                    session.run("SET LOCAL idle_in_transaction_session_timeout = '30s'")
                    session.run("SELECT pg_advisory_xact_lock(?)", _WRITERS_LOCK)
                yield session
        except self._psycopg.Error as error:
            said = str(error).lower()
            reason = next((p for p in _SAFE_PHRASES if p in said), type(error).__name__)
            raise StoreError(f"cannot use the PostgreSQL database of changes: {reason}") from None
        finally:
            self._turn.release()

    def _connected(self) -> Any:
        if self._connection is not None:
            try:
                return self._connection.execute("").connection
            except self._psycopg.OperationalError:
                self._close()
        # Without prepared statements, so that it works behind a transaction pooler.
        connection = self._psycopg.connect(
            **self._settings, autocommit=True, prepare_threshold=None
        )
        connection.isolation_level = self._psycopg.IsolationLevel.READ_COMMITTED
        self._connection, self._close = connection, weakref.finalize(self, connection.close)
        return connection
