"""The audit against scikit-learn, and on Complete Journey with departments hidden.

python -m tests.benchmarks.audit_accuracy [TRANSACTIONS.parquet PRODUCTS.parquet]
"""

import argparse
import itertools
import tempfile

import numpy as np
import pandas as pd

from alsobought.audit import AuditSettings, audit_snapshot
from alsobought.config import parse_config
from alsobought.data import load_dataset
from alsobought.pipeline import build
from alsobought.store.folder import Store
from tests.audit.reference import TABLES, WEIGHTS, compare

LEVELS = ["department", "product_category", "product_type"]
RUNS = {
    "defaults": AuditSettings(),
    "behaviour": AuditSettings(neighbours="behaviour"),
    "behaviour, precision 0.9": AuditSettings(neighbours="behaviour", precision=0.9),
}
# The audit reads only `together`.
CONFIG = parse_config({"relations": {name: {"enabled": False} for name in ("similar", "users")}})


def against_sklearn():
    for table in TABLES:
        grid = itertools.product(["euclidean", "manhattan", "cosine"], WEIGHTS, [1, 3, 5, 15])
        compared, tied, different = np.sum([compare(table, *own) for own in grid], axis=0)
        print(f"{table}: {compared:,} predictions compared, {different} differ, {tied} ties aside")


def hidden_departments(transactions, products, seed):
    dataset = load_dataset(transactions, products)
    sold = dataset.catalog.items["item_id"].iloc[np.unique(dataset.log.item)]
    listed = pd.read_parquet(products)
    listed.index = listed["product_id"].astype("str").rename(None)
    truth = listed["department"].reindex(sold).dropna().sample(frac=0.1, random_state=seed)
    listed.loc[truth.index, LEVELS] = None
    with tempfile.TemporaryDirectory() as store:
        build(transactions, listed, store=store, config=CONFIG)
        snapshot = Store(store).open_live()
        for name, settings in RUNS.items():
            print(f"{name}: {score(audit_snapshot(snapshot, settings, limit=None), truth)}")


def score(result, truth):
    proposals = [own for own in result.proposals if own.item_id in truth.index]
    given = truth[[own.item_id for own in proposals]].to_numpy()
    right = given == np.array([own.proposed for own in proposals])
    confident = np.array([own.confident for own in proposals])
    majority, threshold = result.validation.classes[0].label, result.validation.threshold
    return (
        f"{result.method.description}, k = {result.method.k}, search recall "
        f"{result.method.search_recall}; {len(proposals):,} proposals for {len(truth):,} hidden; "
        f"{right.mean():.1%} right, against {(given == majority).mean():.1%} for {majority}; "
        + (
            f"from {threshold.confidence:.2f}, {confident.mean():.1%} are confident, and "
            f"{right[confident].mean():.1%} of those right"
            if threshold
            else "none confident"
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="Complete Journey's transactions and products")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    against_sklearn()
    if options.files:
        hidden_departments(*options.files, options.seed)


if __name__ == "__main__":
    main()
