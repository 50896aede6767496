"""A linear part and one hidden layer: its scores, their exact parts, and how it is fitted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, read_only
from alsobought.compute.kernels import inner_kernel, kernel
from alsobought.compute.lanes import (
    LANES,
    any_nonzero,
    lanes_at,
    multiply_add,
    positive_part,
    put_lanes,
    spread,
)

# `scores_of_columns` takes the hidden units four at a time.
_HIDDEN, _BATCH = 16, 32
_PASSES, _LEAST_STEPS, _MOST_STEPS = 6, 250, 800
_RATE, _DECAY_A_QUERY = 0.01, 1.0
# Holds each query's total near 1, so that scores can be compared between queries.
_NORMALISING = 0.01
_WIDEST_LOGIT = 60.0


class Network(NamedTuple):
    """score = exp(x · linear + max(x @ hidden + biases, 0) · outputs + offset)"""

    linear: Floats
    hidden: Floats
    biases: Floats
    outputs: Floats
    offset: float


def network_of(*arrays: Floats | Doubles, offset: float) -> Network:
    linear, hidden, biases, outputs = (read_only(array, np.float32) for array in arrays)
    return Network(linear, hidden, biases, outputs, float(offset))


@kernel
def scores_of(network: Network, features: Floats) -> Floats:
    """Of (rows, features)."""
    scores = np.empty(len(features), np.float32)
    columns = np.zeros((features.shape[1], LANES), np.float32)
    for start in range(0, len(features), LANES):
        count = min(LANES, len(features) - start)
        for place in range(count):
            for feature in range(len(columns)):
                columns[feature, place] = features[start + place, feature]
        for place, score in enumerate(scores_of_columns(network, columns, count)):
            scores[start + place] = score
    return scores


@inner_kernel
def scores_of_columns(network: Network, features: Floats, count: int) -> Floats:
    """Of the first `count` columns of (features, a multiple of LANES).

    Each has a lane to itself, so a score does not depend on the others.
    """
    linear, hidden, biases, outputs, offset = network
    logits, used = np.empty((1, features.shape[1]), np.float32), np.empty(len(linear), np.uint64)
    for start in range(0, count, LANES):
        logit, used_count = spread(offset), 0
        for feature in range(len(linear)):
            values = lanes_at(features, feature, start)
            logit = multiply_add(values, spread(linear[feature]), logit)
            used[used_count] = feature
            used_count += any_nonzero(values)
        for unit in range(0, len(biases), 4):
            at = np.uint64(unit), np.uint64(unit + 1), np.uint64(unit + 2), np.uint64(unit + 3)
            a, b = spread(biases[at[0]]), spread(biases[at[1]])
            c, d = spread(biases[at[2]]), spread(biases[at[3]])
            for place in range(used_count):
                values = lanes_at(features, used[place], start)
                a = multiply_add(values, spread(hidden[used[place], at[0]]), a)
                b = multiply_add(values, spread(hidden[used[place], at[1]]), b)
                c = multiply_add(values, spread(hidden[used[place], at[2]]), c)
                d = multiply_add(values, spread(hidden[used[place], at[3]]), d)
            logit = multiply_add(positive_part(a), spread(outputs[at[0]]), logit)
            logit = multiply_add(positive_part(b), spread(outputs[at[1]]), logit)
            logit = multiply_add(positive_part(c), spread(outputs[at[2]]), logit)
            logit = multiply_add(positive_part(d), spread(outputs[at[3]]), logit)
        put_lanes(logits, 0, start, logit)
    scores = np.empty(count, np.float32)
    for place in range(count):
        scores[place] = np.exp(
            np.float32(min(max(logits[0, place], -_WIDEST_LOGIT), _WIDEST_LOGIT))
        )
    return scores


def contributions(network: Network, features: Floats, baseline: Floats) -> Doubles:
    """Each feature's part of score(features) − score(baseline).

    Each hidden unit shares its change among the features as they moved its input, and the
    exponential shares its own likewise. The parts therefore add up exactly.
    """
    moves = features.astype(np.float64) - baseline
    before = baseline @ network.hidden.astype(np.float64) + network.biases
    change = moves @ network.hidden
    passed = (np.maximum(before + change, 0) - np.maximum(before, 0)) / np.where(change, change, 1)
    parts = moves * (network.linear + network.hidden @ (passed * network.outputs))
    low, high = scores_of(network, np.stack([baseline, features])).astype(np.float64)
    return np.asarray(parts * (high - low) / (parts.sum() or 1))


def averaged(networks: Sequence[Network]) -> Network:
    linear, hidden, biases, outputs, offsets = zip(*networks, strict=True)
    return network_of(
        np.mean(linear, axis=0),
        np.hstack(hidden),
        np.concatenate(biases),
        np.concatenate(outputs) / len(networks),
        offset=np.mean(offsets),
    )


def fit_network(
    features: Floats, filled: Mask, answers: Floats, used: Offsets, seed: int
) -> Network:
    """By Adam on a softmax over the candidates of each `used` query.

    `features` are (queries, candidates, features); `answers` weigh each query's right ones.
    """
    random, queries, width = np.random.default_rng(seed), len(used), features.shape[2]
    few = used[:: queries // 500 + 1]
    sample = features[few][filled[few]].astype(np.float64)
    means, spreads = sample.mean(axis=0), sample.std(axis=0)
    # What never varied gets no weight, and what seldom did is not magnified.
    scales = (spreads > 1e-6) / np.maximum(spreads, 0.05)
    centre, scale = means.astype(np.float32), scales.astype(np.float32)
    shapes = [(width,), (width, _HIDDEN), (_HIDDEN,), (_HIDDEN,), (1,)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    weights, momentum, squares, mean = np.zeros((4, ends[-1]), np.float32)

    def parts(flat: Floats) -> list[Floats]:
        return [part.reshape(s) for part, s in zip(np.split(flat, ends[:-1]), shapes, strict=True)]

    linear, hidden, biases, outputs, offset = parts(weights)
    hidden[:], offset[:] = random.normal(0, 0.5 * width**-0.5, hidden.shape), -5
    outputs[:] = random.normal(0, 0.05, _HIDDEN)
    decay = np.full(len(weights), _DECAY_A_QUERY / queries, np.float32)
    decay[-1] = 0
    steps = int(np.clip(_PASSES * queries / _BATCH, _LEAST_STEPS, _MOST_STEPS))
    answers = answers / answers.sum(axis=1).mean()
    for step in range(1, steps + 1):
        batch = random.choice(used, _BATCH)
        inputs, wanted = features[batch].reshape(-1, width), answers[batch]
        # Standardising the weights costs far less than standardising the inputs.
        both = np.vstack([linear, hidden.T]) * scale
        # With a line for each unit, NumPy's inner loops are long.
        sums = both @ inputs.T
        sums += (np.append(offset, biases) - both @ centre)[:, None]
        units = np.maximum(sums[1:], 0, out=sums[1:])
        logits = (sums[0] + outputs @ units).reshape(_BATCH, -1)
        odds = np.exp(np.clip(logits, -_WIDEST_LOGIT, _WIDEST_LOGIT)) * filled[batch]
        totals = odds.sum(axis=1, keepdims=True)
        pull = wanted.sum(axis=1, keepdims=True) + _NORMALISING * np.log(totals)
        errors = (odds / totals * pull - wanted).ravel() / _BATCH
        by_output = units @ errors
        sums[0] = errors
        np.multiply(units > 0, errors, out=units)
        summed = sums.sum(axis=1)
        both = (sums @ inputs - np.outer(summed, centre)) * scale
        slopes = both[0], both[1:].T * outputs, summed[1:] * outputs
        gradient = np.concatenate([*slopes, by_output, summed[0]], axis=None)
        gradient += decay * weights
        momentum += 0.1 * (gradient - momentum)
        squares += 0.01 * (gradient**2 - squares)
        weights -= _RATE * momentum / (np.sqrt(squares / (1 - 0.99**step)) + 1e-8)
        # The mean of the second half's weights is steadier than the last ones.
        mean += (weights - mean) / max(step - steps // 2, 1)
    linear, hidden, biases, outputs, offset = parts(mean)
    linear, hidden = linear * scale, hidden * scale[:, None]
    return network_of(
        linear, hidden, biases - means @ hidden, outputs, offset=offset[0] - means @ linear
    )
