"""What customers take soon after an item, or around the same time."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from alsobought.compute.arrays import Floats, Rows, read_only
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.config.scoring import ScoreSettings
from alsobought.models.neighbours.graph import list_depths
from alsobought.models.neighbours.support import coarse_counts
from alsobought.models.neighbours.weighting import Grouping, weigh_groups
from alsobought.models.ranker.lists import Lists, best_of_rows
from alsobought.models.ranker.sequences import Sequences, nearby_sums, sequences_of, single_keys

_GAPS = np.arange(-10, 11)
_GAINS: Floats = read_only(np.maximum(np.abs(_GAPS), 1, dtype=np.float32) ** -0.5, np.float32)
_FOLLOWERS, _DEPTH = 50, 100
_POOLED, _ROUNDS, _DAMPING = 10, 2, 0.7


def customer_sequences(
    customers: Grouping, settings: ScoreSettings, item_count: int, runner: TaskRunner = on_threads
) -> Sequences:
    """Of a timeline's log. A customer counts once for an item, where they last took it."""
    # Without times, an entry's `latest` is its place in the log.
    matrix = weigh_groups(
        customers._replace(log=replace(customers.log, time=None)), settings, runner
    )
    matrix.values[:] = 1
    return sequences_of(matrix, settings.min_support, item_count)


def follow_lists(sequences: Sequences, runner: TaskRunner = on_threads) -> Lists:
    """log(1 + Σ 1/√gap) over the customers who took the target `gap` events after the source.

    A pair needs the floor's number of them, in either direction.
    """
    items = single_keys(np.arange(len(sequences.offsets) - 1, dtype=np.int32))
    sums = nearby_sums(
        sequences, items, _GAINS * (_GAPS > 0), _depths(sequences, _FOLLOWERS), runner
    )
    return sums._replace(scores=read_only(np.log1p(sums.scores), np.float32))


def near_lists(sequences: Sequences, neighbours: Lists, runner: TaskRunner = on_threads) -> Lists:
    """Σ 1/√gap in both directions, over the two items' numbers of customers to a power.

    Under a floor, views are used instead if the log has any, since they can be pooled.
    """
    if (sequences.supporters < 0).any():
        return _pooled_views(sequences, neighbours, runner)
    customers = np.diff(sequences.offsets).astype(np.int32)
    counts = coarse_counts(customers) if sequences.floor > 1 else np.maximum(customers, 1)
    weighted = sequences._replace(weights=(counts**-0.6).astype(np.float32)[sequences.items])
    by_target = (0.1 * counts**-0.3).astype(np.float32)
    items = single_keys(np.arange(len(counts), dtype=np.int32), by_target)
    return nearby_sums(weighted, items, _GAINS, _depths(sequences, _DEPTH), runner)


def _depths(sequences: Sequences, depth: int) -> Rows | int:
    return list_depths(np.diff(sequences.offsets), depth) if sequences.floor == 1 else depth


def _pooled_views(sequences: Sequences, neighbours: Lists, runner: TaskRunner) -> Lists:
    """A view counts towards its item's `neighbours` too, so that rare items can reach the floor.

    Purchases are never pooled: whoever shaped a pool by browsing could single one out.
    """
    count, viewed = len(sequences.offsets) - 1, sequences.supporters[sequences.places] < 0
    offsets = read_only(np.append(0, np.cumsum(viewed))[sequences.offsets], np.int64)
    places = read_only(sequences.places[viewed], np.int32)
    views = sequences._replace(places=places, offsets=offsets)
    # The first round finds neighbours for the items that had none.
    for _ in range(_ROUNDS):
        sums = nearby_sums(views, _pools(neighbours, count), _GAINS**2, _DEPTH, runner)
        pairs = sums.matrix(count)
        pairs = (pairs + pairs.T).power(_DAMPING)
        scales = sparse.diags_array(np.maximum(pairs.sum(axis=1), 1e-6) ** -0.5)
        neighbours = best_of_rows((scales @ pairs @ scales).tocsr(), _DEPTH, with_diagonal=False)
    return neighbours


def _pools(neighbours: Lists, count: int) -> Lists:
    """Each item itself, and then its best neighbours with falling weights."""
    best = best_of_rows(neighbours.matrix(count), _POOLED)
    ranks = np.arange(len(best.keys)) - np.repeat(best.offsets[:-1], np.diff(best.offsets))
    weights = best._replace(scores=(2.0 + ranks) ** -0.5).matrix(count) + sparse.eye_array(count)
    return best_of_rows(weights.tocsr(), _POOLED + 1)
