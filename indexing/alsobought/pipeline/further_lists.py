"""Stores the searches that the busiest pages would otherwise repeat at every query.

Stock and rules change between builds, so a list holds unavailable items too.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from alsobought.compute.arrays import Mask, Offsets, Rows, offsets_of, read_only
from alsobought.compute.parallel import on_threads
from alsobought.config.scoring import RelationName
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.pipeline.inputs import BuildInputs
from alsobought.retrieval.attributes import Attributes, AttributeSearch, QueryItem
from alsobought.retrieval.exact import ExactSearch
from alsobought.retrieval.relation import Relation
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, SearchResult, Subset

# Each list takes a search, so a large shop's rarer items go without.
_MOST_ATTRIBUTE_LISTS, _ATTRIBUTE_DEPTH = 100_000, 24
_MOST_LONG_LISTS, _LONG_DEPTH = 2000, 2000
_FULL_PAGE = 12
# Far more than a query would compare: the slowest searches gain most from a list.
_MOST_COMPARED = 60_000
# A scan of this many entries takes about a third of a millisecond.
_SLOW_SCAN = 50_000


def further_lists(
    inputs: BuildInputs,
    attributes: Attributes,
    relations: Mapping[RelationName, Relation],
    customers: Rows,
) -> tuple[NeighbourGraph | None, NeighbourGraph | None]:
    with inputs.stages.run("further lists"):
        return attribute_lists(attributes, relations, customers), long_lists(relations)


def attribute_lists(
    attributes: Attributes, relations: Mapping[RelationName, Relation], customers: Rows
) -> NeighbourGraph | None:
    """The nearest by attributes, for sold items whose neighbours cannot fill a page."""
    search = AttributeSearch(attributes)
    if search.is_blank or not attributes.tree_first or "similar" not in relations:
        return None
    is_short = np.diff(relations["similar"].graph.offsets) < _FULL_PAGE
    rows = _largest(customers, is_short & (customers > 0), _MOST_ATTRIBUTE_LISTS)
    request = SearchRequest(_ATTRIBUTE_DEPTH, Subset(np.ones(len(customers), bool)))
    items = (QueryItem(attributes.features, row) for row in rows)
    found = (search.by_tree(item, request, _MOST_COMPARED) or NO_RESULT for item in items)
    return _graph(rows, found, request)


def long_lists(relations: Mapping[RelationName, Relation]) -> NeighbourGraph | None:
    """More of `similar`'s neighbours, for filters that leave too few of a bestseller's list."""
    if (relation := relations.get("similar")) is None or relation.graph.depth >= _LONG_DEPTH:
        return None
    lengths, graph = relation.scan_lengths, relation.graph
    is_cut = np.diff(graph.offsets) >= graph.least_depth
    rows = _largest(lengths, is_cut & (lengths > _SLOW_SCAN), _MOST_LONG_LISTS)
    request = SearchRequest(_LONG_DEPTH, Subset(np.ones(len(lengths), bool)))
    search = ExactSearch(relation.vectors, lengths, request.subset)

    def scan(row: int) -> SearchResult:
        return search.exactly(np.array([row], np.int32), np.ones(1), request)

    return _graph(rows, on_threads(scan, rows), request)


def _largest(sizes: Rows | Offsets, among: Mask, most: int) -> list[int]:
    """Their rows, ascending."""
    rows = np.flatnonzero(among)
    return sorted(rows[np.argsort(-sizes[rows], kind="stable")[:most]].tolist())


def _graph(
    rows: list[int], found: Iterable[SearchResult], request: SearchRequest
) -> NeighbourGraph | None:
    if not rows:
        return None
    neighbours, scores, _ = zip(*found, strict=True)
    lengths = np.zeros(len(request.subset.mask), np.int64)
    lengths[rows] = list(map(len, neighbours))
    return NeighbourGraph(
        offsets_of(lengths),
        read_only(np.concatenate(neighbours), np.int32),
        read_only(np.concatenate(scores), np.float32),
        request.k,
        request.k,
    )
