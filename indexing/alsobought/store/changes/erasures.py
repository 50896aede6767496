"""The table of erased users. Readers fetch only the rows past the last that they have."""

import time
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from alsobought.data.cells.text import erasure_key
from alsobought.store.changes.records import (
    sortable_time,
)
from alsobought.store.changes.tables import (
    ERASED,
    read_columns,
    select_rows,
)

ERASURES_A_STATEMENT = 100_000


def read(
    connection: sa.Connection, stored_format: int, last: int
) -> Iterator[tuple[Iterable[str], int]]:
    """The keys past position `last`, in parts, each with the position that it reaches."""
    if stored_format == 1:
        yield map(erasure_key, read_columns(connection, sa.select(ERASED.c.user_id))[0]), 0
        return
    part = sa.select(ERASED.c.user_id, ERASED.c.position).order_by(ERASED.c.position)
    while True:
        query = part.where(ERASED.c.position > sa.literal(last, sa.BigInteger))
        user_ids, positions = read_columns(connection, query.limit(ERASURES_A_STATEMENT))
        if not user_ids:
            return
        # Migrated rows hold the id as it was typed.
        yield map(erasure_key, user_ids), (last := max(positions))


def add(connection: sa.Connection, keys: list[str]) -> None:
    last = connection.scalar(sa.select(sa.func.max(ERASED.c.position))) or 0
    # From the clock, so that a restored backup uses no position that a reader has passed.
    first = max(last + 1, time.time_ns() // 1000)
    for start in range(0, len(keys), ERASURES_A_STATEMENT):
        part = keys[start : start + ERASURES_A_STATEMENT]
        rows = ((key, str(place)) for place, key in enumerate(part, first + start))
        key, place = select_rows(connection, rows, 2).subquery().c
        new = sa.select(key, sa.literal(sortable_time()), sa.cast(place, sa.BigInteger))
        new = new.where(~sa.exists().where(ERASED.c.user_id == key))
        connection.execute(sa.insert(ERASED).from_select(list(ERASED.c), new))
