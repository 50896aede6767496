"""The store's errors that callers tell apart from its being out of reach."""

from alsobought.errors import StoreError


class EmptyStoreError(StoreError):
    """No snapshot has been made live."""


class UnusableSnapshotError(StoreError):
    """A snapshot is missing, damaged, or of another format."""


class HeldBackError(StoreError):
    """A rebuild was stored, but the gate kept it from going live."""

    def __init__(self, location: str, snapshot_id: str, reasons: list[str]) -> None:
        listed = "".join(f"\n  - {reason}" for reason in reasons)
        super().__init__(
            f"snapshot {snapshot_id} is held back, and the live one serves on:{listed}\n"
            f"If that is as it should be: alsobought promote {snapshot_id} --store {location}"
        )
        self.snapshot_id, self.reasons = snapshot_id, reasons
