"""The table of item changes, with a row for each item and field, and its limits."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from alsobought.errors import InvalidRequestError, StoreError
from alsobought.store.changes.records import (
    ADDED,
    HIDDEN,
    IN_STOCK,
    FieldChange,
    sortable_time,
)
from alsobought.store.changes.tables import (
    DAMAGED,
    FIELDS,
    read_columns,
    select_rows,
)

# Every process reads the whole table after each write, and must do so within two seconds.
MAX_FIELDS = 20_000
MAX_HIDES = 20_000
MAX_ADDED_ITEMS = 2_000
MAX_CHARACTERS = 8_000_000


def read(connection: sa.Connection, stored_format: int) -> tuple[FieldChange, ...]:
    wanted = [column for column in FIELDS.c if stored_format > 1 or column.name != "ends"]
    columns = read_columns(connection, sa.select(*wanted))
    try:
        for place in map(FieldChange._fields.index, ("value", "base")):
            # One parse for all values, which is several times quicker than one for each.
            columns[place] = json.loads(f"[{','.join(columns[place])}]")
        rows = [FieldChange(*row) for row in zip(*columns, strict=True)]
    except ValueError:
        raise StoreError(DAMAGED) from None
    return tuple(rows if stored_format > 1 else map(_as_migrated, rows))


def put(
    connection: sa.Connection,
    changes: list[FieldChange],
    afresh: Collection[str],
    unhide: Collection[str],
) -> None:
    is_hide = FIELDS.c.field == HIDDEN
    connection.execute(sa.delete(FIELDS).where(_among(connection, afresh), ~is_hide))
    connection.execute(sa.delete(FIELDS).where(_among(connection, unhide), is_hide))
    write(connection, changes)
    if _excess(connection):
        spent = FIELDS.c.overridden_by.is_not(None) | (FIELDS.c.ends <= sortable_time())
        connection.execute(sa.delete(FIELDS).where(spent))
    if excess := _excess(connection):
        raise InvalidRequestError(
            f"that would pass the limit of {excess}; put the changes in the catalog and "
            "build again, or revert some"
        )


def write(connection: sa.Connection, changes: list[FieldChange]) -> None:
    keys = select_rows(connection, (change[:2] for change in changes), 2)
    connection.execute(sa.delete(FIELDS).where(sa.tuple_(*FIELDS.c["item_id", "field"]).in_(keys)))
    rows: list[Any] = [
        change._replace(value=json.dumps(change.value), base=json.dumps(change.base))
        for change in changes
    ]
    new = select_rows(connection, rows, len(FIELDS.c))
    connection.execute(sa.insert(FIELDS).from_select(list(FIELDS.c), new))


def revert(connection: sa.Connection, item_ids: Collection[str]) -> int:
    named = _among(connection, item_ids)
    count = sa.select(sa.func.count(FIELDS.c.item_id.distinct())).where(named)
    found: int = connection.execute(count).scalar_one()
    connection.execute(sa.delete(FIELDS).where(named))
    return found


def _as_migrated(row: FieldChange) -> FieldChange:
    """What the migration will make of a row of format 1, for readers, who may not write."""
    if row.field != "available":
        return row
    hide = row._replace(field=HIDDEN, value=True, overridden_by=None)
    return row._replace(field=IN_STOCK) if row.value else hide


def _among(connection: sa.Connection, item_ids: Iterable[str]) -> sa.ColumnElement[bool]:
    return FIELDS.c.item_id.in_(select_rows(connection, zip(item_ids), 1))


def _excess(connection: sa.Connection) -> str | None:
    """The limit that the table is past, if any. Hides have their own, which no feed can use up."""
    count, row = sa.func.count(), FIELDS.c
    characters = sa.func.sum(sa.func.length(row.value) + sa.func.length(row.base))
    limits = {
        "changed fields": (count.filter(row.field != HIDDEN), MAX_FIELDS),
        "hidden items": (count.filter(row.field == HIDDEN), MAX_HIDES),
        "added products": (
            count.filter(row.field == ADDED, row.overridden_by.is_(None)),
            MAX_ADDED_ITEMS,
        ),
        "characters of changes": (characters.filter(row.field != HIDDEN), MAX_CHARACTERS),
    }
    totals = connection.execute(sa.select(*(total for total, _ in limits.values()))).one()
    for (what, (_, most)), total in zip(limits.items(), totals, strict=True):
        if (total or 0) > most:
            return f"{most:,} {what}"
    return None
