"""Builds the ranker: signals up to a cut, models from what followed, then signals of all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alsobought.compute.arrays import Rows
from alsobought.compute.memory import release_freed_memory
from alsobought.compute.parallel import side_by_side
from alsobought.data.dataset import Log
from alsobought.models.ranker.fitting import fit_shelf
from alsobought.models.ranker.plain import PlainScore
from alsobought.models.ranker.queries import Query, held_out, held_queries
from alsobought.models.ranker.ranker import Allowed
from alsobought.models.ranker.shelves import PERSONAL, Model, Shelf, fixed_blend, relation_of
from alsobought.models.ranker.signals import Shop, Signals, begin_signals, make_signals
from alsobought.models.ranker.timeline import Timeline, timeline_of

# With fewer, no gain could be told from chance.
_FEWEST_HELD_CUSTOMERS = 250
# The models have few weights, and a sample of customers with this many events will do.
_MOST_FITTED_EVENTS = 4_000_000


class Ranking(NamedTuple):
    """What a snapshot keeps."""

    signals: Signals
    models: dict[str, Model]
    """By shelf."""


def train_ranking(
    log: Log, shop: Shop, shelves: Sequence[Shelf], advance: Callable[[int], None] = lambda _: None
) -> Ranking:
    """`advance` counts a step for each shelf, and one for the signals."""
    personal = any(shelf in PERSONAL for shelf in shelves)

    def fit() -> dict[str, Model]:
        seed = shop.config.index.seed
        timeline = timeline_of(log.of_some_customers(_MOST_FITTED_EVENTS, seed))
        return fit_models(timeline, shop, shelves, advance)

    finish, models = side_by_side(lambda: begin_signals(timeline_of(log), shop, personal), fit)
    signals = finish()
    advance(1)
    return Ranking(signals, models)


def fit_models(
    timeline: Timeline, shop: Shop, shelves: Sequence[Shelf], advance: Callable[[int], None]
) -> dict[str, Model]:
    # The build's own lists know what is held out.
    shop, seed = shop._replace(has_users_graph=False), shop.config.index.seed
    personal = any(shelf in PERSONAL for shelf in shelves)
    held = held_out(timeline, np.random.default_rng(seed))
    if held.all() or len(np.unique(timeline.log.customer[held])) < _FEWEST_HELD_CUSTOMERS:
        return {shelf: fixed_blend(shelf) for shelf in shelves}
    earlier = timeline.take(~held)
    signals, log = make_signals(earlier, shop, personal), earlier.log
    if earlier.ratings is not None:
        log = replace(log, kind="ratings", value=earlier.ratings)
    # An item that is known only for selling after the cut would give the answer away.
    allowed = Allowed(signals, np.bincount(log.item, minlength=len(shop.categories)) > 0)

    def fit(shelf: Shelf) -> Model:
        def plain(queries: list[Query], k: int) -> list[Rows]:
            score = PlainScore(log, shop, relation_of(shelf))
            return [score.rank(shelf, query, k, allowed.mask) for query in queries]

        release_freed_memory()
        queries = held_queries(timeline, held, shelf, np.random.default_rng(seed))
        model = fit_shelf(signals, shelf, queries, allowed, plain, seed, len(log))
        advance(1)
        return model

    return {shelf: fit(shelf) for shelf in shelves}
