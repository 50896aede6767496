"""The steps of speed_scale that need much memory, each of which runs in a process of its own."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy import sparse

from alsobought.api.results import Shelf
from alsobought.bench.plan import KINDS
from alsobought.bench.shelf_measures import in_mode
from alsobought.bench.workload import Sampler
from alsobought.client import Client
from alsobought.engine.recommender import Recommender
from alsobought.store.folder import Store
from tests.benchmarks.speed_peers import Peer, built
from tests.benchmarks.synthetic import write_shop as write_shop

# The system picks a worker for each connection, so it takes several to reach them all.
CONNECTIONS_A_WORKER = 8
BATCH = 100


def describe(store):
    manifest = Store(store).open_live().manifest
    tiers = {tier.name: tier.measured for tier in manifest.report.relations["similar"].tiers}
    return {
        "snapshot_mb": Store(store).size(manifest.id) / 1e6,
        "stages": manifest.report.seconds,
        "recall": {name: min(m.recall_uniform, m.recall_by_traffic) for name, m in tiers.items()},
    }


def bestseller(store):
    engine = Recommender(store).engine
    return engine.items.ids[int(engine.snapshot.contents.item_customers.argmax())]


def read_log(folder, orders):
    """What any pipeline does before its SVD."""
    log = pd.read_parquet(orders, columns=["user_id", "item_id"])
    numbers = pd.factorize(log["item_id"])[0], pd.factorize(log["user_id"])[0]
    sparse.csr_array((np.ones(len(log), np.float32), numbers))


def usual_costs(shop, store):
    with TemporaryDirectory() as scratch:
        reading = built(Path(scratch) / "read", read_log, shop / "orders.parquet")
        peer = Peer(Path(scratch), store, Store(store).open_live(), "svd", "hnswlib")
        return {"read": reading, **peer.costs}


def load_server(store, address, key, workers, count):
    """Every kind of query in `auto` and `index`, over the whole catalog. Most are item queries."""
    sampler, queries = Sampler(Recommender(store).engine, "uniform"), []
    for kind in KINDS:
        drawn = sampler.queries(kind, count // (2 if kind == "item" else 50))
        queries += drawn + in_mode(drawn, "index")
    connections = CONNECTIONS_A_WORKER * workers
    for connection in range(connections):
        own = queries[connection::connections]
        with Client(address, key, timeout=120) as client:
            for start in range(0, len(own), BATCH):
                shelves = client.recommend_batch(own[start : start + BATCH])
                assert all(isinstance(shelf, Shelf) for shelf in shelves)


def without_last_hundredth(orders):
    table, earlier = pq.read_table(orders), orders.with_name("earlier.parquet")
    pq.write_table(table.slice(0, len(table) * 99 // 100), earlier)
    return earlier


def have_same_scores(*stores):
    one, other = (Store(store).open_live().contents.relations["similar"].graph for store in stores)
    return all(np.array_equal(*parts) for parts in zip(one, other, strict=True))
