"""Turns the stored changes, a row for each field, into whole items for the engine, and back."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from alsobought.engine.admin_types import ChangeInForce
from alsobought.engine.overlay import ItemChange
from alsobought.store.changes.precedence import CatalogValues
from alsobought.store.changes.records import ADDED, AVAILABLE, COLUMN, VECTOR, Changes, Value
from alsobought.store.snapshot import Snapshot


def fields_of(change: ItemChange) -> Iterator[tuple[str, Value]]:
    if change.available is not None:
        yield AVAILABLE, change.available
    if change.vector:
        yield VECTOR, [float(number) for number in change.vector]
    for name, value in change.columns.items():
        yield COLUMN + name, value if isinstance(value, str | bool | None) else float(value)


def in_force(changes: Changes, snapshot: Snapshot) -> list[ChangeInForce]:
    """The changes that the snapshot's catalog has not overridden, by item id."""
    if not changes.fields:
        return []
    catalog = CatalogValues(snapshot, (change.item_id for change in changes.fields))
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    latest: dict[str, str] = {}
    for change in map(catalog.settled, changes.fields):
        if not change.overridden_by:
            values[change.item_id][change.field] = change.value
            latest[change.item_id] = max(change.changed_at, latest.get(change.item_id, ""))
    return [_item(id_, values[id_], latest[id_], catalog) for id_ in sorted(values)]


def _item(
    item_id: str, values: dict[str, Any], changed_at: str, catalog: CatalogValues
) -> ChangeInForce:
    names = sorted(field.removeprefix(COLUMN) for field in values if field.startswith(COLUMN))
    columns = {name: values[COLUMN + name] for name in names}
    change = ItemChange(item_id, values.get(AVAILABLE), columns, tuple(values.get(VECTOR, ())))
    added = ADDED in values and not catalog.value(item_id, ADDED)
    listed: dict[str, Any] = {name: catalog.value(item_id, COLUMN + name) for name in names}
    return ChangeInForce(change, added, changed_at, listed, not (added or catalog.holds(item_id)))
