"""Fills shelves from one snapshot."""

import copy
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Self

import numpy as np
import pyarrow as pa

from alsobought.api.admin import ItemChange
from alsobought.api.queries import Query, ShelfName
from alsobought.api.results import Shelf
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.engine.catalog import EditedCatalog, ItemTable, Overlay, apply_changes, problems
from alsobought.engine.models import Rankers, shelf_models
from alsobought.engine.models.ranked import RankedModel
from alsobought.engine.queries import Access
from alsobought.engine.rules import Rulebook
from alsobought.engine.rules.newcomers import NewcomerRule
from alsobought.engine.stages.context import Context
from alsobought.engine.stages.context_reader import ContextReader, not_built, shelf_not_built
from alsobought.engine.stages.emptiness import EmptyShelves
from alsobought.engine.stages.ordering import in_order
from alsobought.engine.stages.response import FilledShelf, Responder
from alsobought.engine.stages.response_id import Signer
from alsobought.engine.stages.visit import Visit
from alsobought.engine.validation import check_columns, check_query
from alsobought.errors import InvalidRequestError
from alsobought.retrieval.attributes import AttributeSearch, without_private_columns
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.subset import Subset
from alsobought.store.rules.entries import NamedRule, configured_rules, next_change
from alsobought.store.snapshots.contents import Snapshot


