"""Refuses a query that is malformed, past a limit, or not the caller's to ask."""

import math
from collections.abc import Collection, Sequence
from dataclasses import fields
from numbers import Integral, Number, Real
from operator import attrgetter
from typing import get_args

from alsobought.api import limits
from alsobought.api.queries import Boost, CartItem, Filter, ItemDescription, Mode, Query
from alsobought.engine.queries import Access
from alsobought.engine.recipes import RECIPES, needs_subject, subject_fields
from alsobought.errors import ForbiddenError, InvalidRequestError

MAX_COLUMNS = 500
_MODES = get_args(Mode)
_WHOLE_NUMBERS, _REAL_NUMBERS, _NUMBERS = (int, Integral), (float, Real), (float, int, Number)
_FILTER_LISTS = "categories", "exclude_categories", "brands", "allow_items", "exclude_items"
_VISITOR_FIELDS = "cart", "viewed", "user_id"

LOOKUP_FIELDS = "shelf", "item_id", "k", "fallbacks", "columns"
_options = attrgetter(*(each.name for each in fields(Query) if each.name not in LOOKUP_FIELDS))
_DEFAULT_OPTIONS = _options(Query())


def is_lookup(query: Query) -> bool:
    """Whether it asks for an item's usual shelf: all other fields, new ones too, are unset."""
    return bool(_options(query) == _DEFAULT_OPTIONS)


def check_query(query: Query) -> None:
    if not isinstance(query, Query):
        raise InvalidRequestError('give a Query, such as Query("similar", "p1")')
    if not (isinstance(query.k, _WHOLE_NUMBERS) and 1 <= query.k <= limits.MAX_K):
        raise InvalidRequestError(f"k is {query.k!r}; give a whole number from 1 to {limits.MAX_K}")
    if query.mode not in _MODES:
        raise InvalidRequestError(f"mode must be one of {', '.join(_MODES)}")
    if not (isinstance(query.shelf, str) and query.shelf in RECIPES):
        raise InvalidRequestError(f"shelf must be one of {', '.join(RECIPES)}")
    _check_subject(query)
    novelty = query.novelty
    if novelty is not None and not (isinstance(novelty, _NUMBERS) and 0 <= novelty <= 1):
        raise InvalidRequestError(f"novelty is {novelty!r}; give a number from 0 to 1")
    for cap in query.max_per_category, query.max_per_brand:
        if cap is not None and not (isinstance(cap, _NUMBERS) and cap >= 0):
            raise InvalidRequestError(
                "max_per_category and max_per_brand must be 0 (no cap) or more"
            )
    if query.columns:
        check_texts("columns", query.columns, MAX_COLUMNS)
    if query.filter is not None:
        _check_filter(query.filter)
    if query.boosts:
        _check_boosts(query.boosts)
    if query.description is not None:
        _check_description(query.item_id, query.description)


def check_batch(queries: Sequence[Query], most: int, what: str) -> None:
    check_list_of(Query, queries, '[Query("similar", "p1")]')
    check_count(what, len(queries), most)
    sizes = [query.k for query in queries]
    results = sum([k for k in sizes if isinstance(k, _WHOLE_NUMBERS) and 0 < k <= limits.MAX_K])
    check_count("the sum of k", results, limits.MAX_BATCH_RESULTS)


def check_list_of(kind: type, values: object, example: str) -> None:
    if not (isinstance(values, Collection) and all(isinstance(each, kind) for each in values)):
        raise InvalidRequestError(f"give a list of {kind.__name__}, such as {example}")


def check_keyless(queries: Sequence[Query], access: Access) -> None:
    """Anyone can send a request without a key, so its work must stay near that of a real page."""
    if access.histories:
        return
    if len(queries) == 1 and queries[0].k <= limits.KEYLESS_K and is_lookup(queries[0]):
        return
    sizes = [max(query.k, 0) for query in queries]
    searches = [query for query in queries if not is_lookup(query)]
    explained = sum(max(query.k, 0) for query in searches if query.explain)
    boosts = sum(len(query.boosts) for query in searches)
    filters = [conditions for query in searches for conditions in _filters(query)]
    for what, count, most in (
        ("k", max(sizes, default=0), limits.KEYLESS_K),
        ("the number of shelves", len(queries), limits.KEYLESS_SHELVES),
        ("the sum of k", sum(sizes), limits.KEYLESS_RESULTS),
        ("the sum of k with `explain`", explained, limits.KEYLESS_EXPLAINED),
        (
            "the number of shelves with a cart, a filter or other options",
            len(searches),
            limits.KEYLESS_SEARCHES,
        ),
        (
            f"the number of cart items and viewed items "
            f"(×{limits.SLOW_CART_FACTOR} with a dislike or a `mode`)",
            sum(map(_cart_size, searches)),
            limits.KEYLESS_CART_ITEMS,
        ),
        ("the number of boosts", boosts, limits.KEYLESS_BOOSTS),
        (
            "the number of conditions on columns",
            sum(len(each.attributes) + len(each.same_as_viewed) for each in filters),
            limits.KEYLESS_FILTER_CONDITIONS,
        ),
        (
            "the number of values in filters",
            sum(map(_filter_size, filters)),
            limits.KEYLESS_FILTER_VALUES,
        ),
    ):
        if count > most:
            raise ForbiddenError(
                f"{what} is {count:,}, and without the API key at most {most:,}; "
                "ask for less, or send the key"
            )


