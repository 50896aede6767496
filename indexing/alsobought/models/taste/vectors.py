"""Taste vectors: the leading singular vectors of a degree-normalised matrix."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from alsobought.compute.arrays import Floats, Offsets, Rows, read_only
from alsobought.compute.kernels import fastmath_kernel, kernel, prefetch

DIMENSIONS = 64
_PASSES, _FLOATS_A_CACHE_LINE = 3, 16
_LARGEST_CODE = 127
# Better sellers get longer vectors, so that a search finds them before their obscure neighbours.
_LENGTH_EXPONENT = 0.1


class TasteVectors(NamedTuple):
    rows: Rows
    """The items that have a vector, ascending."""
    codes: NDArray[np.int8]
    """(items, DIMENSIONS), a cache line each. An item's vector is its code × its scale."""
    scales: Floats


def taste_vectors(group_items: Any, sales: Floats, seed: int) -> TasteVectors:
    """From a sparse groups × items matrix, for the items that are in it and have `sales`."""
    rows = np.flatnonzero((group_items.sum(axis=0) > 0) & (sales > 0))
    matrix = sparse.csr_array(group_items[:, rows], dtype=np.float32)
    by_group, by_item = (np.maximum(matrix.sum(axis=axis), 1e-12) ** -0.5 for axis in (1, 0))
    matrix.data *= np.repeat(by_group, np.diff(matrix.indptr)) * by_item[matrix.indices]
    entries = read_only(matrix.indptr, np.int64), read_only(matrix.indices, np.int32), matrix.data
    vectors = np.random.default_rng(seed).standard_normal((len(rows), DIMENSIONS), np.float32)
    # Stopping early keeps the many small clusters that converged vectors would give up.
    for _ in range(_PASSES):
        vectors = _through_groups(*entries, vectors, np.zeros_like(vectors))
        vectors = _orthonormal(vectors)
    vectors *= (_LARGEST_CODE / np.maximum(np.abs(vectors).max(axis=1), 1e-20))[:, None]
    codes, scales = np.zeros((len(sales), DIMENSIONS), np.int8), np.zeros(len(sales))
    codes[rows] = np.rint(vectors, out=vectors)
    scales[rows] = sales[rows] ** _LENGTH_EXPONENT / np.maximum(np.linalg.norm(vectors, axis=1), 1)
    return TasteVectors(
        read_only(rows, np.int32), read_only(codes, np.int8), read_only(scales, np.float32)
    )


@fastmath_kernel
def taste_products(codes: NDArray[np.int8], scales: Floats, rows: Rows, query: Floats) -> Floats:
    products = np.empty(len(rows), np.float32)
    for place in range(len(rows)):
        row, total = np.uint64(rows[place]), np.float32(0)
        for axis in range(DIMENSIONS):
            total += np.float32(codes[row, axis]) * query[axis]
        products[place] = total * scales[row]
    return products


@kernel
def _through_groups(
    offsets: Offsets, items: Rows, values: Floats, vectors: Floats, sums: Floats
) -> Floats:
    """Adds `matrix.T @ (matrix @ vectors)` to `sums`. SciPy would mostly wait for memory."""
    own, lines = np.empty(vectors.shape[1], np.float32), vectors.shape[1] // _FLOATS_A_CACHE_LINE
    vector_lines, sum_lines = vectors.reshape(-1), sums.reshape(-1)
    for group in range(len(offsets) - 1):
        for axis in range(len(own)):
            own[axis] = 0
        for entry in range(offsets[group], offsets[group + 1]):
            ahead = items[min(entry + 8, len(items) - 1)] * lines
            for line in range(ahead, ahead + lines):
                prefetch(vector_lines, line * _FLOATS_A_CACHE_LINE)
                prefetch(sum_lines, line * _FLOATS_A_CACHE_LINE)
            item, value = np.uint64(items[entry]), values[entry]
            for axis in range(len(own)):
                own[axis] += value * vectors[item, axis]
        for entry in range(offsets[group], offsets[group + 1]):
            item, value = np.uint64(items[entry]), values[entry]
            for axis in range(len(own)):
                sums[item, axis] += value * own[axis]
    return sums


def _orthonormal(vectors: Floats) -> Floats:
    """Directions that the data does not fill, as in a small shop, become zeros."""
    squares, axes = linalg.eigh((vectors.T @ vectors).astype(np.float64))
    filled = squares > 1e-5 * squares.max()
    scales = filled / np.sqrt(np.where(filled, squares, 1))
    return np.asarray(vectors @ (axes * scales).astype(np.float32))
