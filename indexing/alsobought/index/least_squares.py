"""Fits one vector to each row of a sparse matrix, given a vector for each column."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Floats, Offsets, Rows
from alsobought.compute.kernels import fastmath_kernel, inner_kernel, prefetch
from alsobought.compute.parallel import TaskRunner, in_blocks
from alsobought.index.targets import Targets

Bytes = NDArray[np.int8]
_BLOCK = 4096


def fit_rows(
    targets: Targets, column_vectors: Floats, confidence: float, steps: int, runner: TaskRunner
) -> Floats:
    """Unit vectors along the x that minimise ‖x‖² + confidence · Σ t (x·v − t)².

    Where the column vectors are whitened, ‖x‖² is the mean squared product with all of them:
    every other column is pushed towards 0 without being visited.
    """
    work = partial(_fit_block, targets, column_vectors, float(confidence), steps)
    return _fill(work, (len(targets.offsets) - 1, column_vectors.shape[1]), np.float32, runner)


def fit_bytes(
    targets: Targets, column_vectors: Floats, confidence: float, steps: int, runner: TaskRunner
) -> Bytes:
    """As `fit_rows`, in one byte a dimension."""
    work = partial(_fit_byte_block, targets, column_vectors, float(confidence), steps)
    return _fill(work, (len(targets.offsets) - 1, column_vectors.shape[1]), np.int8, runner)


def _fill(
    work: Callable[[int, int], NDArray[Any]], shape: tuple[int, int], kind: type, runner: TaskRunner
) -> NDArray[Any]:
    fitted: NDArray[Any] = np.empty(shape, kind)
    for number, block in enumerate(in_blocks(work, len(fitted), _BLOCK, runner)):
        fitted[number * _BLOCK : (number + 1) * _BLOCK] = block
    return fitted


def _fit_byte_block(*task: Any) -> Bytes:
    return to_bytes(_fit_block(*task))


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
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK]
        block[:] = normalise(block @ transform)
    return vectors


def to_bytes(unit_vectors: Floats) -> Bytes:
    """One byte a dimension, with room for components of four standard deviations."""
    unit_vectors *= np.float32(32 * np.sqrt(unit_vectors.shape[1]))
    return np.clip(np.rint(unit_vectors, out=unit_vectors), -127, 127, out=unit_vectors).astype(
        np.int8
    )


@inner_kernel
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for axis in range(len(left)):
        total += left[axis] * right[axis]
    return total


@fastmath_kernel
def _conjugate_gradients(
    offsets: Offsets,
    columns: Rows,
    products: Floats,
    vectors: Floats,
    confidence: float,
    steps: int,
) -> Floats:
    # Each array is made alone: numba does not vectorise over rows unpacked from a larger one.
    weight = np.float32(confidence)
    fitted = np.zeros((len(offsets) - 1, vectors.shape[1]), np.float32)
    residual = np.empty(vectors.shape[1], np.float32)
    direction, image = np.empty(len(residual), np.float32), np.empty(len(residual), np.float32)
    for row in range(len(fitted)):
        residual[:] = 0
        for entry in range(offsets[row], offsets[row + 1]):
            # The vectors lie all over memory, and this is the first visit to each.
            ahead = vectors[columns[min(entry + 6, len(columns) - 1)]]
            for axis in range(0, len(ahead), 16):
                prefetch(ahead, axis)
            column, factor = np.uint64(columns[entry]), weight * products[entry] ** 2
            for axis in range(len(residual)):
                residual[axis] += factor * vectors[column, axis]
        direction[:] = 0
        error = np.float32(np.inf)
        for _ in range(steps):
            last_error, error = error, _dot(residual, residual)
            if error < 1e-12:
                break
            for axis in range(len(residual)):
                direction[axis] = residual[axis] + error / last_error * direction[axis]
                image[axis] = direction[axis]
            for entry in range(offsets[row], offsets[row + 1]):
                column, factor = np.uint64(columns[entry]), np.float32(0)
                for axis in range(len(residual)):
                    factor += vectors[column, axis] * direction[axis]
                factor *= weight * products[entry]
                for axis in range(len(residual)):
                    image[axis] += factor * vectors[column, axis]
            stride = error / _dot(direction, image)
            for axis in range(len(residual)):
                fitted[row, axis] += stride * direction[axis]
                residual[axis] -= stride * image[axis]
    return fitted
