"""The score that a shelf has without the ranker, which a learned model has to beat."""

import numpy as np

from alsobought.compute.arrays import Doubles, Mask, Rows
from alsobought.compute.top_k import NO_BOOSTS, top_k
from alsobought.config.scoring import RelationName
from alsobought.data.dataset import EventType, Log
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.models.neighbours.linear_scoring import is_linear, linear_scan_totals
from alsobought.models.neighbours.recency import purchase_amounts, view_weights
from alsobought.models.neighbours.scoring import scan_totals
from alsobought.models.neighbours.scratch import ScratchPool
from alsobought.models.neighbours.vectors import item_vectors
from alsobought.models.neighbours.weighting import weigh_log
from alsobought.models.ranker.queries import Query
from alsobought.models.ranker.shelves import Shelf
from alsobought.models.ranker.signals import Shop


class PlainScore:
    def __init__(self, log: Log, shop: Shop, relation: RelationName) -> None:
        settings, self._personal = (
            shop.config.score_settings(relation, log.kind),
            relation == "users",
        )
        self._matrix = weigh_log(log, settings, by_order=relation == "together")
        bands = Compatibility(shop.tree, (), settings.distant_weight).table()
        centred = log.kind == "ratings"
        self._vectors = item_vectors(self._matrix, settings, shop.categories, bands, centred)
        self._scan = linear_scan_totals if is_linear(self._vectors) else scan_totals
        self._pool = ScratchPool(self._vectors)

    def rank(self, shelf: Shelf, query: Query, k: int, allowed: Mask) -> Rows:
        sources, weights = self._sources(shelf, query)
        if shelf == "buy_again":
            scores = weights.astype(np.float32)
            return top_k(sources, scores, k, allowed, query.excluded, NO_BOOSTS)[0]
        with self._pool as workspace:
            rows, totals = self._scan(workspace, sources, weights)
            return top_k(rows, totals, k, allowed, query.excluded, NO_BOOSTS)[0]

    def _sources(self, shelf: Shelf, query: Query) -> tuple[Rows, Doubles]:
        """The context's distinct items, weighted as they are on the served shelf."""
        rows = query.context.rows
        if shelf == "buy_again":
            lines = query.context.types == EventType.PURCHASE
            bought, amounts, _ = purchase_amounts(rows[lines], query.context.times[lines])
            sources, places = np.unique(bought, return_inverse=True)
            return sources, np.bincount(places, amounts).astype(np.float64)
        if self._personal:
            own = slice(*self._matrix.offsets[query.customer : query.customer + 2])
            return self._matrix.items[own], self._matrix.values[own].astype(np.float64)
        listed = rows.tolist()
        weights = view_weights(listed) if shelf == "session" else dict.fromkeys(listed, 1.0)
        listed = sorted(weights)
        return np.array(listed, np.int32), np.array([weights[row] for row in listed])
