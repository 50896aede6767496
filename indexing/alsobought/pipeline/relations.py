"""Builds one relation: vectors, exact graph, indexes, calibration."""

from typing import NamedTuple

import faiss
import numpy as np

from alsobought.config import Config
from alsobought.config.scoring import RelationName, ScoreSettings
from alsobought.data.tables import Log
from alsobought.index.embeddings import index_graph
from alsobought.pipeline.calibration import Calibrator
from alsobought.pipeline.stages import Stages
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.relation import EXACT_CARTS, Relation
from alsobought.retrieval.subset import Subset
from alsobought.similarity.categories import CategoryTree
from alsobought.similarity.compatibility import Compatibility
from alsobought.similarity.compiled import Offsets, Rows
from alsobought.similarity.graph import neighbour_graph
from alsobought.similarity.vectors import item_vectors, scan_lengths
from alsobought.similarity.weighting import GroupItems
from alsobought.store.report import RelationReport, TierReport


class Shop(NamedTuple):
    """What all relations of one build share."""

    config: Config
    log: Log
    tree: CategoryTree
    categories: Rows
    events: Offsets
    tiers: Rows
    available: Subset
    relations: list[RelationName]


def build_relation(
    shop: Shop, name: RelationName, settings: ScoreSettings, matrix: GroupItems, stages: Stages
) -> tuple[Relation, RelationReport]:
    config = shop.config
    with stages.run(f"{name}: exact neighbours", len(shop.categories)) as advance:
        rules = Compatibility(shop.tree, config.compatibility.rules, settings.distant_weight)
        centred = shop.log.kind == "ratings"
        vectors = item_vectors(matrix, settings, shop.categories, rules.table(), centred)
        graph = neighbour_graph(vectors, config.index.stored_neighbours, advance)
    with stages.run(f"{name}: embeddings and indexes"):
        indexed = np.diff(vectors.item_offsets) > 0
        tiers = list(config.tiers.values())
        shown = shop.available.mask
        embeddings = index_graph(graph, shown, indexed, shop.tiers, tiers, config.index)
    relation = Relation(vectors, scan_lengths(vectors), graph, embeddings, [], [])
    with stages.run(f"{name}: calibration"):
        tier_reports = _calibrate(shop, name, relation)
    answerable = int(np.count_nonzero(np.diff(graph.offsets)))
    lists = len(embeddings.tiered.list_keys)
    return relation, RelationReport(settings, answerable, lists, tier_reports)


def _calibrate(shop: Shop, name: RelationName, relation: Relation) -> list[TierReport]:
    """Fill in the relation's plans, and report what each tier then achieves."""
    seed, most = shop.config.index.seed, shop.config.index.max_candidates
    search = BehaviourSearch(relation, shop.tiers, shop.available, most)
    calibrator = Calibrator(search, shop.available, shop.events, seed, most)
    reports = []
    for number, (tier_name, tier) in enumerate(shop.config.tiers.items()):
        members = shop.tiers == number
        plans, short = calibrator.item_plans(members, tier.recall_target)
        relation.item_plans.append(plans)
        index, description = relation.embeddings.tiered.tiers[number]
        reports.append(
            TierReport(
                name=tier_name,
                items=int(members.sum()),
                indexed=index.ntotal,
                index=description,
                index_bytes=len(faiss.serialize_index(index)),
                recall_target=tier.recall_target,
                measured=calibrator.measure(members),
                short_of_target=short,
            )
        )
    serves_carts = name != "similar" or "together" not in shop.relations
    relation.cart_plans.extend(calibrator.cart_plans() if serves_carts else EXACT_CARTS)
    return reports
