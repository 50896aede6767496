"""Changes made since a snapshot was built: a small database beside the snapshots."""

from alsobought.store.changes.source import (
    DATABASE_VARIABLE,
    ChangeSource,
    erased_users,
    settle_changes,
)

__all__ = ["DATABASE_VARIABLE", "ChangeSource", "erased_users", "settle_changes"]