def _filters(query: Query) -> list[Filter]:
    """Its own, and those that say what it boosts. Both read columns in the same way."""
    boosted = [conditions for boost in query.boosts for conditions in boost.filters()]
    return [query.filter, *boosted] if query.filter else boosted


def _cart_size(query: Query) -> int:
    slow = query.mode != "auto" or any(line.weight < 0 for line in query.cart)
    return (len(query.cart) + len(query.viewed)) * (limits.SLOW_CART_FACTOR if slow else 1)


def _filter_size(conditions: Filter) -> int:
    lists = [getattr(conditions, name) or () for name in _FILTER_LISTS]
    return sum(map(len, lists)) + sum(len(each.values) for each in conditions.attributes)


def check_count(what: str, count: int, most: int) -> None:
    if count > most:
        raise InvalidRequestError(f"{what} is {count:,}, over the limit of {most:,}; send less")


def check_columns(
    query: Query, access: Access, public: Collection[str], present: Collection[str]
) -> None:
    """A caller without a key gets one answer for a private column and for one that is absent."""
    for name in _columns_used(query, present):
        if "," in name and name not in (present if access.private_columns else public):
            raise InvalidRequestError(
                f"{shorten(name)} is not one column; name each on its own, as in "
                "columns=title&columns=price"
            )
        if not access.private_columns and name not in public:
            raise ForbiddenError(
                f"{shorten(name)} is not a public column; send the API key, or use one of: "
                + ", ".join(column for column in public if column in present)
            )
        if name not in present:
            visible = (column for column in present if access.private_columns or column in public)
            raise InvalidRequestError(
                f"the catalog has no column {shorten(name)}; it has: {', '.join(visible) or 'none'}"
            )


def shorten(text: str) -> str:
    """A caller's text, quoted and short enough for an error message."""
    return repr(text if len(text) <= 100 else text[:100] + "…")


def parse_number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InvalidRequestError(f"{name} holds numbers, and {shorten(text)} is not one") from None


def _columns_used(query: Query, present: Collection[str]) -> list[str]:
    names = [name for name in query.columns if name != "*"] if query.columns else []
    if description := query.description:
        names += description.attributes
    for conditions in _filters(query) if query.filter or query.boosts else ():
        names += [*conditions.same_as_viewed, *(each.name for each in conditions.attributes)]
        if conditions.categories or conditions.exclude_categories:
            names.append("category")
        if conditions.brands:
            names.append("brand")
        if conditions.min_price is not None or conditions.max_price is not None:
            names.append("price")
    # The rest are simply ignored where the catalog lacks their column.
    if query.max_per_category and "category" in present:
        names.append("category")
    if query.max_per_brand and "brand" in present:
        names.append("brand")
    for name in ("title", "category", "brand", "price") if description else ():
        if getattr(description, name) and name in present:
            names.append(name)
    return names


