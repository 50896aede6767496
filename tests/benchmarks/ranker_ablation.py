"""What each signal and each source of candidates is worth: the change when it is left out."""

import numpy as np

from alsobought.compute.arrays import read_only
from alsobought.models.ranker import features as at
from alsobought.models.ranker.context import Origin, context_of
from alsobought.models.ranker.examples import collect
from alsobought.models.ranker.network import fit_network, scores_of
from alsobought.models.ranker.queries import Query, history
from alsobought.models.ranker.ranker import Ranker
from alsobought.models.ranker.shelves import PERSONAL, REPEATS
from alsobought.models.ranker.tally import WAYS
from alsobought.models.ranker.timeline import timeline_of

PAIRS = ["customers", "orders", "next", "near", "ease", "twins", "by category"]
SOURCES = [*PAIRS, "own items", "taste", "bestsellers"]
TRAITS = ["title", "category", "department", "brand"]
FACTS = [*["recent sales"] * 3, "sales", "last sale", "repeats", "rating", *["sales"] * 2]
SUMMED = [*PAIRS, *PAIRS, *TRAITS, "affinity", "taste"]
SIGNALS = np.array([*np.repeat(SUMMED, WAYS), *FACTS, *["own"] * 6, *["circumstances"] * 3])
assert len(SIGNALS) == at.FEATURES
GAINS = 1 / np.log2(np.arange(10) + 2)


def ablate(ranker, allowed, train, cases):
    """Prints changes in NDCG@10, in percent, for each part that is left out.

    Leaving out "nothing" shows the noise of a fit.
    """
    timeline = timeline_of(train.log)
    queries = [_query(timeline, ranker.shelf, case) for case in cases]
    examples = collect(ranker, queries, allowed)
    whole = _refitted(examples, examples.features, 0)
    changes = {}
    for name in ["nothing", *dict.fromkeys(SIGNALS)]:
        if name == "nothing" or examples.features[:500, :, name == SIGNALS].any():
            features, seed = examples.features * (name != SIGNALS), 2 * (name == "nothing")
            changes[name] = _refitted(examples, features, seed) / whole
    _print("signals", changes)
    trust, queries = ranker.model.trust, queries[:1500]
    whole, changes = _served(ranker, allowed, queries), {}
    for source in np.flatnonzero(trust):
        others = read_only(trust * (np.arange(len(trust)) != source), np.float32)
        without = Ranker(ranker.signals, ranker.shelf, ranker.model._replace(trust=others))
        changes[SOURCES[source]] = _served(without, allowed, queries) / whole
    _print("sources", changes)


def _query(timeline, shelf, case):
    if shelf in PERSONAL:
        bounds = np.int32([case.customer, case.customer + 1])
        context = history(timeline, slice(*np.searchsorted(timeline.log.customer, bounds)))
    else:
        context = context_of(case.sources, Origin.VIEWED if shelf == "session" else Origin.CART)
    excluded = read_only([] if shelf in REPEATS else np.unique(case.sources), np.int32)
    return Query(case.customer, context, excluded, case.relevant)


def _print(what, ratios):
    print(f"    {what}:", ", ".join(f"{name} {100 * (r - 1):+.1f}" for name, r in ratios.items()))


def _refitted(examples, features, seed):
    """Each half of the customers is scored by a network fitted on the other half."""
    asked = [examples.queries[number] for number in examples.answered]
    halves, filled = np.array([query.customer % 2 for query in asked]), examples.rows >= 0
    answers = examples.right / np.float32([[GAINS[: len(query.answers)].sum()] for query in asked])
    total = 0.0
    for half in (0, 1):
        network = fit_network(
            features, filled, answers, np.flatnonzero(halves != half), seed + half
        )
        own = halves == half
        scores = scores_of(network, features[own].reshape(-1, at.FEATURES))
        best = np.argsort(-scores.reshape(own.sum(), -1) * filled[own], axis=1)[:, :10]
        total += (np.take_along_axis(answers[own], best, axis=1) @ GAINS).sum()
    return total


def _served(ranker, allowed, queries):
    total = 0.0
    for _, context, excluded, answers in queries:
        rows, _ = ranker.rank(context, 10, allowed, excluded)
        hits = (rows[:, None] == answers).any(axis=1)
        total += hits @ GAINS[: len(hits)] / GAINS[: len(answers)].sum()
    return total
