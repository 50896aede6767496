"""Keeps an engine on a store's live snapshot and latest changes, while requests go on."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import NamedTuple

from alsobought.api.admin import Status
from alsobought.engine.core import Engine
from alsobought.engine.live.item_changes import NO_CHANGES, ItemChanges
from alsobought.engine.queries import FULL_ACCESS
from alsobought.engine.warm_up import warm_up_queries
from alsobought.errors import AlsoboughtError, StoreError
from alsobought.store.changes import ChangeSource
from alsobought.store.changes.records import Changes
from alsobought.store.errors import UnusableSnapshotError
from alsobought.store.folder import Store
from alsobought.store.rules.files import CONFIG_FILE
from alsobought.store.rules.live import live_rules

CHANGES_POLL_SECONDS = 0.25
SNAPSHOT_POLL_SECONDS = 1.0
RETRY_REFUSED_SECONDS = 30.0
_STALLED_SECONDS = 10.0

_log = logging.getLogger(__name__)


class FixedSnapshot:
    """A snapshot in memory, which has nothing to follow but the clock."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def engine(self) -> Engine:
        if self._engine.is_outdated():
            self._engine = self._engine.with_rules(self._engine.further_rules)
        return self._engine

    def refresh(self) -> None:
        pass

    def follow(self) -> AbstractContextManager[None]:
        return nullcontext()

    def status(self) -> Status:
        manifest = self.engine.snapshot.manifest
        return Status(manifest.id, manifest.created, "", True, 0, 0, 0)


class ServingState(NamedTuple):
    base: Engine
    changes: Changes
    item_changes: ItemChanges
    engine: Engine


