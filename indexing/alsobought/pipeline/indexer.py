"""The steps from a shop's clean data to a snapshot."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from alsobought.compute.arrays import Mask, Rows
from alsobought.compute.counting import count_codes
from alsobought.compute.parallel import TaskRunner, on_threads, side_by_side
from alsobought.config import Config
from alsobought.config.scoring import RelationName
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.data.dataset import Catalog, Dataset
from alsobought.data.orders.recorded import is_from_events
from alsobought.errors import ConfigError
from alsobought.index.tiers import assign_tiers
from alsobought.models.charts import Charts
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.models.neighbours.vectors import ItemVectors, item_vectors
from alsobought.models.neighbours.weighting import group_log, weigh_groups
from alsobought.models.ranker.training import Ranking
from alsobought.models.seasons import out_of_season
from alsobought.models.weekly_sales import WeeklySales, weekly_sales
from alsobought.pipeline.attributes import build_attributes
from alsobought.pipeline.charts import build_charts
from alsobought.pipeline.further_lists import further_lists
from alsobought.pipeline.histories import collect_histories
from alsobought.pipeline.inputs import BuildInputs
from alsobought.pipeline.items import (
    availability,
    count_customers,
    selection_notes,
    why_unavailable,
)
from alsobought.pipeline.newcomers import find_newcomers
from alsobought.pipeline.ranking import BuiltRanking, finish_ranking, start_ranking
from alsobought.pipeline.relations import build_relation
from alsobought.pipeline.shelf_recall import measure_shelves
from alsobought.pipeline.stages import StageTimer
from alsobought.retrieval.attributes import Attributes
from alsobought.retrieval.newcomers import Newcomers
from alsobought.retrieval.relation import Relation
from alsobought.retrieval.subset import Subset
from alsobought.store.snapshots.contents import Contents, Histories, Manifest, Snapshot
from alsobought.store.snapshots.ids import new_snapshot_id
from alsobought.store.snapshots.report import BuildReport, RelationReport

_EVENTS_TO_DRAW_FROM = 2_000_000


def build_snapshot(
    dataset: Dataset,
    config: Config,
    stages: StageTimer | None = None,
    previous: Snapshot | None = None,
    runner: TaskRunner = on_threads,
) -> Snapshot:
    """Build a snapshot in memory, ready to publish or to query.

    Args:
        dataset: A shop's data, from `load_dataset`.
        config: The settings of the scores and the indexes.
        stages: Times each stage, and shows its progress.
        previous: A snapshot whose indexes give the new ones a start, and whose catalog tells which
            products are new. No exact score depends on it.
        runner: Runs the heavy stages' tasks; by default on this machine's threads.
    """
    stages, log, catalog = stages or StageTimer(), dataset.log, dataset.catalog
    names, notes = _buildable_relations(dataset, config)
    with stages.run("items"):
        available, stale = availability(dataset, config)
        customers, visitors = count_customers(log, len(catalog))
        tree, events = CategoryTree.of(catalog), count_codes(log.item, len(catalog))
        categories = tree.number_items(catalog.items)
        tiers, shown = assign_tiers(config, tree, categories, events), Subset(available)
        inputs = BuildInputs(
            dataset, config, names, tree, categories, events, tiers, shown, previous, stages, runner
        )
    # The steps have threads of their own, and those of BLAS spin while they wait.
    with threadpool_limits(1, "blas"):
        with stages.run("attributes"):
            attributes, attribute_recall = build_attributes(inputs, customers)
        # What needs most working memory comes before the other models have filled it.
        faded, newcomers, weekly, charts = _charts_and_seasons(inputs, attributes, customers)
        trained = start_ranking(inputs, attributes)
        vectors, histories = _vectors_and_histories(inputs)
        customer_count = int(
            np.count_nonzero(count_codes(log.customer, int(log.customer.max(initial=0)) + 1))
        )
        # The rest only draws queries from the log, so unless the caller keeps it, it is let go.
        log = log.of_some_customers(_EVENTS_TO_DRAW_FROM, config.index.seed)
        inputs = inputs._replace(dataset=(dataset := replace(dataset, log=log)))
        relations, reports, ranked = _relations_and_pages(inputs, vectors, trained)
        lists, shelf_recall = side_by_side(
            partial(further_lists, inputs, attributes, relations, customers),
            partial(measure_shelves, inputs, relations, histories, ranked.ranking),
        )
    report = BuildReport(
        kind=log.kind,
        read=dataset.report,
        items=len(catalog),
        unavailable=len(catalog) - shown.count,
        customers=customer_count,
        relations=reports,
        attribute_recall=attribute_recall,
        notes=[*notes, *selection_notes(catalog, config), *_notes(catalog, attributes, reports)],
        seconds=stages.seconds,
        not_recommended=why_unavailable(dataset, config, available, stale),
        ranking=ranked.reports,
        shelf_recall=shelf_recall,
    )
    now = datetime.now(UTC)
    # The features hold the shop's vectors already.
    catalog = replace(catalog, vectors=None)
    models = relations, attributes, ranked.ranking, ranked.pages, faded, newcomers, weekly
    extras = charts, dataset.variants, *lists
    return Snapshot(
        Manifest(new_snapshot_id(now), now.isoformat(timespec="seconds"), config, report),
        Contents(catalog, tiers, customers, visitors, available, histories, *models, *extras),
    )


def _vectors_and_histories(
    inputs: BuildInputs,
) -> tuple[dict[RelationName, ItemVectors], Histories | None]:
    """One relation at a time, since each weighted copy of the log is large."""
    log, config, vectors, histories = inputs.dataset.log, inputs.config, {}, None
    by_customer = cache(partial(group_log, log))
    with inputs.stages.run("vectors and histories"):
        # `users` brings the histories, so it needs most working memory.
        for name in reversed(inputs.relations):
            settings, rated = config.score_settings(name, log.kind), log.kind == "ratings"
            groups = group_log(log, by_order=True) if name == "together" else by_customer()
            matrix = weigh_groups(groups, settings, inputs.runner)
            bands = Compatibility(inputs.tree, config.compatibility.rules, settings.distant_weight)
            categories = inputs.item_categories
            vectors[name] = item_vectors(matrix, settings, categories, bands.table(), rated)
            if name == "users":
                histories = collect_histories(inputs.dataset, matrix)
            del groups, matrix
    return vectors, histories


def _charts_and_seasons(
    inputs: BuildInputs, attributes: Attributes, customers: Rows
) -> tuple[Mask | None, Newcomers, WeeklySales, Charts]:
    log, today, faded = inputs.dataset.log, int(datetime.now(UTC).timestamp()), None
    with inputs.stages.run("charts and seasons"):
        newcomers = find_newcomers(inputs, attributes, customers, today)
        if inputs.config.catalog.stale_after_days:
            faded = out_of_season(log, customers, attributes.features, newcomers.rows)
        charts = build_charts(inputs, customers, attributes.popularity, newcomers, today)
        return faded, newcomers, weekly_sales(log, len(customers)), charts


def _relations_and_pages(
    inputs: BuildInputs, vectors: dict[RelationName, ItemVectors], trained: Ranking | None
) -> tuple[dict[RelationName, Relation], dict[str, RelationReport], BuiltRanking]:
    """The ranker needs only `users`, so the other relations are built beside those two."""

    def build(*names: RelationName) -> dict[RelationName, tuple[Relation, RelationReport]]:
        return {n: build_relation(inputs, n, vectors[n]) for n in names if n in vectors}

    def users_and_ranker() -> tuple[dict[RelationName, Any], BuiltRanking]:
        users = build("users")
        return users, finish_ranking(inputs, trained, users["users"][0].graph if users else None)

    personal, built = side_by_side(users_and_ranker, partial(build, "similar", "together"))
    users, ranked = personal
    built |= users
    relations = {name: built[name][0] for name in inputs.relations}
    return relations, {name: built[name][1] for name in inputs.relations}, ranked


def _buildable_relations(dataset: Dataset, config: Config) -> tuple[list[RelationName], list[str]]:
    log = dataset.log
    lacking: dict[RelationName, str] = {}
    if log.kind == "ratings" or log.order is None or not (log.order >= 0).any():
        lacking["together"] = "events with an order or session id"
    if not len(dataset.user_ids):
        lacking["users"] = "user ids"
    if is_from_events(dataset.report):
        # Its pages ask for the shelf from the first day, and the orders will come.
        lacking.pop("together", None)
    enabled = config.enabled_relations()
    notes = [f"`{n}` is not built: it needs {what}." for n, what in lacking.items() if n in enabled]
    names = [name for name in enabled if name not in lacking]
    if not names:
        raise ConfigError(" ".join([*notes, "Enable another relation."]))
    return names, notes


def _notes(
    catalog: Catalog, attributes: Attributes, reports: dict[str, RelationReport]
) -> Iterator[str]:
    if catalog.unlisted is not None and catalog.unlisted.any():
        ids = catalog.items["item_id"][catalog.unlisted]
        yield f"Items sold but not in the catalog: {len(ids):,}, such as {ids.iloc[0]!r}."
    if not attributes.plan.reaches_target:
        yield (
            "The attribute index misses its target, so `auto` scores every allowed item "
            "where at most 100,000 are."
        )
    for name, built in reports.items():
        if not built.items_with_neighbours:
            yield (
                f"`{name}` has no neighbours: no two items share "
                f"{built.settings.min_support} customers (min_support)."
            )
