"""Changes to a live catalog, and to which snapshot is live."""

import re
from collections.abc import Sequence
from contextlib import suppress

from alsobought.data.limits import MAX_ID_LENGTH
from alsobought.engine.admin_types import MAX_CHANGES_A_CALL, ChangeInForce, SnapshotSummary
from alsobought.engine.following import Follower
from alsobought.engine.overlay import ItemChange
from alsobought.engine.recommender import Recommender
from alsobought.engine.shelving import Engine
from alsobought.engine.standing import fields_of, listing
from alsobought.engine.subjects import find_user
from alsobought.engine.validation import check_count, shorten
from alsobought.errors import ConfigError, InvalidRequestError, NotFoundError, StoreError
from alsobought.store.changes.precedence import CatalogValues
from alsobought.store.changes.records import ADDED

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


class Admin:
    """A call is all or nothing. When it returns it is on disk, and `recommender` obeys it."""

    def __init__(self, recommender: Recommender) -> None:
        self._recommender = recommender

    def change_items(self, changes: Sequence[ItemChange]) -> int:
        """Change items that the snapshot holds or that were added. Returns how many."""
        return self._write(changes, adding=False)

    def add_items(self, changes: Sequence[ItemChange]) -> int:
        """Add products that the snapshot lacks; adding one again replaces it. Returns how many."""
        return self._write(changes, adding=True)

    def revert_items(self, item_ids: Sequence[str]) -> int:
        """Go back to what the catalog says. Returns how many of the items had changes."""
        _check_ids("item", item_ids)
        follower = self._up_to_date()
        count = follower.changes.database().revert(item_ids)
        _obey(follower)
        return count

    def erase_user(self, user_id: str) -> bool:
        """For good. Returns whether the snapshot holds a history for this id."""
        return bool(self.erase_users([user_id]))

    def erase_users(self, user_ids: Sequence[str]) -> int:
        """Unknown ids are kept too, for later logs. Returns how many the snapshot holds."""
        _check_ids("user", user_ids)
        follower = self._up_to_date()
        follower.changes.database().erase(user_ids)
        _obey(follower)
        return sum(_has_history(follower.engine, user_id) for user_id in set(user_ids))

    def changes(self) -> list[ChangeInForce]:
        """The item changes that no newer catalog has overridden, by item id."""
        base, changes, *_ = self._up_to_date().served
        return listing(changes, base.snapshot) if changes else []

    def snapshots(self) -> list[SnapshotSummary]:
        """Oldest first."""
        return [
            SnapshotSummary(
                info.id,
                info.created or "",
                info.live,
                info.size,
                info.manifest.report.items if info.manifest else 0,
                info.manifest.report.read.rows_used if info.manifest else 0,
                info.held_back,
                info.damage or "",
            )
            for info in self._follower().store.snapshots()
        ]

    def rollback(self, snapshot_id: str | None = None) -> str:
        """Make that snapshot live, or else the one before the live one. Returns its id."""
        follower = self._follower()
        follower.store.rollback(snapshot_id)
        follower.refresh()
        if (status := follower.status()).snapshot != follower.store.live_id():
            raise StoreError(f"the snapshot is live, but cannot be served: {status.last_error}")
        return status.snapshot

    def _write(self, changes: Sequence[ItemChange], *, adding: bool) -> int:
        item_ids = [change.item_id for change in changes]
        _check_ids("item", item_ids)
        follower = self._up_to_date()
        base, _, _, engine = follower.served
        for change in changes:
            _check_existence(change.item_id, base, engine, adding=adding)
            _check_change(change, base)
        # Of two changes to one field the later counts.
        values = {(c.item_id, field): value for c in changes for field, value in fields_of(c)}
        if adding:
            values |= {(item_id, ADDED): True for item_id in item_ids}
        rows = CatalogValues(base.snapshot, item_ids).changes(values)
        follower.changes.database().put(rows, afresh=item_ids if adding else ())
        _obey(follower)
        return len(set(item_ids))

    def _follower(self) -> Follower:
        if not isinstance(follower := self._recommender.source, Follower):
            raise ConfigError("live changes belong to a store; publish the snapshot to one")
        return follower

    def _up_to_date(self) -> Follower:
        (follower := self._follower()).take_changes()
        return follower


def _obey(follower: Follower) -> None:
    try:
        follower.take_changes()
    except StoreError as error:
        raise StoreError(f"the change is stored, but not yet in force here: {error}") from None


def _check_ids(kind: str, ids: Sequence[str]) -> None:
    """Never quotes the id, which may be a user's."""
    if isinstance(ids, str) or not all(isinstance(id_, str) for id_ in ids):
        raise InvalidRequestError(f"{kind} ids are a list of texts; write each in quotes")
    if not ids:
        raise InvalidRequestError(f"name at least one {kind}")
    check_count(f"the number of {kind}s", len(ids), MAX_CHANGES_A_CALL)
    if not all(0 < len(id_) <= MAX_ID_LENGTH and id_ == id_.strip() for id_ in ids):
        raise InvalidRequestError(
            f"{kind} ids have 1 to {MAX_ID_LENGTH} characters, and no spaces round them"
        )
    if any(map(_UNSTORABLE.search, ids)):
        raise InvalidRequestError(f"{kind} ids must be Unicode text without NUL characters")


def _check_existence(item_id: str, base: Engine, engine: Engine, *, adding: bool) -> None:
    if adding and item_id in base.items.rows:
        raise InvalidRequestError(f"item {shorten(item_id)} is in the snapshot; change it instead")
    if not adding and item_id not in engine.items.rows:
        raise NotFoundError(
            f"item {shorten(item_id)} is not in the snapshot; check its id, or add it as new"
        )


def _check_change(change: ItemChange, base: Engine) -> None:
    try:
        if not isinstance(change.available, bool | None):
            raise InvalidRequestError("available is true or false")
        if change.available is None and not change.columns and not change.vector:
            raise InvalidRequestError("give its availability, a column or a vector")
        base.check_change(change)
        if any(_UNSTORABLE.search(v) for v in change.columns.values() if isinstance(v, str)):
            raise InvalidRequestError("values must be Unicode text without NUL characters")
    except InvalidRequestError as error:
        raise InvalidRequestError(f"item {shorten(change.item_id)}: {error}") from None


def _has_history(engine: Engine, user_id: str) -> bool:
    with suppress(NotFoundError):
        if histories := engine.snapshot.contents.histories:
            return bool(find_user(histories, user_id))
    return False
