"""What the log says of each item by itself. Anyone may see it: counts are in bands."""

from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Rows, read_only
from alsobought.compute.counting import count_distinct, sorted_by, starts_of
from alsobought.models.neighbours.support import NARROWEST_BAND, coarse_counts
from alsobought.models.ranker.timeline import Timeline

_HALF_LIVES = 3, 14, 60
_LONGEST_AGE = 128
_UNCROWDED_FROM, _UNCROWDED_SHARE = 1000, 0.25
_STAPLES, _STAPLE_SHARE = 50, 0.02
_PRIOR_CUSTOMERS = 5
FACTS = (
    *("selling fast",) * len(_HALF_LIVES),
    "a bestseller",
    "selling fast",
    "often bought again",
    "well rated",
    "a bestseller",
    "a bestseller",
)
"""Each fact in a merchandiser's words."""
SALES_LATELY, SALES_THIS_SEASON, SALES, CROWDING, STAPLE = 1, 2, 3, 7, 8


class Sales(NamedTuple):
    facts: Floats
    """(items, FACTS), all 0 for an item with under three customers."""
    customers: Floats
    """Likewise 0, or the middle of a band."""
    bestsellers: Rows
    """Every item, those that sold best lately first."""


def count_sales(timeline: Timeline, item_count: int) -> Sales:
    timeline = _without_lone_purchases(timeline, item_count)
    log = timeline.log
    # A customer counts once for an item, at their last event on it.
    entries = sorted_by(log.customer, log.item)
    # The log is customer by customer already.
    starts = starts_of(log.customer, log.item[entries])
    firsts = np.flatnonzero(starts)
    items, ages = log.item[entries[firsts]], timeline.ages()[entries]
    last_ages = np.minimum.reduceat(ages, firsts)
    steps = starts | starts_of(timeline.moments[entries])
    visits = np.add.reduceat(steps, firsts, dtype=np.int32)

    def count(weights: Doubles | Floats | Rows | Mask | None = None) -> Doubles:
        return coarse_counts(np.rint(np.bincount(items, weights, item_count)).astype(np.int32)) - 1

    def third_largest(values: Floats | Rows) -> Rows:
        """Of each item's customers, so that no one or two of them can set it."""
        keys = np.sort(items.astype(np.int64) << 32 | np.rint(values).astype(np.int64))
        places = np.cumsum(np.bincount(items, minlength=item_count)) - NARROWEST_BAND
        return keys[np.maximum(places, 0)].astype(np.int32)

    idle = _LONGEST_AGE - third_largest(np.maximum(_LONGEST_AGE - last_ages, 0))
    customers = count()
    orders = count(np.minimum(visits, third_largest(visits)[items])) * (customers >= NARROWEST_BAND)
    known = customers >= NARROWEST_BAND
    liking = np.zeros(item_count)
    if timeline.ratings is not None:
        above = np.bincount(log.item, log.value - log.value.mean(), item_count)
        liking = np.round(above / (customers + _PRIOR_CUSTOMERS), 2)
    uncrowded = min(_UNCROWDED_FROM, int(_UNCROWDED_SHARE * known.sum()))
    usual = max(np.sort(orders)[-1 - uncrowded], 1)
    staple = np.zeros(item_count)
    staples = min(_STAPLES, int(_STAPLE_SHARE * known.sum()))
    staple[np.argsort(-orders, kind="stable")[:staples]] = 1
    facts = known[:, None] * np.column_stack(
        [
            *(np.log1p(count(np.exp2(-last_ages / days))) for days in _HALF_LIVES),
            np.log1p(customers),
            np.log2(_LONGEST_AGE) - np.round(np.log2(1 + np.clip(idle, 0, _LONGEST_AGE - 1))),
            count(visits > 1) / (customers + _PRIOR_CUSTOMERS),
            liking,
            np.log(np.maximum(orders / usual, 1)),
            staple,
        ]
    )
    lately = facts[:, SALES_LATELY : SALES + 1].sum(axis=1)
    return Sales(
        read_only(facts, np.float32),
        read_only(customers, np.float32),
        read_only(np.argsort(-lately, kind="stable"), np.int32),
    )


def _without_lone_purchases(timeline: Timeline, item_count: int) -> Timeline:
    """Where views count too, the purchases of one or two buyers could tip an item's band."""
    log = timeline.log
    if (bought := log.bought()) is None:
        return timeline
    buyers = count_distinct(log.customer[bought], log.item[bought], item_count)
    return timeline.take(~bought | (buyers[log.item] >= NARROWEST_BAND))
