"""The ranker as a model: candidates from many sources, scored by what the shop's data taught."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from alsobought.api.queries import Mode
from alsobought.api.results import Evidence, Reason
from alsobought.compute.arrays import Floats, Rows
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.engine.models.behaviour import BehaviourModel
from alsobought.engine.models.protocol import Candidates, GroundedRows
from alsobought.engine.queries import Access
from alsobought.engine.stages.context import Context
from alsobought.models.ranker import context as ranker_context
from alsobought.models.ranker.context import Origin, context_of, joined, liked_part
from alsobought.models.ranker.features import GROUNDS
from alsobought.models.ranker.ranker import Allowed, Ranker, ScoredRows, rule_weights
from alsobought.models.ranker.shelves import PERSONAL, SHELVES
from alsobought.models.ranker.steps import CANDIDATES
from alsobought.models.ranker.timeline import rating_weights
from alsobought.models.taste.search import USUAL_EFFORT
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, Subset
from alsobought.store.snapshots.contents import RatingScale, Snapshot

Events = ranker_context.Context
_BEHAVIOUR, _BESTSELLER = GROUNDS.index("behaviour"), GROUNDS.index("bestseller")
# Beside a cart or views that the shelf is about, a history has this share of their weight.
_HISTORY_SHARE = 0.5
# With fewer of the items than the build found available, its calibration does not hold.
_NARROW_SHARE = 0.9
# What reading one item's lists costs, in the entries that `check_brief` counts.
_ENTRIES_AN_EVENT = 5000


class Rankers:
    """A snapshot's ranker for each shelf that has one. Live changes leave them as they are."""

    def __init__(self, snapshot: Snapshot, tree: CategoryTree) -> None:
        config, contents = snapshot.manifest.config, snapshot.contents
        assert contents.ranking is not None
        self._signals, models = contents.ranking
        self.by_shelf: dict[str, Ranker] = {
            name: Ranker(self._signals, name, models[name], rule_weights(config, tree, name))
            for name in SHELVES
            if name in models
        }
        public = self._signals._replace(personal=self._signals.public)
        # No shelf was calibrated for this, so the most careful one's effort is taken.
        effort = max(USUAL_EFFORT, *(model.effort for model in models.values()))
        self.in_public: dict[str, Ranker] = {
            name: Ranker(
                public, name, models[name]._replace(effort=effort), rule_weights(config, tree, name)
            )
            for name in SHELVES
            if name in models and name in PERSONAL
        }
        """The personal ones, fed only with signals that keep the floor of support."""
        self.built, self.pages = len(contents.item_tiers), contents.pages
        self.everything = Allowed(self._signals, np.ones(self.built, bool))
        self.ratings: RatingScale | None = contents.histories and contents.histories.ratings
        self._calibrated_among = int(np.count_nonzero(contents.available))
        self._allowed: WeakKeyDictionary[Subset, Allowed] = WeakKeyDictionary()

    def allowed(self, subset: Subset) -> Allowed:
        if (allowed := self._allowed.get(subset)) is None:
            check_brief(self.built)
            is_narrow = subset.count < _NARROW_SHARE * self._calibrated_among
            allowed = self._allowed[subset] = Allowed(self._signals, subset.mask, is_narrow)
        return allowed


@dataclass(slots=True)
class RankedModel:
    """It knows the built items only. Products added since come from the models after it."""

    rankers: Rankers
    ranker: Ranker
    behaviour_only: BehaviourModel | None
    """For queries without fallbacks: the plain score, which knows more pairs than the lists."""
    reason: Reason = "behaviour"

    def candidates(self, context: Context, request: SearchRequest, mode: Mode) -> Candidates:
        if (events := self._events(context)) is None:
            return NO_RESULT
        if context.only is not None:
            found = self.ranker.judge(events, context.only).scored()
            found.grounds[:] = _BEHAVIOUR
        else:
            found = self._gather(context, events, request, mode)
        if found.grounds.tobytes().count(_BESTSELLER) == len(found.rows):
            # The later models can do better: they know every column, and the item's category.
            return NO_RESULT
        path = self.ranker.path(mode == "exact" or context.only is not None)
        if context.may_refuse:
            # All of them, so that a shelf with caps or a veto does not depend on its length.
            request = request._replace(k=max(request.k, CANDIDATES))
        if self.ranker.shelf != "cart":
            return self._best(found, request, path)
        cart = [row for row in context.cart or () if row < self.rankers.built]
        return self._best(found, request, path, np.array(cart, np.int32))

    def scores(self, context: Context, rows: Rows) -> Floats:
        built, scores = rows < self.rankers.built, np.zeros(len(rows), np.float32)
        if (events := self._events(context)) is not None:
            scores[built] = self.ranker.judge(events, rows[built]).scores
        return scores

    def explain(self, context: Context, row: int, access: Access) -> Evidence:
        if (events := self._events(context)) is None or row >= self.rankers.built:
            return Evidence([])
        return Evidence([], signals=self.ranker.evidence(events, np.array([row], np.int32))[0])

    def _gather(
        self, context: Context, events: Events, request: SearchRequest, mode: Mode
    ) -> ScoredRows:
        exact = mode == "exact"
        check_brief(_ENTRIES_AN_EVENT * len(events.rows) + exact * self.rankers.built)
        count, allowed = max(request.k, CANDIDATES), self.rankers.allowed(request.subset)
        found = self.ranker.candidates(
            events, allowed, request.excluded, count, exact, request.boosts.factors
        ).scored()
        if self.behaviour_only is None:
            return found
        found = found.take(found.grounds == _BEHAVIOUR)
        paired = self.behaviour_only.candidates(context, request._replace(k=count), mode).rows
        more = self.ranker.judge(events, np.setdiff1d(paired, found.rows)).scored()
        more.grounds[:] = _BEHAVIOUR
        return found.followed_by(more)

    def _best(
        self, found: ScoredRows, request: SearchRequest, path: str, unlike: Rows | None = None
    ) -> GroundedRows:
        k, subset, excluded, (boosts, _) = request
        rows, scores, grounds = self.ranker.best(found, k, subset.mask, excluded, boosts, unlike)
        return GroundedRows(rows, scores, path, grounds)

    def _events(self, context: Context) -> Events | None:
        """What the visitor liked, among the built items; what the shelf is about comes last."""
        built, parts = self.rankers.built, []
        cart = {context.viewed: 1.0} if isinstance(context.viewed, int) else context.cart or {}
        if liked := [row for row, weight in cart.items() if weight > 0 and row < built]:
            most, weights = max(map(cart.__getitem__, liked)), None
            if min(cart.values()) < most:
                weights = [max(cart[row] / most, 1e-6) for row in liked]
            parts.append(context_of(liked, Origin.CART, weights=weights))
        session = () if context.session is None else context.session.tolist()
        if seen := [row for row in session if row < built]:
            views = context_of(seen, Origin.VIEWED)
            parts.insert(len(parts) if self.ranker.shelf == "session" else 0, views)
        if context.history is not None:
            parts.insert(0, self._history(context, parts))
        return joined(*parts) if len(parts) > 1 else parts[0] if parts else None

    def _history(self, context: Context, later: list[Events]) -> Events:
        assert context.history is not None
        (rows, types, times, values), scale = context.history, self.rankers.ratings
        weights = rating_weights(values, scale.lowest, scale.highest) if scale else values
        if later and self.ranker.shelf not in PERSONAL:
            weights = weights * (_HISTORY_SHARE * later[-1].weights.sum() / weights.sum())
        history = context_of(rows, Origin.HISTORY, types, times, weights)
        return liked_part(history, values) if scale else history
