"""Remembers the shelves that product pages ask for again and again."""

import time
from weakref import WeakKeyDictionary

from alsobought.engine.queries import Access, Query
from alsobought.engine.results import Shelf, new_response_id
from alsobought.engine.shelving import Engine

_MOST_K, _MOST_COLUMNS = 24, 8


class ShelfCache:
    """Plain `auto` item shelves, by engine: a new snapshot or a live change starts it afresh.

    Answers share their lists of items, so this suits callers that only send them on.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._shelves: WeakKeyDictionary[Engine, dict[object, Shelf]] = WeakKeyDictionary()

    def shelf(self, engine: Engine, query: Query, access: Access) -> Shelf:
        if not _is_plain(query):
            return engine.shelf(query, access)
        start = time.perf_counter_ns()
        shelves = self._shelves.get(engine) or self._shelves.setdefault(engine, {})
        key = query.shelf, query.item_id, query.k, tuple(query.columns), access.private_columns
        if (known := shelves.get(key)) is None:
            if len(shelves) >= self._size:
                # Busy pages are back in at once, and a hit has no order to keep up.
                shelves.clear()
            known = shelves[key] = engine.shelf(query, access)
            return known
        micros = (time.perf_counter_ns() - start) // 1000
        response_id = new_response_id()
        return Shelf(known.items, response_id, known.snapshot, known.tier, known.path, [], micros)


def _is_plain(query: Query) -> bool:
    return (
        query.mode == "auto"
        and query.fallbacks
        and query.k <= _MOST_K
        and len(query.columns) <= _MOST_COLUMNS
        and query.max_per_category is query.max_per_brand is query.novelty is None
        and not (query.filter or query.explain or query.description or query.cart or query.user_id)
    )
