"""One tier's Faiss index: train a coder, encode the items, and assemble the two."""

from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from alsobought.compute.arrays import Floats, Rows, read_only
from alsobought.compute.kernels import kernel
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.config.indexes import TierConfig

# Under this many items, training has too few points and a flat search is as quick.
FEWEST_TO_TRAIN = 1000
_POINTS_A_LIST = 48
_POINTS_A_CODEWORD = 64
_TRAINING_PASSES = 8
_BLOCK = 8192

Codes = NDArray[np.uint8]


class TierIndex(NamedTuple):
    faiss_index: faiss.Index
    description: str


class EncodedItems(NamedTuple):
    """An index taken apart, so that a later build can keep the codes of its items."""

    coder: faiss.Index
    """A trained IVF index with nothing in it."""
    rows: Rows
    codes: Codes
    """For each row, the number of its list and then its code."""

    def lists(self) -> Rows:
        width = self.coder.coarse_code_size()
        return np.asarray(self.codes[:, :width] @ 256 ** np.arange(width), np.int32)

    def centroids(self) -> Floats:
        centroids: Floats = self.coder.quantizer.reconstruct_n(0, self.coder.nlist)
        return centroids

    def decode_into(self, vectors: Floats) -> None:
        for start in range(0, len(self.rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            vectors[self.rows[block]] = self.coder.sa_decode(self.codes[block])


def train_coder(vectors: Floats, rows: Rows, tier: TierConfig, seed: int) -> faiss.Index:
    return train_coder_of_type(vectors, rows, _code_type(tier, vectors.shape[1]), seed)


def train_coder_of_type(vectors: Floats, rows: Rows, code_type: str, seed: int) -> faiss.Index:
    """`code_type` is in the notation of `faiss.index_factory`."""
    # OpenMP's threads spin while they wait, which is ruinous on a busy machine.
    faiss.omp_set_num_threads(1)
    dimensions, too_small = vectors.shape[1], len(rows) < FEWEST_TO_TRAIN
    list_count = 1 if too_small else int(len(rows) ** 0.5)
    recipe = f"IVF{list_count},{'Flat' if too_small else code_type}"
    coder = faiss.index_factory(dimensions, recipe, faiss.METRIC_INNER_PRODUCT)
    coder.by_residual = False
    if too_small:
        coder.quantizer.add(np.ones((1, dimensions), np.float32))
        coder.is_trained = True
        return coder
    trainers = [coder.cp]
    if hasattr(coder, "pq"):
        coder.pq.cp.max_points_per_centroid = _POINTS_A_CODEWORD
        trainers.append(coder.pq.cp)
    for trainer in trainers:
        trainer.niter, trainer.seed, trainer.min_points_per_centroid = _TRAINING_PASSES, seed, 1
    coder.train(
        vectors[np.random.default_rng(seed).permutation(rows)[: _POINTS_A_LIST * list_count]]
    )
    return coder


def encode(
    coder: faiss.Index, vectors: Floats, rows: Rows, runner: TaskRunner = on_threads
) -> Codes:
    blocks = [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
    none = np.empty((0, coder.sa_code_size()), np.uint8)
    return np.concatenate([none, *runner(partial(_encode_block, coder, vectors), blocks)])


def assemble(coding: EncodedItems) -> TierIndex:
    """A searchable index, labelled by row. Four-bit codes go on the FastScan path."""
    index = faiss.clone_index(coding.coder)
    index.add_sa_codes(coding.codes, coding.rows.astype(np.int64))
    if index.nlist == 1:
        return TierIndex(index, "flat (too few items to train)")
    if not hasattr(index, "pq"):
        return TierIndex(index, f"IVF{index.nlist},{'SQ8' if hasattr(index, 'sq') else 'Flat'}")
    description = f"IVF{index.nlist},PQ{index.pq.M}x{index.pq.nbits}"
    if index.pq.nbits == 8:
        return TierIndex(index, description)
    # The converted index borrows the other's quantizer; one that is read back owns its own.
    fast = faiss.deserialize_index(faiss.serialize_index(faiss.IndexIVFPQFastScan(index)))
    return TierIndex(fast, description + "fs")


def _encode_block(coder: faiss.Index, vectors: Floats, rows: Rows) -> Codes:
    faiss.omp_set_num_threads(1)
    own = vectors[rows]
    if not hasattr(coder, "pq") or coder.pq.nbits != 4:
        return np.asarray(coder.sa_encode(own))
    # The same codes as `sa_encode` gives, which is slow with so few dimensions to a codeword.
    pq, lists = coder.pq, coder.quantizer.assign(own, 1).astype("<u4").view(np.uint8)
    codewords = faiss.vector_to_array(pq.centroids).reshape(pq.M, pq.ksub, pq.dsub)
    parts = own.reshape(len(own), pq.M, pq.dsub).transpose(0, 2, 1)
    best = _nearest(
        read_only(parts, np.float32), read_only(codewords.transpose(1, 2, 0), np.float32)
    )
    return np.hstack([lists[:, : coder.coarse_code_size()], best[:, ::2] | best[:, 1::2] << 4])


@kernel
def _nearest(vectors: Floats, codewords: Floats) -> Codes:
    """The nearest codeword in each part. Both are (count, axes, parts), so that loops vectorise."""
    count, axes, parts = vectors.shape
    best, least = np.zeros((count, parts), np.uint8), np.empty(parts, np.float32)
    distances = np.zeros(parts, np.float32)
    for row in range(count):
        for part in range(parts):
            least[part] = np.inf
        for word in range(len(codewords)):
            for axis in range(axes):
                for part in range(parts):
                    gap = vectors[row, axis, part] - codewords[word, axis, part]
                    distances[part] += gap * gap
            for part in range(parts):
                distance, before, kept = distances[part], least[part], best[row, part]
                best[row, part] = word if distance < before else kept
                least[part], distances[part] = distance if distance < before else before, 0
    return best


def _code_type(tier: TierConfig, dimensions: int) -> str:
    bits = dimensions * (2 if tier.precision == "precise" else 1)
    types = {"pq4": f"PQ{bits // 4}x4np", "pq8": f"PQ{bits // 8}np", "sq8": "SQ8", "flat": "Flat"}
    return types[tier.index]
