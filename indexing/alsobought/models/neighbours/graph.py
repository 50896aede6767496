"""Every item's exact best neighbours."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, join_blocks, read_only
from alsobought.compute.kernels import kernel
from alsobought.compute.parallel import TaskRunner, in_blocks, on_threads
from alsobought.compute.top_k import ALLOW_ALL, NO_BOOSTS, NO_ROWS, top_k
from alsobought.models.neighbours.pruning import (
    PruningBuffers,
    longest_to_prune,
    new_buffers,
    prune_groups,
)
from alsobought.models.neighbours.scoring import scan
from alsobought.models.neighbours.scratch import Scratch, ScratchPool
from alsobought.models.neighbours.vectors import ItemVectors, scan_lengths

_SMALLEST_BLOCK, _MOST_BLOCKS = 512, 256
_FULL_LISTS, _SHORTENING = 200_000, 5


class NeighbourGraph(NamedTuple):
    """Lists of at most `depth` neighbours, best first."""

    offsets: Offsets
    rows: Rows
    scores: Floats
    depth: int
    least_depth: int
    """A shorter list is complete."""


def list_depths(sales: Offsets | Floats, depth: int) -> Rows:
    """For lists that no floor of support keeps short: a large shop's rarer items get less depth.

    Few queries hold such an item, and most of its list would be single coincidences.
    """
    depths = np.full(len(sales), depth, np.int32)
    depths[np.argsort(-sales, kind="stable")[_FULL_LISTS:]] = depth // _SHORTENING
    return depths


def neighbour_graph(
    vectors: ItemVectors,
    depth: int,
    advance: Callable[[int], None] = lambda items: None,
    runner: TaskRunner = on_threads,
    by_sales: bool = False,
) -> NeighbourGraph:
    """`by_sales` gives the lists their `list_depths`, unless there is a floor of support."""
    groups, count = np.diff(vectors.item_offsets), len(vectors.item_categories)
    depths = np.full(count, depth, np.int32)
    if by_sales and vectors.min_support == 1:
        depths = list_depths(groups, depth)
    work = partial(_block, vectors, ScratchPool(vectors), depths)

    def blocks() -> Iterator[tuple[Offsets, Rows, Floats]]:
        for block in in_blocks(work, count, max(_SMALLEST_BLOCK, count // _MOST_BLOCKS), runner):
            yield block
            advance(len(block[0]))

    lists = join_blocks(blocks(), int(np.minimum(depths[groups > 0], count).sum()))
    return NeighbourGraph(*lists, depth, int(depths[groups > 0].min(initial=depth)))


def _block(
    vectors: ItemVectors, pool: ScratchPool, depths: Rows, start: int, stop: int
) -> tuple[Offsets, Rows, Floats]:
    work = scan_lengths(vectors, start, stop)
    sifted = work * (work <= longest_to_prune(vectors))
    groups = np.diff(vectors.item_offsets[start : stop + 1]) * (sifted > 0)
    # Without a sieve, numba compiles none of the pruning.
    sieve, thinned = None, vectors
    if longest_to_prune(vectors):
        sieve, thinned = new_buffers(vectors, int(groups.max()), int(sifted.max()))
    everything = ALLOW_ALL, NO_ROWS, NO_BOOSTS
    own = sifted, start, read_only(depths[start:stop], np.int32), int(depths[start:stop].sum())
    with pool as workspace:
        return _lists(vectors, workspace.value.scratch, sieve, thinned, *own, *everything)


@kernel
def _lists(
    vectors: ItemVectors,
    scratch: Scratch,
    sieve: PruningBuffers | None,
    thinned: ItemVectors,
    sifted: Offsets,
    start: int,
    depths: Rows,
    room: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> tuple[Offsets, Rows, Floats]:
    """`sifted` has the scan length of each item from `start`, or 0 to scan it as it is."""
    stop = start + len(sifted)
    lengths = np.zeros(stop - start, np.int64)
    rows, scores = np.empty(room, np.int32), np.empty(room, np.float32)
    filled = 0
    for source in range(start, stop):
        if sieve is None or not sifted[source - start]:
            count = scan(vectors, scratch, source)
        elif prune_groups(vectors, sieve, source, sifted[source - start]):
            count = scan(thinned, scratch, source)
        else:
            continue
        depth: Any = np.int64(depths[source - start])
        best, best_scores = top_k(
            scratch.found[:count], scratch.scores[:count], depth, allowed, excluded, boosts
        )
        lengths[source - start] = len(best)
        for place in range(len(best)):
            rows[filled + place], scores[filled + place] = best[place], best_scores[place]
        filled += len(best)
    return lengths, rows[:filled], scores[:filled]
