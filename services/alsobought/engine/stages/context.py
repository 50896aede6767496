"""What is known of the visitor: the open page, the cart, the views and the history, as rows."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alsobought.api.queries import ItemDescription, Query, ShelfName
from alsobought.api.results import ColumnValue
from alsobought.compute.arrays import Doubles, Floats, Rows, read_only
from alsobought.compute.top_k import NO_ROWS
from alsobought.config.scoring import RelationName
from alsobought.data.cells.text import erasure_key, read_id
from alsobought.data.dataset import EventType
from alsobought.engine.catalog import ItemTable
from alsobought.engine.queries import FULL_ACCESS, Access
from alsobought.engine.recipes import RECIPES
from alsobought.engine.stages.visit import Visit
from alsobought.engine.validation import parse_number, shorten
from alsobought.errors import ForbiddenError, InvalidRequestError, NotBuiltError, NotFoundError
from alsobought.models.attributes.features import encode_one
from alsobought.models.neighbours.recency import view_weights
from alsobought.retrieval.attributes import QueryItem
from alsobought.store.snapshots.contents import Histories, Snapshot

_ONE, _NONE = np.ones(1), np.empty(0, np.int32)
_NO_HISTORY = "this user has no history; ask for the cart or session shelf"
# Beside what a shelf is about, each other part of the context has this share of its weight.
_SIDE_SHARE = 0.5
_SHELF_ABOUT: dict[str, ShelfName] = {"viewed": "session", "cart": "cart", "user_id": "user"}
# The shelves that go by a visitor's recorded steps, and those that go by their user's history.
_BY_STEPS = "session", "for_you"
_BY_HISTORY = *_BY_STEPS, "user", "buy_again"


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


class ContextReader:
    """Looks up the ids that a query names."""

    def __init__(self, snapshot: Snapshot, items: ItemTable, erased_users: Container[str]) -> None:
        self._contents, self._report = snapshot.contents, snapshot.manifest.report
        self._items, self._erased = items, erased_users
        # A slice of these takes less time to make than a new array of one row.
        self._rows = np.arange(len(items), dtype=np.int32)
        self._read_only_rows = read_only(self._rows, np.int32)

    def read(self, query: Query, access: Access, visit: Visit | None = None) -> Context:
        is_item = query.item_id or query.description
        context = self._item(query) if is_item else self._visitor(query, access, visit)
        if visit and (bought := self._items.known_rows(visit.bought(query))):
            context.excluded = read_only(np.union1d(context.excluded, bought), np.int32)
        return context

    def row(self, item_id: str) -> int:
        if (row := self._items.rows.get(item_id)) is not None:
            return row
        if item_id in self._report.read.set_aside:
            raise NotFoundError(f"item {shorten(item_id)} was set aside as not a product")
        raise NotFoundError(
            f"item {shorten(item_id)} is not in the snapshot; check its id, or describe it"
        )

    def histories(self, access: Access, user_id: str | None = None) -> Histories:
        require_histories(access)
        if user_id is not None and erasure_key(user_id) in self._erased:
            raise NotFoundError(_NO_HISTORY)
        if self._contents.histories is None:
            raise not_built("users")
        return self._contents.histories

    @property
    def knows_purchases(self) -> bool:
        """Not in a snapshot stored without events, if its log had several types of them."""
        if (histories := self._contents.histories) is None:
            return False
        typed = self._report.kind == "events" and "event" in self._report.read.columns
        return histories.events is not None or not typed

    def user_ids(self, among_first: int | None) -> list[str]:
        ids: list[str] = self.histories(FULL_ACCESS).user_ids[:among_first].to_pylist()
        return [id_ for id_ in ids if erasure_key(id_) not in self._erased] if self._erased else ids

    def _item(self, query: Query) -> Context:
        if query.description and query.item_id not in self._items.rows:
            described = self._describe(query.item_id, query.description)
            return Context(_NONE, _ONE[:0], _NONE, NO_ROWS, None, described)
        row = self.row(query.item_id)
        rows, excluded = self._rows[row : row + 1], self._read_only_rows[row : row + 1]
        if row >= self._items.built:
            return Context(_NONE, _ONE[:0], rows, excluded, row, row)
        return Context(rows, _ONE, rows, excluded, row, row)

    def _visitor(self, query: Query, access: Access, visit: Visit | None) -> Context:
        """Whatever is known of the cart, the session and the user, as one context."""
        if query.shelf == "recently_viewed":
            context = self._views([*(visit.views() if visit else ()), *query.viewed])
        elif parts := self._parts(query, access, visit):
            subject = RECIPES[query.shelf].subject
            main = subject if subject in parts else next(iter(parts))
            context = parts.pop(main)
            context = _joined(context, parts.values()) if parts else context
            context.filled_as = _SHELF_ABOUT[main] if subject == "visitor" else None
        elif RECIPES[query.shelf].subject in ("visitor", "shop"):
            context = _nothing_known()
        else:
            raise _nothing_to_go_by(query)
        if query.shelf == "buy_again" and context.only is None:
            context.only = NO_ROWS
        named = *(line.item_id for line in query.cart), *query.viewed
        context.unknown_ids = tuple(id_ for id_ in named if id_ not in self._items.rows)
        return context

    def _parts(self, query: Query, access: Access, visit: Visit | None) -> dict[str, Context]:
        """By the field of `Query`, the one that tells most about the present moment first."""
        parts: dict[str, Context] = {}
        owned, user_id = query.include_owned or query.shelf == "buy_again", query.user_id
        if visit and query.shelf in _BY_HISTORY:
            user_id = visit.user_id or user_id
        user = missing = None
        try:
            user = self._user(user_id, query, access) if user_id else None
        except (NotFoundError, NotBuiltError) as error:
            missing = error.with_traceback(None)
        # A history tells more than the views of another day.
        steps = visit.steps(only_today=bool(user)) if visit and query.shelf in _BY_STEPS else []
        if viewed := self._items.known_rows([*steps, *query.viewed]):
            parts["viewed"] = session_context(viewed, self._items.built, owned)
        cart: dict[int, float] = {}
        for line in query.cart:
            if (row := self._items.rows.get(line.item_id)) is not None:
                # Lines for one product, or for its variants, add up.
                cart[row] = cart.get(row, 0.0) + line.weight
        if cart:
            parts["cart"] = cart_context(cart, self._items.built)
        if user:
            parts["user_id"] = user
        if missing and not parts and query.shelf != "for_you":
            raise missing
        return parts

    def _user(self, user_id: str, query: Query, access: Access) -> Context:
        # A user whom the query does not name is the visitor, who may know their own history.
        histories = self.histories(access if query.user_id else FULL_ACCESS, user_id)
        most = self._report.relations["users"].settings.max_group_items
        again = query.shelf == "buy_again"
        context = user_context(histories, user_id, query.include_owned or again, most)
        if again:
            if not self.knows_purchases:
                raise NotBuiltError("this snapshot cannot tell purchases from views; build again")
            _, entries = find_user(histories, user_id)
            disliked = histories.items[entries][histories.values[entries] < 0]
            owned = np.sort(histories.owned_items(entries))
            context.only = np.setdiff1d(owned, disliked, assume_unique=True)
        return context

    def _views(self, item_ids: list[str]) -> Context:
        context = _nothing_known()
        context.session = np.array(self._items.known_rows(item_ids), np.int32)
        context.only = read_only(np.unique(context.session), np.int32)
        return context

    def _describe(self, item_id: str, description: ItemDescription) -> DescribedItem:
        items, encoding = self._items, self._contents.attributes.encoding
        if len(description.vector) not in (0, encoding.vector_length):
            raise InvalidRequestError(
                f"the description's vector has {len(description.vector)} numbers, and the "
                f"catalog's have {encoding.vector_length}"
            )
        given: dict[str, str | float | None] = {
            name: parse_number(name, text) if items.is_numeric(name) else text
            for name, text in description.attributes.items()
        }
        for name in ("title", "category", "brand"):
            given[name] = getattr(description, name) or given.get(name)
        if description.price is not None:
            given["price"] = float(description.price)
        values = {name: value for name, value in given.items() if value is not None and value != ""}
        category = items.tree.nearest(str(values.get("category", "")))
        if category != items.tree.missing:
            values["category"] = items.tree.paths[category]
        features = encode_one(values, category, description.vector, encoding)
        return DescribedItem(item_id, values, QueryItem(features, 0))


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
    raise NotFoundError(_NO_HISTORY)


def require_histories(access: Access) -> None:
    if not access.histories:
        raise ForbiddenError("this reveals a user's history, so it needs the API key")


def not_built(relation: RelationName) -> NotBuiltError:
    needs = {"together": "events with order or session ids, and ", "users": "user ids, and "}
    return NotBuiltError(
        f"this snapshot has no `{relation}` relation; it needs {needs.get(relation, '')}"
        f"[relations.{relation}] left enabled"
    )


def shelf_not_built(shelf: ShelfName) -> NotBuiltError:
    if relations := RECIPES[shelf].relations:
        return not_built(relations[-1])
    return NotBuiltError(f"{shelf} needs the times of sales; build again from a log that has them")


def _nothing_known() -> Context:
    return Context(_NONE, _ONE[:0], _NONE, NO_ROWS, None)


def _nothing_to_go_by(query: Query) -> NotFoundError:
    if query.cart or query.viewed:
        what, first = (
            ("cart", query.cart[0].item_id) if query.cart else ("session", query.viewed[0])
        )
        return NotFoundError(f"no item of the {what} is known, such as {shorten(first)}")
    return NotFoundError(f"too little is known of this visitor for {query.shelf}; ask for for_you")


def _joined(subject: Context, sides: Iterable[Context]) -> Context:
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
