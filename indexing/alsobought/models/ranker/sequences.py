"""What lies near each item in customers' sequences or orders, under the floor of support."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, join_blocks, read_only
from alsobought.compute.counting import order_within
from alsobought.compute.kernels import kernel, prefetch
from alsobought.compute.parallel import TaskRunner, in_blocks
from alsobought.compute.top_k import ALLOW_ALL, NO_BOOSTS, NO_ROWS, top_k
from alsobought.models.neighbours.support import with_supporters
from alsobought.models.neighbours.weighting import GroupItems
from alsobought.models.ranker.lists import Lists, lists_of

_BLOCK = 16_384
_POOLED = np.dtype([("key", np.int32), ("score", np.float32)], align=True)
_SUM = np.dtype([("sum", np.float32), ("support", np.int32), ("last", np.int32)], align=True)
_at = np.uint64


class Sequences(NamedTuple):
    """The first four have an entry for each item of each group, in the order of the log."""

    items: Rows
    groups: Rows
    supporters: Rows
    weights: Floats
    places: Rows
    """Each item's entries, ascending."""
    offsets: Offsets
    """Where each item's `places` begin."""
    floor: int


def sequences_of(matrix: GroupItems, floor: int, item_count: int) -> Sequences:
    matrix, supporters = with_supporters(matrix, floor, item_count)
    groups = np.repeat(np.arange(len(supporters), dtype=np.int32), matrix.sizes)
    order = order_within(matrix.offsets, matrix.latest)
    items, weights = matrix.items[order], matrix.values.astype(np.float32)[order]
    # A transpose needs no sort.
    entries = np.ones(len(items), bool), items, np.arange(len(items) + 1, dtype=np.int32)
    by_item = sparse.csr_array(entries, (len(items), item_count)).tocsc()
    places, offsets = read_only(by_item.indices, np.int32), read_only(by_item.indptr, np.int64)
    return Sequences(items, groups, supporters[groups], weights, places, offsets, floor)


def single_keys(keys: Rows, weights: Floats | float = 1.0) -> Lists:
    """As `pools`: each item counts towards one key, or none where that is negative."""
    return lists_of(keys >= 0, keys[keys >= 0], np.broadcast_to(weights, len(keys))[keys >= 0])


def nearby_sums(
    sequences: Sequences, pools: Lists, gains: Floats, depth: int | Rows, runner: TaskRunner
) -> Lists:
    """For each item, the `depth` keys with the largest Σ weight × gain × score.

    The sum is over the entries near the item's own, each of which counts towards its item's keys
    in `pools`. The middle one of `gains` is for a gap of 0. A key needs `floor` supporters.
    """
    count, width = len(sequences.offsets) - 1, np.diff(pools.offsets)
    table = np.zeros((count, width.max(initial=1)), _POOLED)
    table["key"], filled = -1, np.arange(table.shape[1]) < width[:, None]
    table["key"][filled], table["score"][filled] = pools.keys, pools.scores
    key_count = int(pools.keys.max(initial=0)) + 1
    depths = read_only(np.broadcast_to(depth, count), np.int32)
    work = partial(_block, sequences, table, read_only(gains, np.float32), key_count, depths)
    return Lists(*join_blocks(in_blocks(work, count, _BLOCK, runner), int(depths.sum())))


def _block(
    sequences: Sequences,
    pools: NDArray[Any],
    gains: Floats,
    key_count: int,
    depths: Rows,
    start: int,
    stop: int,
) -> tuple[Offsets, Rows, Floats]:
    own = sequences._replace(offsets=sequences.offsets[start : stop + 1])
    slots, sums = np.full(key_count, -1, np.int32), np.empty((key_count, 2), _SUM)
    kept = read_only(depths[start:stop], np.int32), int(depths[start:stop].sum())
    return _add_up(own, pools, gains, slots, sums, *kept, ALLOW_ALL, NO_ROWS, NO_BOOSTS)


@kernel
def _add_up(
    sequences: Sequences,
    pools: NDArray[Any],
    gains: Floats,
    slots: Rows,
    sums: NDArray[Any],
    depths: Rows,
    room: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> tuple[Offsets, Rows, Floats]:
    """For a block of items: how many keys each keeps, those, and their sums.

    A slot has two `sums`, of purchases and of browsing, since each needs support of its own.
    """
    items, groups, supporters, weights, places, offsets, floor = sequences
    window, last = len(gains) // 2, len(places) - 1
    # Without a floor, entries that gain nothing need no visit.
    back = window
    while floor == 1 and back > 0 and gains[window - back] == 0:
        back -= 1
    lengths, filled = np.zeros(len(offsets) - 1, np.int64), 0
    keys, scores = np.empty(room, np.int32), np.empty(room, np.float32)
    seen, totals = np.empty(len(slots), np.int32), np.empty(len(slots), np.float32)
    for source in range(len(lengths)):
        count = 0
        for entry in range(offsets[source], offsets[source + 1]):
            # On a large shop nearly all the time would go in waiting for memory.
            later, following = places[min(entry + 4, last)], places[min(entry + 1, last)]
            for other in range(later - back, later + window + 16, 16):
                prefetch(items, other)
                prefetch(groups, other)
            prefetch(supporters, later)
            prefetch(weights, later)
            for other in range(max(following - back, 0), min(following + window + 1, len(items))):
                prefetch(pools, items[_at(other)])
                prefetch(slots, items[_at(other)])
            place = places[entry]
            group, supporter, weight = groups[place], supporters[place], weights[place]
            for other in range(max(place - back, 0), min(place + window + 1, len(items))):
                if other == place or groups[_at(other)] != group:
                    continue
                gain = weight * gains[_at(other - place + window)]
                for rank in range(pools.shape[1]):
                    pooled = pools[_at(items[_at(other)]), rank]
                    if pooled["key"] < 0:
                        break
                    slot = slots[_at(pooled["key"])]
                    if slot < 0:
                        slot = slots[_at(pooled["key"])] = count
                        seen[_at(slot)], count = pooled["key"], count + 1
                        for kind in range(2):
                            part = sums[_at(slot), kind]
                            part["sum"], part["support"], part["last"] = 0, 0, -1
                    part = sums[_at(slot), _at(supporter < 0)]
                    part["support"] += part["last"] != supporter
                    part["last"] = supporter
                    part["sum"] += gain * pooled["score"]
        for slot in range(count):
            slots[_at(seen[slot])], totals[slot] = -1, 0
            for kind in range(2):
                totals[slot] += (sums[slot, kind]["support"] >= floor) * sums[slot, kind]["sum"]
        depth: Any = np.int64(depths[source])
        best, best_scores = top_k(seen[:count], totals[:count], depth, allowed, excluded, boosts)
        lengths[source] = len(best)
        for rank in range(len(best)):
            keys[filled], scores[filled], filled = best[rank], best_scores[rank], filled + 1
    return lengths, keys[:filled], scores[:filled]
