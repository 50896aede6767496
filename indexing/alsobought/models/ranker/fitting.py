"""Fits one shelf's model, and decides whether it is used."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Rows, read_only
from alsobought.compute.intervals import ratio_margin
from alsobought.compute.memory import release_freed_memory
from alsobought.compute.parallel import on_threads
from alsobought.models.ranker.examples import Examples, collect, earned_trust
from alsobought.models.ranker.features import AT_FACTS, AT_OWN, FEATURES
from alsobought.models.ranker.network import Network, averaged, fit_network, scores_of
from alsobought.models.ranker.pages import PAGE_LENGTH
from alsobought.models.ranker.queries import MOST_QUERIES, Query
from alsobought.models.ranker.ranker import Allowed, Ranker, ScoredRows
from alsobought.models.ranker.sales import CROWDING, STAPLE
from alsobought.models.ranker.shelves import COMPLEMENTS, Model, Shelf, Verdict, fixed_blend
from alsobought.models.ranker.signals import Signals
from alsobought.models.ranker.steps import CANDIDATES

_K, _FOLDS = 10, 4
_FEWEST_CUSTOMERS = 100
_TRUST_QUERIES, _JUDGED_QUERIES = 500, 3000
# The plain score may read the whole log for one query, so a larger log is judged on fewer.
_LARGE_LOG, _LEAST_JUDGED_SHARE = 1_500_000, 0.2
# How much each fact counts towards holding an item back on a shelf of complements.
_CROWDING = {CROWDING: 1.0, STAPLE: 3.0}
_CORRECTIONS = np.arange(0, 2.01, 0.125)
_COMMONEST_SHARE = 0.15
_GAINS = 1 / np.log2(np.arange(_K) + 2)


def fit_shelf(
    signals: Signals,
    shelf: Shelf,
    queries: Iterator[Query],
    allowed: Allowed,
    plain: Callable[[list[Query], int], list[Rows]],
    seed: int,
    events: int,
) -> Model:
    """`signals` and the `plain` score know only the `events` that came before the `queries`."""
    blend, first = fixed_blend(shelf), list(islice(queries, _JUDGED_QUERIES))
    share = np.clip((_LARGE_LOG / events) ** 2, _LEAST_JUDGED_SHARE, 1)
    judged = first[: int(share * _JUDGED_QUERIES)]
    # Its vectors are large, so it is done with before the examples are collected.
    plain_shelves = plain(judged, _K) if judged else []
    facts, held_back = signals.items.records["facts"], np.zeros(FEATURES, np.float32)
    for fact, weight in _CROWDING.items() if shelf in COMPLEMENTS else ():
        held_back[AT_FACTS + fact] = weight
    crowding = facts @ held_back[AT_FACTS:AT_OWN]
    worth: Floats = np.exp(-0.5 * crowding)
    trust = earned_trust(Ranker(signals, shelf, blend), first[:_TRUST_QUERIES], allowed, worth)
    ranker = Ranker(signals, shelf, blend._replace(trust=trust))
    release_freed_memory()
    examples = collect(ranker, islice(chain(first, queries), MOST_QUERIES), allowed)
    customers = np.array([query.customer for query in examples.queries], np.int64)
    distinct, numbers = np.unique(customers[examples.answered], return_inverse=True)
    if len(distinct) < _FEWEST_CUSTOMERS:
        return blend
    # As in NDCG, a query with many right answers counts little more than one with few.
    ideals = [_GAINS[: len(examples.queries[n].answers)].sum() for n in examples.answered]
    answers: Floats = examples.right * worth[examples.rows] / np.array(ideals, np.float32)[:, None]
    # Each share of the customers is judged by a network fitted on the rest. Their mean is served.
    scores, filled = np.zeros(examples.rows.shape, np.float32), examples.rows >= 0

    def fit_fold(fold: int) -> Network:
        apart = numbers % _FOLDS == fold
        used = np.flatnonzero(~apart)
        fitted = fit_network(examples.features, filled, answers, used, seed + fold)
        for some in np.array_split(np.flatnonzero(apart), 16):
            unseen = examples.features[some].reshape(-1, FEATURES)
            scores[some] = scores_of(fitted, unseen).reshape(-1, CANDIDATES)
        return fitted

    networks = list(on_threads(fit_fold, range(_FOLDS)))
    counted = facts[:, STAPLE] * (shelf in COMPLEMENTS) == 0
    network = averaged(networks)
    if shelf in COMPLEMENTS:
        shown = _thinned(examples, scores, ranker) if shelf == "together" else scores
        correction = _correction(examples, shown, crowding, counted)
        scores *= np.exp(-correction * crowding[examples.rows])
        linear = network.linear - correction * held_back
        network = network._replace(linear=read_only(linear, np.float32))
    blended = scores_of(blend.network, examples.features.reshape(-1, FEATURES))
    rivals = plain_shelves, _shelves(examples, blended), _shelves(examples, scores)
    plains, blends, learned = (_ndcg(judged, shelves, counted) for shelves in rivals)

    def verdict(ranked: Doubles) -> Verdict:
        margin = ratio_margin(ranked - plains, np.ones(len(judged)), customers[: len(judged)])
        return Verdict(len(judged), float(plains.mean()), float(ranked.mean()), margin)

    fit = verdict(learned)
    if fit.ranked - fit.margin > fit.plain and fit.ranked > blends.mean():
        return Model(network, trust, True, fit)
    return Model(blend.network, trust, False, verdict(blends))


def _shelves(examples: Examples, scores: Floats) -> Rows:
    """(queries, K) the best candidates; -1 for a query with no right answer among them."""
    scores = scores.reshape(examples.rows.shape) * (examples.rows >= 0)
    shelves = np.full((len(examples.queries), _K), -1, np.int32)
    best = np.argsort(-scores, axis=1)[:, :_K]
    shelves[examples.answered] = np.take_along_axis(examples.rows, best, axis=1)
    return shelves


def _ndcg(queries: list[Query], shelves: Rows | list[Rows], counted: Mask) -> Doubles:
    def ndcg(answers: Rows, shelf: Rows) -> float:
        hits = (shelf[:, None] == answers).any(axis=1)
        return float(hits @ _GAINS[: len(hits)] / _GAINS[: max(len(answers), 1)].sum())

    pairs = zip(queries, shelves, strict=False)
    return np.array([ndcg(query.answers[counted[query.answers]], shelf) for query, shelf in pairs])


def _thinned(examples: Examples, scores: Floats, ranker: Ranker) -> Floats:
    thinned, grounds = scores * (examples.rows >= 0), np.zeros(CANDIDATES, np.uint8)
    for number, rows, own in zip(examples.answered, examples.rows, thinned, strict=True):
        given = examples.queries[number].context.rows.copy()
        best = ranker.best(ScoredRows(rows, own, grounds), PAGE_LENGTH, unlike=given)
        own[:] = (rows[:, None] == best.rows) @ best.scores
    return thinned


def _correction(examples: Examples, scores: Floats, crowding: Floats, counted: Mask) -> float:
    """How far to hold bestsellers back: for the most hits outside them, with none on many pages."""

    judged, right = examples.answered < _JUDGED_QUERIES, examples.right & counted[examples.rows]
    scores, crowding = scores * (examples.rows >= 0), crowding[examples.rows]

    def merit(correction: float) -> tuple[float, int]:
        best = np.argpartition(-scores * np.exp(np.float32(-correction) * crowding), _K)[:, :_K]
        shown = np.take_along_axis(examples.rows, best, axis=1)
        commonest = np.bincount(shown[shown >= 0]).max() / len(examples.answered)
        hits = np.take_along_axis(right, best, axis=1).any(axis=1) & judged
        return -max(commonest, _COMMONEST_SHARE), int(hits.sum())

    return float(max(_CORRECTIONS, key=merit))
