"""Fits the ranker, and ranks what depends on one item alone."""

from dataclasses import dataclass, field

import numpy as np

from alsobought.compute.arrays import Rows, offsets_of, read_only
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.models.ranker.lists import Lists
from alsobought.models.ranker.pages import rank_pages
from alsobought.models.ranker.ranker import Allowed, Ranker, rule_weights
from alsobought.models.ranker.shelves import SHELVES, Model, relation_of
from alsobought.models.ranker.signals import CUSTOMERS, ORDERS, Shop, matches_users
from alsobought.models.ranker.training import Ranking, train_ranking
from alsobought.models.ranker.traits import item_traits
from alsobought.pipeline.inputs import BuildInputs
from alsobought.pipeline.shelf_recall import calibrate_taste
from alsobought.retrieval.attributes import Attributes
from alsobought.store.snapshots.contents import Pages
from alsobought.store.snapshots.report import RankerReport

# The rest are seldom asked for, and give the same page when they are ranked on demand.
_MOST_PAGES = 50_000


@dataclass
class BuiltRanking:
    ranking: Ranking | None = None
    pages: Pages | None = None
    reports: dict[str, RankerReport] = field(default_factory=dict)


def start_ranking(inputs: BuildInputs, attributes: Attributes) -> Ranking | None:
    """For the shelves whose relation is built."""
    config, log = inputs.config, inputs.dataset.log
    if not (config.ranking.enabled and len(log)):
        return None
    shelves = [shelf for shelf in SHELVES if relation_of(shelf) in inputs.relations]
    with inputs.stages.run("ranker", len(shelves) + 1) as advance:
        traits = item_traits(attributes.features, attributes.encoding, attributes.ancestors)
        items = inputs.tree, inputs.item_categories, traits
        shop = Shop(config, *items, _shares_users_graph(inputs), inputs.runner)
        return train_ranking(log, shop, shelves, advance)


def _shares_users_graph(inputs: BuildInputs) -> bool:
    return "users" in inputs.relations and matches_users(inputs.config, inputs.dataset.log.kind)


def finish_ranking(
    inputs: BuildInputs, trained: Ranking | None, users_graph: NeighbourGraph | None
) -> BuiltRanking:
    """A shelf is ranked unless the plain score does better."""
    if trained is None:
        return BuiltRanking()
    if users_graph and trained.signals.personal and _shares_users_graph(inputs):
        trained.signals.personal.lists[CUSTOMERS] = Lists(*users_graph[:3])
    with inputs.stages.run("ranker: calibration"):
        signals, models = calibrate_taste(inputs, trained)
    built = BuiltRanking(reports={shelf: _report(model) for shelf, model in models.items()})
    if used := {shelf: model for shelf, model in models.items() if model.is_used}:
        built.ranking = Ranking(signals, used)
    if model := used.get("together"):
        with inputs.stages.run("ranker: pages"):
            rules = rule_weights(inputs.config, inputs.tree, "together")
            # Stock and rules change between builds, so a page holds unavailable items too.
            everything = Allowed(signals, np.ones(len(inputs.item_tiers), bool))
            paired = np.flatnonzero(np.diff(signals.public.lists[ORDERS].offsets))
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
