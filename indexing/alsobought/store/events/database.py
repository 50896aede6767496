"""Reads and writes the tables of events. Each call is a few short transactions."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import sqlalchemy as sa

from alsobought.store.changes.tables import gathered, is_sqlite, parsed, read_columns, select_rows
from alsobought.store.events import appending, tables
from alsobought.store.events.appending import Join
from alsobought.store.events.connections import EventsPostgres, EventsSqlite
from alsobought.store.events.ledger import bookkeeping, move
from alsobought.store.events.records import (
    DAY,
    JOIN_DAYS,
    RECENT_LIMITS,
    RecentEvent,
    Selection,
    StoredEvent,
    VisitorEvents,
    now,
)
from alsobought.store.events.tables import EVENTS, JOINS, user_owner, visitor_owner

ROWS_A_READ = 50_000
ROWS_A_DELETE = 5_000
USERS_A_DELETE = 200

_JOIN = sa.select(JOINS.c.user_id, JOINS.c.time).where(JOINS.c.visitor_id == sa.bindparam("id"))


@cache
def _latest_events(
    owners: tuple[str, ...], one_device: bool, on_sqlite: bool
) -> sa.Select[*tuple[Any, ...]]:
    """Each part walks the index backwards and stops, however many events there are."""
    names = "position", *RecentEvent._fields
    parts = (
        sa.select(*EVENTS.c[(*names, "visitor_id") if one_device else names])
        .where(EVENTS.c.owner == sa.bindparam(owner), EVENTS.c.type == name)
        .order_by(EVENTS.c.time.desc(), EVENTS.c.position.desc())
        .limit(most)
        .subquery()
        for owner in owners
        for name, most in RECENT_LIMITS.items()
    )
    found = sa.union_all(*map(sa.select, parts)).subquery()
    wanted = sa.select(*found.c[names])
    if one_device:
        wanted = wanted.where(found.c.visitor_id == sa.bindparam("id"))
    return gathered(wanted, on_sqlite)


class EventDatabase:
    """`claim` ties the database to the store, before the first write."""

    def __init__(self, server: EventsSqlite | EventsPostgres, claim: Callable[[], None]) -> None:
        self._server, self._claim = server, claim
        self._has_tables = self._has_written = False

    @contextmanager
    def reading(self) -> Iterator[sa.Connection | None]:
        """None while nothing has been recorded."""
        with self._server.transaction(writing=False) as connection:
            self._has_tables = self._has_tables or tables.exist(connection)
            yield connection if self._has_tables else None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        if not self._has_written:
            self._claim()
        with self._server.transaction(writing=True) as connection:
            if not self._has_written and not tables.exist(connection):
                tables.create(connection)
            yield connection
        self._has_written = True

    def append(self, events: Sequence[StoredEvent]) -> list[bool]:
        with self.writing() as connection:
            return appending.append(connection, events)

    def recent(
        self, visitor_id: str | None, user_id: str | None, one_device: bool
    ) -> VisitorEvents:
        """Needs at least one id. `one_device` leaves out what the user did as other visitors."""
        with self.reading() as connection:
            if connection is None:
                return VisitorEvents(user_id)
            if not user_id and (join := connection.execute(_JOIN, {"id": visitor_id}).first()):
                user_id = Join(*join).user_at(now())
            owners = {"user": user_owner(user_id)} if user_id else {}
            owners |= {"visitor": visitor_owner(visitor_id)} if visitor_id else {}
            one_device = one_device and bool(user_id)
            latest = _latest_events(tuple(owners), one_device, is_sqlite(connection))
            columns = parsed(connection.execute(latest, owners | {"id": visitor_id}).one())
        positions, types, item_ids, times = columns
        events = map(RecentEvent, types, item_ids, times)
        in_order = sorted(zip(times, positions, events, strict=True))
        return VisitorEvents(user_id, tuple(event for _, _, event in in_order))

    def pages(self, names: Sequence[str], wanted: Selection) -> Iterator[list[list[Any]]]:
        """The named columns of the events stored by now, a part at a time, as they arrived."""
        position, start = EVENTS.c.position, 0
        with self.reading() as connection:
            last = connection.scalar(sa.select(sa.func.max(position))) if connection else None
        query = sa.select(*EVENTS.c[tuple(names)]).where(*_conditions(wanted)).order_by(position)
        while last is not None and start <= last:
            with self._server.transaction(writing=False) as connection:
                first = connection.scalar(sa.select(sa.func.min(position)).where(position >= start))
                if first is None:
                    return
                start = min(first + ROWS_A_READ, last + 1)
                page = read_columns(connection, query.where(position >= first, position < start))
            yield page

    def erase(self, user_ids: Iterable[str]) -> int:
        """Another user's events stay, though they came from the same computer."""
        owners, count = self._with_events(sorted(set(map(user_owner, user_ids)))), 0
        for start in range(0, len(owners), USERS_A_DELETE):
            with self.writing() as connection:
                count += _erase(connection, owners[start : start + USERS_A_DELETE])
        if owners and isinstance(self._server, EventsSqlite):
            self._server.empty_log()
        return count

    def _with_events(self, owners: list[str]) -> list[str]:
        found: set[str] = set()
        for start in range(0, len(owners), ROWS_A_READ):
            with self.reading() as connection:
                if connection is None:
                    break
                for column in (EVENTS.c.owner, JOINS.c.owner):
                    named = among(connection, column, owners[start : start + ROWS_A_READ])
                    found.update(
                        *read_columns(connection, sa.select(column).where(named).distinct())
                    )
        return sorted(found)

    def expire(self, before: int) -> Iterator[int]:
        """Deletes what arrived before that time, a part at each step."""
        oldest = sa.select(EVENTS.c.position, EVENTS.c.received).order_by(EVENTS.c.position)
        part = oldest.limit(ROWS_A_DELETE).subquery()
        old = sa.select(part.c.position).where(part.c.received < before)
        lapsed = sa.select(JOINS.c.visitor_id).limit(ROWS_A_DELETE)
        lapsed = lapsed.where(JOINS.c.time < max(before, now() - JOIN_DAYS * DAY))
        for key, due in ((EVENTS.c.position, old), (JOINS.c.visitor_id, lapsed)):
            while self._any(due):
                began = time.monotonic()
                with self.writing() as connection:
                    if key.table is EVENTS:
                        bookkeeping.forget(connection, due)
                    count = connection.execute(sa.delete(key.table).where(key.in_(due))).rowcount
                yield count if key.table is EVENTS else 0
                # SQLite's lock has no queue, so those who record need a gap to get in.
                time.sleep(time.monotonic() - began)

    def _any(self, query: sa.Select[Any]) -> bool:
        with self.reading() as connection:
            return bool(connection and connection.scalar(sa.select(query.exists())))

    def copy_from(self, other: "EventDatabase") -> int:
        """Safe to run again: each event gets an id by which it is known the second time."""
        count = 0
        for page in other.pages(("position", *StoredEvent._fields), Selection()):
            events = [_with_id(StoredEvent(*row), at) for at, *row in zip(*page, strict=True)]
            for start in range(0, len(events), ROWS_A_DELETE):
                with self.writing() as connection:
                    appending.copy_in(connection, events[start : start + ROWS_A_DELETE])
            count += len(events)
        with other.reading() as source:
            joins = sa.select(*JOINS.c["visitor_id", "user_id", "time"])
            for rows in source.execute(joins).partitions(ROWS_A_DELETE) if source else ():
                with self.writing() as connection:
                    appending.put_joins(connection, {id_: Join(*join) for id_, *join in rows})
            for table, expired in move.of_expired_events(source) if source else ():
                with self.writing() as connection:
                    bookkeeping.put(connection, table, expired)
        return count


