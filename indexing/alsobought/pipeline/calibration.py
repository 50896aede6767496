"""Finds the least effort that meets each recall target, and measures what it then gives."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TypeVar

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, Rows, read_only
from alsobought.compute.parallel import on_threads
from alsobought.index.search import Effort
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.recall import CALIBRATED_K, tie_aware_recall
from alsobought.retrieval.relation import (
    CART_SIZE_FLOORS,
    POPULARITY_FLOORS,
    WIDEST_BREADTH,
    CartPlan,
    ItemPlan,
)
from alsobought.retrieval.subset import SearchRequest, SearchResult, Subset
from alsobought.store.snapshots.report import Measured

_LADDER = [
    Effort(*rung)
    for rung in [
        *[(4, 12), (6, 14), (7, 18), (8, 22), (10, 28), (12, 36), (14, 50), (18, 70), (24, 100)],
        *[(32, 160), (48, 250), (96, 500), (192, 1000), (384, 3000), (768, 10_000)],
    ]
]
_CART_CANDIDATES, _CART_BREADTHS = (16, 24, 40, 80, 160), (1, 2)
_QUERIES = 400
# Long carts are slow to answer exactly, so fewer are drawn.
_CARTS = (200, 120, 40, 24)
_CART_TARGET, _CART_INDEX_TARGET = 0.998, 0.985
_SPOT_CHECK_STEP, _SPOT_CHECK_FLOOR = 8, 0.99

_CartPath = Callable[[Rows, Doubles, SearchRequest, int], SearchResult | None]
_Setting = TypeVar("_Setting")
_Query = TypeVar("_Query")


def least_sufficient(
    ladder: Iterable[_Setting],
    queries: Sequence[_Query],
    recall: Callable[[_Query, _Setting], float],
    target: float,
    traffic: Doubles | None = None,
) -> _Setting | None:
    """The first setting that meets `target` on half the queries, and then on the other half."""
    weightings = [np.ones(len(queries))] + ([] if traffic is None else [traffic])

    def meets(setting: _Setting, half: slice) -> bool:
        recalls = np.array([recall(query, setting) for query in queries[half]])
        return all(_surely_reaches(recalls, weights[half], target) for weights in weightings)

    halves = slice(0, None, 2), slice(1, None, 2)
    return next((step for step in ladder if all(meets(step, half) for half in halves)), None)


def _surely_reaches(recalls: Doubles, weights: Doubles, target: float) -> bool:
    """Whether the weighted mean is two standard errors above `target`."""
    if not len(recalls):
        return True
    shares = weights / weights.sum()
    mean = shares @ recalls
    return bool(mean - 2 * np.linalg.norm(shares * (recalls - mean)) >= target - 1e-9)


class Calibrator:
    """Calibrates one relation through the code that serves it."""

    def __init__(
        self, search: BehaviourSearch, usual: Subset, traffic: Offsets, seed: int, most: int
    ) -> None:
        self._search = search
        self._wanted = SearchRequest(CALIBRATED_K, usual)
        self._traffic = traffic.astype(np.float64)
        self._random = np.random.default_rng(seed)
        self._ladder = effort_ladder(most)
        self._answerable = np.diff(search.relation.graph.offsets) > 0
        groups = np.diff(search.relation.vectors.item_offsets)
        self._popularity = np.searchsorted(POPULARITY_FLOORS, groups, "right") - 1

    def item_plans(self, members: Mask, target: float) -> tuple[list[ItemPlan], int]:
        """A tier's plan for each popularity, and the number of its items whose plan falls short."""
        exact = cache(lambda item: self._exact(item, self._wanted))

        def recall(item: int, effort: Effort) -> float:
            found = self._search.by_index(item, self._wanted, effort)
            return tie_aware_recall(found.scores, exact(item))

        plans, short = [], 0
        for popularity in range(len(POPULARITY_FLOORS)):
            items = np.flatnonzero(members & self._answerable & (self._popularity == popularity))
            sample = self._random.permutation(items)[: 2 * _QUERIES]
            traffic = self._traffic[sample]
            effort = least_sufficient(self._ladder, sample.tolist(), recall, target, traffic)
            plans.append(ItemPlan(effort or self._ladder[-1], effort is not None))
            short += 0 if effort else len(items)
        return plans, short

    def cart_plans(self, last: Sequence[CartPlan], longest: int) -> list[CartPlan]:
        """Carts are drawn from the log's own groups. Without enough of a size, it is exact.

        Exact answers are slow, so a `last` plan is kept unless it fails on a few new carts.
        """
        plans, ceilings = [], [*CART_SIZE_FLOORS[1:], longest + 1]
        for count, floor, ceiling, plan in zip(
            _CARTS, CART_SIZE_FLOORS, ceilings, last, strict=True
        ):
            sizes = max(floor, 2), min(ceiling, longest + 1)
            carts = self._draw_carts(count, *sizes) if floor <= longest else []
            holds = carts and plan.candidates and self._holds(plan, carts[::_SPOT_CHECK_STEP])
            plans.append(plan if holds else self._cart_plan(carts))
        return plans

    def measure(self, members: Mask) -> Measured | None:
        items = np.flatnonzero(members & self._answerable)
        if not len(items):
            return None
        traffic = self._traffic[items] / self._traffic[items].sum()
        draws = [self._random.choice(items, _QUERIES, p=p).tolist() for p in (None, traffic)]
        both = draws[0] + draws[1]
        recalls = self._recalls(both, self._wanted)
        start = time.thread_time()
        for item in both:
            self._search.for_item(item, self._wanted, "index")
        seconds = time.thread_time() - start
        index = self._search.index
        assert index
        nprobe, candidates = np.mean([index.item_plan(item).effort for item in both], axis=0)
        return Measured(
            queries=len(both),
            recall_uniform=float(recalls[:_QUERIES].mean()),
            recall_by_traffic=float(recalls[_QUERIES:].mean()),
            recall_at_50=float(self._recalls(both[::4], self._wanted._replace(k=50)).mean()),
            nprobe=min(float(nprobe), index.lists),
            candidates=float(candidates),
            micros=1e6 * seconds / len(both),
        )

    def _exact(self, item: int, wanted: SearchRequest) -> Floats:
        return self._search.for_item(item, wanted, "auto").scores

    def _recalls(self, items: list[int], wanted: SearchRequest) -> Doubles:
        @cache
        def recall(item: int) -> float:
            found = self._search.for_item(item, wanted, "index")
            return tie_aware_recall(found.scores, self._exact(item, wanted))

        return np.array([recall(item) for item in items])

    def _draw_carts(self, count: int, floor: int, ceiling: int) -> list[Rows]:
        vectors = self._search.relation.vectors
        offsets, carts = vectors.group_offsets, []
        groups = np.flatnonzero(np.diff(offsets) >= floor)
        for group in (
            self._random.choice(groups, count, replace=False) if len(groups) >= count else ()
        ):
            items = vectors.group_items[offsets[group] : offsets[group + 1]]
            carts.append(self._random.permutation(items)[: self._random.integers(floor, ceiling)])
        return carts

    def _holds(self, plan: CartPlan, carts: list[Rows]) -> bool:
        recall = self._cart_recall(carts)
        found = [recall(self._search.by_lists, cart, plan.candidates) for cart in range(len(carts))]
        return bool(np.mean(found) >= _SPOT_CHECK_FLOOR)

    def _cart_plan(self, carts: list[Rows]) -> CartPlan:
        recall, search, numbers = self._cart_recall(carts), self._search, range(len(carts))

        def least(path: _CartPath, ladder: Sequence[int], target: float) -> int | None:
            return least_sufficient(ladder if carts else (), numbers, partial(recall, path), target)

        breadth = search.index and least(
            search.by_index_of_each, _CART_BREADTHS, _CART_INDEX_TARGET
        )
        candidates = least(search.by_lists, _CART_CANDIDATES, _CART_TARGET)
        return CartPlan(candidates or 0, breadth or WIDEST_BREADTH)

    def _cart_recall(self, carts: list[Rows]) -> Callable[[_CartPath, int, int], float]:
        def ask(cart: int) -> tuple[Rows, Doubles, SearchRequest]:
            items = carts[cart]
            excluded = read_only(np.sort(items), np.int32)
            return items, np.ones(len(items)), self._wanted._replace(excluded=excluded)

        exact = list(on_threads(lambda c: self._search.exactly(*ask(c)).scores, range(len(carts))))

        def recall(path: _CartPath, cart: int, effort: int) -> float:
            found = path(*ask(cart), effort)
            return tie_aware_recall(found.scores, exact[cart]) if found else 1.0

        return recall


def effort_ladder(most: int) -> list[Effort]:
    top = next(rung for rung in _LADDER if rung.candidates >= most)
    return [rung for rung in _LADDER if rung < top] + [Effort(top.nprobe, most)]
