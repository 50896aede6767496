"""What a query knows of its visitor, and the summary of it that candidates are compared with."""

from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Floats, Offsets, Rows, read_only
from alsobought.compute.kernels import inner_kernel, prefetch
from alsobought.compute.logarithm import log_1p
from alsobought.compute.top_k import keep_largest
from alsobought.data.dataset import EventType
from alsobought.models.neighbours.weighting import SECONDS_A_DAY
from alsobought.models.ranker.tally import WAYS, cell_of, new_table, share_of
from alsobought.models.taste.vectors import DIMENSIONS, TasteVectors

LONGEST_CONTEXT, _MOST_SOURCES = 2000, 400
_HALF_LIFE_DAYS, _STEP_DECAY, _SLOW_STEP_DECAY = 120, 0.7, 0.95
_REPEAT_EXPONENT = np.float32(0.3)
_PURCHASE = int(EventType.PURCHASE)
_TYPE_OF_ORIGIN = _PURCHASE, int(EventType.CART), int(EventType.VIEW)
OWN = (*("bought before",) * 5, "viewed before")
"""What the context says of an item in it, in a merchandiser's words."""
TIMES_BOUGHT, BOUGHT_LATELY, _BOUGHT_OFTEN, STEPS_SINCE, _DAYS_SINCE, _TIMES_SEEN = range(len(OWN))
CIRCUMSTANCES = 3


class Origin(IntEnum):
    HISTORY = 0
    CART = 1
    VIEWED = 2


class Context(NamedTuple):
    """Events, oldest first: the history, and then what the request itself gives."""

    rows: Rows
    types: NDArray[np.uint8]
    times: Offsets
    """A history's events of one time are one step. Without real times, any rising numbers."""
    weights: Floats
    """Positive: the weight of the event's type, or `rating_weights`."""
    origins: NDArray[np.uint8]


def context_of(
    rows: Any, origin: Origin, types: Any = None, times: Any = None, weights: Any = None
) -> Context:
    """Events of one origin: by default of its usual type, at one time, and of weight 1."""
    usual_types, zeros, ones, origins = _usual_columns(origin, len(rows))
    return Context(
        read_only(rows, np.int32),
        usual_types if types is None else read_only(types, np.uint8),
        zeros if times is None else read_only(times, np.int64),
        ones if weights is None else read_only(weights, np.float32),
        origins,
    )


@lru_cache(128)
def _usual_columns(origin: Origin, count: int) -> list[NDArray[Any]]:
    usual = (_TYPE_OF_ORIGIN[origin], np.uint8), (0, np.int64), (1, np.float32), (origin, np.uint8)
    return [read_only(np.full(count, value, kind), kind) for value, kind in usual]


def joined(*contexts: Context) -> Context:
    columns = map(np.concatenate, zip(*contexts, strict=True))
    return Context(*(read_only(column, column.dtype) for column in columns))


def liked_part(history: Context, ratings: Floats) -> Context:
    """Without the ratings under the user's mean, which must not bring their neighbours."""
    liked = ratings >= ratings.mean(dtype=np.float64).astype(np.float32)
    return Context(*(read_only(column[liked], column.dtype) for column in history))


class Profile(NamedTuple):
    rows: Rows
    """The context's distinct items, latest first."""
    sources: Rows
    """Those of `rows` whose lists and traits are read, in the same order."""
    weights: Floats
    """(sources, WAYS). Over all `rows`, each way sums to 1."""
    own: Floats
    """(rows, OWN)"""
    circumstances: Floats
    """How many items and steps the context has, and how old it is."""
    tastes: Floats
    """(WAYS + 1, dimensions) of length 1 or 0. The last is the sum of the ways, to search with."""