class Follower:
    """Snapshots and changes are taken up apart, so that neither waits for the other."""

    def __init__(self, store: Store, database: str | None) -> None:
        self.store, self.changes = store, ChangeSource(store, database)
        self._swapping, self._reading, self._replacing = (threading.Lock() for _ in range(3))
        self._snapshot_fault = _Fault("the snapshot in use serves on")
        self._database_fault = _Fault("going on with the last known changes")
        self._refused: tuple[str, float] = "", 0.0
        self._settled: tuple[str, str | None] | None = None
        self._asked_at: float | None = None
        self._swaps, self._lease = 0, ExitStack()
        weakref.finalize(self, self._lease.close)
        self._config_served = store.read_file(CONFIG_FILE)
        base = self._first_engine()
        # A fault here ends the start: without the changes, hidden items would show.
        self.served = _combine(base, self.changes.read())

    @property
    def engine(self) -> Engine:
        """Rules start and end on time here, even while the threads wait for a database."""
        if self.served.engine.is_outdated() and self._replacing.acquire(blocking=False):
            try:
                engine = self.served.engine
                self.served = self.served._replace(engine=engine.with_rules(engine.further_rules))
            finally:
                self._replacing.release()
        return self.served.engine

    def status(self) -> Status:
        served, asked_at = self.served, self._asked_at
        manifest, database_fault = served.base.snapshot.manifest, self._database_fault.text
        if asked_at is not None and time.monotonic() - asked_at > _STALLED_SECONDS:
            database_fault = "the database of changes does not answer"
        return Status(
            manifest.id,
            manifest.created,
            "; ".join(filter(None, (self._snapshot_fault.text, database_fault))),
            not database_fault,
            len(served.item_changes.items),
            len(served.changes.erased_users),
            self._swaps,
        )

    def refresh(self) -> None:
        self._refused = "", 0.0
        self._poll_snapshot()
        self._poll_changes()

    @contextmanager
    def follow(self) -> Iterator[None]:
        stop = threading.Event()
        snapshots = _repeat(self._poll_snapshot, SNAPSHOT_POLL_SECONDS, stop, "snapshots")
        changes = _repeat(self._poll_changes, CHANGES_POLL_SECONDS, stop, "changes")
        try:
            yield
        finally:
            stop.set()
            snapshots.join()
            # A database that hangs must not hold up the stop.
            changes.join(timeout=2)

    def take_changes(self) -> None:
        """Read the database now; raises if that fails."""
        if not self._reading.acquire(timeout=_STALLED_SECONDS):
            raise StoreError("the database of changes does not answer")
        try:
            self._asked_at = time.monotonic()
            changes = self.changes.read(self.served.changes)
            with self._replacing:
                if changes is not self.served.changes:
                    self.served = _combine(self.served.base, changes, self.served.item_changes)
            self._database_fault.clear()
        finally:
            self._asked_at = None
            self._reading.release()

    @contextmanager
    def obeying(self) -> Iterator[None]:
        """Take up a change that was just stored. A failure then must not read as its loss."""
        try:
            self.take_changes()
            yield
        except StoreError as error:
            raise StoreError(f"the change is stored, but not yet in force here: {error}") from None

    def obey(self) -> None:
        with self.obeying():
            pass

    def _first_engine(self) -> Engine:
        """On the live snapshot, or if that is unusable on what a running server would have kept."""
        live_id = None
        try:
            live_id = self.store.live_id()
            return self._open_for_good(live_id)
        except UnusableSnapshotError as error:
            for older in self.store.served_before(live_id):
                try:
                    engine = self._open_for_good(older)
                except UnusableSnapshotError as also:
                    _log.error("%s", also)
                    continue
                self._refused = live_id or "", time.monotonic() + RETRY_REFUSED_SECONDS
                self._snapshot_fault.report(error, f"serving the earlier snapshot {older}")
                return engine
            raise

    def _open_for_good(self, snapshot_id: str) -> Engine:
        with ExitStack() as lease:
            engine = self._open(snapshot_id, lease)
            self._lease.push(lease.pop_all())
        return engine

    def _poll_changes(self) -> None:
        try:
            # Changes end on time, whether or not the database answers.
            with self._replacing:
                base, changes, item_changes, _ = self.served
                if item_changes.is_outdated():
                    self.served = _combine(base, changes, item_changes)
            self.take_changes()
            self._settle()
        except Exception as error:
            self._database_fault.report(error)

    def _settle(self) -> None:
        base, changes, *_ = self.served
        if self._snapshot_fault.text:
            # Only the live snapshot settles anything, and this one may yet become it.
            self._settled = None
        elif self._settled != (state := (_id_of(base), changes.fields_stamp)):
            self._settled = state
            # A process that may only read leaves this to the others.
            with suppress(AlsoboughtError):
                self.changes.settle(base.snapshot, changes)

    def _poll_snapshot(self) -> None:
        with self._swapping:
            try:
                live_id, (refused_id, retry_at) = self.store.live_id(), self._refused
                config = self.store.read_file(CONFIG_FILE)
                if live_id != _id_of(self.engine) or self._has_other_rules(config):
                    if live_id == refused_id and time.monotonic() < retry_at:
                        return
                    self._refused = live_id, time.monotonic() + RETRY_REFUSED_SECONDS
                    self._swap(live_id)
                self._config_served = config
            except Exception as error:
                self._snapshot_fault.report(error)
            else:
                self._refused = "", 0.0
                self._snapshot_fault.clear()

    def _has_other_rules(self, config: bytes | None) -> bool:
        """A build that is rolled back between two looks at the store still leaves its rules."""
        if config == self._config_served:
            return False
        served = self.engine.snapshot
        return self.store.with_rules(served).manifest.config != served.manifest.config

    def _swap(self, snapshot_id: str) -> None:
        with ExitStack() as lease:
            served = _combine(self._open(snapshot_id, lease), self.served.changes)
            for query in warm_up_queries(served.engine):
                served.engine.shelf(query, FULL_ACCESS)
            with self._replacing:
                if served.changes is not self.served.changes:
                    served = _combine(served.base, self.served.changes, served.item_changes)
                self.served = served
            self._lease.close()
            self._lease.push(lease.pop_all())
        self._swaps += 1
        _log.info("now serving snapshot %s", snapshot_id)

    def _open(self, snapshot_id: str, lease: ExitStack) -> Engine:
        lease.enter_context(self.store.lease(snapshot_id))
        return Engine(self.store.with_rules(self.store.open(snapshot_id)), self.store.signing_key())


def _id_of(engine: Engine) -> str:
    return engine.snapshot.manifest.id


def _combine(base: Engine, changes: Changes, known: ItemChanges = NO_CHANGES) -> ServingState:
    """`known` is what earlier changes came to on the same snapshot."""
    item_changes = known.updated(changes.fields, base.snapshot)
    engine = base.with_overlay(item_changes.overlay(changes.erased_users))
    if rules := live_rules(changes):
        engine = engine.with_rules(rules)
    return ServingState(base, changes, item_changes, engine)


def _repeat(
    poll: Callable[[], None], seconds: float, stop: threading.Event, name: str
) -> threading.Thread:
    def run() -> None:
        while not stop.wait(seconds):
            poll()

    thread = threading.Thread(target=run, name=f"alsobought-{name}", daemon=True)
    thread.start()
    return thread


class _Fault:
    """A trouble that lasts, logged when it starts and when it ends."""

    def __init__(self, meanwhile: str) -> None:
        self._meanwhile, self.text = meanwhile, ""

    def report(self, error: Exception, meanwhile: str = "") -> None:
        expected = isinstance(error, AlsoboughtError)
        text = str(error) if expected else f"an internal error ({type(error).__name__})"
        if text != self.text:
            meanwhile = meanwhile or self._meanwhile
            _log.error("%s; %s", text, meanwhile, exc_info=None if expected else error)
        self.text = text

    def clear(self) -> None:
        if self.text:
            _log.warning("no longer so: %s", self.text)
        self.text = ""
