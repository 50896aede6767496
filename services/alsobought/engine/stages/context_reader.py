"""Turns the ids that a query names into its context, or says why it cannot."""

from collections.abc import Container

import numpy as np

from alsobought.api.queries import ItemDescription, Query, ShelfName
from alsobought.compute.arrays import read_only
from alsobought.compute.top_k import NO_ROWS
from alsobought.config.scoring import RelationName
from alsobought.data.cells.text import erasure_key
from alsobought.engine.catalog import ItemTable
from alsobought.engine.queries import FULL_ACCESS, Access
from alsobought.engine.recipes import RECIPES
from alsobought.engine.stages.context import (
    NO_HISTORY,
    Context,
    DescribedItem,
    cart_context,
    empty_context,
    find_user,
    joined_context,
    session_context,
    user_context,
)
from alsobought.engine.stages.visit import Visit
from alsobought.engine.validation import parse_number, shorten
from alsobought.errors import ForbiddenError, InvalidRequestError, NotBuiltError, NotFoundError
from alsobought.models.attributes.features import encode_one
from alsobought.retrieval.attributes import QueryItem
from alsobought.store.snapshots.contents import Histories, Snapshot

_ONE = np.ones(1)
_SHELF_ABOUT: dict[str, ShelfName] = {"viewed": "session", "cart": "cart", "user_id": "user"}
# The shelves that go by a visitor's recorded steps, and those that go by their user's history.
_BY_STEPS = "session", "for_you"
_BY_HISTORY = *_BY_STEPS, "user", "buy_again"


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
            raise NotFoundError(NO_HISTORY)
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
            return empty_context(described)
        row = self.row(query.item_id)
        rows, excluded = self._rows[row : row + 1], self._read_only_rows[row : row + 1]
        if row >= self._items.built:
            return Context(rows[:0], _ONE[:0], rows, excluded, row, row)
        return Context(rows, _ONE, rows, excluded, row, row)

    def _visitor(self, query: Query, access: Access, visit: Visit | None) -> Context:
        """Whatever is known of the cart, the session and the user, as one context."""
        if query.shelf == "recently_viewed":
            context = self._views([*(visit.views() if visit else ()), *query.viewed])
        elif parts := self._parts(query, access, visit):
            subject = RECIPES[query.shelf].subject
            main = subject if subject in parts else next(iter(parts))
            context = parts.pop(main)
            context = joined_context(context, parts.values()) if parts else context
            context.filled_as = _SHELF_ABOUT[main] if subject == "visitor" else None
        elif RECIPES[query.shelf].subject in ("visitor", "shop"):
            context = empty_context()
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
        context = empty_context()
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


def _nothing_to_go_by(query: Query) -> NotFoundError:
    if query.cart or query.viewed:
        what, first = (
            ("cart", query.cart[0].item_id) if query.cart else ("session", query.viewed[0])
        )
        return NotFoundError(f"no item of the {what} is known, such as {shorten(first)}")
    return NotFoundError(f"too little is known of this visitor for {query.shelf}; ask for for_you")
