"""A linear part and one hidden layer: its scores, their exact parts, and how it is fitted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, read_only
from alsobought.compute.kernels import fastmath_kernel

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


@fastmath_kernel
def scores_of(network: Network, features: Floats) -> Floats:
    """Row by row and in a fixed order, so that a score does not depend on the other rows."""
    linear, hidden, biases, outputs, offset = network
    scores, units = np.empty(len(features), np.float32), np.empty(len(biases), np.float32)
    columns, values = np.zeros(len(linear) + 4, np.uint64), np.zeros(len(linear) + 4, np.float32)
    for row in range(len(features)):
        logit, count = np.float32(offset), np.uint64(0)
        for column in range(len(linear)):
            logit += features[row, column] * linear[column]
        # Many features are 0. The rest go four at a time, to load and store the units less often.
        for column in range(len(linear) if len(units) else 0):
            columns[count], values[count] = column, features[row, column]
            count += np.uint64(features[row, column] != 0)
        for spare in range(4):
            values[np.int64(count) + spare] = 0
        for unit in range(len(units)):
            units[unit] = biases[unit]
        for at in range(0, np.int64(count), 4):
            a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
            by = values[at], values[at + 1], values[at + 2], values[at + 3]
            for unit in range(len(units)):
                first = by[0] * hidden[a, unit] + by[1] * hidden[b, unit]
                units[unit] += first + by[2] * hidden[c, unit] + by[3] * hidden[d, unit]
        for unit in range(len(units)):
            logit += (units[unit] if units[unit] > 0 else np.float32(0)) * outputs[unit]
        scores[row] = np.exp(min(max(float(logit), -_WIDEST_LOGIT), _WIDEST_LOGIT))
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
