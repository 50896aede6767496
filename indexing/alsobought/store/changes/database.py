"""Transactions on the tables of changes, and the checks that each of them starts with."""

import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from alsobought.data.cells.text import erasure_key
from alsobought.errors import StoreError
from alsobought.store.changes import documents, erasures, fields
from alsobought.store.changes.connections import Postgres, Sqlite
from alsobought.store.changes.ownership import Ownership
from alsobought.store.changes.records import (
    Body,
    Changes,
    Document,
    FieldChange,
    Publication,
)
from alsobought.store.changes.tables import (
    DAMAGED,
    FILLED_TABLES,
    FORMAT,
    STATE,
    migrate,
)


class _State(NamedTuple):
    format: int
    fields_stamp: str
    erased_stamp: str
    store_id: str | None = None
    filled_tables: int | None = None
    documents_stamp: str | None = None


class ChangeDatabase:
    """Each write is one transaction. Writers create and migrate the tables; readers never do."""

    def __init__(self, server: Sqlite | Postgres, ownership: Ownership) -> None:
        self._server, self._ownership = server, ownership

    def read(self, known: Changes) -> Changes:
        """Fetches only the parts that differ from `known`, and returns it if none does."""
        with self._reading() as (connection, state):
            if state is None:
                return known
            if state.store_id != known.store_id:
                known = Changes(store_id=state.store_id)
            # The stamps were read first: a write in between is fetched twice, and never missed.
            if state.fields_stamp != known.fields_stamp:
                rows = fields.read(connection, state.format)
                known = replace(known, fields=rows, fields_stamp=state.fields_stamp)
            if state.erased_stamp != known.erased_stamp:
                for keys, last in erasures.read(connection, state.format, known.last_erasure):
                    erased = known.erased_users.including(keys)
                    known = replace(known, erased_users=erased, last_erasure=last)
                known = replace(known, erased_stamp=state.erased_stamp)
            if state.documents_stamp != known.documents_stamp:
                # The revision first, so that it never vouches for a document that was not read.
                revision = documents.last_revision(connection) if state.documents_stamp else 0
                known = replace(
                    known,
                    revision=revision,
                    documents=documents.in_force(connection) if revision else {},
                    documents_stamp=state.documents_stamp,
                )
        return known

    def erased_keys(self) -> frozenset[str]:
        with self._reading() as (connection, state):
            parts = erasures.read(connection, state.format, 0) if state else ()
            return frozenset(key for keys, _ in parts for key in keys)

    def put(
        self,
        changes: Iterable[FieldChange],
        afresh: Collection[str] = (),
        unhide: Collection[str] = (),
    ) -> None:
        """First, items named in `afresh` lose all their changes but a hide."""
        with self._writing("fields_stamp") as connection:
            fields.put(connection, list(changes), afresh, unhide)

    def update(self, revise: Callable[[tuple[FieldChange, ...]], list[FieldChange]]) -> None:
        """Store what `revise` makes of the rows, with no other write in between."""
        with self._writing("fields_stamp") as connection:
            fields.write(connection, revise(fields.read(connection, FORMAT)))

    def revert(self, item_ids: Collection[str]) -> int:
        """Returns how many of the items had changes."""
        with self._writing("fields_stamp") as connection:
            return fields.revert(connection, item_ids)

    def erase(self, user_ids: Iterable[str]) -> None:
        keys = sorted(set(map(erasure_key, user_ids)))
        with self._writing("erased_stamp") as connection:
            erasures.add(connection, keys)

    def publish(
        self,
        kind: str,
        revise: Callable[[Mapping[str, Document]], Mapping[str, Body | None]],
        author: str,
        via: str,
    ) -> int:
        """Store new versions as one publication. Returns the revision that then stands.

        `revise` gets each document's latest version, and returns bodies by id; None removes one.
        No other write comes in between, and if it raises nothing is stored.
        """
        with self._writing("documents_stamp") as connection:
            latest = documents.latest(connection, kind)
            bodies = {
                id_: body
                for id_, body in revise(latest).items()
                if body != (latest[id_].body if id_ in latest else None)
            }
            if bodies:
                documents.append(connection, kind, bodies, author, via)
            return documents.last_revision(connection)

    def history(self, kind: str, before: int, count: int) -> list[Publication]:
        """The last publications before a revision, or of all if it is 0. Newest first."""
        with self._reading() as (connection, state):
            if not (state and state.documents_stamp):
                return []
            return documents.history(connection, kind, before, count)

    def copy_documents(self, source: "ChangeDatabase") -> None:
        """Take over those of its publications that come after the last one here."""
        with source._reading() as (connection, state):
            copies = documents.read(connection) if state and state.documents_stamp else []
        with self._writing("documents_stamp") as connection:
            there = documents.read(connection)
            if there[: len(copies)] != copies[: len(there)]:
                raise StoreError("both databases hold rules of their own; move to an empty one")
            for _, publication in groupby(copies[len(there) :], lambda copy: copy.revision):
                documents.insert(connection, list(publication))

    def claim(self, *, even_if_empty: bool = False, from_any_store: bool = False) -> None:
        """Make this the store's database, which its first change does too."""
        with self._writing("fields_stamp", even_if_empty, from_any_store):
            pass

    @contextmanager
    def _reading(self) -> Iterator[tuple[sa.Connection, _State | None]]:
        # Before the database is read, or a first change in between would look like a loss.
        expected = self._ownership.expects_database()
        with self._server.transaction(writing=False) as connection:
            if state := _state(connection):
                self._ownership.check(state.store_id)
            if _was_emptied(connection, state) or (expected and not state):
                raise self._ownership.loss()
            yield connection, state
        if state:
            self._ownership.record_if_writable()

    @contextmanager
    def _writing(
        self, stamp: str, even_if_empty: bool = False, from_any_store: bool = False
    ) -> Iterator[sa.Connection]:
        with self._server.transaction(writing=True) as connection:
            state = _state(connection)
            missing = state is None and self._ownership.expects_database()
            if not even_if_empty and (missing or _was_emptied(connection, state)):
                raise self._ownership.loss()
            if state and not from_any_store:
                self._ownership.check(state.store_id)
            if state is None or state.format != FORMAT:
                migrate(connection)
            # Random and not counted, so that a restored backup is never taken for what is known.
            values = {stamp: secrets.token_hex(8)}
            if from_any_store or not (state and state.store_id):
                values["store_id"] = self._ownership.assign_id(anew=from_any_store)
            yield connection
            connection.execute(sa.update(STATE).values(filled_tables=FILLED_TABLES, **values))
        if not self._ownership.is_recorded():
            self._ownership.record()


def _state(connection: sa.Connection) -> _State | None:
    if not sa.inspect(connection).has_table(STATE.name):
        return None
    rows = connection.execute(sa.select(sa.text("*")).select_from(STATE)).all()
    if len(rows) != 1:
        raise StoreError(DAMAGED)
    if rows[0][0] not in range(1, FORMAT + 1):
        raise StoreError(
            f"the database of changes has format {rows[0][0]} and this version reads format "
            f"{FORMAT}; upgrade alsobought"
        )
    stored = rows[0]._asdict()
    return _State(**{name: stored[name] for name in _State._fields if name in stored})


def _was_emptied(connection: sa.Connection, state: _State | None) -> bool:
    """In one statement, or a write in between would look like a loss."""
    check = sa.select(STATE.c.filled_tables > FILLED_TABLES)
    return bool(state and state.filled_tables and connection.scalar(check))
