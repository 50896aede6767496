"""Counts and orders over a whole log, without what one large sort or wider integers would cost."""

import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Mask, Offsets, read_only
from alsobought.compute.kernels import kernel
from alsobought.compute.parallel import in_blocks

Codes = NDArray[np.int32]
_RUNS_A_BLOCK = 4096


def count_codes(codes: Codes, count: int) -> NDArray[np.int64]:
    """How often each of `range(count)` occurs; -1 is not counted."""
    counts = np.zeros(count + 1, np.int64)
    # `bincount` would first copy the codes into wider integers.
    np.add.at(counts, codes, 1)
    return counts[:-1]


def count_pairs(left: Codes, right: Codes) -> int:
    """The number of distinct (left, right); neither is negative."""
    return int(count_distinct(left, right, int(right.max(initial=-1)) + 1).sum())


def count_distinct(left: Codes, right: Codes, count: int) -> Codes:
    """For each `right` in `range(count)`, its number of distinct `left`; neither is negative."""
    entries, offsets = group_by(left, int(left.max(initial=-1)) + 1)
    counts, last_left = np.zeros(count, np.int32), np.full(count, -1, np.int32)
    _count_distinct(right[entries], offsets, counts, last_left)
    return counts


def group_by(codes: Codes, count: int) -> tuple[Codes, Offsets]:
    """The places of each of `range(count)`, ascending, and where each one's begin. -1 has none."""
    offsets = np.concatenate([[0], np.cumsum(count_codes(codes, count))])
    entries = np.empty(offsets[-1], np.int32)
    _deal(read_only(codes, np.int32), offsets[:-1].copy(), entries)
    return entries, offsets


def order_within(offsets: Offsets, keys: Codes | Offsets) -> Codes:
    """The order that sorts each run between `offsets` by its keys. It is stable."""
    order = np.empty(len(keys), np.int32)

    def work(first: int, last: int) -> None:
        start, stop = offsets[first], offsets[last]
        if len(own := keys[start:stop]):
            runs = np.repeat(np.arange(last - first), np.diff(offsets[first : last + 1]))
            order[start:stop] = start + _lexsort(own, runs)

    list(in_blocks(work, len(offsets) - 1, _RUNS_A_BLOCK))
    return order


def _lexsort(keys: Codes | Offsets, runs: Offsets) -> Offsets:
    """Sorting integers that hold run, key and place is several times as quick, where they fit."""
    least, place_bits = keys.min(), len(keys).bit_length()
    key_bits = (int(keys.max()) - int(least)).bit_length()
    if int(runs[-1]).bit_length() + key_bits + place_bits > 63:
        return np.lexsort((keys, runs))
    packed = ((runs << key_bits) + keys - least) << place_bits | np.arange(len(keys))
    packed.sort()
    return np.asarray(packed & (1 << place_bits) - 1)


def sorted_by(codes: Codes, keys: Codes | Offsets) -> Codes:
    """As `np.lexsort((keys, codes))`, without the entries whose code is -1."""
    entries, offsets = group_by(codes, int(codes.max(initial=-1)) + 1)
    return entries[order_within(offsets, keys[entries])]


def starts_of(*columns: Codes | Offsets) -> Mask:
    """The entries at which any column changes, and the first."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


@kernel
def _deal(codes: Codes, ends: Offsets, entries: Codes) -> None:
    for entry, code in enumerate(codes):
        if code >= 0:
            entries[ends[code]] = entry
            ends[code] += 1


@kernel
def _count_distinct(right: Codes, offsets: Offsets, counts: Codes, last_left: Codes) -> None:
    for left in range(len(offsets) - 1):
        for entry in range(offsets[left], offsets[left + 1]):
            counts[right[entry]] += last_left[right[entry]] != left
            last_left[right[entry]] = left
