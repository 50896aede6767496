"""How well attributes stand in for behaviour, and whether every product gets a full shelf.

python -m tests.benchmarks.recall_cold INTERACTIONS CATALOG
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from alsobought.config import parse_config
from alsobought.data import load_dataset
from alsobought.engine.recommender import Recommender
from alsobought.pipeline import build_snapshot
from tests.building import ids

WELL_SOLD = 20
CONFIG = parse_config({"relations": {"together": {"enabled": False}, "users": {"enabled": False}}})


def category_bestsellers(engine, row):
    """The ten available items with most customers in the item's category, then up the tree."""
    items, customers = engine.items, engine.snapshot.contents.item_customers
    shelf = []
    for node in [*items.tree.lineages[items.categories[row]], None]:
        subtree = (
            range(items.tree.missing + 1) if node is None else range(node, items.tree.ends[node])
        )
        rows = np.flatnonzero(items.in_subtrees([subtree]) & engine.available & (customers > 0))
        shelf += [r for r in rows[np.argsort(-customers[rows])[:10]].tolist() if r not in shelf]
        if len(shelf) >= 10:
            break
    return [items.ids[other] for other in shelf[:10]]


def main(interactions, catalog):
    dataset = load_dataset(interactions, catalog, CONFIG)
    whole = Recommender(build_snapshot(dataset, CONFIG))
    item_ids = whole.engine.items.ids
    shelves = [whole.similar(item).items for item in item_ids]
    print(f"{sum(len(s) == 10 for s in shelves):,} of {len(shelves):,} items have a shelf of ten")
    print("Slots by reason:", dict(Counter(item.reason for shelf in shelves for item in shelf)))

    well_sold = np.flatnonzero(whole.engine.snapshot.contents.item_customers >= WELL_SOLD)
    hidden = np.random.default_rng(0).choice(well_sold, len(well_sold) // 20, replace=False)
    log = dataset.log.take(~np.isin(dataset.log.item, hidden))
    blind = Recommender(build_snapshot(replace(dataset, log=log), CONFIG))
    overlaps = []
    for row in hidden.tolist():
        truth = set(ids(whole.similar(item_ids[row], fallbacks=False)))
        guesses = ids(blind.similar(item_ids[row])), category_bestsellers(blind.engine, row)
        overlaps.append([len(truth & set(guess)) / 10 for guess in guesses])
    attributes, bestsellers = np.array(overlaps).T
    margin = 1.96 * np.std(attributes - bestsellers) / np.sqrt(len(hidden))
    print(
        f"Overlap with the true top ten of {len(hidden)} hidden items: attributes "
        f"{attributes.mean():.3f}, category bestsellers {bestsellers.mean():.3f} "
        f"(difference ± {margin:.3f})"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
