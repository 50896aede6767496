"""What reports read of the ledger. The database does the adding."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import Any

import sqlalchemy as sa

from alsobought.store.events.ledger.bookkeeping import rows_of
from alsobought.store.events.ledger.tables import COHORTS, COUNTS, CREDITS, EXPOSED_SALES

Rows = Iterable[tuple[Any, ...]]
Days = Sequence[int]
"""The first quarter hour of each day, and of the day after. Rows number these days from 0.

With none, all time is added up under day 0.
"""


def counts(connection: sa.Connection, days: Days) -> Rows:
    """Day, measure, shelf, reason and count."""
    keys = "measure", "shelf", "reason"
    return rows_of(connection, _sums(COUNTS, days, keys, ("count",)))


def credits(connection: sa.Connection, days: Days, most_delay: int) -> Rows:
    """Day, shelf, reason, currency, carts, orders and revenue."""
    keys, added = ("shelf", "reason", "currency"), ("carts", "orders", "revenue")
    query = _sums(CREDITS, days, keys, added)
    return rows_of(connection, query.where(CREDITS.c.delay <= most_delay))


def cohorts(connection: sa.Connection, experiment: int) -> Rows:
    """Variant, hour and visitors."""
    query = sa.select(*COHORTS.c["variant", "hour", "count"])
    return rows_of(connection, query.where(COHORTS.c.experiment == experiment))


def buyers(connection: sa.Connection, experiment: int, most_delay: int) -> Rows:
    """Exposure, variant, hour, currency and revenue: a row for each buyer and currency."""
    row, keys = EXPOSED_SALES.c, EXPOSED_SALES.c["exposure", "variant", "hour", "currency"]
    wanted = row.experiment == experiment, row.delay <= most_delay, row.revenue.is_not(None)
    query = sa.select(*keys, sa.func.sum(row.revenue).label("revenue"))
    return rows_of(connection, query.where(*wanted).group_by(*keys))


def _sums(
    table: sa.Table, days: Days, keys: tuple[str, ...], added: tuple[str, ...]
) -> sa.Select[Any]:
    sums = (sa.func.sum(column).label(column.name) for column in table.c[added])
    day = (_day_of(table.c.quarter, days) if days else sa.literal(0)).label("day")
    query = sa.select(day, *table.c[keys], *sums).group_by(*table.c[keys])
    if not days:
        return query
    return query.where(table.c.quarter.between(days[0], days[-1] - 1)).group_by("day")


def _day_of(quarter: sa.Column[int], starts: Sequence[int]) -> sa.Case[int]:
    """One division for each run of equally long days, which a change of the clocks ends."""
    runs, first = [], 0
    for length, run in groupby(end - start for start, end in pairwise(starts)):
        after = first + len(list(run))
        runs.append((quarter < starts[after], first + (quarter - starts[first]) // max(length, 1)))
        first = after
    return sa.case(*runs)
