"""Changes to a live catalog, to its rules, and to which snapshot is live."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from alsobought.api.admin import (
    MAX_CHANGES_A_CALL,
    ChangeCount,
    ChangeInForce,
    ItemChange,
    SnapshotSummary,
)
from alsobought.api.rules import API, Rule, RuleList, RulePublication
from alsobought.data.cells.text import erasure_key
from alsobought.data.formats.limits import MAX_ID_LENGTH
from alsobought.engine.core import Engine
from alsobought.engine.live import Follower, item_editor, rule_editor
from alsobought.engine.live.item_changes import changes_in_force
from alsobought.engine.recommender import Recommender
from alsobought.engine.validation import check_count, check_list_of
from alsobought.errors import ConfigError, InvalidRequestError, StoreError
from alsobought.store.changes.records import Changes


class Admin:
    """A call that fails changes nothing. One that returns is on disk; `recommender` obeys it.

    Args:
        recommender: One that was opened on a store, not on a snapshot in memory.
    """

    def __init__(self, recommender: Recommender) -> None:
        self._recommender = recommender

    def change_items(self, changes: Sequence[ItemChange]) -> ChangeCount:
        """Change items that the snapshot holds or that were added. Returns how many.

        Unknown ids are skipped, and listed in the count's `unknown_ids`. If no id is known, that
        is an error.

        Args:
            changes: Up to 10,000. Of two changes to one field, the later counts.
        """
        _check_changed_ids(changes)
        return item_editor.change_items(self._up_to_date(), changes)

    def add_items(self, changes: Sequence[ItemChange]) -> int:
        """Add products that the snapshot lacks; adding one again replaces it. Returns how many.

        Args:
            changes: Up to 10,000 products, each with its id and its catalog columns.
        """
        _check_changed_ids(changes)
        return item_editor.add_items(self._up_to_date(), changes)

    def revert_items(self, item_ids: Sequence[str]) -> int:
        """Go back to what the catalog says. Returns how many of the items had changes.

        Args:
            item_ids: Up to 10,000 items, whose hides and edits all end.
        """
        _check_ids("item", item_ids)
        return item_editor.revert_items(self._up_to_date(), item_ids)

    def erase_user(self, user_id: str) -> bool:
        """Erase a user's history and events for good. Returns whether the snapshot holds one.

        Args:
            user_id: The user's id in the shop's order files.
        """
        return bool(self.erase_users([user_id]))

    def erase_users(self, user_ids: Sequence[str]) -> int:
        """Erase several users' histories. Returns how many of them the snapshot holds.

        Args:
            user_ids: Up to 10,000. Unknown ids are kept too, so later builds leave them out.
        """
        _check_ids("user", user_ids)
        follower = self._up_to_date()
        follower.changes.database().erase(user_ids)
        follower.obey()
        if events := self._recommender.events.store:
            try:
                events.erase(user_ids)
            except StoreError as error:
                raise StoreError(
                    f"the users' events are not yet deleted; try again: {error}"
                ) from None
        return _count_histories(follower.engine, user_ids)

    def changes(self) -> list[ChangeInForce]:
        """The item changes that no newer catalog has overridden, by item id."""
        base, changes, *_ = self._up_to_date().served
        return changes_in_force(changes, base.snapshot)

    def rules(self) -> RuleList:
        """The live rules and the configuration's, with what each names that the catalog lacks."""
        if not isinstance(self._recommender.source, Follower):
            return rule_editor.list_rules(self._recommender.engine, Changes())
        served = self._up_to_date().served
        return rule_editor.list_rules(served.engine, served.changes)

    def publish_rules(
        self,
        rules: Sequence[Rule] = (),
        remove: Sequence[str] = (),
        revision: int = 0,
        *,
        author: str = "",
        via: str = API,
    ) -> RulePublication:
        """Add, replace and remove live rules in one step. Returns what changed.

        Args:
            rules: One with the id of a live rule replaces it.
            remove: The ids of live rules.
            revision: That of the `rules()` that you have seen. If a rule to replace or remove has
                changed since, this raises `ConflictError`. With 0, rules can only be added.
            author: Your name, for the history.
            via: What the change came through, for the history.
        """
        return rule_editor.publish(self._up_to_date(), rules, remove, revision, (author, via))

    def undo_rules(self, revision: int, *, author: str = "", via: str = API) -> RulePublication:
        """Put the rules that a revision changed back as they were, in a new revision.

        Args:
            revision: From `rule_history`. If one of its rules has changed since, this raises
                `ConflictError`.
            author: Your name, for the history.
            via: What the change came through, for the history.
        """
        return rule_editor.undo(self._up_to_date(), revision, (author, via))

    def rule_history(self, before: int = 0, count: int = 20) -> list[RulePublication]:
        """Who changed which live rules, newest first.

        Args:
            before: Only revisions before this one; 0 for all.
            count: How many revisions, up to 100.
        """
        return rule_editor.history(self._follower(), before, count)

    def snapshots(self) -> list[SnapshotSummary]:
        """The store's snapshots, oldest first."""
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
        """Make another snapshot live. Returns its id.

        Args:
            snapshot_id: An id from `snapshots`. By default, the one before the live one.
        """
        follower = self._follower()
        follower.store.rollback(snapshot_id)
        follower.refresh()
        if (status := follower.status()).snapshot != follower.store.live_id():
            raise StoreError(f"the snapshot is live, but cannot be served: {status.last_error}")
        return status.snapshot

    def _follower(self) -> Follower:
        if not isinstance(follower := self._recommender.source, Follower):
            raise ConfigError("live changes belong to a store; publish the snapshot to one")
        return follower

    def _up_to_date(self) -> Follower:
        (follower := self._follower()).take_changes()
        return follower


def _check_changed_ids(changes: Sequence[ItemChange]) -> None:
    check_list_of(ItemChange, changes, '[ItemChange("p1", in_stock=False)]')
    _check_ids("item", [change.item_id for change in changes])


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
    if any(map(item_editor.UNSTORABLE.search, ids)):
        raise InvalidRequestError(f"{kind} ids must be Unicode text without NUL characters")


def _count_histories(engine: Engine, user_ids: Sequence[str]) -> int:
    if (histories := engine.snapshot.contents.histories) is None:
        return 0
    keys = set(map(erasure_key, user_ids))
    lowered = pc.utf8_lower(pa.array([*keys, *user_ids], histories.user_ids.type))
    alike = histories.user_ids.filter(pc.is_in(pc.utf8_lower(histories.user_ids), lowered))
    return len(keys.intersection(map(erasure_key, alike.to_pylist())))
