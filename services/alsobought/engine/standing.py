"""Turns the stored changes, a row for each field, into whole items for the engine, and back."""

from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from alsobought.engine.admin_types import ChangeInForce
from alsobought.engine.overlay import ItemChange, Overlay
from alsobought.store.changes.precedence import CatalogValues
from alsobought.store.changes.records import (
    ADDED,
    AVAILABLE,
    COLUMN,
    VECTOR,
    Changes,
    FieldChange,
    Value,
)
from alsobought.store.snapshot import Snapshot


def fields_of(change: ItemChange) -> Iterator[tuple[str, Value]]:
    if change.available is not None:
        yield AVAILABLE, change.available
    if change.vector:
        yield VECTOR, [float(number) for number in change.vector]
    for name, value in change.columns.items():
        yield COLUMN + name, value if isinstance(value, str | bool | None) else float(value)


def overlay_for(changes: Changes, snapshot: Snapshot) -> Overlay:
    if not changes.fields:
        return Overlay((), changes.erased_users)
    catalog, items = _in_force(changes, snapshot)
    applied = (
        _whole(item_id, rows)
        for item_id, rows in items.items()
        if catalog.holds(item_id) or _is_added(rows, catalog)
    )
    return Overlay(tuple(applied), changes.erased_users)


def listing(changes: Changes, snapshot: Snapshot) -> list[ChangeInForce]:
    catalog, items = _in_force(changes, snapshot)
    listed = []
    for item_id, rows in items.items():
        change, added = _whole(item_id, rows), _is_added(rows, catalog)
        before: dict[str, Any] = {n: catalog.value(item_id, COLUMN + n) for n in change.columns}
        latest, waiting = max(row.changed_at for row in rows), not catalog.holds(item_id)
        listed.append(ChangeInForce(change, added, latest, before, waiting and not added))
    return listed


def _in_force(
    changes: Changes, snapshot: Snapshot
) -> tuple[CatalogValues, dict[str, list[FieldChange]]]:
    """The rows that the snapshot's catalog has not overridden, in the same order everywhere."""
    catalog = CatalogValues(snapshot, (row.item_id for row in changes.fields))
    items = defaultdict(list)
    for row in map(catalog.settled, sorted(changes.fields, key=itemgetter(0, 1))):
        if not row.overridden_by:
            items[row.item_id].append(row)
    return catalog, items


def _is_added(rows: list[FieldChange], catalog: CatalogValues) -> bool:
    return any(row.field == ADDED and not catalog.value(row.item_id, ADDED) for row in rows)


def _whole(item_id: str, rows: list[FieldChange]) -> ItemChange:
    values: dict[str, Any] = {row.field: row.value for row in rows}
    columns = {k.removeprefix(COLUMN): v for k, v in values.items() if k.startswith(COLUMN)}
    return ItemChange(item_id, values.get(AVAILABLE), columns, tuple(values.get(VECTOR, ())))
