"""Brings the last build's embeddings up to date, which is quicker than fitting new ones.

Items keep their codes, new items are coded by the same quantizers, and only the queries whose
top ten changed are fitted again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Mask, Rows, read_only
from alsobought.compute.kernels import kernel
from alsobought.compute.parallel import TaskRunner
from alsobought.config.indexes import IndexConfig
from alsobought.index.embeddings import (
    GraphIndex,
    RefreshState,
    fit_queries,
    places_among,
    random_vectors,
)
from alsobought.index.inverted import FEWEST_TO_TRAIN, EncodedItems, encode
from alsobought.index.least_squares import Bytes
from alsobought.index.targets import PROMISED, Targets

# Past these, the kept codes no longer suit the shop, and a build starts from nothing.
MOST_REBUILDS = 30
MOST_NEW_SHARE = 0.2


class PreviousIndex(NamedTuple):
    embeddings: GraphIndex
    fit: RefreshState
    promised: Rows
    """(items, 10) the top ten that each query was fitted to, padded with -1."""
    new_rows: Rows
    """The present row of each of its rows, or -1 for an item that is gone."""

    def renumber(self, rows: Rows) -> Rows:
        """-1 stays -1."""
        return np.append(self.new_rows, np.int32(-1))[rows]


def can_refresh(previous: PreviousIndex, members: Sequence[Rows]) -> bool:
    def suits(coding: EncodedItems, rows: Rows) -> bool:
        if len(rows) < FEWEST_TO_TRAIN or coding.coder.nlist == 1:
            return len(rows) < FEWEST_TO_TRAIN and coding.coder.nlist == 1
        kept = np.isin(rows, previous.renumber(coding.rows))
        return bool(kept.mean() >= 1 - MOST_NEW_SHARE)

    fit = previous.fit
    return fit.rebuilds < MOST_REBUILDS and all(map(suits, fit.codings, members))


def refresh_index(
    previous: PreviousIndex,
    targets: Targets,
    members: Sequence[Rows],
    config: IndexConfig,
    runner: TaskRunner,
) -> tuple[GraphIndex, RefreshState]:
    count, survivors = len(targets.offsets) - 1, np.flatnonzero(previous.new_rows >= 0)
    old_rows = np.full(count, -1, np.int32)
    old_rows[previous.new_rows[survivors]] = survivors
    codings, recoded = _codings(previous, targets, members, config, runner)
    promised = read_only(targets.promised(), np.int32)
    stale = _stale(promised, read_only(previous.promised, np.int32), old_rows, recoded)
    old, new = previous.embeddings, fit_queries(targets.of_rows(stale), codings, count, runner)
    fitted = np.diff(targets.offsets) > 0

    def merged(old_vectors: Bytes, new_vectors: Bytes) -> Bytes:
        vectors = np.zeros((np.count_nonzero(fitted) + 1, config.dimensions), np.int8)
        vectors[:-1][~stale[fitted]] = old_vectors[old.places_of(old_rows[fitted & ~stale])]
        vectors[:-1][stale[fitted]] = new_vectors[:-1]
        return read_only(vectors, np.int8)

    queries, routings = merged(old.queries, new.queries), merged(old.routings, new.routings)
    index = GraphIndex(new.tiered, queries, routings, places_among(fitted))
    return index, RefreshState(codings, previous.fit.rebuilds + 1)


@kernel
def _stale(promised: Rows, fitted_to: Rows, old_rows: Rows, recoded: Mask) -> Mask:
    """The new items, and those whose top ten has other members or one with a new code."""
    stale = np.empty(len(old_rows), np.bool_)
    for row, old in enumerate(old_rows):
        stale[row] = old < 0
        for rank in range(0 if old < 0 else PROMISED):
            neighbour = promised[row, rank]
            if neighbour < 0:
                stale[row] |= fitted_to[old, rank] >= 0
                break
            known = False
            for other in range(PROMISED):
                known |= fitted_to[old, other] == old_rows[neighbour]
            stale[row] |= recoded[neighbour] or not known
    return stale


def _codings(
    previous: PreviousIndex,
    targets: Targets,
    members: Sequence[Rows],
    config: IndexConfig,
    runner: TaskRunner,
) -> tuple[list[EncodedItems], Mask]:
    """Each tier's codes, and which items have a new one."""
    codings: list[EncodedItems] = []
    recoded = np.zeros(len(targets.offsets) - 1, bool)
    for (coder, old_rows, old_codes), rows in zip(previous.fit.codings, members, strict=True):
        renumbered = previous.renumber(old_rows)
        kept = np.isin(renumbered, rows, kind="table")
        new = rows[~np.isin(rows, renumbered, kind="table")]
        # Random directions are far from every other item, so queries can single them out.
        vectors = random_vectors(len(new), config, (previous.fit.rebuilds + 1, len(codings)))
        codes = encode(coder, vectors, np.arange(len(new), dtype=np.int32), runner)
        all_rows = np.concatenate([renumbered[kept], new])
        codings.append(EncodedItems(coder, all_rows, np.concatenate([old_codes[kept], codes])))
        recoded[new] = True
    return codings, recoded
