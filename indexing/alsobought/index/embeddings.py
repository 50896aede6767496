"""Embeddings fitted to the exact neighbour graph, and their tiered index.

Each item gets three vectors. Its *item vector*, kept only as a Faiss code, lies near those of
items that are recommended from the same places. Its *query vector* is fitted to rank its own
neighbours' codes first, and its *routing vector* to pick the lists that hold them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alsobought.config.indexes import IndexConfig, TierConfig
from alsobought.index.inverted import train_index
from alsobought.index.least_squares import Bytes, Targets, fit_rows, normalise, to_bytes, whiten
from alsobought.index.search import TieredIndex
from alsobought.similarity.compiled import (
    Doubles,
    Floats,
    Mask,
    Offsets,
    Rows,
    frozen,
    loose_kernel,
    offsets_of,
)
from alsobought.similarity.graph import NeighbourGraph

# The product wanted with each neighbour, by rank. Tiers promise the top ten; the rest keep
# deeper and filtered queries useful.
_PRODUCTS = np.concatenate([np.ones(10), np.linspace(0.8, 0.6, 40)]).astype(np.float32)
_OWN_PRODUCT = 0.45
# Often recommended items get slightly longer vectors, so they win where the fit says nothing.
_POPULARITY_EXPONENT = 0.1


class GraphIndex(NamedTuple):
    tiered: TieredIndex
    queries: Bytes
    routings: Bytes
    """Like `queries`, (items, dimensions), and zeros for an item without neighbours."""


def index_graph(
    graph: NeighbourGraph,
    shown: Mask,
    indexed: Mask,
    item_tiers: Rows,
    tiers: Sequence[TierConfig],
    config: IndexConfig,
) -> GraphIndex:
    """Index the `indexed` items, and fit queries to their best neighbours among the `shown`."""
    targets = _wanted_products(graph, shown)
    vectors = _item_vectors(targets, config)
    members = [np.flatnonzero(indexed & (item_tiers == tier)) for tier in range(len(tiers))]
    trained = [
        train_index(vectors, rows.astype(np.int32), tier, config.seed)
        for rows, tier in zip(members, tiers, strict=True)
    ]
    queries = to_bytes(fit_rows(targets, vectors, confidence=9, steps=8))
    del vectors
    list_offsets = offsets_of([len(tier.centroids) for tier in trained])
    item_lists = np.zeros(len(indexed), np.int32)
    for rows, tier, first in zip(members, trained, list_offsets, strict=False):
        item_lists[rows] = tier.lists + first
    keys = whiten(np.concatenate([tier.centroids for tier in trained]))
    wanted_lists = Targets(*_distinct_lists(*targets, item_lists))
    routings = to_bytes(fit_rows(wanted_lists, keys, confidence=10, steps=6))
    index = TieredIndex([each.tier for each in trained], list_offsets, frozen(keys, np.float32))
    return GraphIndex(index, frozen(queries, np.int8), frozen(routings, np.int8))


@loose_kernel
def blend(
    queries: Bytes, routings: Bytes, sources: Rows, weights: Doubles
) -> tuple[Floats, Floats]:
    """The query and routing vectors of a weighted set of items."""
    query, routing = np.zeros((2, queries.shape[1]), np.float32)
    for place in range(len(sources)):
        source, weight = sources[place], np.float32(weights[place])
        for axis in range(len(query)):
            query[axis] += weight * queries[source, axis]
            routing[axis] += weight * routings[source, axis]
    return query, routing


def item_vectors_of(graph: NeighbourGraph, shown: Mask, config: IndexConfig) -> Floats:
    """The item vectors before any coding, for comparing other indexes with ours."""
    return _item_vectors(_wanted_products(graph, shown), config)


def _wanted_products(graph: NeighbourGraph, shown: Mask) -> Targets:
    return Targets(*_best_shown(graph.offsets, graph.rows, frozen(shown, np.bool_), _PRODUCTS))


def _item_vectors(targets: Targets, config: IndexConfig) -> Floats:
    """One round of alternating least squares from random vectors.

    More rounds would make close items alike, and a query could no longer tell them apart.
    """
    count = len(targets.offsets) - 1
    random = np.random.default_rng(config.seed)
    vectors = normalise(random.standard_normal((count, config.dimensions), np.float32))
    vectors = whiten(fit_rows(targets, vectors, confidence=3, steps=4))
    wanted = sparse.csr_array((targets.products, targets.columns, targets.offsets), (count, count))
    # An item's own query places it too: some items are in nobody's list.
    back = (wanted.T + _OWN_PRODUCT * sparse.eye_array(count, dtype=np.float32)).tocsr()
    by_item = Targets(
        back.indptr.astype(np.int64), back.indices.astype(np.int32, copy=False), back.data
    )
    vectors = whiten(fit_rows(by_item, vectors, confidence=3, steps=4))
    lengths = (1 + back.sum(axis=1)) ** _POPULARITY_EXPONENT
    vectors *= (lengths / lengths.mean())[:, None]
    return vectors


@loose_kernel
def _best_shown(
    offsets: Offsets, rows: Rows, shown: Mask, by_rank: Floats
) -> tuple[Offsets, Rows, Floats]:
    most = np.minimum(offsets[1:] - offsets[:-1], len(by_rank)).sum()
    kept_offsets = np.zeros(len(offsets), np.int64)
    columns, products = np.empty(most, np.int32), np.empty(most, np.float32)
    count = 0
    for source in range(len(offsets) - 1):
        for row in rows[offsets[source] : offsets[source + 1]]:
            rank = count - kept_offsets[source]
            if shown[row] and rank < len(by_rank):
                columns[count], products[count] = row, by_rank[rank]
                count += 1
        kept_offsets[source + 1] = count
    return kept_offsets, columns[:count], products[:count]


@loose_kernel
def _distinct_lists(
    offsets: Offsets, columns: Rows, products: Floats, item_lists: Rows
) -> tuple[Offsets, Rows, Floats]:
    """Each list once a source, with the product of the best neighbour in it."""
    list_offsets = np.zeros(len(offsets), np.int64)
    lists, list_products = np.empty_like(columns), np.empty_like(products)
    last_source = np.full(item_lists.max() + 1, -1)
    count = 0
    for source in range(len(offsets) - 1):
        for entry in range(offsets[source], offsets[source + 1]):
            number = item_lists[columns[entry]]
            if last_source[number] != source:
                last_source[number] = source
                lists[count], list_products[count] = number, products[entry]
                count += 1
        list_offsets[source + 1] = count
    return list_offsets, lists[:count], list_products[:count]