@inner_kernel
def summarise(context: Context, taste: TasteVectors, now: int) -> Profile:
    rows, types, times, weights, origins = context
    _, codes, scales = taste
    room = min(len(rows), LONGEST_CONTEXT)
    table, keys = new_table(room), np.empty(room + 1, np.int32)
    ways, own = np.zeros((room, WAYS), np.float32), np.zeros((room, len(OWN)), np.float32)
    strongest = np.zeros(room, np.float32)
    count, steps, recent, slow, days, idle, fading = 0, 0, 1.0, 1.0, 0.0, 0.0, 1.0
    for event in range(len(rows) - 1, len(rows) - 1 - room, -1):
        origin, history = origins[event], origins[event] == Origin.HISTORY.value
        if (
            not steps
            or origin != origins[event + 1]
            or origin == Origin.VIEWED.value
            or (history and times[event] != times[event + 1])
        ):
            days = max(now - times[event], 0) / SECONDS_A_DAY if history and now >= 0 else 0.0
            idle = idle if steps else days
            fading = 0.1 + 0.9 * 2 ** (min(idle - days, 0) / _HALF_LIFE_DAYS)
            recent, slow, steps = recent * _STEP_DECAY, slow * _SLOW_STEP_DECAY, steps + 1
        cell = cell_of(table, keys, rows[event])
        if not table[cell]:
            count += 1
            table[cell], keys[count] = count, rows[event]
            prefetch(codes, rows[event])
            prefetch(scales, rows[event])
            own[count - 1, STEPS_SINCE] = 1 / np.sqrt(steps)
            own[count - 1, _DAYS_SINCE] = 1 / np.sqrt(1 + days / 7)
        slot, weight = table[cell] - 1, weights[event]
        strongest[slot] = max(strongest[slot], weight * fading)
        ways[slot, 0] += weight * fading
        ways[slot, 1] += weight * recent
        ways[slot, 2] = max(ways[slot, 2], weight * (steps == 1))
        own[slot, TIMES_BOUGHT if history and types[event] == _PURCHASE else _TIMES_SEEN] += 1
        own[slot, BOUGHT_LATELY] += recent
        own[slot, _BOUGHT_OFTEN] += slow
    distinct = keys[1 : count + 1]
    for slot in range(count):
        if ways[slot, 0] != strongest[slot]:
            ways[slot, 0] = strongest[slot] * (ways[slot, 0] / strongest[slot]) ** _REPEAT_EXPONENT
        for column in (TIMES_BOUGHT, BOUGHT_LATELY, _BOUGHT_OFTEN, _TIMES_SEEN):
            own[slot, column] = log_1p(own[slot, column])
    for way in range(WAYS):
        total = 0.0
        for slot in range(count):
            total += ways[slot, way]
        for slot in range(count):
            ways[slot, way] /= total
    circumstances = np.empty(CIRCUMSTANCES, np.float32)
    for place, value in enumerate((float(count), float(steps), idle)):
        circumstances[place] = np.log1p(value)
    tastes = _tastes(taste, distinct, ways)
    sources = _keep_heaviest(distinct, ways)
    return Profile(distinct, sources, ways[: len(sources)], own[:count], circumstances, tastes)


@inner_kernel
def _keep_heaviest(rows: Rows, weights: Floats) -> Rows:
    """Up to `_MOST_SOURCES` of them, in their order. Their `weights` move to the front."""
    if len(rows) <= _MOST_SOURCES:
        return rows
    # A positive float32's bits sort as the number does. Of equal weights, the latest is kept.
    keys, largest = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for slot in range(len(rows)):
        bits = np.float32(share_of(weights[slot, 0], weights[slot, 1])).view(np.int32)
        keys[slot] = largest[slot] = np.int64(bits) << 32 | LONGEST_CONTEXT - slot
    least = keep_largest(largest, len(rows), min(len(rows), _MOST_SOURCES))
    sources, count = np.empty(len(rows), np.int32), 0
    for slot, row in enumerate(rows):
        sources[count] = row
        for way in range(WAYS):
            weights[count, way] = weights[slot, way]
        count += keys[slot] >= least
    return sources[:count]


@inner_kernel
def _tastes(taste: TasteVectors, rows: Rows, weights: Floats) -> Floats:
    _, codes, scales = taste
    tastes = np.zeros((WAYS + 1, DIMENSIONS), np.float32)
    for way in range(WAYS + 1):
        for slot in range(len(rows) if way < WAYS else 0):
            if weights[slot, way] > 1e-6:
                row, weight = np.uint64(rows[slot]), weights[slot, way] * scales[rows[slot]]
                for axis in range(codes.shape[1]):
                    tastes[way, axis] += weight * np.float32(codes[row, axis])
        squares = 1e-30
        for value in tastes[way]:
            squares += value * value
        scale = np.float32(squares**-0.5)
        for axis in range(DIMENSIONS):
            tastes[way, axis] *= scale
            if way < WAYS:
                tastes[WAYS, axis] += tastes[way, axis] / (1 + way)
    return tastes
