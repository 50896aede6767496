"""From a context to a shelf: candidates, their features, and scores."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, read_only
from alsobought.compute.boxes import Box, boxed
from alsobought.compute.kernels import gil_holding_kernel
from alsobought.compute.top_k import ALLOW_ALL, NO_BOOSTS, NO_ROWS
from alsobought.config import Config
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.index.search import Selector
from alsobought.models.neighbours.compatibility import Compatibility, CompatibilityTable
from alsobought.models.ranker.candidates import TASTE
from alsobought.models.ranker.complements import Complements, complements_of
from alsobought.models.ranker.context import OWN, TIMES_BOUGHT, Context
from alsobought.models.ranker.features import (
    AT_OWN,
    REASONS,
    Grounds,
    Tables,
)
from alsobought.models.ranker.network import contributions, scores_of
from alsobought.models.ranker.shelves import PERSONAL, Model, Shelf, relation_of
from alsobought.models.ranker.signals import Signals
from alsobought.models.ranker.steps import CANDIDATES, Parts, gather, put_in_order, read_context
from alsobought.models.taste.search import EFFORTS, USUAL_EFFORT, search_index

# Enough to fill the longest shelf after the most exclusions.
_BESTSELLERS = 60_000
ANY_PRODUCT = "any product"
_NONE, _UNSEARCHED, _NOTHING_FOUND = np.zeros(0, np.int32), np.zeros(0, np.int64), np.full(1, -1)


class Allowed:
    """The items that a shelf may show. It takes a pass over the catalog, so keep it for reuse."""

    def __init__(self, signals: Signals, mask: Mask, is_narrow: bool = False) -> None:
        """Under a narrow filter the other sources run short, and taste matters more."""
        order, self.least_effort = signals.bestsellers, USUAL_EFFORT if is_narrow else EFFORTS[0]
        self.mask = read_only(mask, np.bool_)
        self.bestsellers = read_only(order[mask[order]][:_BESTSELLERS], np.int32)
        self.selector, self._signals = Selector(mask), signals

    @cached_property
    def complements(self) -> Box[Complements]:
        return boxed(complements_of(self._signals, self.mask))


class ScoredRows(NamedTuple):
    rows: Rows
    scores: Floats
    grounds: Grounds

    def take(self, places: Mask | Offsets) -> "ScoredRows":
        return ScoredRows(self.rows[places], self.scores[places], self.grounds[places])

    def followed_by(self, others: "ScoredRows") -> "ScoredRows":
        return ScoredRows(
            np.concatenate([self.rows, others.rows]),
            np.concatenate([self.scores, others.scores]),
            np.concatenate([self.grounds, others.grounds]),
        )


class Candidates(NamedTuple):
    """In any order, and before boosts."""

    rows: Rows
    scores: Floats
    grounds: Grounds
    columns: Floats
    """Their features, as `describe` gives them."""
    nominees: Rows
    """(sources, depth) what each source put forward, padded with -1."""

    @property
    def features(self) -> Floats:
        """(rows, FEATURES)"""
        return self.columns.T

    def scored(self) -> ScoredRows:
        return ScoredRows(self.rows, self.scores, self.grounds)


class Ranker:
    """One shelf's. It holds no working memory, so threads can share it."""

    def __init__(
        self, signals: Signals, shelf: Shelf, model: Model, rules: CompatibilityTable | None = None
    ) -> None:
        """`rules` come from `rule_weights`."""
        pairs = signals.personal if shelf in PERSONAL else signals.public
        if pairs is None:
            raise ValueError(f"`{shelf}` needs the personal signals")
        self.signals, self.shelf, self.model, self._rules = signals, shelf, model, rules
        self._index = pairs.taste_index if model.trust[TASTE] else None
        shared = signals.items, signals.affinities, signals.now
        self.tables = Tables(tuple(pairs.lists), pairs.taste, *shared)

    @cached_property
    def _parts(self) -> Box[Parts]:
        return boxed(Parts(self.tables, self.model.network, self.model.trust))

    def rank(
        self,
        context: Context,
        k: int,
        allowed: Allowed,
        excluded: Rows = NO_ROWS,
        boosts: Floats = NO_BOOSTS,
        exact: bool = False,
    ) -> tuple[Rows, Floats]:
        """The best k rows and their scores × `boosts`. `excluded` is ascending."""
        found = self.candidates(context, allowed, excluded, max(k, CANDIDATES), exact, boosts)
        return self.best(found.scored(), k, boosts=boosts)[:2]

    def candidates(
        self,
        context: Context,
        allowed: Allowed,
        excluded: Rows,
        count: int = CANDIDATES,
        exact: bool = False,
        boosts: Floats = NO_BOOSTS,
        more: Rows = _NONE,
    ) -> Candidates:
        """The `count` that the sources choose, and `more`."""
        profile, has_taste = read_context(self._parts, *context)
        found = _UNSEARCHED if has_taste else _NOTHING_FOUND
        if has_taste and self._index is not None and not exact:
            query, effort = profile[-1][-1], max(self.model.effort, allowed.least_effort)
            found = search_index(self._index, query, effort, allowed.selector, len(excluded))
        sources = found, allowed.bestsellers, more, count
        gathered = gather(self._parts, profile, *sources, allowed.mask, excluded, boosts)
        return self._under_rules(context, Candidates(*gathered))

    def judge(self, context: Context, rows: Rows) -> Candidates:
        """Any rows, chosen by the sources or not, with the scores that `rank` gives them."""
        profile, _ = read_context(self._parts, *context)
        sources = _NOTHING_FOUND, NO_ROWS, rows.astype(np.int32), 0
        gathered = gather(self._parts, profile, *sources, ALLOW_ALL, NO_ROWS, NO_BOOSTS)
        return self._under_rules(context, Candidates(*gathered))

    def best(
        self,
        found: ScoredRows,
        k: int,
        allowed: Mask = ALLOW_ALL,
        excluded: Rows = NO_ROWS,
        boosts: Floats = NO_BOOSTS,
        unlike: Rows | None = None,
    ) -> ScoredRows:
        """As `top_k`. Given the items that the shelf is `unlike`, near-duplicates are held back."""
        thinning = (_NONE, False) if unlike is None else (unlike, True)
        return ScoredRows(
            *put_in_order(self._parts, *found, k, allowed, excluded, boosts, *thinning)
        )

    def path(self, exact: bool) -> str:
        """What a response says of where the candidates came from."""
        return "ranker" if exact or self._index is None else "ranker+index"

    def evidence(self, context: Context, rows: Rows) -> list[dict[str, float]]:
        """For each row, amounts that add up to its score, largest first. Some may be negative."""
        found, network, weights = [], self.model.network, self._compatibility(context, rows)
        described = self.judge(context, rows).features
        for features, weight in zip(described, weights.tolist(), strict=True):
            baseline = features.copy()
            baseline[: len(REASONS)] = 0
            amounts = Counter({ANY_PRODUCT: float(scores_of(network, baseline[None])[0])})
            reasons = [*REASONS]
            if not features[AT_OWN + TIMES_BOUGHT]:
                # How lately and how often it was taken then count views alone.
                reasons[AT_OWN:] = OWN[-1:] * len(OWN)
            for reason, part in zip(
                reasons, contributions(network, features, baseline), strict=False
            ):
                amounts[reason] += part
            found.append({why: float(weight * part) for why, part in amounts.most_common() if part})
        return found

    def _under_rules(self, context: Context, found: Candidates) -> Candidates:
        if self._rules is not None:
            found.scores[:] *= self._compatibility(context, found.rows)
        return found

    def _compatibility(self, context: Context, rows: Rows) -> Floats:
        if self._rules is None:
            return np.ones(len(rows), np.float32)
        categories = self.tables.items.records["category"]
        return _rule_weights(self._rules, np.unique(categories[context.rows]), categories[rows])


def rule_weights(config: Config, tree: CategoryTree, shelf: Shelf) -> CompatibilityTable | None:
    """What the shop itself said of categories. How they go together otherwise is learned."""
    distant = config.given_settings(relation_of(shelf)).get("distant_weight", 1.0)
    if distant == 1 and not config.compatibility.rules:
        return None
    return Compatibility(tree, config.compatibility.rules, distant).table()


@gil_holding_kernel
def _rule_weights(rules: CompatibilityTable, sources: Rows, targets: Rows) -> Floats:
    """The mean weight from the source categories to each target's, or 0 if any blocks it."""
    weights = np.ones(len(targets), np.float32)
    for place, target in enumerate(targets):
        for source in sources:
            band = rules.offsets[source]
            while not rules.starts[band] <= target < rules.stops[band]:
                band += 1
            weights[place] += (rules.weights[band] - 1) / len(sources)
            if rules.weights[band] == 0:
                weights[place] = 0
                break
    return weights
