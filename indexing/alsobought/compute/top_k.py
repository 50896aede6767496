"""The top k of scored items: highest score first, and of equal scores the lowest row."""

from typing import Any

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, read_only
from alsobought.compute.kernels import gil_holding_kernel, inner_kernel, kernel

NO_ROWS = read_only([], np.int32)
ALLOW_ALL = read_only([], np.bool_)
NO_BOOSTS = read_only([], np.float32)
_LAST_ROW = 2**31 - 1
_LONGEST_RUN = 128


@kernel
def top_k(
    rows: Rows, scores: Any, k: int, allowed: Mask, excluded: Rows, boosts: Floats
) -> tuple[Rows, Floats]:
    """The best k of `rows` with a positive score × boost.

    An empty `allowed` allows all and empty `boosts` are all 1; `excluded` is ascending.
    """
    # A positive float32's bits sort as the number does, so one integer holds score and row.
    keys = np.empty(min(len(rows), 2 * k + 32) + 1, np.int64)
    count, floor = 0, 0
    for place in range(len(rows)):
        row, score = rows[place], scores[place]
        if len(boosts):
            score *= boosts[row]
        bits = np.int64(np.float32(score).view(np.int32))
        key = bits << 32 | (_LAST_ROW - row)
        if key <= floor or bits <= 0 or (len(allowed) and not allowed[row]):
            continue
        if is_among(excluded, row):
            continue
        keys[count] = key
        count += 1
        if count == len(keys):
            floor, count = keep_largest(keys, count, k), k
    if count > k:
        keep_largest(keys, count, k)
        count = k
    sort_descending(keys, count)
    best, best_scores = np.empty(count, np.int32), np.empty(count, np.float32)
    for place in range(count):
        best[place] = _LAST_ROW - (keys[place] & _LAST_ROW)
        best_scores[place] = np.int32(keys[place] >> 32).view(np.float32)
    return best, best_scores


@gil_holding_kernel
def top_k_of_few(
    rows: Rows, scores: Any, k: int, allowed: Mask, excluded: Rows, boosts: Floats
) -> tuple[Rows, Floats]:
    return top_k(rows, scores, k, allowed, excluded, boosts)


@inner_kernel
def merge_top(
    rows: Rows, scores: Floats, more_rows: Rows, more_scores: Floats, k: int
) -> tuple[Rows, Floats]:
    """The best k of two results of `top_k`."""
    count, own = min(len(rows) + len(more_rows), k), 0
    best, best_scores = np.empty(count, np.int32), np.empty(count, np.float32)
    for place in range(count):
        other = place - own
        if other == len(more_rows) or (
            own < len(rows)
            and (
                scores[own] > more_scores[other]
                or (scores[own] == more_scores[other] and rows[own] < more_rows[other])
            )
        ):
            best[place], best_scores[place], own = rows[own], scores[own], own + 1
        else:
            best[place], best_scores[place] = more_rows[other], more_scores[other]
    return best, best_scores


@inner_kernel
def is_among(ascending: Rows, row: int) -> bool:
    place = first_from(ascending, row)
    return place < len(ascending) and ascending[place] == row


@inner_kernel
def first_from(ascending: Rows, row: int) -> int:
    """As `np.searchsorted`, which is slow to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < row else (low, middle)
    return low


@inner_kernel
def _partition(keys: Offsets, start: int, stop: int) -> int:
    """Move the keys above a pivot to the front, without branches; return the pivot's place."""
    middle, last = (start + stop) >> 1, stop - 1
    pivot = keys[middle]
    keys[middle] = keys[last]
    split = start
    for place in range(np.uint64(start), np.uint64(last)):
        key = keys[place]
        keys[place] = keys[np.uint64(split)]
        keys[np.uint64(split)] = key
        split += key > pivot
    keys[last] = keys[split]
    keys[split] = pivot
    return split


@inner_kernel
def keep_largest(keys: Offsets, count: int, k: int) -> int:
    """Move the k largest keys to the front, and return the least of them."""
    start, stop = 0, count
    while True:
        split = _partition(keys, start, stop)
        if split == k - 1:
            return int(keys[split])
        start, stop = (split + 1, stop) if split < k else (start, split)


@inner_kernel
def sort_descending(keys: Offsets, count: int) -> None:
    """Quicksort of distinct positive keys. `np.sort` would be compiled anew into every caller."""
    run, start = np.empty(_LONGEST_RUN, np.int64), 0
    while start < count:
        # A pivot that has found its place is marked by its sign.
        stop = start
        while stop < count and keys[stop] > 0:
            stop += 1
        while stop - start > _LONGEST_RUN:
            stop = _partition(keys, start, stop)
            keys[stop] *= -1
        for place in range(stop - start):
            run[place] = keys[start + place]
        # Each key's place is the number above it: a loop that vectorises.
        for place in range(stop - start):
            above = 0
            for other in range(stop - start):
                above += run[other] > run[place]
            keys[start + above] = run[place]
        if stop < count:
            keys[stop] *= -1
        start = stop + 1
