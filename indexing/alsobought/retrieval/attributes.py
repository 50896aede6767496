"""Finds the items whose attributes are nearest to an item's."""

import math
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from alsobought.api.queries import Mode
from alsobought.compute.arrays import Doubles, Floats, Mask, Rows, read_only
from alsobought.compute.kernels import gil_holding_kernel
from alsobought.compute.top_k import first_from
from alsobought.config import Config
from alsobought.index.attributes import (
    POPULARITY_LENGTH,
    AttributeIndex,
    AttributeRefreshState,
    column_weights,
    embed,
)
from alsobought.index.search import Effort, TieredSearch
from alsobought.models.attributes.features import Encoding, Features, secret_columns
from alsobought.models.attributes.gower import TITLE, VECTOR, column_shares, gower
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.retrieval.costs import check_brief
from alsobought.retrieval.relation import ItemPlan
from alsobought.retrieval.stored_lists import StoredList, StoredLists
from alsobought.retrieval.subset import NO_RESULT, SearchRequest, SearchResult
from alsobought.retrieval.tree_search import (
    SubtreeSummaries,
    nearest_in_tree,
    score_terms,
)

# Scoring this many items takes about as long as a Faiss search and its rerank.
FEW_ITEMS = 12_000
# Where the index misses its target, `auto` scores up to this many: a few milliseconds.
_MOST_ITEMS = 100_000
# Scoring an item takes about as long as this many entries of a scan.
ENTRIES_AN_ITEM = 4
# Faiss's candidates are joined by the largest subtree of the item's that has at most this many.
_MOST_RELATIVES = 700
_NONE_ALIKE = NO_RESULT._replace(path="attributes")


class Attributes(NamedTuple):
    """Everything that a build leaves for attribute search."""

    encoding: Encoding
    features: Features
    ancestors: Rows
    popularity: Floats
    """From near 0 for an item that hardly sells to 1 for the bestseller."""
    popularity_share: float
    branches: SubtreeSummaries
    embeddings: AttributeIndex
    fit: AttributeRefreshState
    plan: ItemPlan
    tree_first: bool
    """Whether the tree usually gives the exact answer in less time than the index takes."""


def without_private_columns(attributes: Attributes, config: Config) -> Attributes:
    """Whatever rules the snapshot was built under."""
    encoding = attributes.encoding
    columns = encoding.columns
    secret = secret_columns(filter(None, columns), config.attributes, config.catalog.public_columns)
    weights = read_only(encoding.weights * [name not in secret for name in columns], np.float32)
    return attributes._replace(encoding=encoding._replace(weights=weights))


class QueryItem(NamedTuple):
    """An item to compare others with: a row of the catalog's features, or of its own."""

    features: Features
    row: int


class EditedFeatures(NamedTuple):
    """Items that changed or arrived after the build. No index knows them: all are scored."""

    rows: Rows
    """Ascending."""
    features: Features


