"""Recall of the shelves that are about several items, on the shop's own carts and customers."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from statistics import fmean
from typing import TypeVar

import numpy as np

from alsobought.api.queries import Mode
from alsobought.compute.arrays import Doubles, Rows, read_only
from alsobought.compute.counting import starts_of
from alsobought.compute.parallel import on_threads
from alsobought.config.scoring import RelationName
from alsobought.index.search import Effort
from alsobought.models.ranker.context import Context, Origin, context_of
from alsobought.models.ranker.pages import rank_page
from alsobought.models.ranker.queries import history
from alsobought.models.ranker.ranker import Allowed, Ranker
from alsobought.models.ranker.shelves import PERSONAL, SHELVES, Model, Shelf
from alsobought.models.ranker.timeline import Timeline, timeline_of
from alsobought.models.ranker.training import Ranking
from alsobought.models.taste.search import EFFORTS, USUAL_EFFORT
from alsobought.pipeline.calibration import least_sufficient
from alsobought.pipeline.inputs import BuildInputs
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.recall import CALIBRATED_K, tie_aware_recall
from alsobought.retrieval.relation import Relation
from alsobought.retrieval.subset import SearchRequest, SearchResult
from alsobought.store.snapshots.contents import Histories
from alsobought.store.snapshots.report import ShelfRecall

_QUERIES, _LONGEST_SESSION = 200, 20
# A shelf has the same candidates whatever its length, so a long one is calibrated.
_TASTE_TARGET, _TASTE_K = 0.99, 24
# About a second of exact answers; a shelf is measured on no more queries than fit in it.
_MOST_SCANNED = 300_000_000
_RELATIONS: dict[Shelf, tuple[RelationName, ...]] = {
    "cart": ("together", "similar"),
    "session": ("similar", "together"),
    "user": ("users",),
}

WeightedItems = tuple[Rows, Doubles]
_Query = TypeVar("_Query")


class QuerySample:
    """Some customers' events: one order of each as a cart, the latest as a session, or all."""

    def __init__(self, inputs: BuildInputs, seed: int) -> None:
        self._log, self._random = inputs.dataset.log, np.random.default_rng(seed)

    @cached_property
    def _timeline(self) -> Timeline:
        log = self._log
        several = np.flatnonzero(np.bincount(log.customer) > 1)
        drawn = self._random.permutation(several)[: 2 * _QUERIES] if len(several) else log.customer
        return timeline_of(log.take(np.isin(log.customer, drawn, kind="table")))

    def contexts(self, shelf: Shelf) -> list[Context]:
        firsts = np.flatnonzero(starts_of(self._timeline.log.customer))
        stops = np.append(firsts[1:], len(self._timeline.log))
        drawn = self._random.permutation(len(firsts))[:_QUERIES]
        return [self._context(shelf, slice(firsts[one], stops[one])) for one in drawn]

    def weighted(self, shelf: Shelf, histories: Histories | None) -> list[WeightedItems]:
        """As the plain score takes them: the items of a cart or a session count alike."""
        if histories is None:
            distinct = (np.unique(context.rows) for context in self.contexts(shelf))
            return [(rows, np.ones(len(rows))) for rows in distinct]
        users = self._random.permutation(len(histories.user_ids))[:_QUERIES]
        entries = (slice(*histories.offsets[user : user + 2]) for user in users)
        return [(histories.items[at].copy(), histories.values[at].astype(float)) for at in entries]

    def _context(self, shelf: Shelf, events: slice) -> Context:
        log = self._timeline.log
        if shelf in PERSONAL:
            return history(self._timeline, events)
        items = log.item[events][-_LONGEST_SESSION:]
        if shelf == "session":
            return context_of(items, Origin.VIEWED)
        if log.order is not None and len(orders := (own := log.order[events])[own >= 0]):
            items = log.item[events][own == self._random.choice(orders)]
        given = self._random.choice(items, 1) if shelf == "together" else np.unique(items)
        return context_of(given, Origin.CART)


