"""Answers from the list that a build stored for an item, where that gives the exact answer."""

from collections.abc import Sequence

from alsobought.compute.arrays import Floats, Rows
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.retrieval.neighbour_lists import stored_top
from alsobought.retrieval.subset import SearchRequest, SearchResult

StoredList = tuple[Sequence[int], Sequence[float], bool, str]
"""Rows, best first; their scores; whether no other row has a score; and the name of the path."""

# Python looks through this many in about the time that asking a kernel takes.
LONGEST_READ = 64


def start_of(rows: Rows, scores: Floats, is_whole: bool, path: str) -> StoredList:
    is_whole &= len(rows) <= LONGEST_READ
    return rows[:LONGEST_READ].tolist(), scores[:LONGEST_READ].tolist(), is_whole, path


class StoredLists:
    def __init__(self, graph: NeighbourGraph, path: str) -> None:
        self._graph, self._path = graph, path
        self._offsets, self._rows, self._scores = (array.data for array in graph[:3])
        self._most_read = min(graph.least_depth, LONGEST_READ)

    def length(self, source: int) -> int:
        return self._offsets[source + 1] - self._offsets[source]

    def of(self, source: int) -> tuple[Rows, Floats]:
        entries = slice(self._offsets[source], self._offsets[source + 1])
        return self._graph.rows[entries], self._graph.scores[entries]

    def start(self, source: int) -> StoredList:
        start, stop = self._offsets[source], self._offsets[source + 1]
        if not (is_whole := stop - start < self._most_read):
            stop = start + self._most_read
        return self._rows[start:stop], self._scores[start:stop], is_whole, self._path

    def best(self, source: int, request: SearchRequest) -> SearchResult | None:
        """None if a better item may lie past the list's end."""
        offsets, neighbours, scores, _, least_depth = self._graph
        k, subset, excluded, (factors, most) = request
        rows, best, length, last = stored_top(
            offsets, neighbours, scores, source, k, subset.mask, excluded, factors
        )
        # Nothing past the list's end can score more than its last, times the largest boost.
        if length < least_depth or (len(rows) == k and (not last or best[-1] > last * most)):
            return SearchResult(rows, best, self._path)
        return None
