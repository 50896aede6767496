"""From a shop's files to the store's live snapshot."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa
from rich.progress import Progress

from alsobought.compute.cluster import cluster
from alsobought.compute.parallel import TaskRunner, on_threads, serially
from alsobought.config import Config, load_config, parse_config
from alsobought.data import Dataset, Source, load_dataset
from alsobought.errors import StoreError
from alsobought.pipeline.gate import objections
from alsobought.pipeline.indexer import build_snapshot
from alsobought.pipeline.memory import check_indexing_fits, check_reading_fits
from alsobought.pipeline.stages import StageTimer
from alsobought.store import (
    EmptyStoreError,
    HeldBackError,
    Manifest,
    Snapshot,
    Store,
    UnusableSnapshotError,
)
from alsobought.store.backends.urls import fetched, names_url
from alsobought.store.build_inputs import remember_inputs
from alsobought.store.changes import erased_users, settle_changes
from alsobought.store.events import EventStore
from alsobought.store.events.export import trusted_activity

_log = logging.getLogger(__name__)


def build(
    interactions: Source | None = None,
    catalog: Source | None = None,
    *,
    store: str | Path,
    config: Config | Mapping[str, Any] | str | Path | None = None,
    progress: Progress | None = None,
    force: bool = False,
    from_scratch: bool = False,
    scheduler: str | None = None,
    database: str | None = None,
) -> Manifest:
    """Read a shop's data, build a snapshot, make it the store's live one, and prune old ones.

    Args:
        interactions: Orders, events or ratings: a file, folder, URL or DataFrame, or several files.
            The store's recorded events are read too, so with a catalog this may be left out.
        catalog: The products, in any of the same forms. Without it, items come from the orders.
        store: The folder or `s3://` URL that keeps the snapshots. It is created if need be.
        config: A `Config`, its tables as a mapping, or a TOML file. Without it the store keeps
            the configuration that it has; `{}` goes back to the defaults.
        progress: A `rich` progress display, which gets a bar for each stage.
        force: Skip the gate, and the check that the build fits in memory.
        from_scratch: Do not start from the live snapshot's indexes.
        scheduler: The address of a Dask cluster on which to run the heavy stages.
        database: The PostgreSQL URL of the live changes and the recorded events.

    Returns:
        The new snapshot's id, configuration and build report.

    Raises:
        HeldBackError: The snapshot is stored, but the gate kept it from going live.
    """
    if isinstance(config, str | Path):
        config = load_config(config)
    elif isinstance(config, Mapping):
        config = parse_config(config)
    target, stages = Store(store), StageTimer(progress)
    target.prepare()
    config, notes = (config, []) if config else kept_config(target)
    erased = erased_users(target, database)

    def read(runner: TaskRunner) -> Dataset:
        with (
            stages.run("reading"),
            fetched(interactions, catalog) as (local_interactions, local_catalog),
            target.collecting_rejects() as rejects,
        ):
            if not force and local_interactions is not None:
                check_reading_fits(local_interactions)
            dataset = load_dataset(
                local_interactions,
                local_catalog,
                config,
                rejects=rejects,
                orders="together" in config.enabled_relations(),
                without_users=erased,
                recorded=_recorded(EventStore(target, database), erased),
                runner=runner,
            )
        if not force:
            check_indexing_fits(dataset, config)
        return dataset

    with cluster(scheduler) if scheduler else nullcontext() as workers:
        # Workers cannot see this machine's copies of remote files.
        readers = workers if workers and not names_url(interactions) else serially
        # The dataset gets no name here, so that the build can let its log go.
        snapshot = build_snapshot(
            read(readers),
            config,
            stages,
            previous := None if from_scratch else _live(target, quietly=True),
            workers or on_threads,
        )
    with stages.run("publishing"):
        snapshot.manifest.report.notes[:0] = notes
        snapshot = snapshot._replace(manifest=snapshot.manifest._replace(id=target.next_id()))
        # Another build, or a rollback, may have come between.
        live = None if force else _live(target, previous)
        remember_inputs(target, snapshot.manifest.id, interactions, catalog)
        _publish(target, snapshot, objections(live, snapshot) if live else [], database)
    return snapshot.manifest


def kept_config(store: Store) -> tuple[Config, list[str]]:
    """The configuration of a build that is given none, and what to tell the user of it."""
    config, defaults = store.configuration() or Config(), Config()
    tables = [f"[{name}]" for name, table in config if table != getattr(defaults, name)]
    note = f"No configuration was given, so the store's own is kept. It sets {', '.join(tables)}."
    return config, [note] if tables else []


def _recorded(events: EventStore, erased: Collection[str]) -> pa.Table:
    """Those that are due to go are deleted first. A build that may only read goes on."""
    try:
        events.erase(erased)
        sum(events.expire())
    except StoreError as error:
        _log.warning("Old and erased events were not deleted: %s", error)
    return trusted_activity(events)


def _live(store: Store, known: Snapshot | None = None, quietly: bool = False) -> Snapshot | None:
    """None if nothing can be served. A store that is out of reach is an error, not an open gate."""
    try:
        return known if known and known.manifest.id == store.live_id() else store.open_live()
    except EmptyStoreError:
        return None
    except UnusableSnapshotError as error:
        if not quietly:
            _log.warning("The gate has nothing to compare with: %s", error)
        return None


def _publish(store: Store, snapshot: Snapshot, reasons: list[str], database: str | None) -> None:
    store.publish(snapshot, held_back=reasons)
    kept = snapshot.manifest.config.store
    with _afterwards("old snapshots were not pruned"):
        store.prune(kept.keep, kept.keep_held_back)
    if reasons:
        raise HeldBackError(store.location, snapshot.manifest, reasons)
    with _afterwards("live changes were not checked against its catalog"):
        settle_changes(store, snapshot, database)


@contextmanager
def _afterwards(failure: str) -> Iterator[None]:
    """Tidying cannot fail a build whose snapshot is stored."""
    try:
        yield
    except StoreError as error:
        _log.warning("The snapshot is stored, but %s: %s", failure, error)
