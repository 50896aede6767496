"""What the database holds. Field names are part of the stored format."""

from dataclasses import dataclass
from typing import NamedTuple

Value = str | float | bool | list[float] | None

AVAILABLE, VECTOR, ADDED = "available", "vector", "added"
COLUMN = "column:"
"""Starts the field name of a catalog column, so that a shop may name its columns anything."""


class FieldChange(NamedTuple):
    """The latest change to one field of one item."""

    item_id: str
    field: str
    value: Value
    changed_at: str
    base: Value
    """What the catalog said when the change was made."""
    base_snapshot: str
    newer_from: str
    """Snapshot ids sort by age; those past this one were built after the change."""
    overridden_by: str | None = None
    """The first such snapshot whose catalog said something other than `base`."""


@dataclass(frozen=True)
class Changes:
    """All that is stored. A stamp is new whenever its part changes, and empty before any has."""

    fields: tuple[FieldChange, ...] = ()
    erased_users: frozenset[str] = frozenset()
    fields_stamp: str = ""
    erased_stamp: str = ""
