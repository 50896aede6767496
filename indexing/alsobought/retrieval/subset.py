"""The items that a query may return, in the forms that each path needs."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from alsobought.index.search import Selector
from alsobought.similarity.compiled import Floats, Mask, Offsets, Rows, frozen
from alsobought.similarity.ranking import NO_BOOSTS, NO_ROWS, top, top_of_few


class Subset:
    """Immutable; worth keeping between queries, since each form is worked out once."""

    def __init__(self, mask: Mask) -> None:
        self.mask = frozen(mask, np.bool_)
        self.count = int(np.count_nonzero(mask))
        self._within: dict[int, tuple[Offsets, Rows, int]] = {}

    @cached_property
    def rows(self) -> Rows:
        return frozen(np.flatnonzero(self.mask), np.int32)

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.mask)

    def with_entries(self, item_offsets: Offsets) -> tuple[Rows, int]:
        """The rows that have entries in a sparse matrix, and their number of entries."""
        if id(item_offsets) not in self._within:
            rows = self.rows[self.rows < len(item_offsets) - 1]
            lengths = item_offsets[rows + 1] - item_offsets[rows]
            # Holding the array keeps its id from being used again.
            known = item_offsets, rows[lengths > 0], int(lengths.sum())
            self._within[id(item_offsets)] = known
        return self._within[id(item_offsets)][1:]


class Boosts(NamedTuple):
    factors: Floats = NO_BOOSTS
    """One for each item, or empty for none."""
    most: float = 1.0


class Wanted(NamedTuple):
    """What a search should return."""

    k: int
    subset: Subset
    excluded: Rows = NO_ROWS
    """Ascending and read-only."""
    boosts: Boosts = Boosts()

    def best(self, rows: Rows, scores: Any) -> tuple[Rows, Floats]:
        pick = top_of_few if len(rows) < 5000 else top
        return pick(rows, scores, self.k, self.subset.mask, self.excluded, self.boosts.factors)


class Found(NamedTuple):
    rows: Rows
    scores: Floats
    path: str