class AttributeSearch:
    """score = (1 − p) × G + p × G² × popularity, where G is the Gower similarity."""

    def __init__(
        self,
        attributes: Attributes,
        edited: EditedFeatures | None = None,
        lists: NeighbourGraph | None = None,
    ) -> None:
        """`lists` hold the nearest of some built items; the others' are empty."""
        self.attributes, self._edited = attributes, edited
        self._edited_places = dict(zip(edited.rows.tolist(), count())) if edited else {}
        self._lists = lists and StoredLists(lists, "attributes")
        own = attributes.features
        columns = attributes.ancestors, own.codes, own.numbers, own.words, own.vectors
        self.is_blank = not any(column.size for column in columns)
        """Whether the catalog says nothing of any item."""
        self.popularity = built = attributes.popularity
        if edited and (new := edited.rows[-1] + 1 - len(built)) > 0:
            unsold = np.full(new, built.min())
            self.popularity = read_only(np.concatenate([built, unsold]), np.float32)
        self._weights = attributes.encoding.weights
        self._embedding_weights = column_weights(self._weights)

    @cached_property
    def _index(self) -> TieredSearch:
        return TieredSearch(self.attributes.embeddings.tiered)

    def query_item(self, row: int) -> QueryItem:
        if self._edited and (place := self._edited_places.get(row)) is not None:
            return QueryItem(self._edited.features, place)
        return QueryItem(self.attributes.features, row)

    def stored_list(self, row: int, mode: Mode) -> StoredList | None:
        if self.is_blank:
            return (), (), True, "attributes"
        if mode != "auto" or self._edited or not self._lists:
            return None
        stored = self._lists.start(row)
        return stored if stored[0] else None

    def nearest(self, item: QueryItem, request: SearchRequest, mode: Mode) -> SearchResult:
        if self.is_blank:
            return _NONE_ALIKE
        if mode == "auto" and (found := self._by_list(item, request)):
            return found
        most = FEW_ITEMS if self.attributes.plan.reaches_target else _MOST_ITEMS
        tries_tree = mode == "auto" and self.attributes.tree_first
        if tries_tree and (found := self.by_tree(item, request, most)):
            return found
        if not column_shares(*item, self._weights, self.attributes.ancestors).any():
            return _NONE_ALIKE
        if mode == "exact" or (mode == "auto" and request.subset.count <= most):
            check_brief(ENTRIES_AN_ITEM * request.subset.count)
            # Writable, like other candidates, so that the kernels compile once.
            return self.among(item, request.subset.rows.copy(), request, "attributes")
        return self.by_index(item, request, self.attributes.plan.effort)

    def by_tree(self, item: QueryItem, request: SearchRequest, budget: int) -> SearchResult | None:
        """The exact answer, unless it takes scoring more than `budget` items."""
        attributes, (k, subset, excluded, boosts) = self.attributes, self._without_edited(request)
        rows, scores, complete = nearest_in_tree(
            *item,
            attributes.features,
            self._weights,
            attributes.ancestors,
            attributes.branches,
            self.popularity,
            attributes.popularity_share,
            k,
            subset.mask,
            excluded,
            *boosts,
            budget,
        )
        found = SearchResult(rows, scores, "attributes")
        return self._with_edited(item, found, request) if complete else None

    def _by_list(self, item: QueryItem, request: SearchRequest) -> SearchResult | None:
        """Not under boosts: a stored score is rounded, and the other paths boost it before."""
        is_built = item.features is self.attributes.features and not len(request.boosts.factors)
        if not (self._lists and is_built and self._lists.length(item.row)):
            return None
        found = self._lists.best(item.row, self._without_edited(request))
        return found and self._with_edited(item, found, request)

    def _without_edited(self, request: SearchRequest) -> SearchRequest:
        """The tree and the lists know them as they were built."""
        if not self._edited:
            return request
        excluded = np.concatenate([self._edited.rows, request.excluded])
        # Two ascending runs, which this kind of sort merges in one pass.
        excluded.sort(kind="stable")
        return request._replace(excluded=read_only(excluded, np.int32))

    def _with_edited(
        self, item: QueryItem, found: SearchResult, request: SearchRequest
    ) -> SearchResult:
        if not self._edited:
            return found
        attributes, rows = self.attributes, self._edited.rows.copy()
        places = np.arange(len(rows), dtype=np.int32)
        likeness = gower(*item, self._edited.features, places, self._weights, attributes.ancestors)
        likeness, sales = score_terms(likeness, rows, self.popularity, attributes.popularity_share)
        edited = request.best(rows, likeness + sales, found.path)
        rows, scores = np.append(found.rows, edited.rows), np.append(found.scores, edited.scores)
        # Both have their boosts already.
        return SearchRequest(request.k, request.subset).best(rows, scores, found.path)

    def by_index(self, item: QueryItem, request: SearchRequest, effort: Effort) -> SearchResult:
        attributes = self.attributes
        _, directions, projection = attributes.embeddings
        own, shares = np.array([item.row], np.int32), self._embedding_weights
        (query,) = embed(item.features, own, shares, attributes.ancestors, directions, projection)
        routing = query.copy()
        # The query's squared length estimates the share of all columns that the item has.
        share = min(attributes.popularity_share, 0.99)
        query[-1] = (query @ query) * share / (1 - share) / POPULARITY_LENGTH
        longer = max(request.k / 10, 1)
        filtered = len(attributes.popularity) / max(request.subset.count, 1)
        effort = Effort(
            math.ceil(effort.nprobe * filtered * longer**0.5),
            math.ceil(effort.candidates * longer) + len(request.excluded),
        )
        candidates = self._index.candidates(query, routing, effort, request.subset.selector)
        candidates = _with_relatives(
            candidates, *item, attributes.features.categories, attributes.ancestors
        )
        if self._edited:
            candidates = np.union1d(candidates, self._edited.rows)
        return self.among(item, candidates, request, "attribute index")

    def among(self, item: QueryItem, rows: Rows, request: SearchRequest, path: str) -> SearchResult:
        likeness, sales = self.parts(item, rows)
        return request.best(rows, likeness + sales, path)

    def parts(self, item: QueryItem, rows: Rows) -> tuple[Doubles, Doubles]:
        """The two terms of each row's score."""
        likeness = self._likeness(item, rows, self._weights)
        return score_terms(likeness, rows, self.popularity, self.attributes.popularity_share)

    def by_column(self, item: QueryItem, row: int) -> dict[str, tuple[float, float]]:
        """For each column that counts: its share of the similarity, and how alike the two are."""
        shares = column_shares(*item, self._weights, self.attributes.ancestors).tolist()
        rows, alone = np.array([row], np.int32), read_only(np.eye(len(shares)), np.float32)
        names = self.attributes.encoding.columns
        return {
            name or "vector": (share, self._likeness(item, rows, weights).item())
            for name, share, weights in zip(names, shares, alone, strict=True)
            if share
        }

    def share_a_word(self, item: QueryItem, rows: Rows) -> Mask:
        """All do, if the item has no known words or has a vector to go by."""
        shares = column_shares(*item, self._weights, self.attributes.ancestors)
        if shares[VECTOR] or not shares[TITLE]:
            return np.ones(len(rows), bool)
        titles_only = read_only(np.arange(len(shares)) == TITLE, np.float32)
        return self._likeness(item, rows, titles_only) > 0

    def _likeness(self, item: QueryItem, rows: Rows, weights: Floats) -> Doubles:
        def compare(features: Features, targets: Rows) -> Doubles:
            return gower(*item, features, targets, weights, self.attributes.ancestors)

        if not self._edited:
            return compare(self.attributes.features, rows)
        places = np.searchsorted(self._edited.rows[:-1], rows).astype(np.int32)
        is_edited, likeness = self._edited.rows[places] == rows, np.empty(len(rows))
        likeness[is_edited] = compare(self._edited.features, places[is_edited])
        likeness[~is_edited] = compare(self.attributes.features, rows[~is_edited])
        return likeness


@gil_holding_kernel
def _with_relatives(
    candidates: Rows, source: Features, row: int, categories: Rows, ancestors: Rows
) -> Rows:
    """Items are sorted by category, so the source's relatives are a run of rows."""
    own = source.categories[row]
    start: Any = 0
    stop: Any = 0
    middle = first_from(categories, own)
    for level, node in enumerate(ancestors[own]):
        if node >= 0 and start == stop:
            start, stop = first_from(categories, node), middle
            while stop < len(categories) and stop - start <= _MOST_RELATIVES:
                if ancestors[categories[stop], level] != node:
                    break
                stop += 1
            if stop - start > _MOST_RELATIVES:
                start = stop
    rows = np.empty(stop - start + len(candidates), np.int32)
    filled = stop - start
    for place in range(filled):
        rows[place] = start + place
    for candidate in candidates:
        rows[filled] = candidate
        filled += not start <= candidate < stop
    return rows[:filled]
