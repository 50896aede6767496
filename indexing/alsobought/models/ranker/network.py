"""A linear part and one hidden layer: its scores, their exact parts, and how it is fitted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, read_only
from alsobought.compute.kernels import kernel

# `scores_of_columns` takes the hidden units in pairs.
_HIDDEN, _BATCH = 16, 32
_PASSES, _LEAST_STEPS, _MOST_STEPS = 6, 250, 800
_RATE, _DECAY_A_QUERY = 0.01, 1.0
# Holds each query's total near 1, so that scores can be compared between queries.
_NORMALISING = 0.01
_WIDEST_LOGIT = 60.0
_BLOCK, _ROWS_A_CALL = 64, 448
_at = np.uint64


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


def _scores_of_columns(network: Network, features: Floats) -> Floats:
    """Of (features, candidates), by loops over a block of candidates, which vectorise.

    Each one's terms are added in the same order, so a score does not depend on the others.
    """
    (linear, hidden, biases, outputs, offset), count = network, features.shape[1]
    scores, used = np.empty(count, np.float32), np.zeros(len(linear) + 4, np.uint64)
    # Three rows of sums, then the features that are not all 0. Rows of one array are known apart.
    block = np.zeros((3 + len(used), _BLOCK), np.float32)
    for start in range(0, count, _BLOCK):
        width, filled = min(_BLOCK, count - start), 0
        for place in range(_BLOCK):
            block[2, place] = offset
        for feature in range(len(linear)):
            weight, is_used = linear[feature], False
            for place in range(width):
                value = features[feature, _at(start + place)]
                block[_at(3 + filled), place] = value
                block[2, place] += weight * value
                is_used |= value != 0
            used[filled] = feature
            filled += is_used
        block[3 + filled : 6 + filled] = 0
        # Two units and four features at a time, to load and store the sums less often.
        for unit in range(0, len(biases), 2):
            one, two = _at(unit), _at(unit + 1)
            first, second = biases[one], biases[two]
            for place in range(_BLOCK):
                block[0, place], block[1, place] = first, second
            for at in range(0, filled, 4):
                a, b, c, d = used[at], used[at + 1], used[at + 2], used[at + 3]
                p = hidden[a, one], hidden[b, one], hidden[c, one], hidden[d, one]
                q = hidden[a, two], hidden[b, two], hidden[c, two], hidden[d, two]
                for place in range(_BLOCK):
                    w, x = block[_at(at + 3), place], block[_at(at + 4), place]
                    y, z = block[_at(at + 5), place], block[_at(at + 6), place]
                    block[0, place] = block[0, place] + p[0] * w + p[1] * x + p[2] * y + p[3] * z
                    block[1, place] = block[1, place] + q[0] * w + q[1] * x + q[2] * y + q[3] * z
            first, second = outputs[one], outputs[two]
            for place in range(_BLOCK):
                block[2, place] += first * max(block[0, place], np.float32(0))
                block[2, place] += second * max(block[1, place], np.float32(0))
        for place in range(width):
            logit = min(max(block[2, place], -_WIDEST_LOGIT), _WIDEST_LOGIT)
            scores[start + place] = np.exp(np.float32(logit))
    return scores


# It may fuse a product with its sum, which is twice as quick, but may not reorder the sums.
scores_of_columns = kernel(_scores_of_columns, fastmath={"contract"})


def scores_of(network: Network, features: Floats) -> Floats:
    """Of (rows, features)."""
    parts = np.split(features, range(_ROWS_A_CALL, len(features), _ROWS_A_CALL))
    return np.concatenate([scores_of_columns(network, part.T.copy()) for part in parts])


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
