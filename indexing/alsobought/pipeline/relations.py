"""Builds one relation from its vectors: exact neighbours, indexes, calibration."""

import faiss
import numpy as np

from alsobought.compute.arrays import Rows
from alsobought.config.scoring import RelationName
from alsobought.data.catalog.products import positions
from alsobought.index.embeddings import index_graph
from alsobought.index.inverted import TierIndex
from alsobought.index.refresh import PreviousIndex, can_refresh, refresh_index
from alsobought.index.targets import neighbour_targets
from alsobought.models.neighbours.graph import neighbour_graph
from alsobought.models.neighbours.vectors import ItemVectors, scan_lengths
from alsobought.pipeline.calibration import Calibrator
from alsobought.pipeline.inputs import BuildInputs
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.relation import UNCALIBRATED_CARTS, CartPlan, Relation
from alsobought.store.snapshots.report import RelationReport, TierReport

_LONGEST_SESSION, _LONGEST_CART = 20, 200


def build_relation(
    inputs: BuildInputs, name: RelationName, vectors: ItemVectors
) -> tuple[Relation, RelationReport]:
    config, stages, runner = inputs.config, inputs.stages, inputs.runner
    with stages.run(f"{name}: exact neighbours", len(inputs.item_tiers)) as advance:
        depth = config.index.stored_neighbours
        graph = neighbour_graph(vectors, depth, advance, runner, by_sales=name == "users")
    relation = Relation(vectors, scan_lengths(vectors), graph, None, None, [], [])
    tiers: list[TierReport] = []
    # A history's best items each owe a little to many of its items, and no index finds those.
    if name != "users":
        relation, tiers = _indexed(inputs, name, relation)
    refreshed = bool(relation.fit and relation.fit.rebuilds)
    only_sessions = name == "similar" and "together" in inputs.relations
    with stages.run(f"{name}: calibration"):
        same_index = refreshed or relation.embeddings is None
        last = _previous_cart_plans(inputs, name) if same_index else UNCALIBRATED_CARTS
        longest = _LONGEST_SESSION if only_sessions else _LONGEST_CART
        plans = _calibrator(inputs, relation).cart_plans(last, longest)
    return relation._replace(cart_plans=plans), RelationReport(
        settings=config.score_settings(name, inputs.dataset.log.kind),
        items_with_neighbours=int(np.count_nonzero(np.diff(graph.offsets))),
        lists=len(relation.embeddings.tiered.list_keys) if relation.embeddings else 0,
        tiers=tiers,
        refreshed=refreshed,
    )


def _indexed(
    inputs: BuildInputs, name: RelationName, bare: Relation
) -> tuple[Relation, list[TierReport]]:
    config, stages, runner = inputs.config, inputs.stages, inputs.runner
    # Support is mutual, so an item that neither has a neighbour nor is one has no score to find.
    indexed, tiers = np.diff(bare.graph.offsets) > 0, list(config.tiers.values())
    indexed[bare.graph.rows] = True
    members = [
        np.flatnonzero(indexed & (inputs.item_tiers == tier)).astype(np.int32)
        for tier in range(len(tiers))
    ]

    def index_from(start: PreviousIndex | None) -> tuple[Relation, list[TierReport]]:
        with stages.run(f"{name}: embeddings and indexes"):
            targets = neighbour_targets(bare.graph, inputs.available.mask)
            if start:
                embeddings, fit = refresh_index(start, targets, members, config.index, runner)
            else:
                embeddings, fit = index_graph(targets, members, tiers, config.index, runner)
            del targets
        relation = bare._replace(embeddings=embeddings, fit=fit, item_plans=[])
        with stages.run(f"{name}: calibration"):
            return relation, _calibrate_tiers(inputs, relation, embeddings.tiered.tiers)

    relation, reports = index_from(previous := _previous_index(inputs, name, members))
    if previous and any(tier.short_of_target for tier in reports):
        return index_from(None)
    return relation, reports


def _previous_index(
    inputs: BuildInputs, name: RelationName, members: list[Rows]
) -> PreviousIndex | None:
    """The previous snapshot's index, if it suits these settings and each tier's `members`."""
    if inputs.previous is None or (old := inputs.previous.contents.relations.get(name)) is None:
        return None
    before, now = inputs.previous.manifest.config, inputs.config
    same = before.index == now.index and list(before.tiers.items()) == list(now.tiers.items())
    if not same or old.embeddings is None or old.fit is None:
        return None
    catalogs = inputs.previous.contents.catalog, inputs.dataset.catalog
    promised = neighbour_targets(old.graph, inputs.previous.contents.available).promised()
    new_rows = positions(*(catalog.items["item_id"] for catalog in catalogs))
    index = PreviousIndex(old.embeddings, old.fit, promised, new_rows)
    return index if can_refresh(index, members) else None


def _previous_cart_plans(inputs: BuildInputs, name: RelationName) -> list[CartPlan]:
    """They hold only while the score is the same."""
    if (previous := inputs.previous) is None or name not in previous.contents.relations:
        return UNCALIBRATED_CARTS
    report, config = previous.manifest.report, inputs.config
    same_score = (
        report.relations[name].settings == config.score_settings(name, report.kind)
        and previous.manifest.config.compatibility == config.compatibility
        and previous.manifest.config.index == config.index
    )
    return previous.contents.relations[name].cart_plans if same_score else UNCALIBRATED_CARTS


def _calibrator(inputs: BuildInputs, relation: Relation) -> Calibrator:
    most = inputs.config.index.max_candidates
    search = BehaviourSearch(relation, inputs.item_tiers, inputs.available, most)
    # Each rebuild is checked on queries of its own.
    seed = inputs.config.index.seed + (relation.fit.rebuilds if relation.fit else 0)
    return Calibrator(search, inputs.available, inputs.item_events, seed, most)


def _calibrate_tiers(
    inputs: BuildInputs, relation: Relation, indexes: list[TierIndex]
) -> list[TierReport]:
    """Fill in the relation's item plans, and report what each tier then achieves."""
    calibrator, reports = _calibrator(inputs, relation), []
    for number, (tier_name, tier) in enumerate(inputs.config.tiers.items()):
        members = inputs.item_tiers == number
        plans, short = calibrator.item_plans(members, tier.recall_target)
        relation.item_plans.append(plans)
        index, description = indexes[number]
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
    return reports
