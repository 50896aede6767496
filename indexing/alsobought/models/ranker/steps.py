"""The three kernels that answer a query. Faiss is called between the first two."""

from typing import Any, NamedTuple

import numpy as np

from alsobought.compute.arrays import Floats, Mask, Offsets, Rows
from alsobought.compute.boxes import Box
from alsobought.compute.kernels import gil_holding_kernel, kernel
from alsobought.compute.top_k import top_k
from alsobought.models.ranker.candidates import TASTE, fuse, nominate
from alsobought.models.ranker.context import Context, Profile, summarise
from alsobought.models.ranker.duplicates import thin
from alsobought.models.ranker.features import (
    Grounds,
    Tables,
    add_pairs,
    describe,
    grounds_of,
)
from alsobought.models.ranker.network import Network, scores_of_columns
from alsobought.models.ranker.tally import places_among
from alsobought.models.taste.search import nearest

CANDIDATES, _TASTED = 128, 50


class Parts(NamedTuple):
    tables: Tables
    network: Network
    trust: Floats


@gil_holding_kernel
def read_context(
    parts: Box[Parts], rows: Rows, types: Any, times: Offsets, weights: Floats, origins: Any
) -> tuple[tuple[Any, ...], bool]:
    """The fields of a context's `Profile`, and whether there is a taste to search for.

    A plain tuple passes to and from Python more quickly than a named one.
    """
    taste, now, trust = parts.value.tables.taste, parts.value.tables.now, parts.value.trust
    profile = summarise(Context(rows, types, times, weights, origins), taste, now)
    has_taste = False
    for value in profile.tastes[-1]:
        has_taste |= value != 0
    return profile[:], has_taste and trust[TASTE] > 0


@kernel
def gather(
    parts: Box[Parts],
    fields: tuple[Any, ...],
    found: Offsets,
    bestsellers: Rows,
    more: Rows,
    count: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
) -> tuple[Rows, Floats, Grounds, Floats, Rows]:
    """The fields of `Candidates`, from those of a `Profile` and what Faiss has `found`."""
    (lists, taste, items, affinities, _), network, trust = parts.value
    profile = Profile(*fields)
    tasted = nearest(taste, profile.tastes[-1], found, _TASTED, allowed, excluded, boosts[:0])
    pairs = add_pairs(lists, items.records, profile)
    nominees = nominate(
        profile, pairs, tasted, bestsellers, trust, count, allowed, excluded, boosts
    )
    rows = fuse(nominees, trust, boosts, more)
    features = describe(items, taste, affinities, profile, pairs, rows)
    scores = scores_of_columns(network, features)
    return rows, scores, grounds_of(features), features, nominees


@gil_holding_kernel
def put_in_order(
    parts: Box[Parts],
    rows: Rows,
    scores: Floats,
    grounds: Grounds,
    k: int,
    allowed: Mask,
    excluded: Rows,
    boosts: Floats,
    given: Rows,
    thins: bool,
) -> tuple[Rows, Floats, Grounds]:
    best, values = top_k(
        rows, scores, max(k, CANDIDATES) if thins else k, allowed, excluded, boosts
    )
    if thins:
        judged = thin(parts.value.tables.items, given, best, values, k)
        best, values = top_k(best[:judged], values[:judged], k, allowed, excluded, boosts[:0])
    best_grounds = np.empty(len(best), np.uint8)
    for rank, place in enumerate(places_among(rows, best)):
        best_grounds[rank] = grounds[place]
    return best, values, best_grounds
