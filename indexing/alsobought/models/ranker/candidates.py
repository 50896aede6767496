"""The items worth scoring: each source's best, fused by rank."""

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Rows
from alsobought.compute.kernels import inner_kernel
from alsobought.models.ranker.context import BOUGHT_LATELY, TIMES_BOUGHT, Profile
from alsobought.models.ranker.signals import PAIRS
from alsobought.models.ranker.tally import Tally, cell_of, new_table, slot_for

SOURCES = len(PAIRS) + 3
OWN_ITEMS, TASTE, BESTSELLERS = range(len(PAIRS), SOURCES)
_RANK_OFFSET = 15
_BANDS = 512
_at = np.uint64


@inner_kernel
def nominate(
    profile: Profile,
    pairs: list[Tally],
    tasted: Rows,
    bestsellers: Rows,
    trust: Floats,
    depth: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> Rows:
    """(SOURCES, depth) each trusted source's best allowed items, padded with -1."""
    nominees, room = np.empty((SOURCES, depth), np.int32), depth + len(excluded)
    nominees[:] = -1
    barred, keys = new_table(8 * len(excluded)), np.empty(len(excluded) + 1, np.int32)
    filled = np.int64(1)
    for row in excluded:
        _, filled = slot_for(barred, keys, row, filled)
    for tally in pairs:
        room = max(room, len(tally.keys))
    rows, scores = np.empty(room, np.int32), np.empty(room, np.float32)
    own_rows, own = profile.rows, profile.own
    for source in range(SOURCES):
        if trust[source] == 0 or not depth:
            continue
        if source < OWN_ITEMS:
            _, listed, sums = pairs[source]
            count = len(listed)
            for slot in range(count):
                rows[slot] = listed[slot]
                scores[slot] = sums[slot, 0] + np.float32(0.5) * sums[slot, 1]
        elif source == OWN_ITEMS:
            count = len(own)
            for slot in range(count):
                rows[slot] = own_rows[slot]
                scores[slot] = own[slot, TIMES_BOUGHT] + own[slot, BOUGHT_LATELY]
        else:
            count = min(len(tasted) if source == TASTE else len(bestsellers), depth + len(excluded))
            for rank in range(count):
                rows[rank] = tasted[rank] if source == TASTE else bestsellers[rank]
                scores[rank] = np.float32(1) / np.float32(rank + 1)
        rank = 0
        for row in _best_first(rows, scores, count, boosts):
            nominees[source, rank] = row
            rank += allowed[_at(row)] & (barred[cell_of(barred, keys, row)] == 0)
            if rank == depth:
                break
        else:
            nominees[source, rank] = -1
    return nominees


@inner_kernel
def fuse(nominees: Rows, trust: Floats, boosts: Floats, more: Rows) -> Rows:
    """As many as one source gave, by Σ trust / rank; then those of `more` that are not there."""
    table, rows = new_table(nominees.size), np.empty(nominees.size + 1 + len(more), np.int32)
    votes, filled = np.zeros(nominees.size + 1, np.float32), np.int64(1)
    rows[0], depth = 0, nominees.shape[1]
    for source in range(SOURCES):
        for rank in range(depth):
            if nominees[source, rank] < 0:
                break
            slot, filled = slot_for(table, rows, nominees[source, rank], filled)
            votes[slot] += trust[source] / np.float32(_RANK_OFFSET + rank)
    chosen = _best_first(rows, votes, int(filled), boosts)[:depth]
    for place, row in enumerate(chosen):
        rows[place] = row
    count = len(chosen)
    for row in more:
        is_chosen = False
        for place in range(len(chosen)):
            is_chosen |= chosen[place] == row
        rows[count] = row
        count += not is_chosen
    return rows[:count]


@inner_kernel
def _best_first(rows: Rows, scores: Floats, count: int, boosts: Floats) -> Rows:
    """Those of the first `count` rows that have a positive score × boost.

    A counting sort: scores within a few percent of each other keep their order, which a vote by
    rank does not notice. It is quicker than `top_k`. The boosts are left in `scores`.
    """
    for place in range(count if len(boosts) else 0):
        scores[place] *= boosts[rows[place]]
    # A positive float32's bits grow about as its logarithm does.
    bands, ranks = np.empty(count, np.int32), np.zeros(_BANDS + 1, np.int32)
    most, least, shift, rank = np.int32(0), np.int32(2**31 - 1), 0, 0
    for place in range(count):
        bits = np.float32(scores[place]).view(np.int32)
        bands[place], most = bits, max(most, bits)
        least = min(least, bits if bits > 0 else np.int32(2**31 - 1))
    while most - least >> shift >= _BANDS:
        shift += 1
    for place in range(count):
        bands[place] = most - bands[place] >> shift if bands[place] > 0 else _BANDS
    for place in range(count):
        ranks[_at(bands[place])] += 1
    for band in range(_BANDS):
        rank, ranks[band] = rank + ranks[band], rank
    ranks[_BANDS], best = rank, np.empty(count, np.int32)
    for place in range(count):
        best[_at(ranks[_at(bands[place])])] = rows[place]
        ranks[_at(bands[place])] += 1
    return best[:rank]
