"""Fills shelves from one snapshot: pins, the shelf's own score, then fallbacks."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from alsobought.config.scoring import RelationName
from alsobought.config.shelves import ShelfName
from alsobought.engine import subjects
from alsobought.engine.alternatives import Alternatives
from alsobought.engine.evidence import Explainer
from alsobought.engine.fallbacks import Fallbacks
from alsobought.engine.filters import ViewedValues, passing
from alsobought.engine.items import ItemTable
from alsobought.engine.merchandising import Context, Merchandising
from alsobought.engine.picks import Cap, Picks, Scoring
from alsobought.engine.queries import Access, Filter, Query
from alsobought.engine.ratings import predict_rating
from alsobought.engine.results import RatingPrediction, Recommendation, Shelf
from alsobought.engine.subjects import Subject
from alsobought.engine.validation import check_columns, check_histories, check_query, shorten
from alsobought.errors import NotBuiltError, NotFoundError
from alsobought.retrieval.attributes import AttributeSearch
from alsobought.retrieval.behaviour import BehaviourSearch
from alsobought.retrieval.subset import Found, Subset, Wanted
from alsobought.similarity.categories import CategoryTree
from alsobought.similarity.compatibility import Compatibility
from alsobought.similarity.compiled import frozen
from alsobought.store.snapshot import Histories, Snapshot

# The relations that can serve each shelf, best first. Only `user` may use `users`: its support
# is too thin for a shelf that anyone can ask for.
_RELATIONS: dict[ShelfName, tuple[RelationName, ...]] = {
    "similar": ("similar",),
    "alternatives": ("similar",),
    "together": ("together",),
    "cart": ("together", "similar"),
    "user": ("users",),
}
_CACHED_SUBSET_ITEMS = 20_000_000
_PINNED = Scoring("pinned")


class Engine:
    """Immutable and thread-safe."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        manifest, contents = snapshot
        self._config = config = manifest.config
        self.items = items = ItemTable(contents.catalog, CategoryTree.of(contents.catalog))
        self._attributes = attributes = AttributeSearch(contents.attributes)
        usual, most = Subset(contents.available), config.index.max_candidates
        self._searches = {
            name: BehaviourSearch(relation, contents.item_tiers, usual, most)
            for name, relation in contents.relations.items()
        }
        self._relation_of = {
            shelf: next((name for name in names if name in self._searches), names[-1])
            for shelf, names in _RELATIONS.items()
        }
        popularity = contents.attributes.popularity
        self._rules = Merchandising(config, items, contents.available, popularity)
        self._fallbacks = Fallbacks(items, attributes, contents.item_customers > 0)
        similar = self._searches.get("similar")
        self._alternatives = Alternatives(config.alternatives, items, attributes, similar)
        self._tier_names = list(config.tiers)
        self._tier_targets = np.array([tier.recall_target for tier in config.tiers.values()])
        self._subset = lru_cache(min(_CACHED_SUBSET_ITEMS // len(items) + 8, 512))(self._new_subset)

    def shelves(self) -> list[ShelfName]:
        """The shelves that this snapshot can fill."""
        built = self._searches
        return [s for s, name in self._relation_of.items() if name in built or s == "alternatives"]

    def shelf(self, query: Query, access: Access, taken: Sequence[int] = ()) -> Shelf:
        """`taken` are rows that other shelves of the page show."""
        start = time.perf_counter_ns()
        check_query(query)
        if query.filter or query.columns or query.description:
            check_columns(query, access, self._config.catalog.public_columns, self.items.columns)
        subject = self._subject(query, access)
        context = (
            self._rules.described_context(subject.viewed[0])
            if subject.described and subject.viewed
            else self._rules.context(subject.liked)
        )
        wanted = self._wanted(query, subject, context, taken)
        picks = Picks(wanted, self._caps(query))
        self._fill(picks, query, subject, context)
        ids = self.items.ids
        results = [
            Recommendation(ids[row], score, scoring.reason)
            for row, score, scoring in zip(picks.rows, picks.scores, picks.scorings, strict=True)
        ]
        if query.columns:
            self._add_columns(results, picks, query, access)
        if query.explain:
            explainer = self._explainer(query, subject, wanted, access)
            for result, row, scoring in zip(results, picks.rows, picks.scorings, strict=True):
                result.evidence = explainer.explain(row, scoring)
        return Shelf(
            results,
            os.urandom(12).hex(),
            self.snapshot.manifest.id,
            self._tier(subject),
            ", ".join(picks.paths),
            subject.unknown_ids,
            (time.perf_counter_ns() - start) // 1000,
        )

    def rating(self, user_id: str, item_id: str, access: Access) -> RatingPrediction:
        histories = self.histories(access)
        if histories.ratings is None:
            raise NotBuiltError("this snapshot was built from events; build from ratings")
        search, row = self._searches["users"], self._row(item_id)
        rating, neighbours = predict_rating(histories, histories.ratings, search, user_id, row)
        return RatingPrediction(rating, neighbours, self.snapshot.manifest.id)

    def _row(self, item_id: str) -> int:
        if (row := self.items.rows.get(item_id)) is None:
            raise NotFoundError(
                f"item {shorten(item_id)} is not in the snapshot; check its id, or describe it"
            )
        return row

    def histories(self, access: Access) -> Histories:
        check_histories(access)
        if self.snapshot.contents.histories is None:
            raise _not_built("users")
        return self.snapshot.contents.histories

    def _subject(self, query: Query, access: Access) -> Subject:
        if query.shelf == "cart":
            return subjects.cart(self.items, query.cart)
        if query.shelf == "user":
            histories = self.histories(access)
            most = self.snapshot.manifest.report.relations["users"].settings.max_group_items
            return subjects.user(histories, query.user_id, query.include_owned, most)
        if query.description and query.item_id not in self.items.rows:
            encoding = self._attributes.attributes.encoding
            return subjects.described_item(self.items, encoding, query.item_id, query.description)
        return subjects.listed_item(self.items, self._row(query.item_id))

    def _wanted(
        self, query: Query, subject: Subject, context: Context, taken: Sequence[int]
    ) -> Wanted:
        conditions, excluded = query.filter, subject.own
        viewed: ViewedValues = ()
        if conditions and conditions.exclude_items:
            # Exclusions differ from call to call, so they stay out of the cached subset.
            taken = [*taken, *self.items.known_rows(conditions.exclude_items)]
            conditions = replace(conditions, exclude_items=())
        if conditions and conditions.same_as_viewed and subject.viewed:
            table, row = subject.viewed
            viewed = tuple(table.value(name, row) for name in conditions.same_as_viewed)
        if taken:
            excluded = frozen(np.union1d(excluded, taken), np.int32)
        subset = self._subset(context, subject.viewed is not None, conditions, viewed)
        novelty = self._config.merchandising.novelty if query.novelty is None else query.novelty
        return Wanted(query.k, subset, excluded, self._rules.boosts(novelty))

    def _new_subset(
        self, context: Context, on_item_page: bool, conditions: Filter | None, viewed: ViewedValues
    ) -> Subset:
        mask = self._rules.permitted(context, on_item_page)
        for passed in passing(self.items, conditions, viewed) if conditions else ():
            mask &= passed
        return Subset(mask)

    def _caps(self, query: Query) -> list[Cap]:
        defaults, caps = self._config.merchandising, []
        for column, most, default in (
            ("category", query.max_per_category, defaults.max_per_category),
            ("brand", query.max_per_brand, defaults.max_per_brand),
        ):
            if (most := default if most is None else most) and column in self.items.columns:
                caps.append(Cap(self.items.coded(column).codes, most))
        return caps

    def _fill(self, picks: Picks, query: Query, subject: Subject, context: Context) -> None:
        behaviour = self._searches.get(self._relation_of[query.shelf])
        if pinned := self._rules.pinned(context, query.shelf):
            picks.fill(partial(_eligible_pins, pinned), _PINNED)
        if query.shelf == "alternatives":
            if probe := self._fallbacks.probe(subject):
                self._alternatives.fill(picks, subject, probe, query.mode)
        elif behaviour is None:
            raise _not_built(self._relation_of[query.shelf])
        elif len(subject.sources):
            find = partial(behaviour.for_items, subject.sources, subject.weights, mode=query.mode)
            picks.fill(find, Scoring("behaviour", subject.weights))
        if picks.room and query.fallbacks:
            self._fallbacks.fill(picks, subject, behaviour, query.mode)

    def _tier(self, subject: Subject) -> str:
        """An item's tier, or the strictest of several; a described item has none."""
        tiers = self.snapshot.contents.item_tiers[subject.sources]
        if len(tiers) > 1:
            return self._tier_names[int(tiers[self._tier_targets[tiers].argmax()])]
        return self._tier_names[int(tiers[0])] if len(tiers) else ""

    def _add_columns(
        self, results: list[Recommendation], picks: Picks, query: Query, access: Access
    ) -> None:
        names = query.columns
        if "*" in names:
            public = self._config.catalog.public_columns
            names = tuple(self.items.columns) if access.private_columns else public
        for result, row in zip(results, picks.rows, strict=True):
            values = ((name, self.items.value(name, row)) for name in names)
            result.columns = {name: value for name, value in values if value is not None}

    def _explainer(
        self, query: Query, subject: Subject, wanted: Wanted, access: Access
    ) -> Explainer:
        name, relation = self._relation_of[query.shelf], None
        if name in self._searches:
            distant = self.snapshot.manifest.report.relations[name].settings.distant_weight
            rules = Compatibility(self.items.tree, self._config.compatibility.rules, distant)
            relation = self._searches[name], rules
        return Explainer(
            self.items, self._attributes, relation, subject.sources, wanted.boosts, access.histories
        )


def _eligible_pins(pinned: list[int], wanted: Wanted) -> Found:
    rows = np.array(list(dict.fromkeys(pinned)), np.int32)
    rows = rows[wanted.subset.mask[rows] & ~np.isin(rows, wanted.excluded)][: wanted.k]
    return Found(rows, np.zeros(len(rows), np.float32), "pins")


def _not_built(relation: RelationName) -> NotBuiltError:
    needs = {"together": "order or session ids", "users": "user ids"}.get(relation)
    return NotBuiltError(
        f"this snapshot has no `{relation}` relation; build with [relations.{relation}] enabled"
        + (f", from a log with {needs}" if needs else "")
    )
