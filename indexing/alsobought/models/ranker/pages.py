"""`together` depends on one item alone, so its pages are ranked when the snapshot is built."""

import numpy as np

from alsobought.compute.arrays import Floats, Rows
from alsobought.compute.boxes import Box
from alsobought.compute.kernels import gil_holding_kernel
from alsobought.compute.parallel import in_blocks
from alsobought.compute.top_k import ALLOW_ALL, NO_BOOSTS, NO_ROWS, top_k
from alsobought.models.ranker.complements import Complements, is_same_kind, take_turns, tie
from alsobought.models.ranker.context import Origin, context_of
from alsobought.models.ranker.duplicates import thin
from alsobought.models.ranker.features import Grounds
from alsobought.models.ranker.lists import Lists, lists_of, stack
from alsobought.models.ranker.ranker import Allowed, Ranker, ScoredRows
from alsobought.models.ranker.tally import places_among

PAGE_LENGTH, _SPARE, _BLOCK = 40, 8, 1024


def rank_page(ranker: Ranker, row: int, allowed: Allowed, exact: bool = False) -> ScoredRows:
    """Best first."""
    context, complements = context_of([row], Origin.CART), allowed.complements
    more = complements.value.proposals(row)
    found = ranker.candidates(context, allowed, context.rows, exact=exact, more=more)
    _arrange(complements, int(row), found.rows, found.scores, found.columns)
    return ranker.best(found.scored(), PAGE_LENGTH)


def rank_pages(ranker: Ranker, rows: Rows, allowed: Allowed) -> tuple[Lists, Grounds]:
    """A list for each of `rows`, and the grounds of its entries."""

    def work(start: int, stop: int) -> tuple[Lists, Grounds]:
        keys, scores, grounds = zip(
            *(rank_page(ranker, row, allowed) for row in rows[start:stop].tolist()), strict=True
        )
        lists = lists_of(list(map(len, keys)), np.concatenate(keys), np.concatenate(scores))
        return lists, np.concatenate(grounds)

    blocks = list(in_blocks(work, len(rows), _BLOCK))
    grounds = np.concatenate([np.empty(0, np.uint8), *(grounds for _, grounds in blocks)])
    return stack(lists for lists, _ in blocks), grounds


@gil_holding_kernel
def _arrange(box: Box[Complements], row: int, rows: Rows, scores: Floats, features: Floats) -> None:
    """Turns the ranker's `scores` into the page's. What cannot be on it gets 0."""
    items, partners, _, is_narrow, telling_score = box.value
    ties = tie(items.records, partners, telling_score, row, rows, scores, features)
    best, values = top_k(rows, scores, len(rows), ALLOW_ALL, NO_ROWS, NO_BOOSTS)
    # Thinning compares every pair, so it gets few more than a page, and not all of one kind.
    same_kind, kept, own = np.zeros(len(rows), np.bool_), 0, 0
    for rank, place in enumerate(places_among(rows, best)):
        if kept < PAGE_LENGTH + _SPARE:
            same_kind[place] = is_same_kind(items, is_narrow, row, best[rank])
            own += same_kind[place]
            best[kept], values[kept] = best[rank], values[rank]
            kept += not same_kind[place] or own <= PAGE_LENGTH // 2
    given = np.empty(1, np.int32)
    given[0] = row
    thin(items, given, best[:kept], values[:kept], len(rows))
    best, values = top_k(best[:kept], values[:kept], len(rows), ALLOW_ALL, NO_ROWS, NO_BOOSTS)
    places = places_among(rows, best)
    scores[:] = 0
    for rank, place in enumerate(places):
        scores[place] = values[rank]
    take_turns(scores, places, same_kind, ties)
