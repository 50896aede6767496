"""What a shelf is about: the viewed item, the cart or the user, as rows and weights."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from alsobought.data.tables import Catalog
from alsobought.engine.filters import parse_number
from alsobought.engine.items import ItemTable
from alsobought.engine.queries import CartItem, ItemDescription
from alsobought.engine.validation import shorten
from alsobought.errors import InvalidRequestError, NotFoundError
from alsobought.retrieval.attributes import Probe
from alsobought.similarity.compiled import Doubles, Rows, frozen
from alsobought.similarity.features import Encoding, encode
from alsobought.store.snapshot import Histories

_ONE = np.ones(1)
NO_HISTORY = "this user has no history; ask for the cart shelf of their session"


@dataclass(slots=True)
class Subject:
    sources: Rows
    """The items with behaviour to go by: distinct, and for a user latest first."""
    weights: Doubles
    liked: Rows
    """The items whose blocks apply."""
    own: Rows
    """Ascending and read-only: the items that are not recommended back."""
    lead: int | None
    """The item whose attributes stand for all: the viewed one, or else the most liked."""
    viewed: tuple[ItemTable, int] | None = None
    """On an item's page, the table and row that describe it."""
    described: Probe | None = None
    unknown_ids: list[str] = field(default_factory=list)


def listed_item(items: ItemTable, row: int) -> Subject:
    rows = np.array([row], np.int32)
    own = rows.view()
    own.setflags(write=False)
    if row >= items.built:
        return Subject(rows[:0], _ONE[:0], rows, own, row, (items, row))
    return Subject(rows, _ONE, rows, own, row, (items, row))


def described_item(
    items: ItemTable, encoding: Encoding, item_id: str, description: ItemDescription
) -> Subject:
    if len(description.vector) not in (0, encoding.vector_length):
        raise InvalidRequestError(
            f"the description's vector has {len(description.vector)} numbers, and the catalog's "
            f"have {encoding.vector_length}"
        )
    given: dict[str, str | float | None] = {
        name: parse_number(name, text) if items.is_numeric(name) else text
        for name, text in description.attributes.items()
    }
    for name in ("title", "category", "brand"):
        given[name] = getattr(description, name) or given.get(name)
    if description.price is not None:
        given["price"] = float(description.price)
    columns = {name: [value] for name, value in given.items() if value not in (None, "")}
    vectors = np.array([description.vector], np.float32) if description.vector else None
    catalog = Catalog(pd.DataFrame({**columns, "item_id": [item_id]}), vectors=vectors)
    table = ItemTable(catalog, items.tree)
    none = np.empty(0, np.int32)
    probe = Probe(encode(catalog, table.categories, encoding), 0)
    return Subject(none, np.empty(0), none, frozen(none, np.int32), None, (table, 0), probe)


def cart(items: ItemTable, lines: tuple[CartItem, ...]) -> Subject:
    """Lines for one product, or for its variants, add up."""
    totals: dict[int, float] = {}
    unknown = []
    for line in lines:
        if (row := items.rows.get(line.item_id)) is None:
            unknown.append(line.item_id)
        else:
            totals[row] = totals.get(row, 0.0) + line.weight
    if not totals:
        raise NotFoundError(f"no item of the cart is known, such as {shorten(unknown[0])}")
    rows = sorted(totals)
    sources, weights = np.array(rows, np.int32), np.array([totals[row] for row in rows])
    built, liked = bisect_left(rows, items.built), sources[weights > 0]
    own, lead = frozen(sources, np.int32), _most_liked(sources, weights)
    return Subject(sources[:built], weights[:built], liked, own, lead, unknown_ids=unknown)


def _most_liked(rows: Rows, weights: Doubles) -> int | None:
    place = weights.argmax()
    return int(rows[place]) if weights[place] > 0 else None


def find_user(histories: Histories, user_id: str) -> tuple[int, slice]:
    """The user's number, and their entries in `histories`."""
    ids = histories.user_ids
    user = bisect_left(ids, user_id, key=lambda stored: stored.as_py())
    if user == len(ids) or ids[user].as_py() != user_id:
        raise NotFoundError(NO_HISTORY)
    return user, slice(*histories.offsets[user : user + 2].tolist())


def user(histories: Histories, user_id: str, include_owned: bool, most: int) -> Subject:
    _, entries = find_user(histories, user_id)
    rows, weights = histories.items[entries], histories.values[entries].astype(np.float64)
    if not weights.any():
        # All ratings are equal, so none is a dislike.
        weights[:] = 1
    own = frozen([] if include_owned else np.sort(rows), np.int32)
    return Subject(
        rows[:most].copy(), weights[:most], rows[weights > 0], own, _most_liked(rows, weights)
    )
