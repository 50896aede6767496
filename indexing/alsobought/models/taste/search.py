"""The items whose taste vectors agree best with a query's: exactly, or from a Faiss index."""

import faiss
import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows
from alsobought.compute.kernels import inner_kernel, prefetch
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.compute.top_k import top_k
from alsobought.index.inverted import EncodedItems, assemble, encode, train_coder_of_type
from alsobought.index.search import Effort, Selector, use_one_thread
from alsobought.models.taste.vectors import DIMENSIONS, TasteVectors, taste_products

USUAL_EFFORT = Effort(16, 80)
"""Until a shelf is calibrated, and the least under a filter."""
EFFORTS = [
    *map(Effort, (1, 3, 6, 12), (8, 16, 32, 56)),
    USUAL_EFFORT,
    *map(Effort, (32, 64, 128, 256), (100, 150, 250, 500)),
]
"""Calibration climbs these."""
_MOST_SKIPPED = 100
# So few are read more quickly than an index is searched.
_FEW_VECTORS = 5000


def index_taste(
    taste: TasteVectors, seed: int, runner: TaskRunner = on_threads
) -> faiss.Index | None:
    if len(taste.rows) <= _FEW_VECTORS:
        return None
    vectors = taste.codes[taste.rows] * taste.scales[taste.rows, None]
    places = np.arange(len(vectors), dtype=np.int32)
    # With fewer than four bits a dimension, a search must return several times as many items.
    coder = train_coder_of_type(vectors, places, f"PQ{DIMENSIONS}x4np", seed)
    codes = encode(coder, vectors, places, runner)
    return assemble(EncodedItems(coder, taste.rows, codes)).faiss_index


def search_index(
    index: faiss.Index, query: Floats, effort: Effort, selector: Selector, skipped: int
) -> Offsets:
    """The allowed rows whose codes agree best with `query`, padded with -1.

    There is room for `skipped` more, which the caller will not show.
    """
    nprobe, count = effort
    # A filter leaves less in each list, so more lists are read.
    nprobe = min(round(nprobe / (selector.share + 1e-9)), index.nlist)
    count += min(skipped, _MOST_SKIPPED)
    use_one_thread()
    products, rows, pointer = np.empty(count, np.float32), np.empty(count, np.int64), faiss.swig_ptr
    # Faiss's binding of the C++ method: the checks of its NumPy wrapper take as long as the search.
    index.search_c(1, pointer(query), count, pointer(products), pointer(rows), selector[nprobe])
    return rows


@inner_kernel
def nearest(
    taste: TasteVectors,
    query: Floats,
    found: Offsets,
    count: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> Rows:
    """The best `count` by their products with `query`.

    They are taken from what `search_index` has `found`; if that is empty, from all items.
    """
    every, codes, scales = taste
    rows, filled = np.empty(len(found) or len(every), np.int32), 0
    for place in range(len(rows)):
        rows[filled] = row = found[place] if len(found) else every[place]
        filled += row >= 0
    for row in found:
        prefetch(codes, row)
        prefetch(scales, row)
    products = taste_products(codes, scales, rows[:filled], query)
    return top_k(rows[:filled], products, min(count, filled), allowed, excluded, boosts)[0]
