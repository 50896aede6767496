"""All that the ranker knows of a log, as tables."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import faiss
import numpy as np
from scipy import sparse

from alsobought.compute.arrays import Rows
from alsobought.compute.memory import release_freed_memory
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.config import Config
from alsobought.config.scoring import DEFAULT_SETTINGS, InputKind, RelationName, ScoreSettings
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.data.dataset import Log
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.models.neighbours.graph import neighbour_graph
from alsobought.models.neighbours.vectors import item_vectors
from alsobought.models.neighbours.weighting import Grouping, group_log, keep_latest, weigh_groups
from alsobought.models.ranker.categories import category_lists
from alsobought.models.ranker.ease import ease_lists
from alsobought.models.ranker.follows import customer_sequences, follow_lists, near_lists
from alsobought.models.ranker.items import Items, items_of
from alsobought.models.ranker.lists import Lists, no_lists
from alsobought.models.ranker.sales import SALES_THIS_SEASON, Sales, count_sales
from alsobought.models.ranker.timeline import Timeline
from alsobought.models.ranker.traits import twin_lists
from alsobought.models.taste.search import index_taste
from alsobought.models.taste.vectors import TasteVectors, taste_vectors

PAIRS = (
    "bought by the same customers",
    "often bought together",
    "often bought next",
    "taken around the same time",
    "bought by the same customers",
    "similar title",
    "its category goes with these",
)
"""Each part of `PairSignals.lists`, in a merchandiser's words. The last is listed by category."""
CUSTOMERS, ORDERS, NEXT, NEAR, EASE, TWINS, BY_CATEGORY = range(len(PAIRS))
_DEPTH = 100
_LONGEST_EASE_HISTORY = 1000


class Shop(NamedTuple):
    """What a build knows besides the log."""

    config: Config
    tree: CategoryTree
    categories: Rows
    traits: Lists
    has_users_graph: bool = False
    """If so, the personal lists of `CUSTOMERS` are left empty, for the caller to fill in."""
    runner: TaskRunner = on_threads


class PairSignals(NamedTuple):
    lists: list[Lists]
    """One for each of `PAIRS`."""
    taste: TasteVectors
    taste_index: faiss.Index | None
    """None where the vectors are so few that all are read."""


class Signals(NamedTuple):
    public: PairSignals
    """For shelves that anyone may ask for: every pair in it has the support of the floor."""
    personal: PairSignals | None
    """For a known user's shelves; None where the shop keeps no users."""
    items: Items
    bestsellers: Rows
    """Every item, those that sold best lately first."""
    affinities: Lists
    """The categories that go with each."""
    now: int
    """The time of the newest event, or -1 without times."""


def make_signals(timeline: Timeline, shop: Shop, personal: bool) -> Signals:
    return begin_signals(timeline, shop, personal)()


def begin_signals(timeline: Timeline, shop: Shop, personal: bool) -> Callable[[], Signals]:
    """Returns the last step, which needs most memory: it makes the personal signals."""
    log, count, config = timeline.log, len(shop.categories), shop.config
    sales = count_sales(timeline, count)
    by_order = log.order is not None and bool((log.order >= 0).any())
    affinities = _affinities(log, shop, by_order)
    baskets = group_log(log, by_order)
    by_category = _by_category(baskets, shop, sales)
    # In public, one customer's many orders count as one.
    shared = _settings(config, "similar", "users", shrinkage=3.0, repeat_exponent=0.0)
    private = _settings(config, "users", "users")
    orders = none = no_lists(count)
    if by_order:
        settings = _settings(config, "together", "together", asymmetry=0.65)
        orders = _neighbours(baskets, settings, count, shop.runner)
    log = replace(log, order=None)
    by_customer = group_log(log) if by_order else baskets
    del timeline, baskets

    def taste_of(group_items: Any) -> tuple[TasteVectors, faiss.Index | None]:
        release_freed_memory()
        taste = taste_vectors(group_items, sales.customers, config.index.seed)
        return taste, index_taste(taste, config.index.seed, shop.runner)

    def taste_of_pairs(neighbours: Lists) -> tuple[TasteVectors, faiss.Index | None]:
        """Vectors made from the customers themselves would show pairs under the floor."""
        graph = neighbours.matrix(count)
        return taste_of(graph + sparse.diags_array(graph.sum(axis=1) / 4))

    def in_sequence(settings: ScoreSettings, neighbours: Lists) -> tuple[Lists, Lists]:
        release_freed_memory()
        sequences = customer_sequences(by_customer, settings, count, shop.runner)
        return follow_lists(sequences, shop.runner), near_lists(sequences, neighbours, shop.runner)

    customers = _neighbours(by_customer, shared, count, shop.runner)
    lists = [customers, orders, *in_sequence(shared, customers), none]
    twins = twin_lists(shop.traits, np.expm1(sales.facts[:, SALES_THIS_SEASON]), shop.runner)
    public = PairSignals([*lists, twins, by_category], *taste_of_pairs(customers))

    def personal_signals() -> PairSignals:
        ease, own_taste = none, None
        # These two know no floor of support.
        if private.min_support == 1:
            taken = _taken(by_customer, private, count, shop.runner)
            ease, own_taste = ease_lists(taken), taste_of(taken)
            del taken
        own = none
        if not shop.has_users_graph:
            own = _neighbours(by_customer, private, count, shop.runner)
        lists = [own, orders, *in_sequence(private, own), ease, twins, by_category]
        return PairSignals(lists, *own_taste or taste_of_pairs(own))

    def finish() -> Signals:
        own = personal_signals() if personal else None
        now = -1 if log.time is None else int(log.time.max())
        items = items_of(sales, shop.traits, shop.categories)
        return Signals(public, own, items, sales.bestsellers, affinities, now)

    return finish


