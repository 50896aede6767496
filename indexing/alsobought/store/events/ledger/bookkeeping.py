"""Reads and writes the ledger, and reads the events that go into it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from alsobought.store.changes.tables import read_columns, select_rows
from alsobought.store.events.ledger import tables
from alsobought.store.events.ledger.records import Action, Entries, NewEvent, Progress
from alsobought.store.events.tables import EVENTS

ROBOT_EVENTS = 5_000
"""Someone with more events of one type than this, in the weeks that are read, earns no credit."""
_ROWS_A_DELETE = 20_000
_Row = TypeVar("_Row", bound=tuple[Any, ...])
_event = EVENTS.c
# A browser's clock may say anything.
MOMENT = sa.case((_event.trusted, _event.time), else_=_event.received).label("moment")


def progress(connection: sa.Connection) -> Progress:
    row = connection.execute(sa.select(*tables.PROGRESS.c[Progress._fields])).first()
    return Progress(*row) if row else Progress()


def last_position(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(_event.position))) or 0


def uncounted(connection: sa.Connection) -> int:
    """At most so many: an erasure leaves gaps between positions."""
    return max(last_position(connection) - progress(connection).position, 0)


def next_events(
    connection: sa.Connection, start: Progress, most: int
) -> tuple[list[NewEvent], Progress]:
    """Those of the next events that can matter, in order, and how far that gets."""
    later = _event.position > start.position
    part = sa.select(*_event[Progress._fields]).where(later).order_by(_event.position).limit(most)
    last = connection.execute(sa.select(*map(sa.func.max, part.subquery().c))).one()
    if last[0] is None:
        return [], start
    # Any event with a user may be the one that joined a visitor to them.
    matters = (_event.type != "view") | _event.user_id.is_not(None)
    query = sa.select(*_columns(NewEvent._fields)).where(
        later, _event.position <= last[0], _event.owner.is_not(None), matters
    )
    return sorted(map(NewEvent._make, rows_of(connection, query))), Progress(*last)


def known(
    connection: sa.Connection, kind: type[_Row], column: sa.Column[Any], numbers: Iterable[int]
) -> list[_Row]:
    """The rows that have one of these numbers in that column."""
    wanted = select_rows(connection, zip(numbers), 1).subquery().c[0]  # type: ignore[arg-type]
    query = sa.select(column.table).where(column.in_(sa.select(sa.cast(wanted, sa.BigInteger))))
    return [kind(*row) for row in rows_of(connection, query)]


def histories(
    connection: sa.Connection,
    since: Mapping[str, int],
    last: int,
    event_type: str,
    table: sa.Table | None = None,
) -> Iterable[tuple[Any, ...]]:
    """Each owner's events of a type, from their time in `since` and up to position `last`.

    A row is the owner and an `Action`; or with `table` the owner, the visitor and its row there.
    """
    if not since:
        return ()
    owner, start = select_rows(connection, since.items(), 2).subquery().c  # type: ignore[arg-type]

    def is_theirs(event: Any) -> sa.ColumnElement[bool]:
        is_recent = event.time >= sa.cast(start, sa.BigInteger)
        return sa.and_(event.owner == owner, event.type == event_type, is_recent)

    surplus = sa.select(1).where(is_theirs(EVENTS.alias().c)).offset(ROBOT_EVENTS).limit(1)
    wanted = _columns(Action._fields) if table is None else [_event.visitor_id, *table.c]
    # The sum keeps the planner from scanning by position.
    query = sa.select(owner, *wanted).where(is_theirs(_event), _event.position + 0 <= last)
    query = query.where(surplus.correlate(owner.table).scalar_subquery().is_(None))
    if table is not None:
        query = query.where(table.c.position == _event.position + 0)
    return rows_of(connection, query.where(_event.trusted) if event_type == "purchase" else query)


def enter(connection: sa.Connection, entries: Entries, reached: Progress) -> None:
    """For the holder of the write lock."""
    for table, counts in ((tables.COUNTS, entries.counts), (tables.COHORTS, entries.cohorts)):
        put(connection, table, [(*key, count) for key, count in counts.items()], adding=True)
    put(connection, tables.SIGHTINGS, entries.sightings.values())
    put(connection, tables.CLICKS, entries.clicks)
    put(connection, tables.EXPOSURES, entries.exposures)
    put(connection, tables.CREDITS, entries.credits)
    put(connection, tables.EXPOSED_SALES, entries.exposed_sales)
    put(connection, tables.PROGRESS, [(1, *reached)])


def prune(connection: sa.Connection, sightings_before: int, clicks_before: int) -> None:
    """Delete a part of what is no longer needed, by the times at which its shelves were served."""
    for column, limit in (
        (tables.SIGHTINGS.c.serial, sightings_before * 10**6),
        (tables.CLICKS.c.serial, clicks_before * 10**6),
    ):
        part = sa.select(column).where(column < limit).order_by(column).limit(_ROWS_A_DELETE)
        connection.execute(sa.delete(column.table).where(column.in_(part)))


def forget(connection: sa.Connection, positions: sa.Select[Any]) -> None:
    """For events that are about to be erased, or to expire. The totals stay."""
    for table in tables.PERSONAL:
        connection.execute(sa.delete(table).where(table.c.position.in_(positions)))


def rows_of(connection: sa.Connection, query: sa.Select[Any]) -> Iterable[tuple[Any, ...]]:
    return zip(*read_columns(connection, query), strict=True)


def _columns(names: Sequence[str]) -> list[sa.ColumnElement[Any]]:
    return [MOMENT if name == "moment" else _event[name] for name in names]


def put(
    connection: sa.Connection, table: sa.Table, rows: Collection[Any], adding: bool = False
) -> None:
    """Each row replaces the one with its key, or else is added to it."""
    if not rows:
        return
    texts = select_rows(connection, rows, len(table.c)).subquery().c
    typed = {
        column.name: sa.cast(text, column.type) for text, column in zip(texts, table.c, strict=True)
    }
    # Without a WHERE, SQLite would read ON CONFLICT as the start of a join.
    new = sa.select(*typed.values()).where(sa.true())
    if table in tables.PERSONAL:
        # The event may have been erased since it was read.
        new = new.where(sa.exists().where(_event.position == typed["position"]))
    dialect: Any = sqlite if connection.dialect.name == "sqlite" else postgresql
    insert = dialect.insert(table).from_select(list(table.c), new)
    values = {
        column.name: insert.excluded[column.name] + column
        if adding
        else insert.excluded[column.name]
        for column in table.c
        if not column.primary_key
    }
    connection.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=values))
