"""Sums of lists in a hash table, whose size follows the query and not the catalog."""

from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Floats, Offsets, Rows
from alsobought.compute.kernels import inner_kernel, kernel, prefetch
from alsobought.models.ranker.lists import Lists

WAYS = 3
"""A context is summed in three ways: all of it, the recent part, and its last step."""
_ENTRIES_A_PART, _LEAST_DEPTH = 8000, 6
_ENTRIES_A_CACHE_LINE = 16
_at = np.uint64


class Tally(NamedTuple):
    table: Rows
    """Each key's slot. Slot 0 stands for every absent key, and its sums are 0."""
    keys: Rows
    sums: Floats
    """(slots, WAYS)"""


@kernel
def new_table(room: int) -> Rows:
    """Mostly empty, since a collision costs more than clearing many cells."""
    size = 512
    while size < 3 * room:
        size *= 2
    return np.zeros(size, np.int32)


@kernel
def cell_of(table: Rows, keys: Rows, key: int) -> np.uint64:
    """The cell that holds the key's slot, or the empty one that would."""
    last = len(table) - 1
    cell = _at(key * 2654435761 & last)
    # One test, which seldom holds. Whether the cell is empty would be mispredicted half the time.
    while np.int64(table[cell]) * (keys[_at(table[cell])] - key):
        cell = _at(np.int64(cell) + 1 & last)
    return cell


@inner_kernel
def slot_for(table: Rows, keys: Rows, key: int, filled: np.int64) -> tuple[np.uint64, np.int64]:
    """The key's slot, which for a new key is the next, and how many slots are then filled."""
    cell = cell_of(table, keys, key)
    # All ones for a new key. A branch would be mispredicted as often as not.
    new = np.int64(table[cell]) - 1 >> 63
    slot = _at(table[cell] | filled & new)
    table[cell], keys[slot] = slot, key
    return slot, filled - new


@inner_kernel
def places_among(rows: Rows, wanted: Rows) -> Offsets:
    """Where each of `wanted` stands in `rows`, which are distinct."""
    table, keys, filled = new_table(len(rows)), np.empty(len(rows) + 1, np.int32), np.int64(1)
    for row in rows:
        _, filled = slot_for(table, keys, row, filled)
    places = np.empty(len(wanted), np.int64)
    for number, row in enumerate(wanted):
        places[number] = table[cell_of(table, keys, row)] - 1
    return places


@inner_kernel
def new_tally(room: int) -> Tally:
    keys, sums = np.zeros(room + 1, np.int32), np.zeros((room + 1, WAYS), np.float32)
    return Tally(new_table(room), keys, sums)


@inner_kernel
def share_of(whole: float, recent: float) -> float:
    """How much of a query's reading is spent on a source with these weights."""
    return 0.8 * whole + 0.2 * recent


@inner_kernel
def add_up(lists: Lists, sources: Rows, weights: Floats, first: Rows, key_count: int) -> Tally:
    """Σ weight × score, of (sources, WAYS) weights that sum to 1. `first` keys get slots from 1.

    A source's list is read the deeper the more it weighs, which bounds a long history's cost.
    """
    offsets, listed, scores = lists
    spans, room = np.empty((len(sources), 2), np.int64), len(first)
    for place, source in enumerate(sources):
        share, start = share_of(weights[place, 0], weights[place, 1]), offsets[source]
        stop = min(offsets[source + 1], start + _LEAST_DEPTH + int(_ENTRIES_A_PART * share))
        spans[place, 0], spans[place, 1], room = start, stop, room + stop - start
    # In a loop of their own, many of these wait for memory at once.
    for place in range(len(sources)):
        start, stop = spans[place, 0], spans[place, 1]
        for entry in range(start - start % _ENTRIES_A_CACHE_LINE, stop, _ENTRIES_A_CACHE_LINE):
            prefetch(listed, entry)
            prefetch(scores, entry)
    (table, keys, sums), filled = new_tally(min(room, key_count)), np.int64(1)
    for key in first:
        _, filled = slot_for(table, keys, key, filled)
    for place in range(len(sources)):
        whole, recent, last = weights[place, 0], weights[place, 1], weights[place, 2]
        for entry in range(_at(spans[place, 0]), _at(spans[place, 1])):
            (slot, filled), score = slot_for(table, keys, listed[entry], filled), scores[entry]
            sums[slot, 0] += whole * score
            sums[slot, 1] += recent * score
            sums[slot, 2] += last * score
    return Tally(table, keys[:filled], sums[:filled])
