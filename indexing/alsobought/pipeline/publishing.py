"""From a shop's files to the store's live snapshot."""

from pathlib import Path

from rich.progress import Progress

from alsobought.config import Config, load_config
from alsobought.data import Source, load_dataset
from alsobought.pipeline.indexer import build_snapshot
from alsobought.pipeline.stages import Stages
from alsobought.store.folder import Store
from alsobought.store.snapshot import Manifest


def build(
    interactions: Source,
    catalog: Source | None = None,
    *,
    store: str | Path,
    config: Config | str | Path | None = None,
    progress: Progress | None = None,
) -> Manifest:
    """Read a shop's data, build a snapshot and make it the store's live one."""
    config = load_config(config) if isinstance(config, str | Path) else config or Config()
    target, stages = Store(store), Stages(progress)
    target.prepare()
    with stages.run("reading"):
        dataset = load_dataset(interactions, catalog, config, rejects=Path(store, "rejects.csv"))
    snapshot = build_snapshot(dataset, config, stages)
    with stages.run("publishing"):
        target.publish(snapshot)
    return snapshot.manifest
