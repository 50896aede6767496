"""What sells best: in the lead item's category, then in each one above it, then in the shop."""

from collections.abc import Iterator

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Floats, Mask, Rows, read_only
from alsobought.engine.catalog import ItemTable
from alsobought.engine.models.attributes import AttributeModel
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.retrieval.stored_lists import StoredList, start_of
from alsobought.retrieval.subset import SearchRequest, SearchResult

# The head of the sales ranking nearly always fills a shelf, and is quick to look through.
_HEAD = 1000


class BestsellerModel:
    reason: Reason = "bestseller"

    def __init__(self, items: ItemTable, attributes: AttributeModel, sold: Mask) -> None:
        self._items, self._attributes = items, attributes
        self._popularity = attributes.search.popularity
        self._head = _best_selling(self._popularity)
        self._head_scores = read_only(self._popularity[self._head], np.float32)
        is_whole = len(self._head) == len(self._popularity)
        self._list = start_of(self._head, self._head_scores, is_whole, "bestsellers")
        # Sold items were built, and built rows are sorted by category.
        self._sold = read_only(np.flatnonzero(sold), np.int32)
        nodes = np.arange(items.tree.missing + 2, dtype=np.int32)
        self._first_sold = np.searchsorted(items.categories[self._sold], nodes).tolist()

    def stored_list(self, context: Context, mode: Mode) -> StoredList | None:
        has_category = self._items.tree.missing and self._attributes.lineage(context, self._items)
        return None if has_category else self._list

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> SearchResult:
        best: dict[int, float] = {}
        for found in self._searches(context, request):
            if not best and len(found.rows) == request.k:
                return found
            # A row that a narrower pool held keeps its earlier place.
            best.update(zip(found.rows.tolist(), found.scores.tolist(), strict=True))
            if len(best) >= request.k:
                break
        rows, scores = np.array(list(best), np.int32), np.array(list(best.values()), np.float32)
        return SearchResult(rows[: request.k], scores[: request.k], "bestsellers")

    def scores(self, context: Context, rows: Rows) -> Floats:
        return self._popularity[rows]

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        return Evidence([], popularity=self._popularity.item(row))

    def _searches(self, context: Context, request: SearchRequest) -> Iterator[SearchResult]:
        for node in self._attributes.lineage(context, self._items):
            own = slice(self._first_sold[node], self._first_sold[self._items.tree.ends[node]])
            yield self._best_of(self._sold[own], request)
        if not len(request.boosts.factors):
            yield request.best(self._head, self._head_scores, "bestsellers")
        yield self._best_of(request.subset.rows, request)

    def _best_of(self, rows: Rows, request: SearchRequest) -> SearchResult:
        return request.best(rows, self._popularity[rows], "bestsellers")


def _best_selling(popularity: Floats) -> Rows:
    """The head of the sales ranking; ties go to the lowest rows, as everywhere."""
    least = np.sort(popularity)[-min(_HEAD, len(popularity))]
    above, level = np.flatnonzero(popularity > least), np.flatnonzero(popularity == least)
    head = np.concatenate([above, level])[:_HEAD]
    return read_only(head[np.argsort(-popularity[head], kind="stable")], np.int32)
