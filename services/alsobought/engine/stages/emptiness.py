"""Says why a shelf is empty."""

from dataclasses import fields, replace
from functools import reduce
from itertools import islice

import numpy as np

from alsobought.api.queries import Filter, Query
from alsobought.compute.arrays import Mask
from alsobought.engine.catalog import ItemTable
from alsobought.engine.rules.filters import most_alike, passing
from alsobought.engine.stages.context import Context
from alsobought.engine.validation import shorten
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.subset import Subset

_MOST_BRANDS = 20_000
_CHART_NEEDS = {
    "trending": "sells faster than it used to, beyond chance",
    "new_arrivals": "is known to have come in the last 90 days",
}


class EmptyShelves:
    """Its sentences tell of items that are hidden or restricted, so they need the key."""

    def __init__(self, items: ItemTable, available: Mask) -> None:
        self._items, self._available = items, available

    def explain(self, query: Query, context: Context, allowed: Subset, fills_alone: bool) -> str:
        """`fills_alone` says whether the shelf has a result without the rest of its page."""
        if not allowed.count:
            check_brief()
            return self._none_allowed(query.filter or Filter(), context)
        if fills_alone:
            return "every item that qualifies is on an earlier shelf of the page"
        if context.only is not None:
            return "nothing in this visitor's history may be shown here"
        left_out = self._items.known_rows(query.filter.exclude_items) if query.filter else []
        if allowed.mask[list({*context.excluded.tolist(), *left_out})].sum() >= allowed.count:
            return "only items that are left out pass: those viewed, in the cart, owned or excluded"
        among = "passes the filter" if query.filter else "may be shown"
        if query.shelf in _CHART_NEEDS:
            return f"no item that {among} {_CHART_NEEDS[query.shelf]}"
        text = f"no item that {among} has the evidence that this shelf needs"
        return text if query.fallbacks else f"{text}, and fallbacks are off"

    def _none_allowed(self, conditions: Filter, context: Context) -> str:
        masks = {}
        for name in (field.name for field in fields(Filter) if field.name != "exclude_items"):
            alone = replace(Filter(), **{name: getattr(conditions, name)})
            viewed = (context.viewed_value(self._items, each) for each in alone.same_as_viewed)
            if found := [*passing(self._items, alone, tuple(viewed))]:
                masks[name] = reduce(np.logical_and, found)
        if failing := next((name for name, mask in masks.items() if not mask.any()), None):
            if failing == "brands":
                return self._no_brand(conditions.brands[0])
            return f"no item of the catalog passes the filter's {_words(failing)}"
        matches = reduce(np.logical_and, masks.values(), np.ones(len(self._items), bool))
        if not matches.any():
            return f"no item passes the filter's {' and '.join(map(_words, masks))} together"
        which = "every item that passes the filter" if masks else "every item"
        if not (matches & self._available).any():
            return f"{which} is hidden, out of stock or no longer sold"
        return f"{which} is unavailable, or is blocked, restricted or out of season here"

    def _no_brand(self, brand: str) -> str:
        known = self._items.coded("brand").code_of if "brand" in self._items.columns else {}
        text = f"no item has the brand {shorten(brand)}"
        if not (close := most_alike(brand, islice(known, _MOST_BRANDS))):
            return text
        row = int(self._items.with_values("brand", [close]).argmax())
        return f"{text}; did you mean {self._items.value('brand', row)!r}?"


def _words(field: str) -> str:
    return field.replace("_", " ")
