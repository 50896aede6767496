"""Gives a new product a place on shelves, right after an established one that is like it."""

from collections.abc import Sequence
from dataclasses import dataclass

from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Mask
from alsobought.engine.catalog import ItemTable
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.retrieval.attributes import AttributeSearch
from alsobought.retrieval.newcomers import NO_TWIN, TwinSearch
from alsobought.retrieval.subset import SearchRequest
from alsobought.store.snapshots.contents import Contents

# Their twins are searched for at each live change. Earlier ones wait for the next build.
_MOST_ADDED = 500
# On its twin's own page, a newcomer follows the result at this place.
_OWN_PAGE_PLACE = 2


@dataclass(slots=True)
class Placement:
    """A newcomer on one shelf. It has the score of the result that it follows."""

    after: int
    row: int
    twin_id: str
    unboosted_score: float
    reason: Reason = "attributes"

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        return Evidence([], signals={f"new, and like {self.twin_id}": self.unboosted_score})


class NewcomerRule:
    def __init__(
        self, contents: Contents, items: ItemTable, available: Mask, search: AttributeSearch
    ) -> None:
        rows, twins = [], []
        if added := range(len(items) - 1, items.built - 1, -1)[:_MOST_ADDED]:
            sold = TwinSearch(search.attributes, contents.item_customers, available[: items.built])
            rows, twins = [*added], sold.of_items([*map(search.query_item, added)]).tolist()
        if contents.newcomers:
            rows += contents.newcomers.rows.tolist()
            twins += contents.newcomers.twins.tolist()
        self._ids = items.ids
        self.by_twin: dict[int, int] = {}
        """A twin has one newcomer. All get their best twin before any gets its second."""
        for choices in zip(*twins, strict=True):
            for row, twin in zip(rows, choices, strict=True):
                if twin != NO_TWIN and available[row]:
                    self.by_twin.setdefault(twin, row)

    def placement(
        self,
        listed: list[int],
        scores: list[float],
        request: SearchRequest,
        runs: Sequence[tuple[list[int], list[float], Reason]],
        page: int | None,
    ) -> Placement | None:
        """The first for these results. `page` is the viewed item, on a shelf of its likes."""
        twins, factors = listed, request.boosts.factors
        if page is not None and page in self.by_twin and len(listed) > _OWN_PAGE_PLACE:
            twins = [*listed[:_OWN_PAGE_PLACE], page, *listed[_OWN_PAGE_PLACE + 1 :]]
        if self.by_twin.keys().isdisjoint(twins):
            return None
        for place, (result, twin) in enumerate(zip(listed, twins, strict=True)):
            if (row := self.by_twin.get(twin)) is None or not request.subset.allowed[row]:
                continue
            boost, twin_boost = factors[[row, result]].tolist() if len(factors) else (1, 1)
            is_passed = row in listed[: place + 1] or row in request.excluded.data
            is_passed = is_passed or any(row in shown for shown, _, _ in runs)
            if not is_passed and boost >= twin_boost:
                return Placement(place, row, self._ids[twin], scores[place] / boost)
        return None
