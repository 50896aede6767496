"""Candidates from a relation's Faiss index, which is searched once for each item of a query."""

import math
from bisect import bisect_right

import numpy as np

from alsobought.compute.arrays import Doubles, Rows
from alsobought.index.embeddings import GraphIndex
from alsobought.index.search import Effort, TieredSearch
from alsobought.index.targets import FITTED
from alsobought.retrieval.recall import CALIBRATED_K
from alsobought.retrieval.relation import POPULARITY_FLOORS, ItemPlan, Relation
from alsobought.retrieval.subset import SearchRequest, Subset

_MOST_SEARCHES = 50
_RANK_OFFSET = 15
# A filter that passes more of the catalog than this is left to the index unexamined.
_LOOSE_FILTER = 0.95
_LEAST_FITTED_SHARE = 0.4


class GraphIndexSearch:
    """Thread-safe."""

    def __init__(
        self, relation: Relation, index: GraphIndex, item_tiers: Rows, usual: Subset, most: int
    ) -> None:
        """`most` candidates are given for a top ten."""
        self._relation, self._graph, self._index = relation, relation.graph, index
        self._item_tiers, self._usual, self._most = item_tiers, usual, most
        self.lists, self._tiers = len(index.tiered.list_keys), TieredSearch(index.tiered)

    def item_plan(self, source: int) -> ItemPlan:
        offsets = self._relation.vectors.item_offsets
        popularity = bisect_right(
            POPULARITY_FLOORS, offsets.item(source + 1) - offsets.item(source)
        )
        return self._relation.item_plans[self._item_tiers.item(source)][popularity - 1]

    def covers(self, sources: Rows | tuple[int], weights: Doubles, subset: Subset) -> bool:
        """Whether a filter leaves enough of the neighbours that the index was fitted to find."""
        if subset.count >= _LOOSE_FILTER * self._usual.count:
            return True
        if subset.count <= self._most:
            return False
        offsets, neighbours, _, depth, _ = self._graph
        strongest = self._strongest(np.asarray(sources), weights)[0]
        lengths = offsets[strongest + 1] - offsets[strongest]
        # One item's index finds all of a short list. Among several, such lists count too.
        if len(sources) == 1 and lengths.sum() < min(FITTED + 1, depth):
            return True
        places = np.arange(FITTED)
        fitted = neighbours[(offsets[strongest, None] + places)[places < lengths[:, None]]]
        return bool(np.count_nonzero(subset.mask[fitted]) >= _LEAST_FITTED_SHARE * fitted.size)

    def of_item(self, source: int, request: SearchRequest, effort: Effort) -> Rows:
        # The calibrated effort already leaves room for an item to find itself.
        return self._search(source, request, self._widened(effort, request, spared=1))

    def of_items(
        self, sources: Rows, weights: Doubles, request: SearchRequest, breadth: int
    ) -> Rows:
        """The strongest items' candidates, fused by rank.

        One search with their summed vectors finds few of the best: each was fitted by itself.
        """
        rows, votes = [np.empty(0, np.int32)], [np.empty(0)]
        for source, strength in zip(*self._strongest(sources, weights), strict=True):
            nprobe, count = self.item_plan(source).effort
            effort = self._widened(Effort(nprobe * breadth, count * breadth), request, spared=0)
            rows.append(self._search(source, request, effort))
            votes.append(strength / (_RANK_OFFSET + np.arange(len(rows[-1]))))
        found, places = np.unique(np.concatenate(rows), return_inverse=True)
        best = np.argsort(-np.bincount(places, np.concatenate(votes)), kind="stable")
        # Under a fixed limit, a broader search would crowd the best out with its far finds.
        most = self._most * breadth * max(request.k / CALIBRATED_K, 1)
        return found[best[: math.ceil(most) + len(request.excluded)]]

    def _search(self, source: int, request: SearchRequest, effort: Effort) -> Rows:
        (_, queries, routings, _), place = self._index, self._index.places_of(source)
        query, routing = queries[place].astype(np.float32), routings[place].astype(np.float32)
        return self._tiers.candidates(query, routing, effort, request.subset.selector)

    def _strongest(self, sources: Rows, weights: Doubles) -> tuple[Rows, Doubles]:
        """The liked items that add most to the score, and about how much each adds."""
        starts, stops = self._graph.offsets[sources], self._graph.offsets[sources + 1]
        useful = np.flatnonzero((starts < stops) & (weights > 0))
        strengths = weights[useful] * self._graph.scores[(starts + (stops - starts) // 10)[useful]]
        best = np.argsort(-strengths, kind="stable")[:_MOST_SEARCHES]
        return sources[useful[best]], strengths[best]

    def _widened(self, effort: Effort, request: SearchRequest, spared: int) -> Effort:
        """Calibration knows a plain top ten; a longer, filtered or reordered one lies deeper."""
        is_plain = request.k <= CALIBRATED_K and not len(request.boosts.factors)
        if (
            is_plain
            and request.subset.count >= self._usual.count
            and len(request.excluded) <= spared
        ):
            return effort
        longer = max(request.k / CALIBRATED_K, 1)
        filtered = max(self._usual.count / max(request.subset.count, 1), 1) ** 2
        deeper = longer * filtered * (4 if len(request.boosts.factors) else 1)
        spare = max(len(request.excluded) - spared, 0)
        candidates = min(effort.candidates * deeper * longer**0.5, self._most * longer)
        return Effort(math.ceil(effort.nprobe * deeper), math.ceil(candidates) + spare)