def matches_users(config: Config, kind: InputKind) -> bool:
    """Whether the `users` relation has the personal lists, and no other signal needs them."""
    settings = config.score_settings("users", kind)
    flat = settings.distant_weight == 1 and not config.compatibility.rules
    as_deep = config.index.stored_neighbours == _DEPTH
    return kind == "events" and flat and as_deep and settings.min_support == 1


def _settings(
    config: Config, floor: RelationName, like: RelationName, **more: float
) -> ScoreSettings:
    """The defaults of `like`, under what the shop set for `floor`.

    One public shelf shows all the public signals, so they take the higher of the two floors.
    """
    names: list[RelationName] = ["users"] if floor == "users" else ["similar", "together"]
    support = max(config.score_settings(name, "events").min_support for name in names)
    changes = more | config.given_settings(floor) | {"min_support": support}
    return DEFAULT_SETTINGS[like, "events"].model_copy(update=changes)


def _neighbours(groups: Grouping, settings: ScoreSettings, count: int, runner: TaskRunner) -> Lists:
    flat = Compatibility(CategoryTree([]), (), 1.0).table()
    matrix = weigh_groups(groups, settings, runner)
    vectors = item_vectors(matrix, settings, np.zeros(count, np.int32), flat, centred=False)
    del matrix
    return Lists(*neighbour_graph(vectors, _DEPTH, runner=runner, by_sales=True)[:3])


def _taken(customers: Grouping, settings: ScoreSettings, count: int, runner: TaskRunner) -> Any:
    """Customers × items: the weight of their strongest event, whenever it was."""
    timeless = settings.model_copy(update={"half_life_days": 0, "repeat_exponent": 0})
    matrix = keep_latest(weigh_groups(customers, timeless, runner), _LONGEST_EASE_HISTORY)
    values = (matrix.values / matrix.values.max()).astype(np.float32)
    return Lists(matrix.offsets, matrix.items, values).matrix(count)


def _by_category(baskets: Grouping, shop: Shop, sales: Sales) -> Lists:
    missing = shop.tree.missing
    if (shop.categories == missing).all():
        return no_lists(missing + 1)
    settings = _settings(shop.config, "together", "together", half_life_days=120.0)
    items = shop.categories, missing, sales.customers
    return category_lists(baskets, settings, *items, shop.runner)


def _affinities(log: Log, shop: Shop, by_order: bool) -> Lists:
    """Neighbours among categories, which speak for the items too rare to have their own."""
    log = replace(log, item=shop.categories[log.item])
    placed, count = log.item != shop.tree.missing, shop.tree.missing + 1
    log = log if placed.all() else log.take(placed)
    if not len(log) or (by_order and log.order is not None and log.order.max() < 0):
        return no_lists(count)
    settings = _settings(shop.config, "together", "together", asymmetry=0.5)
    return _neighbours(group_log(log, by_order), settings, count, shop.runner)
