"""Finds the best items under one relation's score, by whichever path the mode allows."""

from bisect import bisect_right
from functools import cached_property

import numpy as np

from alsobought.api.queries import Mode
from alsobought.compute.arrays import Doubles, Floats, Rows
from alsobought.errors import InvalidRequestError
from alsobought.index.search import Effort
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.exact import LONGEST_SCAN, ExactSearch
from alsobought.retrieval.graph_index import GraphIndexSearch
from alsobought.retrieval.neighbour_lists import (
    list_candidates,
    listed_top,
    listed_top_of_few,
)
from alsobought.retrieval.recall import CALIBRATED_K
from alsobought.retrieval.relation import CART_SIZE_FLOORS, Relation
from alsobought.retrieval.stored_lists import StoredLists
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, SearchResult, Subset

# Under this share of allowed entries, stored lists say too little of the best allowed items.
_LEAST_LIST_WORTH = 0.35
# Up to this many items are reranked in well under a millisecond.
_FEW_SOURCES = 10
# What one search of the index and its rerank cost, in the entries that `check_brief` counts.
_ENTRIES_A_SEARCH = 20_000
_ONE = np.ones(1)
_NO_NEIGHBOURS = NO_RESULT._replace(path="index")


class BehaviourSearch(ExactSearch):
    """Thread-safe. Every score that it returns is exact; only the candidates can fall short."""

    def __init__(
        self,
        relation: Relation,
        item_tiers: Rows,
        usual: Subset,
        max_candidates: int,
        long_lists: NeighbourGraph | None = None,
    ) -> None:
        super().__init__(relation.vectors, relation.scan_lengths, usual)
        self.relation, self._graph = relation, relation.graph
        self.lists = StoredLists(relation.graph, "stored")
        self._long_lists = long_lists and StoredLists(long_lists, "stored")
        self._max_candidates = max_candidates
        self.index = relation.embeddings and GraphIndexSearch(
            relation, relation.embeddings, item_tiers, usual, max_candidates
        )

    def for_item(self, source: int, request: SearchRequest, mode: Mode) -> SearchResult:
        """In `auto` one item is always answered exactly: from its stored list where that can."""
        if mode == "index" and (index := self.index):
            if not self.lists.length(source):
                # No item has a score, so whatever Faiss found would be dropped.
                return _NO_NEIGHBOURS
            if index.covers((source,), _ONE, request.subset):
                return self.by_index(source, request, index.item_plan(source).effort)
        if mode != "exact":
            found, longer = self.lists.best(source, request), self._long_lists
            if not found and longer and longer.length(source):
                found = longer.best(source, request)
            if found:
                return found
        return self.exactly(np.array([source], np.int32), _ONE, request)

    def for_items(
        self, sources: Rows, weights: Doubles, request: SearchRequest, mode: Mode
    ) -> SearchResult:
        if len(sources) == 1 and weights.item() == 1:
            return self.for_item(sources.item(), request, mode)
        plan = self.relation.cart_plans[bisect_right(CART_SIZE_FLOORS, len(sources)) - 1]
        index = self.index if mode == "index" and plan.breadth else None
        if index and index.covers(sources, weights, request.subset):
            return self.by_index_of_each(sources, weights, request, plan.breadth)
        length, subset = self.scan_length(sources), request.subset
        if mode != "exact" and not self.is_short(length, sources, subset):
            found = plan.candidates and self.by_lists(sources, weights, request, plan.candidates)
            if found:
                return found
        if length <= LONGEST_SCAN or self.subset_is_cheaper(length, sources, subset):
            return self.exactly(sources, weights, request)
        if mode == "exact":
            raise InvalidRequestError(
                f"an exact answer would read {length:,} entries, over the limit of "
                f"{LONGEST_SCAN:,}; send fewer items, or use auto mode"
            )
        count = self._max_candidates + 2 * request.k
        candidates = self._list_candidates(sources, weights, request, count, 0.0)
        return self._rerank_listed(sources, weights, candidates, request, "lists")

    def stored(self, source: int) -> tuple[Rows, Floats]:
        return self.lists.of(source)

    @cached_property
    def usual_best_score(self) -> float:
        """The median, over items with neighbours, of the first one's score."""
        offsets = self._graph.offsets
        return float(np.median(self._graph.scores[offsets[:-1][np.diff(offsets) > 0]]))

    def by_index(self, source: int, request: SearchRequest, effort: Effort) -> SearchResult:
        assert self.index
        candidates = self.index.of_item(source, request, effort)
        return self.rerank(np.array([source], np.int32), _ONE, candidates, request, "index")

    def by_index_of_each(
        self, sources: Rows, weights: Doubles, request: SearchRequest, breadth: int
    ) -> SearchResult:
        assert self.index
        check_brief(_ENTRIES_A_SEARCH * breadth * len(sources))
        candidates = self.index.of_items(sources, weights, request, breadth)
        return self._rerank_listed(sources, weights, candidates, request, "index")

    def by_lists(
        self, sources: Rows, weights: Doubles, request: SearchRequest, best: int
    ) -> SearchResult | None:
        """Rerank the best of the summed stored lists, or give up where they cannot be trusted."""
        if len(request.boosts.factors) or 4 * request.k > self._graph.depth:
            return None
        count = best * max(request.k / CALIBRATED_K, 1)
        candidates = self._list_candidates(sources, weights, request, count, _LEAST_LIST_WORTH)
        if not len(candidates):
            return None
        found = self._rerank_listed(sources, weights, candidates, request, "lists")
        return found if len(found.rows) == request.k else None

    def _list_candidates(
        self, sources: Rows, weights: Doubles, request: SearchRequest, count: float, floor: float
    ) -> Rows:
        eligible = request.subset.mask, request.excluded, request.boosts.factors
        with self._pool as workspace:
            totals = workspace.value.scratch.totals
            return list_candidates(
                self._graph, sources, weights, *eligible, float(count), floor, totals
            )

    def _rerank_listed(
        self, sources: Rows, weights: Doubles, candidates: Rows, request: SearchRequest, path: str
    ) -> SearchResult:
        if self.in_one_pass(sources):
            return self.rerank(sources, weights, candidates, request, path)
        rank = listed_top_of_few if len(sources) <= _FEW_SOURCES else listed_top
        k, subset, excluded, (factors, _) = request
        with self._pool as workspace:
            rows, scores = rank(
                self._graph,
                workspace,
                sources,
                weights,
                candidates,
                k,
                subset.mask,
                excluded,
                factors,
            )
        return SearchResult(rows, scores, path)
