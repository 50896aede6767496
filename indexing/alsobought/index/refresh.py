"""Brings the last build's embeddings up to date, which is quicker than fitting new ones.

Items keep their codes, new items are coded by the same quantizers, and only the queries whose
top ten changed are fitted again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsobought.config.indexes import IndexConfig
from alsobought.data.spread import Spread
from alsobought.index.embeddings import Fit, GraphIndex, fit_queries, random_vectors
from alsobought.index.inverted import FEWEST_TO_TRAIN, Coding, encode
from alsobought.index.least_squares import Bytes
from alsobought.index.targets import PROMISED, Targets
from alsobought.similarity.compiled import Mask, Rows, frozen

# Past these, the kept codes no longer suit the shop, and a build starts from nothing.
MOST_REBUILDS = 30
MOST_NEW_SHARE = 0.2


class Earlier(NamedTuple):
    embeddings: GraphIndex
    fit: Fit
    new_rows: Rows
    """The present row of each of its rows, or -1 for an item that is gone."""

    def renumber(self, rows: Rows) -> Rows:
        """-1 stays -1."""
        return np.append(self.new_rows, np.int32(-1))[rows]


def can_refresh(earlier: Earlier, members: Sequence[Rows]) -> bool:
    def suits(coding: Coding, rows: Rows) -> bool:
        if len(rows) < FEWEST_TO_TRAIN or coding.coder.nlist == 1:
            return len(rows) < FEWEST_TO_TRAIN and coding.coder.nlist == 1
        kept = np.isin(rows, earlier.renumber(coding.rows))
        return bool(kept.mean() >= 1 - MOST_NEW_SHARE)

    fit = earlier.fit
    return fit.rebuilds < MOST_REBUILDS and all(map(suits, fit.codings, members))


def refresh_index(
    earlier: Earlier, targets: Targets, members: Sequence[Rows], config: IndexConfig, spread: Spread
) -> tuple[GraphIndex, Fit]:
    count, survivors = len(targets.offsets) - 1, earlier.new_rows >= 0
    codings, recoded = _codings(earlier, targets, members, config, spread)
    promised, fitted_to = targets.promised(), np.full((count, PROMISED), -1, np.int32)
    fitted_to[earlier.new_rows[survivors]] = earlier.renumber(earlier.fit.promised[survivors])
    stale = (np.sort(promised) != np.sort(fitted_to)).any(axis=1)
    stale |= np.append(recoded, False)[promised].any(axis=1)
    tiered, queries, routings = fit_queries(targets.of_rows(stale), codings, count, spread)

    def merged(old: Bytes, new: Bytes) -> Bytes:
        vectors = np.zeros((count, config.dimensions), np.int8)
        vectors[earlier.new_rows[survivors]] = old[survivors]
        vectors[stale] = new
        return frozen(vectors, np.int8)

    index = GraphIndex(
        tiered,
        merged(earlier.embeddings.queries, queries),
        merged(earlier.embeddings.routings, routings),
    )
    return index, Fit(codings, promised, earlier.fit.rebuilds + 1)


def _codings(
    earlier: Earlier, targets: Targets, members: Sequence[Rows], config: IndexConfig, spread: Spread
) -> tuple[list[Coding], Mask]:
    """Each tier's codes, and which items have a new one."""
    codings: list[Coding] = []
    recoded = np.zeros(len(targets.offsets) - 1, bool)
    for (coder, old_rows, old_codes), rows in zip(earlier.fit.codings, members, strict=True):
        renumbered = earlier.renumber(old_rows)
        kept, new = np.isin(renumbered, rows), np.setdiff1d(rows, renumbered, assume_unique=True)
        # Random directions are far from every other item, so queries can single them out.
        vectors = random_vectors(len(new), config, (earlier.fit.rebuilds + 1, len(codings)))
        codes = encode(coder, vectors, np.arange(len(new), dtype=np.int32), spread)
        all_rows = np.concatenate([renumbered[kept], new])
        codings.append(Coding(coder, all_rows, np.concatenate([old_codes[kept], codes])))
        recoded[new] = True
    return codings, recoded
