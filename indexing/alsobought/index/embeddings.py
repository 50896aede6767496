"""Embeddings fitted to the exact neighbour graph, and their tiered index.

Each item gets three vectors. Its *item vector*, kept only as a Faiss code, lies near those of
items that are recommended from the same places. Its *query vector* is fitted to rank its own
neighbours' codes first, and its *routing vector* to pick the lists that hold them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import faiss
import numpy as np

from alsobought.compute.arrays import Floats, Mask, Rows, offsets_of, read_only
from alsobought.compute.counting import count_codes
from alsobought.compute.parallel import TaskRunner, on_threads
from alsobought.config.indexes import IndexConfig, TierConfig
from alsobought.index.inverted import EncodedItems, assemble, encode, train_coder
from alsobought.index.least_squares import Bytes, fit_bytes, fit_rows, whiten
from alsobought.index.search import TieredIndex
from alsobought.index.targets import Targets, list_targets, reversed_targets

# Often recommended items get slightly longer vectors, so they win where the fit says nothing.
_POPULARITY_EXPONENT = 0.1


class GraphIndex(NamedTuple):
    tiered: TieredIndex
    queries: Bytes
    routings: Bytes
    """Like `queries`: a row for each item with neighbours, then one of zeros for the others."""
    places: Rows | None
    """Each item's row in those two. None in format 1, which has a row for every item."""

    def places_of(self, rows: Any) -> Any:
        return rows if self.places is None else self.places[rows]


class RefreshState(NamedTuple):
    """What only a later build reads."""

    codings: list[EncodedItems]
    """By tier."""
    rebuilds: int
    """How many builds have kept these codes since they were made."""


def index_graph(
    targets: Targets,
    members: Sequence[Rows],
    tiers: Sequence[TierConfig],
    config: IndexConfig,
    runner: TaskRunner = on_threads,
) -> tuple[GraphIndex, RefreshState]:
    """Index each tier's `members`, and fit every query. `targets` name no other item."""
    codings = _code(targets, members, tiers, config, runner)
    index = fit_queries(targets, codings, len(targets.offsets) - 1, runner)
    return index, RefreshState(codings, 0)


def _code(
    targets: Targets,
    members: Sequence[Rows],
    tiers: Sequence[TierConfig],
    config: IndexConfig,
    runner: TaskRunner,
) -> list[EncodedItems]:
    indexed = count_codes(np.concatenate(members), len(targets.offsets) - 1) > 0
    places, offsets = places_among(indexed), targets.offsets[np.append(indexed, True)]
    vectors = fit_items(Targets(offsets, places[targets.columns], targets.products), config, runner)

    def train(tier: int) -> faiss.Index:
        return train_coder(vectors, places[members[tier]], tiers[tier], config.seed)

    return [
        EncodedItems(coder, rows, encode(coder, vectors, places[rows], runner))
        for coder, rows in zip(on_threads(train, range(len(tiers))), members, strict=True)
    ]


def fit_queries(
    targets: Targets, codings: list[EncodedItems], item_count: int, runner: TaskRunner
) -> GraphIndex:
    """Queries are fitted to the items as Faiss sees them, so coding costs little recall."""
    item_lists = np.zeros(item_count, np.int32)
    list_offsets = offsets_of([coding.coder.nlist for coding in codings])
    for coding, first_list in zip(codings, list_offsets, strict=False):
        item_lists[coding.rows] = coding.lists() + first_list
    fitted = np.diff(targets.offsets) > 0
    # An empty last row gives the zeros.
    offsets = np.append(targets.offsets[:-1][fitted], targets.offsets[[-1, -1]])
    targets = targets._replace(offsets=offsets)
    wanted, vectors = _decoded(targets, codings, item_count)
    queries = fit_bytes(wanted, vectors, confidence=9, steps=8, runner=runner)
    del wanted, vectors
    keys = whiten(np.concatenate([coding.centroids() for coding in codings]))
    wanted_lists = list_targets(targets, item_lists)
    routings = fit_bytes(wanted_lists, keys, confidence=10, steps=6, runner=runner)
    tiered = TieredIndex(list(map(assemble, codings)), list_offsets, read_only(keys, np.float32))
    vectors_by_item = read_only(queries, np.int8), read_only(routings, np.int8)
    return GraphIndex(tiered, *vectors_by_item, places_among(fitted))


def places_among(picked: Mask) -> Rows:
    """Each picked item's place among those; the others share the place after the last."""
    return read_only(np.where(picked, np.cumsum(picked) - 1, np.count_nonzero(picked)), np.int32)


def _decoded(
    targets: Targets, codings: list[EncodedItems], item_count: int
) -> tuple[Targets, Floats]:
    """The vectors of only those items that `targets` names, and the targets numbered to match."""
    named = count_codes(targets.columns, item_count) > 0
    places = places_among(named)
    vectors = np.zeros((np.count_nonzero(named), codings[0].coder.d), np.float32)
    for coder, rows, codes in codings:
        EncodedItems(coder, places[rows[named[rows]]], codes[named[rows]]).decode_into(vectors)
    return targets._replace(columns=places[targets.columns]), vectors


def random_vectors(count: int, config: IndexConfig, draw: tuple[int, ...] = ()) -> Floats:
    """Unit vectors; each `draw` gives different ones."""
    random = np.random.default_rng((config.seed, *draw))
    signs = np.unpackbits(
        random.integers(256, size=(count, config.dimensions // 8), dtype=np.uint8), axis=1
    )
    length = np.float32(config.dimensions**-0.5)
    vectors = np.multiply(signs, 2 * length, dtype=np.float32)
    vectors -= length
    return vectors


def fit_items(targets: Targets, config: IndexConfig, runner: TaskRunner = on_threads) -> Floats:
    """One round of alternating least squares from random vectors.

    More rounds would make close items alike, and a query could no longer tell them apart.
    """
    vectors = random_vectors(len(targets.offsets) - 1, config)
    vectors = fit_rows(targets, vectors, confidence=3, steps=4, runner=runner)
    # An item without neighbours still needs a query of its own to be placed by.
    alone = np.diff(targets.offsets) == 0
    vectors[alone] = random_vectors(int(alone.sum()), config, (0, 1))
    by_item = reversed_targets(targets)
    vectors = whiten(fit_rows(by_item, whiten(vectors), confidence=3, steps=4, runner=runner))
    lengths = np.diff(by_item.offsets) ** _POPULARITY_EXPONENT
    vectors *= (lengths / (lengths.mean() if len(lengths) else 1))[:, None]
    return vectors
