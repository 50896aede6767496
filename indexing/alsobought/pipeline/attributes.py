"""Builds the attribute search: features, their index, and its calibration."""

import numpy as np

from alsobought.data.tables import Catalog
from alsobought.index.attributes import index_attributes
from alsobought.index.search import Effort
from alsobought.pipeline.calibration import effort_ladder, least_sufficient
from alsobought.pipeline.items import popularity
from alsobought.pipeline.relations import Shop
from alsobought.retrieval.attributes import Attributes, AttributeSearch, Probe
from alsobought.retrieval.behaviour import CALIBRATED_K
from alsobought.retrieval.recall import tie_aware_recall
from alsobought.retrieval.relation import ItemPlan
from alsobought.retrieval.subset import Subset, Wanted
from alsobought.similarity.compiled import Rows, frozen, on_threads
from alsobought.similarity.features import encode, learn_encoding
from alsobought.similarity.gower import ancestor_table
from alsobought.store.snapshot import Snapshot

_ATTRIBUTE_TARGET = 0.95


def build_attributes(
    shop: Shop, catalog: Catalog, item_customers: Rows, previous: Snapshot | None
) -> tuple[Attributes, float]:
    config = shop.config
    encoding = learn_encoding(catalog, config.attributes, config.catalog.public_columns)
    features = encode(catalog, shop.categories, encoding)
    ancestors, sales = ancestor_table(shop.tree), popularity(item_customers)
    embeddings = index_attributes(
        features, encoding.weights, ancestors, sales, config.index, shop.spread
    )
    share = config.attributes.popularity
    attributes = Attributes(
        encoding, features, ancestors, sales, share, embeddings, ItemPlan(Effort(1, 1), False)
    )
    plan, recall = calibrate_attributes(
        AttributeSearch(attributes), shop.available, config.index.seed, config.index.max_candidates
    )
    return attributes._replace(plan=plan), recall


def calibrate_attributes(
    search: AttributeSearch, usual: Subset, seed: int, most: int
) -> tuple[ItemPlan, float]:
    """The attribute index's effort, and its recall@10 on further items."""
    features = search.attributes.features
    # Each exact answer scores the whole catalog, so a large one gets fewer queries.
    count = min(max(100_000_000 // len(features.categories), 240), 900)
    items = np.random.default_rng(seed).permutation(len(features.categories))[:count].tolist()

    def ask(item: int) -> tuple[Probe, Wanted]:
        return Probe(features, item), Wanted(CALIBRATED_K, usual, frozen([item], np.int32))

    truths = on_threads(lambda item: search.nearest(*ask(item), "exact").scores, items)
    exact = dict(zip(items, truths, strict=True))

    def recall(item: int, effort: Effort) -> float:
        if not len(exact[item]):
            return 1.0
        return tie_aware_recall(search.by_index(*ask(item), effort).scores, exact[item])

    # Hashed directions blur near ties, so more candidates help more than more lists do.
    ladder = [
        Effort(nprobe, min(3 * candidates // 2, most)) for nprobe, candidates in effort_ladder(most)
    ]
    fitted = 2 * len(items) // 3
    effort = least_sufficient(ladder, items[:fitted], recall, _ATTRIBUTE_TARGET)
    plan = ItemPlan(effort or ladder[-1], effort is not None)
    return plan, float(np.mean([recall(item, plan.effort) for item in items[fitted:]]))
