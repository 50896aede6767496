"""Each item's best few others, for several signals in one table."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from alsobought.compute.arrays import (
    Floats,
    Mask,
    Offsets,
    Rows,
    join_blocks,
    offsets_of,
    read_only,
)
from alsobought.compute.kernels import kernel
from alsobought.compute.parallel import TaskRunner, in_blocks, on_threads
from alsobought.compute.top_k import ALLOW_ALL, NO_BOOSTS, NO_ROWS, top_k

_BLOCK = 2048


class Lists(NamedTuple):
    """A sparse matrix whose rows are best first."""

    offsets: Offsets
    keys: Rows
    scores: Floats

    def matrix(self, width: int) -> Any:
        shape = len(self.offsets) - 1, width
        return sparse.csr_array((self.scores, self.keys, self.offsets.astype(np.int32)), shape)


def lists_of(lengths: Any, keys: Any, scores: Any) -> Lists:
    return Lists(offsets_of(lengths), read_only(keys, np.int32), read_only(scores, np.float32))


def no_lists(count: int) -> Lists:
    return lists_of(np.zeros(count, np.int64), [], [])


def stack(parts: Iterable[Lists], room: int | None = None) -> Lists:
    """One after another: of parts with n lists each, list `p * n + i` is part p's i-th.

    Given the `room` that they need at most, the parts are never all held at once.
    """
    if room is None:
        parts = list(parts)
        room = sum(len(part.keys) for part in parts)
    return Lists(*join_blocks(((np.diff(part.offsets), *part[1:]) for part in parts), room))


def best_of_rows(matrix: Any, depth: int | Rows, first_row: int | None = None) -> Lists:
    """Each row's largest positive entries. Given `first_row`, the diagonal is left out."""
    entries = read_only(matrix.indptr, np.int64), read_only(matrix.indices, np.int32)
    scores = matrix.data
    if first_row is not None:
        rows = np.arange(first_row, first_row + matrix.shape[0], dtype=np.int32)
        scores = scores * (matrix.indices != np.repeat(rows, np.diff(matrix.indptr)))
    scores = read_only(scores, np.float32)
    depths = read_only(np.minimum(np.diff(matrix.indptr), depth), np.int32)
    return lists_of(
        *_best(*entries, scores, depths, int(depths.sum()), ALLOW_ALL, NO_ROWS, NO_BOOSTS)
    )


def best_of_product(left: Any, right: Any, depths: Rows, runner: TaskRunner = on_threads) -> Lists:
    """The best of each row of a square product, which is never held whole."""
    work = partial(_best_of_block, left, right, depths)
    return stack(in_blocks(work, left.shape[0], _BLOCK, runner), int(depths.sum()))


def _best_of_block(left: Any, right: Any, depths: Rows, start: int, stop: int) -> Lists:
    return best_of_rows(left[start:stop] @ right, depths[start:stop], start)


@kernel
def _best(
    offsets: Offsets,
    keys: Rows,
    scores: Floats,
    depths: Rows,
    room: int,
    all_: Mask,
    none: Rows,
    ones: Floats,
) -> tuple[Offsets, Rows, Floats]:
    lengths, count = np.zeros(len(depths), np.int64), 0
    best_keys, best_scores = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(len(lengths)):
        start, stop = offsets[row], offsets[row + 1]
        depth: Any = np.int64(depths[row])
        found, found_scores = top_k(keys[start:stop], scores[start:stop], depth, all_, none, ones)
        lengths[row] = len(found)
        for place in range(len(found)):
            best_keys[count], best_scores[count] = found[place], found_scores[place]
            count += 1
    return lengths, best_keys[:count], best_scores[:count]
