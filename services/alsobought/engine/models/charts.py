"""Shelves whose order is settled before anyone asks: the charts, and the visitor's own views."""

from dataclasses import dataclass

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Doubles, Floats, Rows, read_only
from alsobought.engine.models.protocol import Candidates, Model
from alsobought.engine.queries import Access
from alsobought.engine.recipes import ModelName
from alsobought.engine.stages.context import Context
from alsobought.models.neighbours.support import NARROWEST_BAND
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.stored_lists import StoredList, start_of
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, SearchResult
from alsobought.store.snapshots.contents import Contents

_HEAD = 256


class ChartModel:
    def __init__(self, scores: Floats, reason: Reason, signal: str | None = None) -> None:
        """`signal` names the score in evidence, unless it is the item's popularity."""
        self._scores, self.reason, self._signal = scores, reason, signal
        rows = np.flatnonzero(scores)
        self._rows = read_only(rows[np.argsort(-scores[rows], kind="stable")], np.int32)
        self._ordered = read_only(scores[self._rows], np.float32)
        self._list = start_of(self._rows, self._ordered, True, "chart")

    def stored_list(self, context: Context, mode: Mode) -> StoredList:
        return self._list

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> SearchResult:
        rows, scores = self._rows, self._ordered
        if not len(request.boosts.factors):
            found = request.best(rows[:_HEAD], scores[:_HEAD], "chart")
            if len(found.rows) == request.k or len(rows) <= _HEAD:
                return found
        check_brief(min(request.subset.count, len(rows)))
        if request.subset.count < len(rows):
            rows = request.subset.rows
            scores = self._scores[rows]
        return request.best(rows, scores, "chart")

    def scores(self, context: Context, rows: Rows) -> Floats:
        return self._scores[rows]

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        score = self._scores.item(row)
        if self._signal is None:
            return Evidence([], popularity=score)
        return Evidence([], signals={self._signal: score})


def chart_models(contents: Contents, item_count: int) -> dict[ModelName, Model]:
    """`item_count` includes the products that were added since the build, which are the newest."""
    built, charts = len(contents.item_customers), contents.charts
    unranked = np.zeros(item_count - built, np.float32)
    added = np.linspace(1, 2, len(unranked) + 1, dtype=np.float32)[1:]

    def extended(scores: Floats, later: Floats = unranked) -> Floats:
        return np.concatenate([scores, later], dtype=np.float32) if len(later) else scores

    # A snapshot that was stored without charts has no times to go by.
    sold = contents.item_customers >= NARROWEST_BAND
    bestsellers = charts.bestsellers if charts else contents.attributes.popularity * sold
    arrivals = charts.arrivals if charts else np.zeros(built, np.float32)
    models: dict[ModelName, Model] = {
        "bestseller chart": ChartModel(extended(bestsellers), "bestseller"),
        "arrivals chart": ChartModel(extended(arrivals, added), "new", "new in the shop"),
    }
    if charts and charts.trending is not None:
        rising = extended(charts.trending)
        models["trending chart"] = ChartModel(rising, "trending", "selling faster than before")
    return models


@dataclass(slots=True)
class ViewModel:
    """The nth latest item that the visitor viewed scores 1/√n."""

    reason: Reason = "viewed"

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> Candidates:
        return NO_RESULT if context.only is None else (context.only, None, "views")

    def scores(self, context: Context, rows: Rows) -> Doubles:
        latest_first = [] if context.session is None else context.session[::-1].tolist()
        score_of = {row: n**-0.5 for n, row in enumerate(dict.fromkeys(latest_first), 1)}
        return np.array([score_of.get(row, 0.0) for row in rows.tolist()])

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        score = self.scores(context, np.array([row], np.int32)).item()
        return Evidence([], signals={"viewed lately": score})
