"""Answers from the list that a build stored for an item, where that gives the exact answer."""

from alsobought.compute.arrays import Floats, Rows
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.retrieval.neighbour_lists import stored_top
from alsobought.retrieval.subset import SearchRequest, SearchResult


class StoredLists:
    def __init__(self, graph: NeighbourGraph, path: str) -> None:
        self._graph, self._offsets, self._path = graph, graph.offsets.data, path

    def length(self, source: int) -> int:
        return self._offsets[source + 1] - self._offsets[source]

    def of(self, source: int) -> tuple[Rows, Floats]:
        entries = slice(self._offsets[source], self._offsets[source + 1])
        return self._graph.rows[entries], self._graph.scores[entries]

    def best(self, source: int, request: SearchRequest) -> SearchResult | None:
        """None if a better item may lie past the list's end."""
        offsets, neighbours, scores, _, least_depth = self._graph
        k, start = request.k, self._offsets[source]
        length = self._offsets[source + 1] - start
        if k <= length or length < least_depth:
            head = slice(start, start + (k if k < length else length))
            if request.keeps(rows := neighbours[head]):
                return SearchResult(rows, scores[head], self._path)
        _, subset, excluded, (factors, most) = request
        rows, best, length, last = stored_top(
            offsets, neighbours, scores, source, k, subset.mask, excluded, factors
        )
        # Nothing past the list's end can score more than its last, times the largest boost.
        if length < least_depth or (len(rows) == k and (not last or best[-1] > last * most)):
            return SearchResult(rows, best, self._path)
        return None
