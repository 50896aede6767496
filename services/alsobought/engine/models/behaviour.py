"""What the same customers, or the same orders, held: Σ weight × similarity × compatibility."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Contribution, Evidence, Reason
from alsobought.compute.arrays import Doubles, Mask, Rows
from alsobought.engine.catalog import ItemTable
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.retrieval.exact import ExactSearch
from alsobought.retrieval.stored_lists import StoredList, StoredLists
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, SearchResult

# A long history's smaller contributions are summed into one.
MAX_CONTRIBUTIONS = 20


@dataclass(slots=True)
class BehaviourModel:
    search: ExactSearch
    items: ItemTable
    compatibility: Compatibility
    category_is_public: bool = False
    lists: StoredLists | None = None
    reason: Reason = "behaviour"

    def stored_list(self, context: Context, mode: Mode) -> StoredList | None:
        is_one_item = context.viewed is not None and len(context.sources)
        if is_one_item and mode == "auto" and self.lists:
            return self.lists.start(context.sources.item())
        return None

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> SearchResult:
        if not len(context.sources):
            return NO_RESULT
        return self.search.for_items(context.sources, context.weights, request, mode)

    def scores(self, context: Context, rows: Rows) -> Doubles:
        return self.search.totals(context.sources, context.weights, rows)

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        ids, categories = self.items.ids, self.items.categories
        similarities, shared = self.search.similarities_to(row, context.sources)
        parts = []
        for place in np.flatnonzero((similarities > 0) & (context.weights != 0)).tolist():
            source = context.sources[place]
            band = self.compatibility.between(int(categories[source]), int(categories[row]))
            weight, similarity = float(context.weights[place]), float(similarities[place])
            buyers = int(shared[place]) if access.histories else None
            rule = band.why if self.category_is_public or access.private_columns else ""
            parts.append(Contribution(ids[source], weight, similarity, band.weight, rule, buyers))
        parts.sort(key=lambda part: -abs(_product(part)))
        if rest := parts[MAX_CONTRIBUTIONS:]:
            total = sum(map(_product, rest))
            parts[MAX_CONTRIBUTIONS:] = [Contribution("", 1, total, 1, f"{len(rest)} more items")]
        return Evidence(parts)

    def veto(self, context: Context) -> Callable[[Rows], Mask] | None:
        """A test for the rows that ratings or dislikes speak against, if any can."""
        sources, weights = context.sources, context.weights
        if len(sources) and (self.search.is_centred or weights.item(weights.argmin()) < 0):
            return lambda rows: self.search.signed_totals(sources, weights, rows) < 0
        return None


def _product(part: Contribution) -> float:
    return part.weight * part.similarity * part.compatibility
