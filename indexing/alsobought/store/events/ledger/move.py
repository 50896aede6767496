"""What a move to another database takes along of the ledger.

The events that are moved are counted again there. Those that have expired cannot be.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from alsobought.store.events.ledger import bookkeeping
from alsobought.store.events.ledger.records import HOUR, QUARTER
from alsobought.store.events.ledger.tables import COHORTS, COUNTS, CREDITS, EXPOSED_SALES
from alsobought.store.events.records import DAY, now
from alsobought.store.events.tables import EVENTS

_ROWS_A_WRITE = 5_000


def of_expired_events(source: sa.Connection) -> Iterator[tuple[sa.Table, Sequence[Any]]]:
    """Rows for each table, a part at a time. Positions are negated, so no new event has one."""
    oldest = sa.select(EVENTS.c.received).order_by(EVENTS.c.position).limit(1)
    time = source.scalar(oldest) or now() + DAY
    clicked = bookkeeping.MOMENT // 1000 - CREDITS.c.delay
    has_click = sa.exists().where(EVENTS.c.position == CREDITS.c.position, clicked >= time // 1000)
    for table, is_expired in (
        (COUNTS, COUNTS.c.quarter < time // QUARTER),
        (COHORTS, COHORTS.c.hour < time // HOUR),
        (CREDITS, ~has_click),
        (EXPOSED_SALES, EXPOSED_SALES.c.hour < time // HOUR),
    ):
        columns = (-each if each.name in ("position", "exposure") else each for each in table.c)
        for rows in source.execute(sa.select(*columns).where(is_expired)).partitions(_ROWS_A_WRITE):
            yield table, rows
