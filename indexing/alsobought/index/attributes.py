"""Embeddings whose inner product estimates the Gower similarity, and their index.

Every value that two items can share (a category, a brand, a word) has a random direction.
"""

from typing import NamedTuple

import numpy as np

from alsobought.config.indexes import IndexConfig, IndexType, TierConfig
from alsobought.data.spread import Spread
from alsobought.index.inverted import Coding, assemble, encode, train_coder
from alsobought.index.least_squares import Bytes
from alsobought.index.search import TieredIndex
from alsobought.similarity.compiled import (
    Doubles,
    Floats,
    Rows,
    frozen,
    loose_kernel,
    offsets_of,
    on_threads,
)
from alsobought.similarity.features import MISSING_CODE, Features
from alsobought.similarity.gower import CATEGORY, FIRST_COLUMN, TITLE, VECTOR

# A prime, so that hashes spread over all of them.
_DIRECTIONS = 16_381
# A number falls in a bin of each of these staggered grids; near numbers share most bins.
_GRIDS = 8
# The last axis holds popularity, shortened so that it does not decide an item's list.
POPULARITY_LENGTH = 0.3


class AttributeIndex(NamedTuple):
    tiered: TieredIndex
    directions: Bytes
    projection: Bytes
    """(vector length, dimensions): maps the shop's own vectors into the embedding."""


def index_attributes(
    features: Features,
    weights: Floats,
    ancestors: Rows,
    popularity: Floats,
    config: IndexConfig,
    spread: Spread = on_threads,
    index_type: IndexType = "pq4",
) -> AttributeIndex:
    random = np.random.default_rng(config.seed)
    directions = _random_directions(random, _DIRECTIONS, config.dimensions)
    projection = _random_directions(random, features.vectors.shape[1], config.dimensions)
    shares = column_weights(weights)
    vectors = embed(features, 0, len(popularity), shares, ancestors, directions, projection)
    vectors[:, -1] = POPULARITY_LENGTH * popularity
    rows = np.arange(len(vectors), dtype=np.int32)
    coder = train_coder(vectors, rows, TierConfig(index=index_type), config.seed)
    coding = Coding(coder, rows, encode(coder, vectors, rows, spread))
    keys = frozen(coding.centroids(), np.float32)
    index = TieredIndex([assemble(coding)], offsets_of([len(keys)]), keys)
    return AttributeIndex(index, directions, projection)


def column_weights(weights: Floats) -> Doubles:
    return weights.astype(np.float64) / max(float(weights.sum()), 1e-30)


def _random_directions(random: np.random.Generator, count: int, dimensions: int) -> Bytes:
    signs = 2 * random.integers(2, size=(count, dimensions), dtype=np.int8) - 1
    signs[:, -1] = 0
    return frozen(signs, np.int8)


@loose_kernel
def _add(vector: Floats, directions: Bytes, column: int, value: int, length: float) -> None:
    direction = directions[(value * 31 + column * 7919) % len(directions)]
    for axis in range(len(vector)):
        vector[axis] += np.float32(length) * np.float32(direction[axis])


@loose_kernel
def embed(
    features: Features,
    start: int,
    stop: int,
    shares: Doubles,
    ancestors: Rows,
    directions: Bytes,
    projection: Bytes,
) -> Floats:
    """(stop − start, dimensions) embeddings; a column of share s adds s to a matching product."""
    vectors = np.zeros((stop - start, directions.shape[1]), np.float32)
    lengths = np.sqrt(shares / (directions.shape[1] - 1))
    first_number = FIRST_COLUMN + features.codes.shape[1]
    for row in range(start, stop):
        vector, path = vectors[row - start], ancestors[features.categories[row]]
        for node in path[path >= 0]:
            _add(vector, directions, CATEGORY, node, lengths[CATEGORY] / np.sqrt(len(path)))
        for entry in range(features.word_offsets[row], features.word_offsets[row + 1]):
            length = lengths[TITLE] * features.word_values[entry]
            _add(vector, directions, TITLE, features.words[entry], length)
        for axis in range(len(projection)):
            length = np.float32(lengths[VECTOR] * features.vectors[row, axis])
            for other in range(len(vector)):
                vector[other] += length * np.float32(projection[axis, other])
        for column, code in enumerate(features.codes[row], FIRST_COLUMN):
            if code != MISSING_CODE:
                _add(vector, directions, column, code, lengths[column])
        for column, number in enumerate(features.numbers[row], first_number):
            for grid in range(_GRIDS if abs(number) < 1e6 else 0):
                cell = np.int32(np.floor(number + grid / _GRIDS) * _GRIDS + grid)
                _add(vector, directions, column, cell, lengths[column] / np.sqrt(_GRIDS))  # type: ignore[arg-type]
    return vectors
