"""Held-out queries as the ranker sees them, through the code that serves it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows, read_only
from alsobought.models.ranker.candidates import BESTSELLERS, SOURCES, TASTE
from alsobought.models.ranker.features import FEATURES
from alsobought.models.ranker.queries import Query
from alsobought.models.ranker.ranker import Allowed, Ranker
from alsobought.models.ranker.steps import CANDIDATES

_MOST_EXAMPLES = 8000
_LEAST_TRUST = 0.02


class Examples(NamedTuple):
    queries: list[Query]
    """All that were asked."""
    answered: Offsets
    """Those with a right answer among their candidates. The arrays have a row for each."""
    rows: Rows
    """(answered, CANDIDATES) padded with -1."""
    features: Floats
    right: Mask


def collect(ranker: Ranker, queries: Iterable[Query], allowed: Allowed) -> Examples:
    asked: list[Query] = []
    answered: list[int] = []
    rows = np.full((_MOST_EXAMPLES, CANDIDATES), -1, np.int32)
    right, features = np.zeros(rows.shape, bool), np.zeros((*rows.shape, FEATURES), np.float32)
    for query in queries:
        found = ranker.candidates(query.context, allowed, query.excluded)
        if (hits := (found.rows[:, None] == query.answers).any(axis=1)).any():
            at = len(answered), slice(len(hits))
            rows[at], features[at], right[at] = found.rows, found.features, hits
            answered.append(len(asked))
        asked.append(query)
        if len(answered) == _MOST_EXAMPLES:
            break
    kept = slice(len(answered))
    return Examples(asked, np.array(answered, np.int64), rows[kept], features[kept], right[kept])


def earned_trust(
    ranker: Ranker, queries: Sequence[Query], allowed: Allowed, worth: Floats
) -> Floats:
    """Each source's weight, by the `worth` of the right answers that it puts first."""
    found, gains = np.zeros(SOURCES), 1 / (10 + np.arange(CANDIDATES))
    for query in queries:
        nominees = ranker.candidates(query.context, allowed, query.excluded).nominees
        right = np.isin(nominees, query.answers)
        # A taste is nearest to the items that made it, which are a source of their own.
        right[TASTE] &= ~np.isin(nominees[TASTE], query.context.rows)
        found += (right * worth[nominees]) @ gains / len(query.answers)
    trust = (found / max(found.max(), 1e-12)) ** 2
    # A source that is never asked has earned nothing; the bestsellers fill any shelf.
    least = _LEAST_TRUST * ((found > 0) | (np.arange(SOURCES) == BESTSELLERS))
    return read_only(np.maximum(trust, least) * (ranker.model.trust > 0), np.float32)
