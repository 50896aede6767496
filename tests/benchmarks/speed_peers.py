"""Other libraries' indexes: how each is built, kept on disk and searched.

Every build runs in a process of its own, so that its time and peak memory are its own, and is
kept with them under a digest of its input.
"""

import hashlib
import json
import os
import pickle
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from scipy import sparse

from tests.benchmarks.speed_results import in_child

DIMENSIONS = 128
CORES = len(os.sched_getaffinity(0))


def digest(*arrays):
    summary = hashlib.sha1()
    for array in arrays:
        summary.update(np.ascontiguousarray(array))
    return summary.hexdigest()[:12]


def built(folder, build, *arguments):
    """The cost of `build(folder, *arguments)`, which runs unless the folder is complete."""
    receipt = folder / "cost.json"
    if not receipt.exists():
        folder.mkdir(parents=True, exist_ok=True)
        print(f"building {folder}", flush=True)
        receipt.write_text(json.dumps(in_child(_costed, build, folder, *arguments)))
    return json.loads(receipt.read_text())


def _costed(build, *arguments):
    """A build that does more than the peer's own work returns the seconds that count."""
    start = time.perf_counter()
    seconds = build(*arguments) or time.perf_counter() - start
    # getrusage would report the parent's peak where that is higher.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return {"seconds": seconds, "peak_mb": peak * 1024 / 1e6, "at": datetime.now(UTC).isoformat()}


def item_groups(vectors):
    """The items × groups matrix that our score is defined on, in arrays that peers may write."""
    arrays = vectors.item_values, vectors.item_groups, vectors.item_offsets
    shape = len(vectors.item_categories), len(vectors.group_customers)
    return sparse.csr_matrix(arrays, shape=shape, copy=True)


def _similar(store):
    from alsobought.store.folder import Store

    snapshot = Store(store).open_live()
    return snapshot, snapshot.contents.relations["similar"]


def _save_embeddings(folder, snapshot, relation, items, queries):
    """Peers index only what may be recommended, so none of their candidates is wasted."""
    indexed = np.diff(relation.vectors.item_offsets) > 0
    rows = np.flatnonzero(indexed & snapshot.contents.available).astype(np.int32)
    np.save(folder / "rows.npy", rows)
    np.save(folder / "items.npy", items[rows].astype(np.float32, copy=False))
    np.save(folder / "queries.npy", _unit(queries))


def _unit(vectors):
    vectors = vectors.astype(np.float32, copy=False)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)


def _embed_by_svd(folder, store, finish):
    from sklearn.decomposition import TruncatedSVD

    snapshot, relation = _similar(store)
    start = time.perf_counter()
    factors = sparse.diags(relation.vectors.target_factors.astype(np.float32))
    matrix = factors @ item_groups(relation.vectors)
    vectors = finish(TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(matrix))
    _save_embeddings(folder, snapshot, relation, vectors, vectors)
    return time.perf_counter() - start


def embed_svd(folder, store):
    """The usual recipe: cosine between the SVD's rows."""
    return _embed_by_svd(folder, store, _unit)


def embed_svd_dot(folder, store):
    """Inner products, which keep the score's asymmetry."""
    return _embed_by_svd(folder, store, np.asarray)


def embed_ours(folder, store):
    """The item vectors are read back from their codes, to which the queries were fitted."""
    snapshot, relation = _similar(store)
    items = np.zeros((len(relation.scan_lengths), relation.embeddings.queries.shape[1]), np.float32)
    for coding in relation.fit.codings:
        coding.decode_into(items)
    queries = relation.embeddings.queries[relation.embeddings.places_of(np.arange(len(items)))]
    _save_embeddings(folder, snapshot, relation, items, queries)


EMBEDDINGS = {"svd": embed_svd, "svd-dot": embed_svd_dot, "ours": embed_ours}


def embeddings_folder(scratch, name, snapshot):
    relation, available = snapshot.contents.relations["similar"], snapshot.contents.available
    vectors = relation.vectors
    inputs = [available, vectors.item_groups, vectors.item_values, vectors.target_factors]
    if name == "ours":
        inputs.append(relation.embeddings.queries)
    return scratch / f"{name}-{digest(*inputs)}"


def _items(folder):
    return np.load(folder.parent / "items.npy")


