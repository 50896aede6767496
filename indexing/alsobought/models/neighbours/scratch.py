"""Working memory for the scoring kernels."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Doubles, Floats, Mask, Offsets, Rows
from alsobought.compute.boxes import Box, boxed
from alsobought.models.neighbours.vectors import ItemVectors

# One cache line access serves all that a scan knows of a target.
_CELL = np.dtype([("dot", np.float64), ("shared", np.int32), ("visit", np.int32)], align=True)


class Scratch(NamedTuple):
    """One thread's working memory. Kernels leave it ready for the next call."""

    cells: NDArray[Any]
    visits: Offsets
    """A count of the customers visited so far; a cell with an older visit is stale."""
    squares: Doubles
    """(items, 2) co-rated squared norms of the source and the target."""
    found: Rows
    scores: Floats
    totals: Doubles
    held: Mask
    """The groups of the anchor item, the one being compared with many others."""
    anchor_values: Floats
    hits: Offsets
    group_totals: Doubles


class VectorsAndScratch(NamedTuple):
    vectors: ItemVectors
    scratch: Scratch


Workspace = Box[VectorsAndScratch]
"""What a query's kernels take: a relation's vectors, and one thread's memory for them."""


def _new_scratch(vectors: ItemVectors) -> Scratch:
    items, groups = len(vectors.item_categories), len(vectors.group_customers)
    return Scratch(
        cells=np.zeros(items, _CELL),
        visits=np.zeros(1, np.int64),
        squares=np.zeros((items if vectors.co_rated else 0, 2)),
        found=np.empty(items + 1, np.int32),
        scores=np.empty(items, np.float32),
        totals=np.zeros(items),
        held=np.zeros(groups, bool),
        anchor_values=np.empty(groups, np.float32),
        hits=np.empty(groups + 1, np.int64),
        group_totals=np.zeros(groups),
    )


class ScratchPool:
    """`with pool as workspace` lends one; there are as many as threads use at once."""

    def __init__(self, vectors: ItemVectors) -> None:
        self._vectors = vectors
        self._spare: list[Workspace] = []
        self._lent = threading.local()

    def __reduce__(self) -> tuple[type["ScratchPool"], tuple[ItemVectors]]:
        """Another process starts with an empty pool."""
        return ScratchPool, (self._vectors,)

    def __enter__(self) -> Workspace:
        try:
            workspace = self._spare.pop()
        except IndexError:
            workspace = boxed(VectorsAndScratch(self._vectors, _new_scratch(self._vectors)))
        self._lent.workspace = workspace
        return workspace

    def __exit__(self, *_: object) -> None:
        # A thread must not keep the snapshot that it last searched.
        self._spare.append(self._lent.__dict__.pop("workspace"))
