"""Fits one vector to each row of a sparse matrix, given a vector for each column."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from alsobought.data.spread import Spread
from alsobought.index.targets import Targets
from alsobought.similarity.compiled import Floats, Offsets, Rows, in_blocks, loose_kernel, prefetch

Bytes = NDArray[np.int8]
_BLOCK = 4096


def fit_rows(
    targets: Targets, column_vectors: Floats, confidence: float, steps: int, spread: Spread
) -> Floats:
    """Unit vectors along the x that minimise ‖x‖² + confidence · Σ t (x·v − t)².

    Where the column vectors are whitened, ‖x‖² is the mean squared product with all of them:
    every other column is pushed towards 0 without being visited.
    """
    fitted = np.empty((len(targets.offsets) - 1, column_vectors.shape[1]), np.float32)
    work = partial(_fit_block, targets, column_vectors, float(confidence), steps)
    for number, block in enumerate(in_blocks(work, len(fitted), _BLOCK, spread)):
        fitted[number * _BLOCK : (number + 1) * _BLOCK] = block
    return fitted


def _fit_block(
    targets: Targets, vectors: Floats, confidence: float, steps: int, start: int, stop: int
) -> Floats:
    offsets, columns, products = targets
    return normalise(
        _conjugate_gradients(
            offsets[start : stop + 1], columns, products, vectors, confidence, steps
        )
    )


def normalise(vectors: Floats) -> Floats:
    """Scale each row to length 1, in place; zero rows stay."""
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-20)[:, None]
    return vectors


def whiten(vectors: Floats) -> Floats:
    """Give every direction the same variance, then normalise; in place."""
    sample = np.ascontiguousarray(vectors[:: len(vectors) // (16 * _BLOCK) + 1])
    variances, directions = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    scales = (np.maximum(variances, 0) + 1e-4 * variances.mean() + 1e-20) ** -0.5
    transform = ((directions * scales) @ directions.T).astype(np.float32)
    for start in range(0, len(vectors), 16 * _BLOCK):
        block = vectors[start : start + 16 * _BLOCK]
        block[:] = normalise(block @ transform)
    return vectors


def to_bytes(unit_vectors: Floats) -> Bytes:
    """One byte a dimension, with room for components of four standard deviations."""
    unit_vectors *= np.float32(32 * np.sqrt(unit_vectors.shape[1]))
    return np.clip(np.rint(unit_vectors, out=unit_vectors), -127, 127, out=unit_vectors).astype(
        np.int8
    )


@loose_kernel
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for axis in range(len(left)):
        total += left[axis] * right[axis]
    return total


@loose_kernel
def _add(total: Floats, factor: np.float32, vector: Floats) -> None:
    for axis in range(len(total)):
        total[axis] += factor * vector[axis]


@loose_kernel
def _conjugate_gradients(
    offsets: Offsets,
    columns: Rows,
    products: Floats,
    vectors: Floats,
    confidence: float,
    steps: int,
) -> Floats:
    fitted = np.zeros((len(offsets) - 1, vectors.shape[1]), np.float32)
    residual, direction, image = np.empty((3, vectors.shape[1]), np.float32)
    weight = np.float32(confidence)
    for row in range(len(fitted)):
        residual[:] = 0
        for entry in range(offsets[row], offsets[row + 1]):
            # The vectors lie all over memory, and this is the first visit to each.
            ahead = vectors[columns[min(entry + 6, len(columns) - 1)]]
            for axis in range(0, len(ahead), 16):
                prefetch(ahead, axis)
            _add(residual, weight * products[entry] ** 2, vectors[columns[entry]])
        direction[:] = 0
        error = np.float32(np.inf)
        for _ in range(steps):
            last_error, error = error, _dot(residual, residual)
            if error < 1e-12:
                break
            for axis in range(len(direction)):
                direction[axis] = residual[axis] + error / last_error * direction[axis]
                image[axis] = direction[axis]
            for entry in range(offsets[row], offsets[row + 1]):
                vector = vectors[columns[entry]]
                _add(image, weight * products[entry] * _dot(vector, direction), vector)
            stride = error / _dot(direction, image)
            _add(fitted[row], stride, direction)
            _add(residual, -stride, image)
    return fitted
