"""Reading query strings and JSON bodies. Only shapes are checked here; the engine checks values."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import GetPydanticSchema, TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from alsobought.api.queries import SHELF_NAMES, Boost, Query, ShelfName
from alsobought.engine.recipes import needs_subject, subject_fields
from alsobought.errors import InvalidRequestError

T = TypeVar("T")

MAX_PROBLEMS_SHOWN = 5
MAX_PROBLEMS_READ = 1_000

_FILTER_LISTS = (
    *("categories", "exclude_categories", "brands"),
    *("allow_items", "exclude_items", "same_as_viewed"),
)
FILTER_PARAMETERS = (*_FILTER_LISTS, "min_price", "max_price")
_LISTS = frozenset({*_FILTER_LISTS, "columns", "boosts", "cart", "viewed"})
_OPTIONS = (
    *("k", "mode", "columns", "explain", "fallbacks"),
    *("max_per_category", "max_per_brand", "novelty", "boosts", *FILTER_PARAMETERS),
    *("visitor_id", "user_token"),
)
_WITH_OWNED = "cart", "user", "session", "for_you"
SHELF_PARAMETERS: dict[ShelfName, tuple[str, ...]] = {
    shelf: (*subject_fields(shelf), *["include_owned"] * (shelf in _WITH_OWNED), *_OPTIONS)
    for shelf in SHELF_NAMES
}
SHELF_PATHS = {"/v1/" + shelf.replace("_", "-"): shelf for shelf in SHELF_PARAMETERS}

_FILTER_NAMES = frozenset(FILTER_PARAMETERS)
# An id with nothing to decode, and then options that are short and name nobody.
_ITEM_PAGE = re.compile(rb"item_id=([\w.~-]+)((?:&(?!visitor_id|user_token)[^&]{0,100}){0,20})")
_after_item_id = attrgetter(*(each.name for each in fields(Query)[2:]))


def read_shelf_parameters(shelf: ShelfName, query_string: bytes) -> Query:
    if page := _ITEM_PAGE.fullmatch(query_string):
        return Query(shelf, page[1].decode(), *_item_options(shelf, page[2]))
    return _read_query(shelf, query_string)


@lru_cache(256)
def _item_options(shelf: ShelfName, options: bytes) -> tuple[Any, ...]:
    """A shop's pages ask with the same few, and reading them takes as long as a shelf."""
    values: tuple[Any, ...] = _after_item_id(_read_query(shelf, b"item_id=any" + options))
    return values


def _read_query(shelf: ShelfName, query_string: bytes) -> Query:
    known = SHELF_PARAMETERS[shelf]
    values = read_parameters(query_string, known)
    values["shelf"] = shelf
    if "cart" in values:
        values["cart"] = [{"item_id": item_id} for item_id in values["cart"]]
    if "boosts" in values:
        values["boosts"] = list(map(Boost.parse, values["boosts"]))
    if not _FILTER_NAMES.isdisjoint(values):
        values["filter"] = {name: values.pop(name) for name in _FILTER_NAMES.intersection(values)}
    try:
        query: Query = _validator(Query).validate_python(values)
    except ValidationError as error:
        raise _refusal(error) from None
    if known[0] not in values and needs_subject(query):
        raise InvalidRequestError(f"the parameter {known[0]} is required")
    return query


def read_parameters(query_string: bytes, known: Collection[str]) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidRequestError("the query string is not UTF-8") from None
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name not in known:
            raise InvalidRequestError(f"unknown parameter {name!r}; use {', '.join(known)}")
        if name in _LISTS:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise InvalidRequestError(f"the parameter {name} takes one value")
        else:
            values[name] = value
    return values


async def refuse_parameters(request: Request) -> None:
    if request["query_string"]:
        hint = "; put them in the JSON body" if request.method == "POST" else ""
        raise InvalidRequestError(f"{request['path']} takes no parameters{hint}")


def describe_problems(problems: Sequence[Mapping[str, Any]]) -> str:
    lines = []
    for problem in problems[:MAX_PROBLEMS_SHOWN]:
        place = ".".join(map(str, problem["loc"])) or "the body"
        unknown = problem["type"] == "unexpected_keyword_argument"
        lines.append(f"{place}: {'unknown field' if unknown else problem['msg']}")
    return "; ".join(lines)


def _read_body(kind: type, body: bytes) -> object:
    try:
        return _validator(kind).validate_json(body, strict=True, extra="forbid")
    except ValidationError as error:
        refusal = _refusal(error)
    # Raised out here, so that it does not keep pydantic's error and the parsed body alive.
    raise refusal


JsonBody = Annotated[
    T,
    GetPydanticSchema(
        lambda kind, schema_of: core_schema.no_info_before_validator_function(
            partial(_read_body, kind), schema_of(kind)
        )
    ),
]
"""A body that is read strictly. FastAPI's own reading would list every one of a million faults."""


@cache
def _validator(kind: Any) -> SchemaValidator:
    schema = TypeAdapter(kind).core_schema
    _fail_fast(schema)
    return SchemaValidator(schema)


def _fail_fast(schema: object) -> None:
    """Stop each list at its first bad value."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "dict"):
            schema["fail_fast"] = True
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            _fail_fast(part)


def _refusal(error: ValidationError) -> InvalidRequestError:
    if error.error_count() > MAX_PROBLEMS_READ:
        return InvalidRequestError("the body has too many unknown fields; see /openapi.json")
    problems = error.errors(include_url=False, include_input=False)
    return InvalidRequestError(describe_problems(problems))