def calibrate_taste(inputs: BuildInputs, ranking: Ranking) -> Ranking:
    """Give each shelf the least effort at which, when finished, it matches `exact`."""
    signals, models = ranking
    sample = QuerySample(inputs, inputs.config.index.seed)
    allowed = Allowed(signals, inputs.available.mask)

    def calibrated(shelf: Shelf, model: Model) -> Model:
        @cache
        def ranker(effort: Effort) -> Ranker:
            return Ranker(signals, shelf, model._replace(effort=effort))

        if "index" not in ranker(model.effort).path(exact=False):
            return model
        contexts, search = (
            sample.contexts(shelf),
            partial(_ranked, _TASTE_K, ranker(model.effort), allowed),
        )
        exact = list(on_threads(lambda context: search(context, "exact").scores, contexts))

        def recall(query: int, effort: Effort) -> float:
            found = _ranked(_TASTE_K, ranker(effort), allowed, contexts[query], "auto")
            return tie_aware_recall(found.scores, exact[query])

        # Most pages are ranked once, and most are of items rarer than the sample's.
        ladder = [e for e in EFFORTS if shelf != "together" or e >= USUAL_EFFORT]
        least = least_sufficient(ladder, range(len(exact)), recall, _TASTE_TARGET)
        return model._replace(effort=least or EFFORTS[-1])

    return Ranking(signals, {s: calibrated(s, models[s]) for s in SHELVES if s in models})


def measure_shelves(
    inputs: BuildInputs,
    relations: Mapping[RelationName, Relation],
    histories: Histories | None,
    ranking: Ranking | None,
) -> dict[str, ShelfRecall]:
    """Each as it is served: by its ranker, or else by its relation."""
    # Not the seed of the queries that calibrated anything.
    sample, recalls = QuerySample(inputs, inputs.config.index.seed + 1), {}
    with inputs.stages.run("recall of shelves"):
        for shelf, names in _RELATIONS.items():
            if ranking and shelf in ranking.models:
                ranker = Ranker(ranking.signals, shelf, ranking.models[shelf])
                answer = partial(
                    _ranked, CALIBRATED_K, ranker, Allowed(ranking.signals, inputs.available.mask)
                )
                recalls[str(shelf)] = _measure(answer, sample.contexts(shelf))
            elif relation := next((relations[name] for name in names if name in relations), None):
                own = histories if shelf in PERSONAL else None
                recalls[str(shelf)] = _measure_plain(inputs, relation, sample.weighted(shelf, own))
    return {shelf: recall for shelf, recall in recalls.items() if recall}


def _ranked(k: int, ranker: Ranker, allowed: Allowed, context: Context, mode: Mode) -> SearchResult:
    exact, excluded = mode == "exact", read_only(np.unique(context.rows), np.int32)
    if ranker.shelf == "together":
        rows, scores, _ = rank_page(ranker, context.rows.item(), allowed, exact)
    else:
        rows, scores = ranker.rank(context, k, allowed, excluded, exact=exact)
    return SearchResult(rows[:k], scores[:k], ranker.path(exact))


def _measure_plain(
    inputs: BuildInputs, relation: Relation, queries: list[WeightedItems]
) -> ShelfRecall | None:
    most = inputs.config.index.max_candidates
    search = BehaviourSearch(relation, inputs.item_tiers, inputs.available, most)

    def answer(query: WeightedItems, mode: Mode) -> SearchResult:
        own = read_only(np.sort(query[0]), np.int32)
        return search.for_items(*query, SearchRequest(CALIBRATED_K, inputs.available, own), mode)

    scanned = np.cumsum([search.scan_length(sources) for sources, _ in queries])
    return _measure(answer, queries[: np.searchsorted(scanned, _MOST_SCANNED)])


def _measure(
    answer: Callable[[_Query, Mode], SearchResult], queries: Sequence[_Query]
) -> ShelfRecall | None:
    """Queries without an exact result are left out: they would flatter."""
    exact = on_threads(lambda query: answer(query, "exact").scores, queries)
    judged = [(query, best) for query, best in zip(queries, exact, strict=True) if len(best)]
    if not judged:
        return None

    def recall(mode: Mode) -> tuple[float, float]:
        found = [(answer(query, mode), best) for query, best in judged]
        return (
            fmean(tie_aware_recall(result.scores, best) for result, best in found),
            fmean("index" in result.path for result, _ in found),
        )

    return ShelfRecall(len(judged), recall("auto")[0], *recall("index"))
