"""Weighted Gower similarity between items' attributes, from 0 to 1.

A column that the source lacks is left out of the mean. One that only the target lacks counts as
no match, or else the items about which least is known would come first.
"""

import numpy as np

from alsobought.similarity.categories import CategoryTree
from alsobought.similarity.compiled import (
    Doubles,
    Floats,
    Rows,
    brief_kernel,
    frozen,
    kernel,
    loose_kernel,
)
from alsobought.similarity.features import MISSING_CODE, Features

CATEGORY, TITLE, VECTOR, FIRST_COLUMN = 0, 1, 2, 3


def ancestor_table(tree: CategoryTree) -> Rows:
    """(nodes + 1, depth) each node's path from the root, padded with -1."""
    table = np.full((tree.missing + 1, max(map(len, tree.lineages))), -1)
    for node, lineage in enumerate(tree.lineages):
        table[node, : len(lineage)] = lineage[::-1]
    return frozen(table, np.int32)


@brief_kernel
def column_shares(features: Features, row: int, weights: Floats, ancestors: Rows) -> Doubles:
    """`weights` over the columns that the item has, scaled to sum to 1."""
    shares = weights.astype(np.float64)
    shares[CATEGORY] *= ancestors.shape[1] > 0 and ancestors[features.categories[row], 0] >= 0
    shares[TITLE] *= features.word_offsets[row + 1] > features.word_offsets[row]
    shares[VECTOR] *= np.any(features.vectors[row] != 0)
    first_number = FIRST_COLUMN + features.codes.shape[1]
    for column in range(features.codes.shape[1]):
        shares[FIRST_COLUMN + column] *= features.codes[row, column] != MISSING_CODE
    for column in range(features.numbers.shape[1]):
        shares[first_number + column] *= np.isfinite(features.numbers[row, column])
    total = shares.sum()
    for column in range(len(shares)):
        shares[column] /= max(total, 1e-30)
    return shares


@loose_kernel
def _cosine(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for axis in range(len(left)):
        total += left[axis] * right[axis]
    return max(float(total), 0.0)


@kernel
def gower(
    source: Features, row: int, features: Features, targets: Rows, weights: Floats, ancestors: Rows
) -> Doubles:
    """The similarity of `source`'s item `row` to each of `targets` in `features`."""
    shares = column_shares(source, row, weights, ancestors)
    categories, codes, numbers, word_offsets, words, word_values, vectors = features
    own_codes, own_numbers = source.codes[row], source.numbers[row]
    own_words = source.words[source.word_offsets[row] : source.word_offsets[row + 1]]
    own_values = source.word_values[source.word_offsets[row] : source.word_offsets[row + 1]]
    own_path = ancestors[source.categories[row]]
    depth = (own_path >= 0).sum()
    first_number = FIRST_COLUMN + len(own_codes)
    similarities = np.empty(len(targets))
    for place in range(len(targets)):
        target = np.uint64(targets[place])
        shared_levels = 0
        for level in range(depth):
            shared_levels += ancestors[np.uint64(categories[target]), level] == own_path[level]
        total = shares[CATEGORY] * shared_levels / max(depth, 1)
        for column in range(len(own_codes)):
            total += shares[FIRST_COLUMN + column] * (codes[target, column] == own_codes[column])
        for column in range(len(own_numbers)):
            difference = abs(numbers[target, column] - own_numbers[column])
            if difference < 1:
                total += shares[first_number + column] * (1 - difference)
        overlap = np.float32(0)
        start, stop = word_offsets[target], word_offsets[targets[place] + 1]
        for entry in range(np.uint64(start), np.uint64(stop)):
            for own in range(len(own_words)):
                if own_words[own] == words[entry]:
                    overlap += own_values[own] * word_values[entry]
        total += shares[TITLE] * overlap
        if shares[VECTOR]:
            total += shares[VECTOR] * _cosine(source.vectors[row], vectors[target])
        similarities[place] = total
    return similarities
