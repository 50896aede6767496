"""The items that a query may return, in the forms that each path needs."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, read_only
from alsobought.compute.kernels import kernel
from alsobought.compute.top_k import NO_BOOSTS, NO_ROWS, top_k, top_k_of_few
from alsobought.index.search import Selector

# Row numbers take four times the room of a mask, and listing many costs less than scoring them.
_KEPT_SHARE = 1 / 16


class Subset:
    """Immutable; worth keeping between queries, since each form is worked out once."""

    def __init__(self, mask: Mask) -> None:
        self.mask = read_only(mask, np.bool_)
        self.allowed = self.mask.data
        """The mask again, quicker for Python to look one row up in."""
        self.count = int(np.count_nonzero(mask))
        self._keeps_rows = self.count <= max(_KEPT_SHARE * len(mask), 50_000)
        self._rows: Rows | None = None
        self._entries: dict[int, tuple[Offsets, int, int]] = {}

    @property
    def rows(self) -> Rows:
        if (rows := self._rows) is None:
            rows = read_only(np.flatnonzero(self.mask), np.int32)
            self._rows = rows if self._keeps_rows else None
        return rows

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.mask)

    def with_entries(self, item_offsets: Offsets) -> Rows:
        """The rows that have entries in a sparse matrix."""
        return _with_entries(self.rows, item_offsets)

    def count_entries(self, item_offsets: Offsets) -> tuple[int, int]:
        """How many rows have entries in a sparse matrix, and how many entries they have."""
        if id(item_offsets) not in self._entries:
            # Holding the array keeps its id from being used again.
            self._entries[id(item_offsets)] = item_offsets, *_count(self.mask, item_offsets)
        return self._entries[id(item_offsets)][1:]


@kernel
def _with_entries(rows: Rows, offsets: Offsets) -> Rows:
    kept, count = np.empty(len(rows) + 1, np.int32), 0
    for row in rows:
        if row >= len(offsets) - 1:
            break
        kept[count] = row
        count += offsets[row + 1] > offsets[row]
    return kept[:count]


@kernel
def _count(mask: Mask, offsets: Offsets) -> tuple[int, int]:
    rows = entries = 0
    for row in range(len(offsets) - 1):
        length = (offsets[row + 1] - offsets[row]) * mask[row]
        rows += length > 0
        entries += length
    return rows, entries


class Boosts(NamedTuple):
    factors: Floats = NO_BOOSTS
    """One for each item, or empty for none."""
    most: float = 1.0


class SearchResult(NamedTuple):
    """Best first, by exact score × boost."""

    rows: Rows
    scores: Floats
    path: str


NO_RESULT = SearchResult(NO_ROWS, np.empty(0, np.float32), "")


class SearchRequest(NamedTuple):
    """What a search should return."""

    k: int
    subset: Subset
    excluded: Rows = NO_ROWS
    """Ascending and read-only."""
    boosts: Boosts = Boosts()

    def best(self, rows: Rows, scores: Any, path: str) -> SearchResult:
        k, subset, excluded, (factors, _) = self
        pick = top_k_of_few if len(rows) < 5000 else top_k
        return SearchResult(*pick(rows, scores, k, subset.mask, excluded, factors), path)

    def keeps(self, rows: Rows) -> bool:
        """Whether these few may all show, in their order. Looking is quicker than a kernel."""
        _, subset, excluded, (factors, _) = self
        listed = rows.tolist()
        if len(factors) or not all(map(subset.allowed.__getitem__, listed)):
            return False
        return {*listed}.isdisjoint(excluded.tolist())
