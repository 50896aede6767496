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

_BLOCK = 16_384
_at = np.uint64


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


def best_of_rows(matrix: Any, depth: int, with_diagonal: bool = True) -> Lists:
    """Each row's largest positive entries."""
    each = sparse.eye_array(matrix.shape[0], dtype=np.float32, format="csr")
    depths = np.minimum(np.diff(matrix.indptr), depth)
    return best_of_product(each, matrix, depths, with_diagonal=with_diagonal)


def best_of_product(
    left: Any,
    right: Any,
    depths: Rows,
    runner: TaskRunner = on_threads,
    with_diagonal: bool = False,
) -> Lists:
    """The best of each row of a product, which is never held whole."""
    first, second = (lists_of(np.diff(m.indptr), m.indices, m.data) for m in (left, right))
    work = partial(_best_of_block, first, second, right.shape[1], depths, with_diagonal)
    return stack(in_blocks(work, left.shape[0], _BLOCK, runner), int(depths.sum()))


def _best_of_block(
    left: Lists, right: Lists, width: int, depths: Rows, with_diagonal: bool, start: int, stop: int
) -> Lists:
    own = left._replace(offsets=left.offsets[start : stop + 1])
    kept = read_only(depths[start:stop], np.int32), int(depths[start:stop].sum())
    diagonal = np.full(stop - start, width) if with_diagonal else np.arange(start, stop)
    sums = np.zeros(width + 1, np.float32)
    return lists_of(*_best(own, right, diagonal, sums, *kept, ALLOW_ALL, NO_ROWS, NO_BOOSTS))


@kernel
def _best(
    left: Lists,
    right: Lists,
    left_out: Offsets,
    sums: Floats,
    depths: Rows,
    room: int,
    all_: Mask,
    none: Rows,
    ones: Floats,
) -> tuple[Offsets, Rows, Floats]:
    """`sums` is zeroed working memory, with a place for each column and each of `left_out`."""
    offsets, keys, scores = right
    lengths, count = np.zeros(len(depths), np.int64), 0
    best_keys, best_scores = np.empty(room, np.int32), np.empty(room, np.float32)
    seen, totals = np.empty(len(sums), np.int32), np.empty(len(sums), np.float32)
    is_seen = np.zeros(len(sums), np.bool_)
    for row in range(len(lengths)):
        met = 0
        for entry in range(left.offsets[row], left.offsets[row + 1]):
            inner, factor = left.keys[entry], left.scores[entry]
            for other in range(_at(offsets[inner]), _at(offsets[inner + 1])):
                key = _at(keys[other])
                sums[key] += factor * scores[other]
                seen[_at(met)] = key
                met += not is_seen[key]
                is_seen[key] = True
        sums[left_out[row]] = 0
        for place in range(met):
            key = _at(seen[place])
            totals[place], sums[key], is_seen[key] = sums[key], 0, False
        depth: Any = np.int64(depths[row])
        found, found_scores = top_k(seen[:met], totals[:met], depth, all_, none, ones)
        lengths[row] = len(found)
        for place in range(len(found)):
            best_keys[count], best_scores[count] = found[place], found_scores[place]
            count += 1
    return lengths, best_keys[:count], best_scores[:count]