def among(
    connection: sa.Connection, column: sa.Column[str], values: Iterable[str]
) -> sa.ColumnElement[bool]:
    return column.in_(select_rows(connection, zip(values), 1))


def _conditions(wanted: Selection) -> Iterator[sa.ColumnElement[bool]]:
    if wanted.only_trusted:
        yield EVENTS.c.trusted
    if wanted.user_id is not None:
        yield EVENTS.c.owner == user_owner(wanted.user_id)
    if wanted.since is not None:
        # The sum keeps the planner to the range of positions, and off the index of times.
        yield EVENTS.c.time + 0 >= sa.literal(wanted.since, sa.BigInteger)
    if wanted.types:
        yield EVENTS.c.type.in_(wanted.types)


def _with_id(event: StoredEvent, position: int) -> StoredEvent:
    event_id = event.event_id or f"moved-{event.received}-{position}"
    return event._replace(event_id=event_id, trusted=bool(event.trusted))


def _erase(connection: sa.Connection, owners: list[str]) -> int:
    theirs = sa.select(EVENTS.c.visitor_id).where(among(connection, EVENTS.c.owner, owners))
    visitor_ids = list(filter(None, read_columns(connection, theirs.distinct())[0]))
    signed_out = among(connection, JOINS.c.visitor_id, visitor_ids) & JOINS.c.user_id.is_(None)
    for joins in (among(connection, JOINS.c.owner, owners), signed_out):
        connection.execute(sa.delete(JOINS).where(joins))
    erased = among(connection, EVENTS.c.owner, [*owners, *map(visitor_owner, visitor_ids)])
    bookkeeping.forget(connection, sa.select(EVENTS.c.position).where(erased))
    return connection.execute(sa.delete(EVENTS).where(erased)).rowcount
