"""What is known of the visitor: the open page, the cart, the views and the history, as rows."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.api.queries import ShelfName
from alsobought.api.results import ColumnValue
from alsobought.compute.arrays import Doubles, Floats, Rows, read_only
from alsobought.compute.top_k import NO_ROWS
from alsobought.data.cells.text import erasure_key, read_id
from alsobought.data.dataset import EventType
from alsobought.engine.catalog import ItemTable
from alsobought.errors import NotFoundError
from alsobought.models.neighbours.recency import view_weights
from alsobought.retrieval.attributes import QueryItem
from alsobought.store.snapshots.contents import Histories

_NO_WEIGHTS, _NONE = np.empty(0), np.empty(0, np.int32)
NO_HISTORY = "this user has no history; ask for the cart or session shelf"
# Beside what a shelf is about, each other part of the context has this share of its weight.
_SIDE_SHARE = 0.5


class DescribedItem(NamedTuple):
    """An item that is known only from the request."""

    item_id: str
    values: dict[str, str | float]
    encoded: QueryItem


class History(NamedTuple):
    """One user's part of `CustomerEvents`, oldest first."""

    rows: Rows
    types: NDArray[np.uint8]
    times: NDArray[np.uint32]
    values: Floats


@dataclass(slots=True)
class Context:
    """The first five fields sum up the open page, the cart, the session and the history."""

    sources: Rows
    """The items with behaviour to go by: distinct, and for a user latest first."""
    weights: Doubles
    liked: Rows
    """The items whose blocks apply."""
    excluded: Rows
    """Ascending and read-only: the items that are not recommended back."""
    lead: int | None
    """The item whose attributes stand for all: the viewed one, or else the most liked."""
    viewed: int | DescribedItem | None = None
    """The item whose page is open now."""
    cart: Mapping[int, float] | None = None
    """The weight of each row that is in the cart now."""
    history: History | None = None
    """Where the snapshot was stored without events, it has one purchase of each item."""
    session: Rows | None = None
    """The rows that the visitor has looked at, oldest first."""
    only: Rows | None = None
    """Ascending: if set, no other item may be shown."""
    unknown_ids: tuple[str, ...] = ()
    filled_as: ShelfName | None = None
    """For `for_you`: the shelf whose models suit what is known."""
    may_refuse: bool = False
    """Whether a cap or a veto may refuse some of a model's results."""

    def viewed_value(self, items: ItemTable, column: str) -> ColumnValue | None:
        if isinstance(self.viewed, DescribedItem):
            return self.viewed.values.get(column)
        return None if self.viewed is None else items.value(column, self.viewed)


def cart_context(cart: Mapping[int, float], built: int) -> Context:
    """Rows from `built` on are newer than the build, and have no behaviour."""
    rows = sorted(cart)
    sources, weights = np.array(rows, np.int32), np.array([cart[row] for row in rows])
    excluded, lead = read_only(sources, np.int32), _most_liked(sources, weights)
    liked = sources if min(cart.values()) > 0 else sources[weights > 0]
    if (count := bisect_left(rows, built)) < len(rows):
        sources, weights = sources[:count], weights[:count]
    return Context(sources, weights, liked, excluded, lead, cart=cart)


def session_context(viewed: Sequence[int], built: int, include_viewed: bool) -> Context:
    recent = cart_context(view_weights(viewed), built)
    distinct = read_only(sorted(set(viewed)), np.int32)
    excluded, session = NO_ROWS if include_viewed else distinct, np.array(viewed, np.int32)
    return Context(recent.sources, recent.weights, distinct, excluded, viewed[-1], session=session)


def user_context(histories: Histories, user_id: str, include_owned: bool, most: int) -> Context:
    user, entries = find_user(histories, user_id)
    rows, weights = histories.items[entries], histories.values[entries].astype(np.float64)
    if not weights.any():
        # All ratings are equal, so none is a dislike.
        weights[:] = 1
    owned = read_only([] if include_owned else np.sort(histories.owned_items(entries)), np.int32)
    liked, lead = rows[weights > 0], _most_liked(rows, weights)
    if log := histories.events:
        own = slice(*log.offsets[user : user + 2].tolist())
        history = History(log.items[own], log.types[own], log.times[own], log.values_of(own))
    else:
        types, places = np.full(len(rows), EventType.PURCHASE, np.uint8), np.arange(len(rows))
        values = histories.values[entries][::-1]
        history = History(rows[::-1], types, places.astype(np.uint32), values)
    return Context(rows[:most].copy(), weights[:most], liked, owned, lead, history=history)


def find_user(histories: Histories, user_id: str) -> tuple[int, slice]:
    """The user's number, and their entries in `histories`."""
    ids = histories.user_ids
    # A customer whom the log spells in several ways is stored under their key.
    for spelling in dict.fromkeys([read_id(user_id), erasure_key(user_id)]):
        user = bisect_left(ids, spelling, key=lambda stored: stored.as_py())
        if user < len(ids) and ids[user].as_py() == spelling:
            return user, slice(*histories.offsets[user : user + 2].tolist())
    raise NotFoundError(NO_HISTORY)


def empty_context(viewed: DescribedItem | None = None) -> Context:
    return Context(_NONE, _NO_WEIGHTS, _NONE, NO_ROWS, None, viewed)


def joined_context(subject: Context, sides: Iterable[Context]) -> Context:
    """Several parts as one context. What the shelf is about weighs most, however long they are."""
    whole, share = replace(subject), _SIDE_SHARE * (np.abs(subject.weights).sum() or 1)
    rows, weights = [subject.sources], [subject.weights]
    for side in sides:
        rows.append(side.sources)
        weights.append(side.weights * share / (np.abs(side.weights).sum() or 1))
        whole.liked = np.union1d(whole.liked, side.liked)
        whole.excluded = read_only(np.union1d(whole.excluded, side.excluded), np.int32)
        for name in "lead", "cart", "history", "session":
            if getattr(whole, name) is None:
                setattr(whole, name, getattr(side, name))
    whole.sources, places = np.unique(np.concatenate(rows), return_inverse=True)
    whole.weights = np.bincount(places, np.concatenate(weights)).astype(np.float64)
    return whole


def _most_liked(rows: Rows, weights: Doubles) -> int | None:
    place = weights.argmax()
    return int(rows.item(place)) if weights.item(place) > 0 else None
