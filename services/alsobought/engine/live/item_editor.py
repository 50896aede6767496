"""Checks and stores live changes to items, for `Admin`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from alsobought.api.admin import (
    ChangeCount,
    ItemChange,
)
from alsobought.engine.catalog.edits import has_values, is_variant
from alsobought.engine.core import Engine
from alsobought.engine.live.follower import Follower, ServingState
from alsobought.engine.live.item_changes import fields_of
from alsobought.engine.validation import shorten
from alsobought.errors import InvalidRequestError, NotFoundError, StoreError
from alsobought.store.changes.precedence import CatalogValues
from alsobought.store.changes.records import ADDED, HIDDEN, Value, sortable_time

UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def change_items(follower: Follower, changes: Sequence[ItemChange]) -> ChangeCount:
    served = follower.served
    hides = {row.item_id for row in served.changes.fields if row.field == HIDDEN}
    known, unknown = [], []
    for change in changes:
        if _is_known(change, served.engine, hides):
            known.append(change)
        else:
            unknown.append(change.item_id)
    if not known:
        _check_change(changes[0], served.base)
        raise NotFoundError(
            f"item {shorten(unknown[0])} is not in the snapshot; check its id, or add it as new"
        )
    return ChangeCount(_write(follower, served, known, adding=False), dict.fromkeys(unknown))


def add_items(follower: Follower, changes: Sequence[ItemChange]) -> int:
    served = follower.served
    for change in changes:
        if change.item_id in served.base.items.rows:
            raise InvalidRequestError(
                f"item {shorten(change.item_id)} is in the snapshot; change it instead"
            )
        if change.ends is not None:
            raise InvalidRequestError("a new product has no end; revert it when it goes")
    return _write(follower, served, changes, adding=True)


def revert_items(follower: Follower, item_ids: Sequence[str]) -> int:
    variants = _hidden_variants(follower.served, item_ids)
    count = follower.changes.database().revert([*item_ids, *variants])
    follower.obey()
    return count


def _is_known(change: ItemChange, engine: Engine, hides: set[str]) -> bool:
    """A variant has no stock or price of its own, and a hide outlasts its item."""
    if change.item_id in engine.items.rows:
        return not (has_values(change) and is_variant(engine.items, change.item_id))
    return change.item_id in hides and change.available is not None


def _write(
    follower: Follower, served: ServingState, changes: Sequence[ItemChange], *, adding: bool
) -> int:
    item_ids = {change.item_id for change in changes}
    # Of two changes to one field the later counts.
    values: dict[tuple[str, str], tuple[Value, str | None]] = {}
    for change in changes:
        _check_change(change, served.base)
        ends = sortable_time(change.ends) if change.ends else None
        values |= {(change.item_id, field): (value, ends) for field, value in fields_of(change)}
        if adding:
            values[change.item_id, ADDED] = True, None
    lifted = [id_ for id_ in item_ids if values.get((id_, HIDDEN)) == (False, None)]
    for item_id in lifted:
        del values[item_id, HIDDEN]
    newest = ""
    # A hide needs only the database, so it goes ahead while the store is out of reach.
    with suppress(StoreError):
        newest = follower.store.newest_id()
    follower.changes.database().put(
        CatalogValues(served.base.snapshot, item_ids).changes(values, newest),
        afresh=item_ids if adding else (),
        unhide=[*lifted, *_hidden_variants(served, lifted)],
    )
    follower.obey()
    return len(item_ids)


def _hidden_variants(served: ServingState, parent_ids: Sequence[str]) -> list[str]:
    """The ids whose hides have followed them into these products."""
    items, parents = served.base.items, set(parent_ids)
    hides = (row.item_id for row in served.changes.fields if row.field == HIDDEN)
    return [id_ for id_ in hides if id_ in items.rows and items.ids[items.rows[id_]] in parents]


def _check_change(change: ItemChange, base: Engine) -> None:
    try:
        if not all(isinstance(flag, bool | None) for flag in (change.available, change.in_stock)):
            raise InvalidRequestError("available and in_stock are true or false")
        if change.available is None and not has_values(change):
            raise InvalidRequestError("give its availability, its stock, a column or a vector")
        if change.ends is not None:
            _check_end(change.ends, change)
        base.check_change(change)
        if any(UNSTORABLE.search(v) for v in change.columns.values() if isinstance(v, str)):
            raise InvalidRequestError("values must be Unicode text without NUL characters")
    except InvalidRequestError as error:
        raise InvalidRequestError(f"item {shorten(change.item_id)}: {error}") from None


def _check_end(ends: object, change: ItemChange) -> None:
    if change.available is not None:
        raise InvalidRequestError("a hide lasts until it is lifted; to give an end, use in_stock")
    if not isinstance(ends, datetime) or ends.utcoffset() is None:
        raise InvalidRequestError("ends is a time with a zone, such as 2030-01-31T23:59+01:00")
    if ends <= datetime.now(UTC) or ends.year == datetime.max.year:
        raise InvalidRequestError("ends must lie in the future, before the year 9999")
