"""The same kind of product, near in price, ranked by attributes and behaviour."""

from functools import partial

import numpy as np

from alsobought.config.shelves import AlternativesConfig
from alsobought.engine.items import ItemTable
from alsobought.engine.picks import Picks, Scoring
from alsobought.engine.queries import Mode
from alsobought.engine.subjects import Subject
from alsobought.retrieval.attributes import AttributeSearch, Probe
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.subset import Found, Subset, Wanted
from alsobought.similarity.compiled import Doubles, Mask

# A larger kind is cut to its nearest by attributes and by behaviour before both are combined.
_POOL = 300


class Alternatives:
    def __init__(
        self,
        config: AlternativesConfig,
        items: ItemTable,
        attributes: AttributeSearch,
        behaviour: BehaviourSearch | None,
    ) -> None:
        self._config, self._items = config, items
        self._attributes, self._behaviour = attributes, behaviour

    def fill(self, picks: Picks, subject: Subject, probe: Probe, mode: Mode) -> None:
        """From the item's own category, then its parent; without one, from all that resemble it."""
        tree, categories = self._items.tree, self._items.categories
        priced = self._near_in_price(subject)
        scoring = Scoring("attributes", self._weights(subject), probe)
        nodes = tree.lineages[probe.features.categories[probe.row]][:2]
        for start, stop in [(node, tree.ends[node]) for node in nodes] or [(0, tree.missing + 1)]:
            if picks.room:
                kind = priced & (categories >= start) & (categories < stop)
                picks.fill(
                    partial(self._best, kind, subject, probe, scoring.weights, mode), scoring
                )

    def _near_in_price(self, subject: Subject) -> Mask | np.bool_:
        price = subject.viewed_value(self._items, "price")
        if not isinstance(price, float) or price <= 0 or "price" not in self._items.columns:
            return np.True_
        prices, ratio = self._items.numbers("price"), self._config.price_ratio
        # Written as a negation so that an unknown price passes.
        return ~((prices < price / ratio) | (prices > price * ratio))

    def _weights(self, subject: Subject) -> Doubles | None:
        """Scales behaviour so that the item's best neighbour gains `behaviour_weight`."""
        if self._behaviour is None or not len(subject.sources):
            return None
        _, scores = self._behaviour.stored(int(subject.sources[0]))
        return np.array([self._config.behaviour_weight / float(scores[0])]) if len(scores) else None

    def _best(
        self,
        kind: Mask,
        subject: Subject,
        probe: Probe,
        weights: Doubles | None,
        mode: Mode,
        wanted: Wanted,
    ) -> Found:
        wanted = wanted._replace(subset=Subset(wanted.subset.mask & kind))
        behaviour = None if weights is None else self._behaviour
        rows, pool = wanted.subset.rows, max(_POOL, 2 * wanted.k)
        if mode != "exact" and len(rows) > pool:
            rows = self._attributes.nearest(probe, wanted._replace(k=pool), mode).rows
            if behaviour:
                rows = np.union1d(rows, behaviour.stored(int(subject.sources[0]))[0])
        likeness, popularity = self._attributes.parts(probe, rows)
        scores = likeness + popularity
        if behaviour and weights is not None:
            scores += (likeness > 0) * behaviour.totals(subject.sources, weights, rows)
        return Found(*wanted.best(rows, scores), "alternatives")
