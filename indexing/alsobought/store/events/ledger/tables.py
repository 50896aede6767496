"""The ledger's tables.

They name no visitor or user. A `position` is that of an event, which says whose it was for as long
as the event is kept. Times are milliseconds since 1970, and hours and quarter hours
count from then.
"""

from typing import Any

import sqlalchemy as sa

LEDGER = sa.MetaData()
_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    **dict.fromkeys(["measure", "shelf", "reason", "product", "currency"], sa.Text()),
    "revenue": sa.Double(),
}


def _table(name: str, key: str, others: str, *indexes: sa.Index) -> sa.Table:
    """Columns hold whole numbers, unless `_TYPES` says otherwise."""
    columns = [
        sa.Column(
            column,
            _TYPES.get(column, _Number),
            primary_key=column in key.split(),
            autoincrement=False,
        )
        for column in f"{key} {others}".split()
    ]
    return sa.Table(f"alsobought_{name}", LEDGER, *columns, *indexes)


PROGRESS = _table("ledger", "one", "position received")
"""The last event that has been counted."""
COUNTS = _table("counts", "quarter measure shelf reason", "count")
"""Impressions, clicks and ignored clicks. An empty reason stands for the whole shelf."""
SIGHTINGS = _table(
    "sightings",
    "serial",
    "position viewer seen",
    sa.Index("alsobought_sightings_position", "position"),
)
"""Recent response ids: a hash of who first reported each, and whether as an impression yet."""
CLICKS = _table(
    "clicks",
    "position",
    "serial product shelf reason time",
    sa.Index("alsobought_clicks_serial", "serial"),
)
"""Recent clicks that count."""
CREDITS = _table(
    "credits",
    "position",
    "quarter shelf reason delay carts orders currency revenue",
    sa.Index("alsobought_credits_quarter", "quarter"),
)
"""Carts and order lines, each with the click before it. `delay` is in seconds since that."""

EXPOSURES = _table(
    "exposures",
    "position",
    "viewer experiment variant time",
    sa.Index("alsobought_exposures_viewer", "viewer"),
)
"""Each visitor's first impression in an experiment."""
COHORTS = _table("cohorts", "experiment variant hour", "count")
"""How many visitors were first exposed in each hour."""
EXPOSED_SALES = _table(
    "exposed_sales", "experiment position", "exposure variant hour delay currency revenue"
)
"""The order lines of exposed visitors. `delay` is in seconds since the exposure."""

PERSONAL = SIGHTINGS, CLICKS, EXPOSURES
"""Their rows say what someone saw or did, so each goes when the event at its position does."""