class Hnswlib:
    breadths = (16, 24, 36, 50, 75, 110, 160, 250, 400, 650, 1000, 2000)
    """ef; it is never under the number of candidates."""

    @staticmethod
    def build(folder):
        import hnswlib

        items = _items(folder)
        index = hnswlib.Index("ip", items.shape[1])
        index.init_index(len(items), M=16, ef_construction=200)
        index.add_items(items, num_threads=CORES)
        index.save_index(str(folder / "index"))

    def __init__(self, folder, dimensions):
        import hnswlib

        self.index = hnswlib.Index("ip", dimensions)
        self.index.load_index(str(folder / "index"))

    def searcher(self, candidates, breadth):
        index = self.index
        index.set_ef(breadth)

        def search(query):
            wanted = candidates
            while True:
                try:
                    return index.knn_query(query, wanted, num_threads=1)[0][0]
                except RuntimeError:
                    # It refuses to answer where its graph reaches fewer items than were asked for.
                    if not (wanted := wanted // 2):
                        raise

        return search


class Scann:
    breadths = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256)
    """Leaves to search."""

    @staticmethod
    def build(folder):
        import scann

        items = _items(folder)
        leaves = int(len(items) ** 0.5)
        builder = scann.scann_ops_pybind.builder(items, 10, "dot_product")
        builder.set_n_training_threads(CORES)
        builder.tree(leaves, leaves // 10 + 1, training_sample_size=min(len(items), 100_000))
        builder.score_ah(2, anisotropic_quantization_threshold=0.2)
        builder.build().serialize(str(folder))

    def __init__(self, folder, dimensions):
        import scann

        self.index = scann.scann_ops_pybind.load_searcher(str(folder))

    def searcher(self, candidates, breadth):
        search = self.index.search
        return lambda query: search(query, candidates, candidates, breadth)[0]


class FaissIvfPq:
    breadths = Scann.breadths
    """nprobe."""
    coding = "PQ32np"

    @classmethod
    def build(cls, folder):
        import faiss

        items = _items(folder)
        recipe = f"IVF{int(len(items) ** 0.5)},{cls.coding}"
        index = faiss.index_factory(items.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
        index.train(items[np.random.default_rng(0).permutation(len(items))[:100_000]])
        index.add(items)
        faiss.write_index(index, str(folder / "index"))

    def __init__(self, folder, dimensions):
        import faiss

        faiss.omp_set_num_threads(1)
        self.index = faiss.read_index(str(folder / "index"))

    def searcher(self, candidates, breadth):
        index = self.index
        index.nprobe = breadth

        def search(query):
            labels = index.search(query[None], candidates)[1][0]
            return labels if labels[-1] >= 0 else labels[labels >= 0]

        return search


class FaissFastScan(FaissIvfPq):
    coding = "PQ64x4fs"


class BallTree:
    """Exact, and Euclidean: one more dimension makes the nearest the largest inner product."""

    breadths = (1,)

    @staticmethod
    def build(folder):
        from sklearn import neighbors

        items = _items(folder)
        squares = (items**2).sum(axis=1, keepdims=True)
        tree = neighbors.BallTree(np.hstack([items, np.sqrt(squares.max() - squares)]))
        with (folder / "index").open("wb") as file:
            pickle.dump(tree, file)

    def __init__(self, folder, dimensions):
        with (folder / "index").open("rb") as file:
            self.tree = pickle.load(file)

    def searcher(self, candidates, breadth):
        search = self.tree.query
        return lambda query: search(np.append(query, 0)[None], candidates, False)[0]


LIBRARIES = {
    "hnswlib": Hnswlib,
    "scann": Scann,
    "faiss-ivfpq": FaissIvfPq,
    "faiss-fastscan": FaissFastScan,
    "balltree": BallTree,
}


class Peer:
    """One library's index over one kind of embedding, followed by our exact rerank."""

    def __init__(self, scratch, store, snapshot, embedding, library):
        folder = embeddings_folder(scratch, embedding, snapshot)
        self.costs = {
            embedding: built(folder, EMBEDDINGS[embedding], store),
            library: built(folder / library, LIBRARIES[library].build),
        }
        self.rows = np.load(folder / "rows.npy")
        self.queries = np.asarray(np.load(folder / "queries.npy", mmap_mode="r"))
        self.index = LIBRARIES[library](folder / library, self.queries.shape[1])

    def finder(self, task, candidates, breadth):
        search = self.index.searcher(min(candidates, len(self.rows)), breadth)
        rows, queries, one = self.rows, self.queries, np.ones(1)
        # The very call that follows our own index; the public `totals` has checks that cost more.
        rerank, wanted = task.search.rerank, task.wanted

        def find(row):
            found = rows.take(search(queries[row]).astype(np.intp))
            return rerank(np.array([row], np.int32), one, found, wanted, "index")

        return find
