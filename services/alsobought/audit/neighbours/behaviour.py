"""Neighbours by the shelves' score, as a cosine without compatibility. Distance is 1 / √score."""

import numpy as np

from alsobought.audit.labels import Labels
from alsobought.audit.neighbours.search import NeighbourLists, NeighbourSearch
from alsobought.audit.subject import Behaviour, no_categories
from alsobought.compute.arrays import Mask, Rows, read_only
from alsobought.compute.kernels import kernel
from alsobought.compute.top_k import NO_BOOSTS, NO_ROWS, top_k
from alsobought.models.neighbours.scoring import scan
from alsobought.models.neighbours.scratch import Scratch, ScratchPool
from alsobought.models.neighbours.vectors import ItemVectors
from alsobought.retrieval.subset import Subset


def behaviour_search(behaviour: Behaviour, labels: Labels) -> NeighbourSearch:
    vectors = _plain_cosine(behaviour.vectors())
    pool, row_places = ScratchPool(vectors), read_only(np.argsort(labels.rows), np.int32)

    def find(places: Rows, among: Subset, depth: int) -> NeighbourLists:
        lists = NeighbourLists.empty(len(places), depth)
        with pool as workspace:
            _fill(*workspace.value, labels.rows[places], row_places, among.mask, lists)
        return lists

    shared = "orders" if behaviour.relation == "together" else "customers"
    return NeighbourSearch("behaviour", f"shared {shared}", find)


def _plain_cosine(vectors: ItemVectors) -> ItemVectors:
    """Compatibility would give the category away, and asymmetry would favour bestsellers."""
    categories, bands = no_categories(len(vectors.item_categories))
    factors = read_only(np.sqrt(vectors.source_factors * vectors.target_factors), np.float64)
    return vectors._replace(
        item_categories=categories,
        bands=bands,
        source_factors=factors,
        target_factors=factors,
        asymmetry=0.5,
        significance=0.0,
    )


@kernel
def _fill(
    vectors: ItemVectors,
    scratch: Scratch,
    rows: Rows,
    row_places: Rows,
    among: Mask,
    lists: NeighbourLists,
) -> None:
    depth = lists.places.shape[1]
    for entry in range(len(rows)):
        count = scan(vectors, scratch, np.int64(rows[entry]))  # type: ignore[arg-type]
        found = row_places[scratch.found[:count]]
        best, scores = top_k(found, scratch.scores[:count], depth, among, NO_ROWS, NO_BOOSTS)
        for rank in range(len(best)):
            lists.places[entry, rank] = best[rank]
            lists.distances[entry, rank] = scores[rank] ** -0.5
