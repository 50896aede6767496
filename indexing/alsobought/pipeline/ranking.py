"""Fits the ranker, and ranks what depends on one item alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from alsobought.compute.arrays import Rows, offsets_of, read_only
from alsobought.config.scoring import RelationName
from alsobought.models.ranker.pages import rank_pages
from alsobought.models.ranker.ranker import Allowed, Ranker, rule_weights
from alsobought.models.ranker.shelves import SHELVES, Model, relation_of
from alsobought.models.ranker.signals import Shop
from alsobought.models.ranker.training import Ranking, train_ranking
from alsobought.models.ranker.traits import item_traits
from alsobought.pipeline.inputs import BuildInputs
from alsobought.pipeline.shelf_recall import calibrate_taste
from alsobought.retrieval.attributes import Attributes
from alsobought.retrieval.relation import Relation
from alsobought.store.snapshots.contents import Pages
from alsobought.store.snapshots.report import RankerReport

# The rest are seldom asked for, and give the same page when they are ranked on demand.
_MOST_PAGES = 50_000


@dataclass
class BuiltRanking:
    ranking: Ranking | None = None
    pages: Pages | None = None
    reports: dict[str, RankerReport] = field(default_factory=dict)


def build_ranking(
    inputs: BuildInputs, attributes: Attributes, relations: Mapping[RelationName, Relation]
) -> BuiltRanking:
    """A shelf is ranked where its relation is built, unless the plain score does better."""
    config = inputs.config
    if not (config.ranking.enabled and len(inputs.dataset.log)):
        return BuiltRanking()
    shelves = [shelf for shelf in SHELVES if relation_of(shelf) in inputs.relations]
    with inputs.stages.run("ranker", len(shelves) + 1) as advance:
        traits = item_traits(attributes.features, attributes.encoding, attributes.ancestors)
        users_graph = relations["users"].graph if "users" in relations else None
        items = inputs.tree, inputs.item_categories, traits
        shop = Shop(config, *items, users_graph, inputs.runner)
        trained = train_ranking(inputs.dataset.log, shop, shelves, advance)
    with inputs.stages.run("ranker: calibration"):
        signals, models = calibrate_taste(inputs, trained)
    built = BuiltRanking(reports={shelf: _report(model) for shelf, model in models.items()})
    if used := {shelf: model for shelf, model in models.items() if model.is_used}:
        built.ranking = Ranking(signals, used)
    if model := used.get("together"):
        with inputs.stages.run("ranker: pages"):
            rules = rule_weights(config, inputs.tree, "together")
            # Stock and rules change between builds, so a page holds unavailable items too.
            everything = Allowed(signals, np.ones(len(inputs.item_tiers), bool))
            paired = np.flatnonzero(np.diff(relations["together"].graph.offsets))
            busiest = np.argsort(-inputs.item_events[paired], kind="stable")[:_MOST_PAGES]
            rows = np.sort(paired[busiest]).astype(np.int32)
            built.pages = _pages(Ranker(signals, "together", model, rules), rows, everything)
    return built


def _pages(ranker: Ranker, rows: Rows, allowed: Allowed) -> Pages:
    lists, grounds = rank_pages(ranker, rows, allowed)
    lengths = np.zeros(len(allowed.mask), np.int64)
    lengths[rows] = np.diff(lists.offsets)
    return Pages(lists._replace(offsets=offsets_of(lengths)), read_only(grounds, np.uint8))


def _report(model: Model) -> RankerReport:
    if model.verdict is None:
        return RankerReport("blend")
    if not model.is_used:
        return RankerReport("plain", *model.verdict)
    return RankerReport("learned" if model.is_learned else "blend", *model.verdict)
