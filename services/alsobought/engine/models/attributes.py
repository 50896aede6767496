"""What resembles the viewed or most liked item in the catalog's columns."""

from dataclasses import dataclass

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Doubles, Rows
from alsobought.engine.catalog import ItemTable
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context, DescribedItem
from alsobought.retrieval.attributes import AttributeSearch, QueryItem
from alsobought.retrieval.stored_lists import StoredList
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, SearchResult


@dataclass(slots=True)
class AttributeModel:
    search: AttributeSearch
    reason: Reason = "attributes"

    def stored_list(self, context: Context, mode: Mode) -> StoredList | None:
        if context.lead is None:
            return None
        return self.search.stored_list(context.lead, _as_fallback(mode))

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> SearchResult:
        item, mode = self.lead_item(context), mode if context.lead is None else _as_fallback(mode)
        return self.search.nearest(item, request, mode) if item else NO_RESULT

    def scores(self, context: Context, rows: Rows) -> Doubles:
        likeness, popularity = self.parts(context, rows)
        return likeness + popularity

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        likeness, popularity = self.parts(context, np.array([row], np.int32))
        return Evidence([], likeness.item(), popularity.item())

    def lead_item(self, context: Context) -> QueryItem | None:
        if context.lead is not None:
            return self.search.query_item(context.lead)
        return context.viewed.encoded if isinstance(context.viewed, DescribedItem) else None

    def lineage(self, context: Context, items: ItemTable) -> list[int]:
        """The lead item's category, then each one above it."""
        item = self.lead_item(context)
        return items.tree.lineages[item.features.categories[item.row]] if item else []

    def parts(self, context: Context, rows: Rows) -> tuple[Doubles, Doubles]:
        item = self.lead_item(context)
        return self.search.parts(item, rows) if item else (np.zeros(len(rows)),) * 2


def _as_fallback(mode: Mode) -> Mode:
    """For an item of the catalog, `index` only says how its neighbours are found."""
    return "auto" if mode == "index" else mode
