"""The sparse item vectors of one relation, laid out for the scoring kernels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from alsobought.config.scoring import ScoreSettings
from alsobought.similarity.compatibility import BandTable
from alsobought.similarity.compiled import Doubles, Floats, Offsets, Rows, frozen, kernel
from alsobought.similarity.weighting import GroupItems, keep_latest

# Centred values cancel. Under this share of the norms, what is left of their sum is rounding.
_ROUNDING = 2e-7


class ItemVectors(NamedTuple):
    """The same matrix by item and by group, without the items that no pair could support.

    Each value carries the square root of its group's damping. A pair's term is then the product
    of two float32, which is exact in float64 and the same from either side.
    """

    item_offsets: Offsets
    item_groups: Rows
    item_values: Floats
    group_offsets: Offsets
    group_items: Rows
    group_values: Floats
    group_customers: Rows
    group_undamping: Doubles
    """What turns a squared value back into an undamped one; only for co-rated norms."""
    source_factors: Doubles
    """‖i‖^−2α, or 0 for a zero norm."""
    target_factors: Doubles
    """‖j‖^−(2−2α), or 0 for a zero norm."""
    item_categories: Rows
    bands: BandTable
    shrinkage: float
    min_support: int
    asymmetry: float
    rounding: float
    co_rated: bool


def item_vectors(
    matrix: GroupItems, settings: ScoreSettings, categories: Rows, bands: BandTable, centred: bool
) -> ItemVectors:
    item_count = len(categories)
    matrix = keep_latest(matrix, settings.max_group_items)
    squares = np.bincount(matrix.items, matrix.values**2, item_count).astype(np.float64)
    undamping = np.maximum(matrix.sizes, 1).astype(np.float64) ** settings.user_damping
    supported = count_customers(matrix, item_count) >= settings.min_support
    matrix = matrix.keep(supported[matrix.items])
    values = (matrix.values * np.repeat(undamping**-0.5, matrix.sizes)).astype(np.float32)
    shape = len(matrix.customers), item_count
    by_item = sparse.csr_array((values, matrix.items, matrix.offsets), shape=shape).tocsc()
    co_rated = centred and settings.norms == "co-rated"
    return ItemVectors(
        item_offsets=frozen(by_item.indptr, np.int64),
        item_groups=frozen(by_item.indices, np.int32),
        item_values=frozen(by_item.data, np.float32),
        group_offsets=frozen(matrix.offsets, np.int64),
        group_items=frozen(matrix.items, np.int32),
        group_values=frozen(values, np.float32),
        group_customers=frozen(matrix.customers, np.int32),
        group_undamping=frozen(undamping if co_rated else [], np.float64),
        source_factors=_inverse_power(squares, settings.asymmetry),
        target_factors=_inverse_power(squares, 1 - settings.asymmetry),
        item_categories=frozen(categories, np.int32),
        bands=bands,
        shrinkage=float(settings.shrinkage),
        min_support=settings.min_support,
        asymmetry=float(settings.asymmetry),
        rounding=_ROUNDING if centred else 0.0,
        co_rated=co_rated,
    )


def count_customers(matrix: GroupItems, item_count: int) -> Rows:
    """How many distinct customers each item has."""
    offsets, items = frozen(matrix.offsets, np.int64), frozen(matrix.items, np.int32)
    return _count_customers(offsets, items, frozen(matrix.customers, np.int32), item_count)


def scan_lengths(vectors: ItemVectors) -> Offsets:
    """For each item, the number of entries that an exact scan from it reads."""
    read = np.concatenate([[0], np.cumsum(np.diff(vectors.group_offsets)[vectors.item_groups])])
    return frozen(np.diff(read[vectors.item_offsets]), np.int64)


def _inverse_power(squares: Doubles, exponent: float) -> Doubles:
    nonzero = squares > 1e-24
    return frozen(np.where(nonzero, squares, 1) ** -exponent * nonzero, np.float64)


@kernel
def _count_customers(offsets: Offsets, items: Rows, customers: Rows, item_count: int) -> Rows:
    counts = np.zeros(item_count, np.int32)
    last = np.full(item_count, -1, np.int32)
    for group in range(len(customers)):
        for item in items[offsets[group] : offsets[group + 1]]:
            counts[item] += last[item] != customers[group]
            last[item] = customers[group]
    return counts
