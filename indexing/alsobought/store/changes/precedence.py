"""When a newer catalog overrides a change: once the shop has changed that field at the source."""

from collections.abc import Iterable, Sequence
from typing import Any

from alsobought.store.changes.records import ADDED, AVAILABLE, COLUMN, VECTOR, FieldChange, Value
from alsobought.store.snapshot import Snapshot


class CatalogValues:
    """What one snapshot's catalog says of some items, before any change."""

    def __init__(self, snapshot: Snapshot, item_ids: Iterable[str]) -> None:
        self.id, self.created = snapshot.manifest.id, snapshot.manifest.created
        frame, self._aliases = snapshot.contents.catalog.items, snapshot.contents.catalog.aliases
        self._frame = frame[frame["item_id"].isin(set(item_ids))]
        self._places = {id_: place for place, id_ in enumerate(self._frame["item_id"].tolist())}
        self._columns: dict[str, Any] = {}

    def holds(self, item_id: str) -> bool:
        return item_id in self._places

    def value(self, item_id: str, field: str) -> Value:
        if field == ADDED:
            return self.holds(item_id) or item_id in self._aliases
        if field == AVAILABLE:
            # The shop's word alone: going stale by sales, or selling again, overrides nothing.
            return self._cell(item_id, "available") is not False
        if field == VECTOR:
            # A snapshot does not keep vectors as they were given, so only being listed counts.
            names = self._frame.columns.drop("item_id")
            return any(self._cell(item_id, name) is not None for name in names)
        return self._cell(item_id, field.removeprefix(COLUMN))

    def change(self, item_id: str, field: str, value: Value, now: str) -> FieldChange:
        base = self.value(item_id, field)
        return FieldChange(item_id, field, value, now, base, self.id, self.created)

    def settled(self, change: FieldChange) -> FieldChange:
        """The change as it stands while this snapshot is live."""
        if self.id == change.base_snapshot or self.created < change.changed_at:
            if self.created > change.base_created and self._speaks_of(change):
                # Built before the change but served after it: this is the catalog it corrects.
                return self.change(change.item_id, change.field, change.value, change.changed_at)
            return change._replace(overridden_at=None) if change.overridden_at else change
        if change.overridden_at and change.overridden_at <= self.created:
            # Remembered, or a price that went back to its old value would revive the change.
            return change
        differs = self._speaks_of(change) and self.value(*change[:2]) != change.base
        overridden_at = self.created if differs else None
        if overridden_at == change.overridden_at:
            return change
        return change._replace(overridden_at=overridden_at)

    def _speaks_of(self, change: FieldChange) -> bool:
        return change.field == ADDED or self.holds(change.item_id)

    def _cell(self, item_id: str, name: str) -> Value:
        if item_id not in self._places or name not in self._frame:
            return None
        if name not in self._columns:
            self._columns[name] = self._frame[name].to_numpy(object, na_value=None).tolist()
        cell: Value = self._columns[name][self._places[item_id]]
        return cell


def unsettled(changes: Sequence[FieldChange], snapshot: Snapshot) -> list[FieldChange]:
    """The rows to store again now that the snapshot is live."""
    catalog = CatalogValues(snapshot, (change.item_id for change in changes))
    return [settled for change in changes if (settled := catalog.settled(change)) != change]
