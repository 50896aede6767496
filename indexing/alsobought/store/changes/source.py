"""Which database holds a store's changes, and what is left of them while it is down."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from alsobought.errors import ConfigError, StoreError
from alsobought.store.changes.database import ChangeDatabase
from alsobought.store.changes.drivers import FILE_MODE, Postgres, Sqlite
from alsobought.store.changes.precedence import unsettled
from alsobought.store.changes.records import Changes
from alsobought.store.files import flush_to_disk
from alsobought.store.folder import Store
from alsobought.store.snapshot import Snapshot

DATABASE_VARIABLE = "ALSOBOUGHT_DATABASE"
SQLITE_FILE, COPY_FILE = "changes.sqlite", "changes-last-known.json"

_COPY = TypeAdapter(Changes)
_log = logging.getLogger(__name__)


class ChangeSource:
    """`database`, or else the one in the environment, or else SQLite in the store's folder."""

    def __init__(self, store: Store, database: str | None = None) -> None:
        url = database or os.environ.get(DATABASE_VARIABLE)
        self._store = store
        # In the store's folder, or for a remote store in its cache on this machine.
        self._copy = store.workspace / COPY_FILE
        self._sqlite = store.local_path / SQLITE_FILE if store.local_path else None
        if url and not url.startswith(("postgresql://", "postgres://")):
            raise ConfigError(
                "the database must be a postgresql:// URL; leave it out for SQLite in the store"
            )
        self._postgres = ChangeDatabase(Postgres(url)) if url else None

    def database(self) -> ChangeDatabase:
        """Refuses to split a store's changes over two databases, where half would be ignored."""
        if self._postgres and _exists(self._sqlite):
            raise ConfigError(
                f"this store keeps its changes in {self._sqlite}; move them to PostgreSQL with "
                "`alsobought move-changes`, or give no database"
            )
        if self._postgres:
            return self._postgres
        if _exists(self._copy):
            raise StoreError(
                f"this store keeps its changes in PostgreSQL; set {DATABASE_VARIABLE}, or delete "
                f"{self._copy} to do without them"
            )
        if self._sqlite is None:
            raise ConfigError(f"changes to a remote store need PostgreSQL; set {DATABASE_VARIABLE}")
        return ChangeDatabase(Sqlite(self._sqlite))

    def read(self, known: Changes | None = None) -> Changes:
        """`known` itself if nothing has changed since."""
        if not (self._postgres or self._sqlite or _exists(self._copy)):
            return known or Changes()
        known = known or self.last_known() or Changes()
        changes = self.database().read(known)
        if self._postgres and changes is not known:
            self._keep_copy(changes)
        return changes

    def last_known(self) -> Changes | None:
        """The changes as some process last read them from PostgreSQL."""
        with suppress(OSError, ValueError):
            return _COPY.validate_json(self._copy.read_bytes())
        return None

    def settle(self, snapshot: Snapshot, known: Changes) -> None:
        """Record which changes the live snapshot overrides. Mostly there is nothing to write."""
        if unsettled(known.fields, snapshot) and self._store.live_id() == snapshot.manifest.id:
            self.database().update(lambda stored: unsettled(stored, snapshot))

    def move_to_postgres(self) -> Changes:
        """Copy the store's SQLite changes over, and set the file aside. Safe to run again."""
        if self._postgres is None:
            raise ConfigError(f"name the PostgreSQL database, in {DATABASE_VARIABLE} or --database")
        if self._sqlite is None or not _exists(self._sqlite):
            raise StoreError(f"{self._store.location} has no {SQLITE_FILE}, so nothing to move")
        moving = ChangeDatabase(Sqlite(self._sqlite)).read(Changes())
        there = {change[:2] for change in self._postgres.read(Changes()).fields}
        self._postgres.put(change for change in moving.fields if change[:2] not in there)
        self._postgres.erase(moving.erased_users)
        try:
            self._sqlite.replace(self._sqlite.with_suffix(".moved"))
        except OSError as error:
            raise StoreError(f"cannot rename {self._sqlite}: {error.strerror}") from None
        self.read()
        return moving

    def _keep_copy(self, changes: Changes) -> None:
        try:
            self._copy.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self._copy.parent, prefix=".changes-") as scratch:
                draft = Path(scratch) / COPY_FILE
                draft.touch(FILE_MODE)
                draft.write_bytes(_COPY.dump_json(changes))
                flush_to_disk(draft)
                draft.replace(self._copy)
        except OSError as error:
            _log.debug("cannot keep a copy of the changes: %s", error.strerror)


def erased_users(store: Store, database: str | None = None) -> frozenset[str]:
    """Whom a build must leave out. Raises if the database is down: an old copy will not do."""
    return ChangeSource(store, database).read().erased_users


def settle_changes(store: Store, snapshot: Snapshot, database: str | None = None) -> None:
    """For a build whose snapshot has just gone live, in case no server ever opens it."""
    source = ChangeSource(store, database)
    source.settle(snapshot, source.read())


def _exists(path: Path | None) -> bool:
    return path is not None and os.path.lexists(path)