def _check_subject(query: Query) -> None:
    """A shelf is about one item, or the shop, or a visitor: their cart, views and history."""
    needed = RECIPES[query.shelf].subject
    has_item = bool(query.item_id) or query.description is not None
    if has_item and needed == "item_id" and not (query.cart or query.user_id or query.viewed):
        if not isinstance(query.item_id, str):
            raise InvalidRequestError(f"ids are text; write item_id as '{query.item_id}'")
        return
    given = ["item_id"] * has_item + [name for name in _VISITOR_FIELDS if getattr(query, name)]
    if needed not in given and needs_subject(query):
        raise InvalidRequestError(f"the {query.shelf} shelf needs {needed}, and it is empty")
    if extra := [name for name in given if name not in subject_fields(query.shelf)]:
        raise InvalidRequestError(f"the {query.shelf} shelf takes no {extra[0]}; leave it out")
    check_count("the number of cart items", len(query.cart), limits.MAX_CART_ITEMS)
    if query.viewed:
        check_texts("viewed", query.viewed, limits.MAX_VIEWED_ITEMS)
    check_id(query.user_id)
    most = limits.MAX_CART_WEIGHT
    for line in query.cart:
        if not isinstance(line, CartItem):
            raise InvalidRequestError('write a cart as [CartItem("p1")], or call for_cart(["p1"])')
        check_id(line.item_id)
        if not (isinstance(line.weight, _NUMBERS) and abs(line.weight) <= most):
            raise InvalidRequestError(f"a cart weight must be a number within ±{most:,.0f}")
    if query.filter and query.filter.same_as_viewed:
        raise InvalidRequestError(f"same_as_viewed needs a viewed item; {query.shelf} has none")


def check_id(id_: object) -> None:
    if not isinstance(id_, str):
        raise InvalidRequestError("ids are text; write them in quotes")


def _check_list(name: str, values: Sequence[object], most: int) -> None:
    if isinstance(values, str):
        raise InvalidRequestError(f"{name} is a list; wrap a single value in one")
    check_count(f"the length of {name}", len(values), most)


def check_texts(name: str, values: Sequence[object], most: int) -> None:
    _check_list(name, values, most)
    for kind in set(map(type, values)):
        if not issubclass(kind, str):
            raise InvalidRequestError(f"{name} is a list of text; write each value in quotes")


def _check_filter(conditions: Filter) -> None:
    if not isinstance(conditions, Filter):
        raise InvalidRequestError('filter is a Filter; write Filter(brands=["Acme"])')
    for name in _FILTER_LISTS:
        if values := getattr(conditions, name):
            check_texts(name, values, limits.MAX_FILTER_VALUES)
    _check_list("attributes", conditions.attributes, limits.MAX_FILTER_CONDITIONS)
    if conditions.same_as_viewed != ():
        check_texts("same_as_viewed", conditions.same_as_viewed, limits.MAX_FILTER_CONDITIONS)
    _check_range("price", conditions.min_price, conditions.max_price)
    for condition in conditions.attributes:
        name = shorten(condition.name)
        check_texts(f"the values of {name}", condition.values, limits.MAX_FILTER_VALUES)
        _check_range(name, condition.min, condition.max)
        if not condition.values and condition.min is None and condition.max is None:
            raise InvalidRequestError(f"the filter on {name} needs values, min or max")


def _check_boosts(boosts: Sequence[Boost]) -> None:
    check_list_of(Boost, boosts, '[Boost(2, brands=["Acme"])]')
    check_count("the number of boosts", len(boosts), limits.MAX_REQUEST_BOOSTS)
    for boost in boosts:
        if not (isinstance(boost.factor, Real) and 0 < float(boost.factor) <= limits.MAX_BOOST):
            raise InvalidRequestError(f"a boost's factor is above 0 and up to {limits.MAX_BOOST}")
        check_texts("items", boost.items, limits.MAX_FILTER_VALUES)
        _check_list("attributes", boost.attributes, limits.MAX_FILTER_CONDITIONS)
        if not (filters := boost.filters()):
            raise InvalidRequestError("a boost needs items, categories, brands or attributes")
        for conditions in filters:
            _check_filter(conditions)


def _check_range(name: str, low: float | None, high: float | None) -> None:
    for end in low, high:
        if end is not None and (not isinstance(end, _REAL_NUMBERS) or end != end):
            raise InvalidRequestError(f"the bounds of {name} must be numbers")
    if not (-math.inf if low is None else low) <= (math.inf if high is None else high):
        raise InvalidRequestError(f"the range of {name} is {low} to {high}; put the lower first")


def _check_description(item_id: str, description: ItemDescription) -> None:
    if not isinstance(description, ItemDescription):
        raise InvalidRequestError('write description as ItemDescription(title="Red mug")')
    texts = [item_id, description.title, description.category, description.brand]
    texts += description.attributes.values()
    if not all(isinstance(text, str) for text in texts):
        raise InvalidRequestError("write the description's values in quotes, all but its price")
    characters = sum(map(len, texts))
    check_count("the description's length", characters, limits.MAX_DESCRIPTION_CHARACTERS)
    numbers = description.price or 0, *description.vector
    if not all(isinstance(number, _NUMBERS) and abs(number) < 1e18 for number in numbers):
        raise InvalidRequestError("the description's price and vector must be finite numbers")
