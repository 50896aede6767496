"""The shop's charts: what sells best now, what sells faster than it used to, and what is new.

Anyone may see them. So they rest on no item with fewer than three customers, and their scores
come from places in the chart, which give away no count.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, Rows, read_only
from alsobought.compute.counting import count_codes, count_distinct, sorted_by, starts_of
from alsobought.data.dataset import Log
from alsobought.models.neighbours.support import NARROWEST_BAND, coarse_counts
from alsobought.models.neighbours.weighting import SECONDS_A_DAY

_HALF_LIFE_DAYS, _LEAST_ORDERED = 30, 9
# The shortest of these in which the shop has enough sales is compared with the periods before it.
_PERIOD_DAYS, _ENOUGH_SALES, _PAST_PERIODS = (7, 14, 28), 200, 4
_LEAST_RISE, _FALSE_DISCOVERIES, _DOUBT = 1.5, 0.05, 0.01


class Charts(NamedTuple):
    """Scores are by row, and 0 for an item that is not in the chart."""

    bestsellers: Floats
    trending: Floats | None
    """None where the log has no times."""
    arrivals: Floats
    listed: Offsets
    """When a build first saw each item, in seconds since 1970; 0 if the first build did."""


def place_scores(members: Mask, *keys: NDArray[np.generic]) -> Floats:
    """From 1 down towards 0 as `keys` fall, the first key first. Equal items share a place."""
    rows, scores = np.flatnonzero(members), np.zeros(len(members))
    columns = np.column_stack([key[rows] for key in keys])
    order = np.lexsort(-columns.T[::-1])
    starts = np.ones(len(rows), bool)
    starts[1:] = np.diff(columns[order], axis=0).any(axis=1)
    places = np.maximum.accumulate(np.arange(1, len(rows) + 1) * starts)
    scores[rows[order]] = 1 - np.log(places) / np.log(len(members) + 1)
    return read_only(scores, np.float32)


def public_sales(log: Log, customers: Rows) -> Log:
    sales = log.sales()
    return replace(sales, order=None).take((customers >= NARROWEST_BAND)[sales.item])


def bestseller_scores(sales: Log, customers: Rows, popularity: Floats) -> Floats:
    """A customer counts once for an item, and half as much for each 30 days since they took it."""
    sold = customers >= NARROWEST_BAND
    if sales.time is None or not len(sales):
        return read_only(popularity * sold, np.float32)
    items, ages = _by_customer(sales, sales.time.max() - sales.time)
    lately = np.bincount(items, np.exp2(-ages / (_HALF_LIFE_DAYS * SECONDS_A_DAY)), len(sold))
    # Among slow sellers, the exact order would show single purchases.
    banded = coarse_counts(lately.astype(np.int32))
    return place_scores(sold, np.where(lately >= _LEAST_ORDERED, lately, banded), popularity)


def trending_scores(sales: Log, item_count: int) -> Floats | None:
    """By how many times its earlier pace an item now sells, at the least."""
    if sales.time is None:
        return None
    if not len(sales) or sales.time.min() == sales.time.max():
        return read_only(np.zeros(item_count), np.float32)
    ages = sales.time.max() - sales.time
    length = _period_length(ages)
    recent, *earlier = _buyers_by_period(sales, ages // length, item_count)
    past = np.sum(earlier, axis=0)
    # To sell faster, an item must beat both the calendar and the rest of the shop.
    periods = min(1 + _PAST_PERIODS, ages.max() / length)
    share = max(1 / periods, recent.sum() / (recent + past).sum())
    judged = recent + past >= NARROWEST_BAND
    by_chance = np.where(recent > 0, special.bdtrc(recent - 1, recent + past, share), 1)
    rising = recent * (1 - share) >= _LEAST_RISE * past * share
    members = beyond_chance(by_chance, judged) & rising & (recent >= NARROWEST_BAND)
    return place_scores(members, special.betaincinv(np.maximum(recent, 1), past + 1, _DOUBT))


def days_on_sale(sales: Log, item_count: int) -> Doubles:
    """Since each item's third customer; NaN unless it was absent before for longer than by luck."""
    days = np.full(item_count, np.nan)
    if sales.time is None or not len(sales):
        return days
    items, times = _by_customer(sales, sales.time)
    times = times[sorted_by(items, times)]
    counts = count_codes(items, item_count)
    sold = counts >= NARROWEST_BAND
    firsts = (np.cumsum(counts) - counts)[sold]
    share_since = 1 - np.searchsorted(np.sort(sales.time), times[firsts]) / len(sales)
    by_chance = np.ones(item_count)
    by_chance[sold] = share_since ** counts[sold]
    days[sold] = (sales.time.max() - times[firsts + NARROWEST_BAND - 1]) // SECONDS_A_DAY
    return np.where(beyond_chance(by_chance, sold), days, np.nan)


def beyond_chance(p_values: Doubles, judged: Mask) -> Mask:
    """By Benjamini and Hochberg's rule, so that at most one in twenty of these is luck."""
    # It takes most of a second to import, and only a build needs it.
    from scipy.stats import false_discovery_control

    found = np.zeros(len(judged), bool)
    if judged.any():
        found[judged] = false_discovery_control(p_values[judged]) <= _FALSE_DISCOVERIES
    return found


def _by_customer(sales: Log, values: Offsets) -> tuple[Rows, Offsets]:
    """Each customer's distinct items, with the least of their values."""
    order = sorted_by(sales.customer, sales.item)
    items = sales.item[order]
    firsts = np.flatnonzero(starts_of(sales.customer[order], items))
    return items[firsts], np.minimum.reduceat(values[order], firsts)


def _period_length(ages: Offsets) -> float:
    """In seconds. A short log is cut into shorter periods."""
    lengths = [days * SECONDS_A_DAY for days in _PERIOD_DAYS]
    enough = (length for length in lengths if np.count_nonzero(ages < length) >= _ENOUGH_SALES)
    return float(min(next(enough, lengths[-1]), ages.max() / 3))


def _buyers_by_period(sales: Log, periods: Doubles, item_count: int) -> list[Rows]:
    """Latest first. Where most customers are known, the guests may be one person, and count so."""
    customers = sales.customer
    if (first_guest := sales.first_guest) is not None:
        present = count_codes(customers, int(customers.max()) + 1) > 0
        if 2 * present[:first_guest].sum() > present.sum():
            customers = np.minimum(customers, first_guest)
    within = (periods == period for period in range(_PAST_PERIODS + 1))
    return [count_distinct(customers[own], sales.item[own], item_count) for own in within]
