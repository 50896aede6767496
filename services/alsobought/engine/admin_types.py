"""What administration takes and answers, through any interface. Quick to import."""

from dataclasses import dataclass

from alsobought.engine.overlay import ItemChange
from alsobought.engine.results import ColumnValue

__all__ = ["ChangeInForce", "ItemChange", "SnapshotSummary", "Status"]

MAX_CHANGES_A_CALL = 10_000


@dataclass(frozen=True, slots=True)
class ChangeInForce:
    """All that stands for one item."""

    change: ItemChange
    added: bool
    """A new product, which the snapshot lacks."""
    changed_at: str
    """Of its latest change, in ISO 8601."""
    catalog_columns: dict[str, ColumnValue | None]
    """What the snapshot's catalog has in the changed columns."""
    waiting: bool = False
    """The snapshot lacks the item; the change applies again if it comes back."""


@dataclass(frozen=True, slots=True)
class SnapshotSummary:
    id: str
    created: str
    live: bool
    size: int
    """In bytes."""
    items: int
    rows: int
    """Interactions that the build used."""
    held_back: tuple[str, ...]
    """Why it is held back; empty if it is not."""
    damage: str
    """Why it cannot be opened; its time and counts are then empty."""


@dataclass(frozen=True, slots=True)
class Status:
    snapshot: str
    """The id of the snapshot that is being served."""
    created: str
    last_error: str
    """Why the live snapshot is not served, or the database not read; empty once all is well."""
    database_reachable: bool
    changes: int
    """Items that differ from the snapshot."""
    erased_users: int
    swaps: int
    """Snapshots taken up since opening."""
