"""Turns the names in `RECIPES` into models."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import NamedTuple

from alsobought.api.queries import ShelfName
from alsobought.config.scoring import RelationName
from alsobought.engine.catalog import ItemTable
from alsobought.engine.models.alternatives import AlternativesModel
from alsobought.engine.models.attributes import AttributeModel
from alsobought.engine.models.behaviour import BehaviourModel
from alsobought.engine.models.bestsellers import BestsellerModel
from alsobought.engine.models.charts import ViewModel, chart_models
from alsobought.engine.models.kinds import Kinds
from alsobought.engine.models.pages import PageModel
from alsobought.engine.models.protocol import ListFinder, Model
from alsobought.engine.models.purchases import PurchaseModel
from alsobought.engine.models.ranked import RankedModel, Rankers
from alsobought.engine.recipes import PUBLIC_RELATIONS, RECIPES, ModelName
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.models.neighbours.support import NARROWEST_BAND
from alsobought.retrieval.attributes import AttributeSearch
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.newcomers import TwinSearch
from alsobought.store.snapshots.contents import Snapshot


class ShelfModels(NamedTuple):
    models: list[Model]
    lists: list[ListFinder | None]
    behaviour: BehaviourModel | None
    """It may veto what the models from `first_vetoed` on give."""
    first_vetoed: int


Variant = tuple[ShelfName, bool, bool, bool]
"""A query's `shelf`, `include_owned` and `fallbacks`, and whether it may use `users`."""


def shelf_models(
    snapshot: Snapshot,
    items: ItemTable,
    searches: Mapping[RelationName, BehaviourSearch],
    attribute_search: AttributeSearch,
    rankers: Rankers | None,
) -> dict[Variant, ShelfModels]:
    """For each shelf whose models were all built."""
    config, attributes, shelves = snapshot.manifest.config, AttributeModel(attribute_search), {}
    sold = snapshot.contents.item_customers >= NARROWEST_BAND
    bestsellers, kinds = BestsellerModel(items, attributes, sold), Kinds(items)
    twins = TwinSearch(attribute_search.attributes, snapshot.contents.item_customers, sold)
    pages = partial(PageModel, attributes=attributes, twins=twins)
    common = chart_models(snapshot.contents, len(items))
    common |= {"attributes": attributes, "bestsellers": bestsellers, "views": ViewModel()}
    for (shelf, recipe), personal in product(RECIPES.items(), (True, False)):
        named: dict[ModelName, Model] = common.copy()
        # Other queries get a user's shelves too, but from pairs that keep the floor.
        in_public = not personal and "users" in recipe.relations
        relations = PUBLIC_RELATIONS if in_public else recipe.relations
        if histories := snapshot.contents.histories:
            named["purchases"] = PurchaseModel(histories)
        behaviour = search = None
        if relation := next((name for name in relations if name in searches), None):
            distant = snapshot.manifest.report.relations[relation].settings.distant_weight
            rules = Compatibility(items.tree, config.compatibility.rules, distant)
            search, public = searches[relation], "category" in config.catalog.public_columns
            named["behaviour"] = behaviour = BehaviourModel(
                search, items, rules, public, search.lists
            )
        shared = config.alternatives, items, kinds, attributes, behaviour, search
        named["same category"] = AlternativesModel(*shared, steps_up=0)
        named["parent category"] = AlternativesModel(*shared, steps_up=1)
        if not named.keys() >= set(recipe.models):
            continue
        by_shelf = (rankers.in_public if in_public else rankers.by_shelf) if rankers else {}
        for include_owned, fallbacks in product((False, True), repeat=2):
            models = [named[name] for name in recipe.models + recipe.fallbacks * fallbacks]
            name = "user_with_owned" if shelf == "user" and include_owned else shelf
            first_vetoed = len(recipe.models)
            if rankers and (ranker := by_shelf.get(name)):
                kind = pages if shelf == "together" else RankedModel
                models.insert(0, kind(rankers, ranker, None if fallbacks else behaviour))
                first_vetoed = 0
            # What a customer bought and liked needs no veto.
            veto = None if shelf == "buy_again" else behaviour
            lists = [getattr(model, "stored_list", None) for model in models]
            variant = shelf, include_owned, fallbacks, personal
            shelves[variant] = ShelfModels(models, lists, veto, first_vetoed)
    return shelves