class Engine:
    """Immutable and thread-safe."""

    def __init__(self, snapshot: Snapshot, signing_key: bytes | None = None) -> None:
        self.snapshot, self.signer = snapshot, Signer(signing_key or secrets.token_bytes(32))
        config, contents = snapshot.manifest.config, snapshot.contents
        self._public_columns = config.catalog.public_columns
        self._built_items = ItemTable(contents.catalog, CategoryTree.of(contents.catalog))
        self._attributes = without_private_columns(contents.attributes, config)
        # The ranker and the stored lists cannot forget a column that was made private since.
        weights = self._attributes.encoding.weights, contents.attributes.encoding.weights
        ranks = (as_built := np.array_equal(*weights)) and contents.ranking is not None
        self._attribute_lists = contents.attribute_lists if as_built else None
        self._rankers = Rankers(snapshot, self._built_items.tree) if ranks else None
        usual, most = Subset(contents.available), config.index.max_candidates
        long_lists = {"similar": contents.long_lists}
        self.searches = {
            name: BehaviourSearch(relation, contents.item_tiers, usual, most, long_lists.get(name))
            for name, relation in contents.relations.items()
        }
        self.configured_rules = configured_rules(config)
        self.further_rules: tuple[NamedRule, ...] = ()
        self._use_catalog(EditedCatalog(self._built_items, contents.available, None))
        self.contexts = ContextReader(snapshot, self.items, frozenset())
        # Arrow would keep what it took to set up, in every worker.
        pa.default_memory_pool().release_unused()

    def fill(
        self,
        query: Query,
        access: Access,
        taken: Sequence[int] = (),
        visit: Visit | None = None,
        page: Context | None = None,
    ) -> FilledShelf:
        """The one way to fill a shelf. `taken` are rows that other shelves of the page show.

        For a shelf that stands in another's place, `page` is that one's context: its rules hold.
        """
        started = time.perf_counter_ns()
        check_query(query)
        check_columns(query, access, self._public_columns, self.items.columns)
        context = self.contexts.read(query, access, visit)  # context
        if page:
            context.liked = np.union1d(context.liked, page.liked)
        selection = self._rules.open_shelf(query, context, taken)
        # Any shopper can view or cart a rare item, so neither may reach pairs under the floor.
        personal = access.histories and context.cart is None and context.session is None
        variant = query.shelf, bool(query.include_owned), bool(query.fallbacks), personal
        if (models := self._models.get(variant)) is None:
            is_built = query.shelf in self.shelves()
            raise not_built("similar") if is_built else shelf_not_built(query.shelf)
        if context.filled_as:
            models = self._models.get((context.filled_as, *variant[1:]), models)
        # Searches are told what the rules allow, and a model is asked only while there is room.
        for model, request in selection.searches(models, context, query.mode):
            found = model.candidates(context, request, query.mode)  # candidates
            scores = model.scores(context, found[0]) if found[1] is None else found[1]  # scores
            selection.take(in_order(found, scores, request), model)  # rules
        if not selection.runs and query.shelf == "for_you" and not query.include_owned:
            # The visitor has seen all that there is.
            return self.fill(replace(query, include_owned=True), access, taken, visit, page)
        shelf = self._responder.respond(query, access, context, selection, started)  # response
        if not shelf.runs and access.private_columns:
            fills_alone = bool(taken and self.fill(query, access, (), visit).runs)
            reasons = EmptyShelves(self.items, self.available)
            shelf.why_empty = reasons.explain(query, context, selection.request.subset, fills_alone)
        if query.explain and access.private_columns:
            self._rules.name_rules(query, context, shelf.recommendations())
        return shelf

    def shelf(self, query: Query, access: Access) -> Shelf:
        return self.fill(query, access).shelf()

    def shelves(self) -> list[ShelfName]:
        """The shelves that this snapshot can fill."""
        names = dict.fromkeys(shelf for shelf, *_, personal in self._models if personal)
        return [name for name in names if name != "buy_again" or self.contexts.knows_purchases]

    def user_ids(self, among_first: int | None = None) -> list[str]:
        return self.contexts.user_ids(among_first)

    def with_overlay(self, overlay: Overlay) -> Self:
        """An engine on the same snapshot with these changes, in place of any earlier ones."""
        engine, built = copy.copy(self), self._built_items
        if overlay.items or self.items is not built:
            engine._use_catalog(apply_changes(built, self.snapshot.contents, overlay.items))
        engine.contexts = ContextReader(self.snapshot, engine.items, overlay.erased_users)
        return engine

    def with_rules(self, rules: Sequence[NamedRule], moment: datetime | None = None) -> Self:
        """An engine that obeys these before the configuration's, in place of any earlier ones.

        It keeps to those that apply at `moment`, by default now.
        """
        engine = copy.copy(self)
        engine.further_rules = tuple(rules)
        engine._use_rules(moment)
        return engine

    def without_ranker(self) -> Self:
        """An engine that gives the plain scores, and is otherwise the same."""
        engine = copy.copy(self)
        engine._rankers, parts = None, (self.items, self.searches, self.attribute_search)
        engine._models = shelf_models(self.snapshot, *parts, None)
        return engine

    def is_ranked(self, shelf: str) -> bool:
        """Whether the ranker orders it, for some queries at least."""
        names = ("session", "cart", "user") if shelf == "for_you" else (shelf,)
        firsts = (each.models[0] for (name, *_), each in self._models.items() if name in names)
        return any(isinstance(model, RankedModel) for model in firsts)

    def is_outdated(self) -> bool:
        """Whether a rule has started or ended since this engine was made."""
        return self._next_change is not None and self._next_change <= time.time()

    def check_change(self, change: ItemChange) -> None:
        vector_length = self.snapshot.contents.attributes.encoding.vector_length
        for problem in problems(self._built_items, vector_length, change):
            raise InvalidRequestError(problem)

    def _use_catalog(self, catalog: EditedCatalog) -> None:
        """Set up all that depends on the items as they now are."""
        self.items, self.available, features, self.hidden_rows = catalog
        snapshot = self.snapshot
        attributes = AttributeSearch(self._attributes, features, self._attribute_lists)
        self._models = shelf_models(snapshot, self.items, self.searches, attributes, self._rankers)
        self._responder = Responder(snapshot, self.items, self.signer)
        self.attribute_search, self._popularity = attributes, attributes.popularity
        self._newcomers = NewcomerRule(snapshot.contents, self.items, self.available, attributes)
        self._use_rules()

    def _use_rules(self, moment: datetime | None = None) -> None:
        rules, moment = (*self.further_rules, *self.configured_rules), moment or datetime.now(UTC)
        self._next_change = next_change(rules, moment)
        in_force = [rule for rule in rules if rule.entry.applies_at(moment)]
        self._rules = Rulebook(
            self.snapshot, self.items, self.available, self._popularity, self._newcomers, in_force
        )
