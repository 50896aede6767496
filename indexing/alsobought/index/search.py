"""Searches several tiers' indexes as one: rank all their lists, then scan the best."""

from typing import Any, NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows
from alsobought.compute.boxes import Box, boxed
from alsobought.compute.kernels import gil_holding_fastmath_kernel, gil_holding_kernel
from alsobought.index.inverted import TierIndex

_USUAL_ROOM = 256


class TieredIndex(NamedTuple):
    tiers: list[TierIndex]
    list_offsets: Offsets
    """Lists are numbered across tiers; these are each tier's first."""
    list_keys: Floats
    """(lists, dimensions). A list is probed when its key agrees with the routing vector."""


class Effort(NamedTuple):
    nprobe: int
    """Lists scanned, over all tiers."""
    candidates: int
    """Items handed to the exact rerank."""


class Selector(dict[int, Any]):
    """Faiss's search parameters for one set of allowed items, by nprobe.

    None is ever changed, so threads can share them; setting `index.nprobe` would race.
    """

    def __init__(self, allowed: Mask) -> None:
        self._bitmap = faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little"))
        self.share = np.count_nonzero(allowed) / max(len(allowed), 1)

    def __missing__(self, nprobe: int) -> Any:
        return self.setdefault(nprobe, faiss.SearchParametersIVF(nprobe=nprobe, sel=self._bitmap))


def use_one_thread() -> None:
    """OpenMP only slows a single query, and its setting is the calling thread's own."""
    if faiss.omp_get_max_threads() != 1:
        faiss.omp_set_num_threads(1)


class _Buffers(NamedTuple):
    """One search's working memory, with a row for each tier."""

    list_offsets: Offsets
    list_keys: NDArray[np.int8]
    probe_counts: Offsets
    probes: Offsets
    products: Floats
    labels: Offsets


class _Workspace:
    """Making arrays and Faiss's pointers to them takes as long as a search, so they are kept."""

    def __init__(self, list_offsets: Offsets, list_keys: NDArray[np.int8], room: int) -> None:
        self.room, shape = room, (len(list_offsets) - 1, room)
        probes, labels = np.empty((2, *shape), np.int64)
        products, counts = np.empty(shape, np.float32), np.empty(len(probes), np.int64)
        self.box = boxed(_Buffers(list_offsets, list_keys, counts, probes, products, labels))
        self.probe_counts = counts.data
        # Codes are not residuals, so the lists' centroids add nothing to a product.
        self._zeros = np.zeros(room, np.float32)
        by_tier = zip(probes, [self._zeros] * len(probes), products, labels, strict=True)
        self.pointers = [tuple(map(faiss.swig_ptr, arrays)) for arrays in by_tier]


class TieredSearch:
    """Thread-safe."""

    def __init__(self, index: TieredIndex) -> None:
        # Faiss's binding of the C++ method: its NumPy wrapper refuses a selector.
        self._searches = [tier.faiss_index.search_preassigned_c for tier in index.tiers]
        # In a large shop, reading the keys as floats would take longer than the search.
        scale = 127 / np.abs(index.list_keys).max(initial=1e-30)
        self._lists = index.list_offsets, np.rint(scale * index.list_keys).astype(np.int8)
        self._spare: list[_Workspace] = []

    def candidates(
        self, query: Floats, routing: Floats, effort: Effort, selector: Selector
    ) -> Rows:
        """The rows with the largest coded product with `query` that `selector` allows."""
        use_one_thread()
        nprobe, count = effort
        room = max(min(nprobe, len(self._lists[1])), count, _USUAL_ROOM)
        try:
            workspace = self._spare.pop()
        except IndexError:
            workspace = None
        if workspace is None or workspace.room < room:
            workspace = _Workspace(*self._lists, room)
        _choose_lists(workspace.box, routing, nprobe)
        pointer = faiss.swig_ptr(query)
        for tier, probe_count in enumerate(workspace.probe_counts):
            if probe_count:
                arrays, parameters = workspace.pointers[tier], selector[probe_count]
                self._searches[tier](1, pointer, count, *arrays, False, parameters)
        rows = _merge(workspace.box, count)
        self._spare.append(workspace)
        return rows


@gil_holding_fastmath_kernel
def _choose_lists(box: Box[_Buffers], routing: Floats, nprobe: int) -> None:
    """Fill in each tier's lists to probe, and their number."""
    offsets, keys, probe_counts, probes, _, _ = box.value
    largest, coded = np.float32(1e-30), np.empty(len(routing), np.int8)
    for value in routing:
        largest = max(largest, abs(value))
    for axis in range(len(routing)):
        coded[axis] = np.rint(routing[axis] * (np.float32(127) / largest))
    best, filled = np.empty(min(nprobe, len(keys)), np.int64), 0
    agreements = np.empty(len(best), np.int32)
    for number in range(len(keys)):
        agreement = np.int32(0)
        for axis in range(len(coded)):
            agreement = np.int32(agreement + np.int32(keys[number, axis]) * np.int32(coded[axis]))
        if filled < len(best) or agreement > agreements[-1]:
            filled = min(filled + 1, len(best))
            place = filled - 1
            while place and agreements[place - 1] < agreement:
                best[place], agreements[place] = best[place - 1], agreements[place - 1]
                place -= 1
            best[place], agreements[place] = number, agreement
    for tier in range(len(probe_counts)):
        probe_counts[tier] = 0
        for chosen in best:
            if offsets[tier] <= chosen < offsets[tier + 1]:
                probes[tier, probe_counts[tier]] = chosen - offsets[tier]
                probe_counts[tier] += 1


@gil_holding_kernel
def _merge(box: Box[_Buffers], count: int) -> Rows:
    """The best `count` of the probed tiers' sorted results, without Faiss's -1 for "none"."""
    _, _, probe_counts, _, products, labels = box.value
    rows, heads = np.empty(count, np.int32), np.zeros(len(labels), np.int64)
    for place in range(count):
        best = -1
        for tier in range(len(labels)):
            head = heads[tier]
            if not probe_counts[tier] or head == count or labels[tier, head] < 0:
                continue
            if best < 0 or products[tier, head] > products[best, heads[best]]:
                best = tier
        if best < 0:
            return rows[:place]
        rows[place] = labels[best, heads[best]]
        heads[best] += 1
    return rows
