"""Changes made since a snapshot was built, which the engine applies on every path."""

from dataclasses import dataclass, field

from alsobought.engine.results import ColumnValue


@dataclass(frozen=True, slots=True)
class ItemChange:
    """What differs from the snapshot for one item. An id that it lacks is a new product."""

    item_id: str
    available: bool | None = None
    """Unset leaves it as it is; a new product starts available."""
    columns: dict[str, ColumnValue | None] = field(default_factory=dict)
    """New values of catalog columns; null clears one."""
    vector: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Overlay:
    items: tuple[ItemChange, ...] = ()
    """Oldest first; for each field, the last change counts."""
    erased_users: frozenset[str] = frozenset()
