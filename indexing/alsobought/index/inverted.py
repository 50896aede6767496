"""One tier's Faiss index: its type and size follow from its items."""

import os
from typing import NamedTuple

import faiss
import numpy as np

from alsobought.config.indexes import TierConfig
from alsobought.similarity.compiled import Floats, Rows

# Under this many items, training has too few points and a flat search is as quick.
FEWEST_TO_TRAIN = 1000
_POINTS_A_LIST = 64
_TRAINING_PASSES = 8


class TierIndex(NamedTuple):
    faiss_index: faiss.Index
    description: str


class Trained(NamedTuple):
    tier: TierIndex
    centroids: Floats
    lists: Rows
    """The inverted list of each item."""


def train_index(vectors: Floats, rows: Rows, tier: TierConfig, seed: int) -> Trained:
    """Index `vectors[rows]` under the labels `rows`, and replace them with their decoded codes.

    Queries are fitted afterwards, to the vectors as Faiss sees them, so coding costs no recall.
    """
    faiss.omp_set_num_threads(os.cpu_count() or 1)
    dimensions = vectors.shape[1]
    too_small = len(rows) < FEWEST_TO_TRAIN
    list_count = 1 if too_small else int(len(rows) ** 0.5)
    recipe = f"IVF{list_count},{'Flat' if too_small else _coding(tier, dimensions)}"
    index = faiss.index_factory(dimensions, recipe, faiss.METRIC_INNER_PRODUCT)
    index.by_residual = False
    if too_small:
        index.quantizer.add(np.ones((1, dimensions), np.float32))
        index.is_trained = True
    else:
        trainers = [index.cp, *([index.pq.cp] if hasattr(index, "pq") else [])]
        for trainer in trainers:
            trainer.niter, trainer.seed, trainer.min_points_per_centroid = _TRAINING_PASSES, seed, 1
        sample = np.random.default_rng(seed).permutation(rows)[: _POINTS_A_LIST * list_count]
        index.train(vectors[sample])
    lists = np.empty(len(rows), np.int32)
    for start in range(0, len(rows), 65_536):
        part = rows[start : start + 65_536]
        block = vectors[part]
        index.add_with_ids(block, part.astype(np.int64))
        lists[start : start + len(part)] = index.quantizer.assign(block, 1)[:, 0]
        if hasattr(index, "pq"):
            vectors[part] = index.pq.decode(index.pq.compute_codes(block))
    description = "flat (too few items to train)" if too_small else recipe
    return Trained(
        TierIndex(index, description), index.quantizer.reconstruct_n(0, list_count), lists
    )


def _coding(tier: TierConfig, dimensions: int) -> str:
    bits = dimensions * (2 if tier.precision == "precise" else 1)
    codings = {"pq4": f"PQ{bits // 4}x4fs", "pq8": f"PQ{bits // 8}np", "sq8": "SQ8", "flat": "Flat"}
    return codings[tier.index]
