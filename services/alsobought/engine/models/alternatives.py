"""The same kind of product, near in price, scored by attributes and behaviour."""

import math
from dataclasses import dataclass, replace

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Doubles, Rows
from alsobought.compute.top_k import NO_ROWS
from alsobought.config.shelves import AlternativesConfig
from alsobought.engine.catalog import ItemTable
from alsobought.engine.models.attributes import AttributeModel
from alsobought.engine.models.behaviour import BehaviourModel
from alsobought.engine.models.kinds import Kind, Kinds
from alsobought.engine.models.protocol import Candidates
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.retrieval.attributes import ENTRIES_AN_ITEM, QueryItem
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, Subset

# A larger kind is cut to its nearest by attributes and by behaviour before both are combined.
_POOL = 300
# Scoring this many items takes about as long as the index takes to find the pool.
_MOST_SCORED = 60_000
# With fewer candidates than this for each result, a larger kind is searched by itself.
_LEAST_A_RESULT = 3


@dataclass(slots=True)
class AlternativesModel:
    config: AlternativesConfig
    items: ItemTable
    kinds: Kinds
    attributes: AttributeModel
    behaviour: BehaviourModel | None
    neighbours: BehaviourSearch | None
    steps_up: int
    """0 for the item's own category, 1 for its parent."""
    reason: Reason = "attributes"

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> Candidates:
        """An item without a category is compared with all that resemble it."""
        item, tree = self.attributes.lead_item(context), self.items.tree
        lineage = self.attributes.lineage(context, self.items)
        subtrees = [(node, tree.ends[node]) for node in lineage] or [(0, tree.missing + 1)]
        if item is None or self.steps_up >= len(subtrees):
            return NO_RESULT
        if self.attributes.search.is_blank:
            return NO_ROWS, None, "alternatives"
        kind = self._kind(*subtrees[self.steps_up], context)
        if mode == "exact" or len(kind) <= _pool(request):
            rows = kind.rows(request.subset.mask)
        else:
            rows = self._nearest(item, kind, context, request, mode, bool(lineage))
        if not lineage:
            # With no category to go by, a near price alone does not make the same kind.
            rows = rows[self.attributes.search.share_a_word(item, rows)]
        return rows, None, "alternatives"

    def scores(self, context: Context, rows: Rows) -> Doubles:
        likeness, popularity = self.attributes.parts(context, rows)
        scores = likeness + popularity
        if self.behaviour and (weighted := self._weighted(context)):
            scores += (likeness > 0) * self.behaviour.scores(weighted, rows)
        return scores

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        evidence = self.attributes.explain(context, row, access)
        if self.behaviour and (weighted := self._weighted(context)):
            evidence.contributions = self.behaviour.explain(weighted, row, access).contributions
        return evidence

    def _kind(self, start: int, stop: int, context: Context) -> Kind:
        price, ratio = context.viewed_value(self.items, "price"), self.config.price_ratio
        if not isinstance(price, float) or price <= 0:
            return self.kinds.of(start, stop, -math.inf, math.inf)
        return self.kinds.of(start, stop, price / ratio, price * ratio)

    def _nearest(
        self,
        item: QueryItem,
        kind: Kind,
        context: Context,
        request: SearchRequest,
        mode: Mode,
        has_category: bool,
    ) -> Rows:
        """The kind's nearest by attributes, and its items in the stored list of neighbours."""
        search, allowed, listed = self.attributes.search, request.subset.mask, NO_ROWS
        if self.neighbours and len(context.sources):
            listed, _ = self.neighbours.stored(context.sources.item())
        beside = kind.among(listed[allowed[listed]])
        check_brief(ENTRIES_AN_ITEM * len(kind))
        if len(kind) <= _MOST_SCORED:
            # Behaviour lifts nothing outside a complete list, so no more than k others can show.
            is_cut = self.neighbours and len(listed) >= self.neighbours.relation.graph.least_depth
            needed = request if has_category and not is_cut else request._replace(k=_pool(request))
            return np.union1d(search.among(item, kind.rows(allowed), needed, "").rows, beside)
        # Listing a large kind would take longer than the search. Most of the nearest are of it.
        wider = request._replace(k=_pool(request))
        found = search.nearest(item, wider, mode).rows
        if len(rows := kind.among(found)) < _LEAST_A_RESULT * request.k and len(found) == wider.k:
            mask = np.zeros(len(allowed), bool)
            mask[kind.rows(allowed)] = True
            rows = search.nearest(item, wider._replace(subset=Subset(mask)), mode).rows
        return np.union1d(rows, beside)

    def _weighted(self, context: Context) -> Context | None:
        """The best neighbour gains half of `behaviour_weight` if it is as strong as is usual."""
        if self.neighbours is None or not len(context.sources):
            return None
        _, scores = self.neighbours.stored(context.sources.item())
        if not len(scores):
            return None
        scale = scores.item(0) + self.neighbours.usual_best_score
        return replace(context, weights=np.array([self.config.behaviour_weight / scale]))


def _pool(request: SearchRequest) -> int:
    return max(_POOL, 2 * request.k)
