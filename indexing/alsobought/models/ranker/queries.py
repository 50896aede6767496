"""Cuts a timeline in two, and turns what followed the cut into queries with right answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Mask, Offsets, Rows, read_only
from alsobought.compute.counting import order_within, starts_of
from alsobought.compute.top_k import NO_ROWS
from alsobought.models.ranker.context import Context, Origin, context_of, liked_part
from alsobought.models.ranker.shelves import COMPLEMENTS, Shelf
from alsobought.models.ranker.timeline import Timeline

MOST_QUERIES = 20_000
_HELD_DAYS, _HELD_SHARES = 28, (0.05, 0.2)
_HELD_GUESTS, _STEPS_FOR_EACH_HELD = 0.05, 5
_LONGEST_CART, _LONGEST_SESSION = 5, 20
_LIKED = 0.55
VISIT_PAUSE_SECONDS = 30 * 60
_FEWEST_WITHIN_VISITS = 1000


class Query(NamedTuple):
    customer: int
    context: Context
    excluded: Rows
    answers: Rows


def held_out(timeline: Timeline, random: np.random.Generator) -> Mask:
    """The last weeks; without times, the last guests and the last fifth of some users' steps.

    People rate in bursts, so ratings are held out user by user even where they have times.
    Bare pairs of user and item may be listed in any order, so every other user of such a log
    gives up their last step and a random draw of the rest.
    """
    log = timeline.log
    if log.time is not None and timeline.ratings is None:
        ages = timeline.ages()
        return np.asarray(ages < np.clip(_HELD_DAYS, *np.quantile(ages, _HELD_SHARES)))
    firsts = np.flatnonzero(starts_of(log.customer))
    sizes = np.diff(firsts, append=len(log))
    begins, (later, steps) = timeline.moments[firsts], timeline.steps()
    if log.time is None and log.order is None:
        draws = np.where((log.customer % 2 == 1) & (later > 0), random.random(len(log)), later)
        later[np.lexsort((draws, log.customer))] = steps - 1 - later
    held = (later < np.maximum(steps // _STEPS_FOR_EACH_HELD, 1)) & (steps > 1)
    held &= np.repeat(random.permutation(len(firsts)) < MOST_QUERIES, sizes)
    if log.first_guest is not None and (guests := log.customer[firsts] >= log.first_guest).any():
        share = np.clip(MOST_QUERIES / 10 / guests.sum(), _HELD_GUESTS, _HELD_SHARES[1])
        late = begins > np.quantile(begins[guests], 1 - share)
        held = np.where(np.repeat(guests, sizes), np.repeat(late, sizes), held)
    return np.asarray(held)


def held_queries(
    timeline: Timeline, held: Mask, shelf: Shelf, random: np.random.Generator
) -> Iterator[Query]:
    """In random order, so that any first few are a sample."""
    wanted = held if timeline.ratings is None else held & (timeline.log.value >= _LIKED)
    if shelf in COMPLEMENTS:
        return _orders(timeline, wanted, 1 if shelf == "together" else _LONGEST_CART, random)
    if shelf == "session":
        return _next_events(timeline, wanted, random)
    return _histories(timeline, held, wanted, shelf, random)


def _groups(entries: Offsets, keys: Rows, random: np.random.Generator) -> Iterator[Offsets]:
    entries = entries[np.argsort(keys[entries], kind="stable")]
    bounds = np.append(np.flatnonzero(starts_of(keys[entries])), len(entries))
    return (entries[bounds[n] : bounds[n + 1]] for n in random.permutation(len(bounds) - 1))


def _orders(
    timeline: Timeline, wanted: Mask, most: int, random: np.random.Generator
) -> Iterator[Query]:
    log = timeline.log
    if log.order is None or timeline.ratings is not None:
        return
    # Where orders are few, each is asked about several times.
    for _ in range(3):
        for lines in _groups(np.flatnonzero(wanted & (log.order >= 0)), log.order, random):
            items = random.permutation(np.unique(log.item[lines]))
            if given := min(len(items) // 2, random.integers(1, most + 1)):
                cart = read_only(np.sort(items[:given]), np.int32)
                customer = int(log.customer[lines[0]])
                yield Query(customer, context_of(cart, Origin.CART), cart, items[given:])


def _next_events(timeline: Timeline, wanted: Mask, random: np.random.Generator) -> Iterator[Query]:
    """From a visit so far, its next item."""
    log, moments = timeline.log, timeline.moments
    starts = starts_of(log.customer)
    if log.time is not None:
        later_visits = np.append(False, np.diff(moments) > VISIT_PAUSE_SECONDS)
        # Where visits seldom have a second event, one visit has to foresee the next.
        if np.count_nonzero(wanted & ~starts & ~later_visits) > _FEWEST_WITHIN_VISITS:
            starts |= later_visits
    # An order's lines are in no order that a visitor's views would have.
    ties, bought = np.arange(len(log)), log.bought()
    ties = np.where(bought is None or bought, random.permutation(ties), ties)
    steps = np.append(np.flatnonzero(starts_of(log.customer, moments)), len(log))
    items = log.item[order_within(steps, ties)]
    firsts = np.flatnonzero(starts)
    # A generator keeps its variables, and these are as long as the log.
    del ties, steps
    for entry in random.permutation(np.flatnonzero(wanted & ~starts)):
        start = max(firsts[np.searchsorted(firsts, entry) - 1], entry - _LONGEST_SESSION)
        viewed = context_of(items[start:entry], Origin.VIEWED)
        yield Query(int(log.customer[entry]), viewed, NO_ROWS, items[entry : entry + 1])


def _histories(
    timeline: Timeline, held: Mask, wanted: Mask, shelf: Shelf, random: np.random.Generator
) -> Iterator[Query]:
    """As on the served shelves, an item that was only viewed is not owned."""
    log = timeline.log
    bought = np.ones(len(log), bool) if (purchases := log.bought()) is None else purchases
    wanted = wanted & bought if shelf == "buy_again" else wanted
    for later in _groups(np.flatnonzero(wanted), log.customer, random):
        customer = log.customer[later[0]]
        start, stop = np.searchsorted(log.customer, np.array([customer, customer + 1], np.int32))
        earlier = start + np.flatnonzero(~held[start:stop])
        answers, excluded = np.unique(log.item[later]), NO_ROWS
        owned = np.unique(log.item[earlier[bought[earlier]]])
        if shelf == "user":
            answers, excluded = np.setdiff1d(answers, owned, assume_unique=True), owned
        elif shelf == "buy_again":
            answers = np.intersect1d(answers, owned, assume_unique=True)
            excluded = np.setdiff1d(log.item[earlier], owned)
        if len(earlier) and len(answers):
            context = history(timeline, earlier)
            yield Query(int(customer), context, read_only(excluded, np.int32), answers)


def history(timeline: Timeline, entries: Offsets | slice) -> Context:
    log = timeline.log
    types = None if log.event is None else log.event[entries]
    times, weights = timeline.moments[entries], log.value[entries]
    context = context_of(log.item[entries], Origin.HISTORY, types, times, weights)
    return context if timeline.ratings is None else liked_part(context, timeline.ratings[entries])
