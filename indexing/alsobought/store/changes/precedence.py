"""When a newer catalog overrides a change: once the shop has changed that field at the source."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.store.changes.records import ADDED, AVAILABLE, COLUMN, VECTOR, FieldChange, Value
from alsobought.store.folder import new_snapshot_id
from alsobought.store.snapshot import Snapshot


class CatalogValues:
    """What one snapshot's catalog says of some items, before any change."""

    def __init__(self, snapshot: Snapshot, item_ids: Iterable[str]) -> None:
        self._id = snapshot.manifest.id
        frame, self._aliases = snapshot.contents.catalog.items, snapshot.contents.catalog.aliases
        wanted = pa.array(item_ids, pa.large_string())
        self._frame = frame[np.asarray(pc.is_in(pa.array(frame["item_id"]), wanted))]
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

    def changes(self, values: Mapping[tuple[str, str], Value]) -> list[FieldChange]:
        """Rows that give each (item id, field) its value from now on."""
        now = datetime.now(UTC)
        time, newer_from = now.isoformat(timespec="seconds"), max(new_snapshot_id(now), self._id)
        return [
            FieldChange(*key, value, time, self.value(*key), self._id, newer_from)
            for key, value in values.items()
        ]

    def settled(self, change: FieldChange) -> FieldChange:
        """The change as it stands while this snapshot is live."""
        if change.overridden_by and change.overridden_by <= self._id:
            # Remembered, or a price that went back to its old value would revive the change.
            return change
        if change.overridden_by:
            # That snapshot has been rolled back.
            change = change._replace(overridden_by=None)
        if self._id <= change.base_snapshot or not self._speaks_of(change):
            return change
        listed = self.value(change.item_id, change.field)
        if self._id <= change.newer_from:
            # Built before the change but served after it: this is the catalog that it corrects.
            return change._replace(base=listed, base_snapshot=self._id)
        return change if listed == change.base else change._replace(overridden_by=self._id)

    def _speaks_of(self, change: FieldChange) -> bool:
        return change.field == ADDED or self.holds(change.item_id)

    def _cell(self, item_id: str, name: str) -> Value:
        if item_id not in self._places or name not in self._frame:
            return None
        if name not in self._columns:
            self._columns[name] = pa.array(self._frame[name]).to_pylist()
        cell: Value = self._columns[name][self._places[item_id]]
        return cell


def unsettled(changes: Sequence[FieldChange], snapshot: Snapshot) -> list[FieldChange]:
    """The rows to store again now that the snapshot is live."""
    catalog = CatalogValues(snapshot, (change.item_id for change in changes))
    return [settled for change in changes if (settled := catalog.settled(change)) != change]
