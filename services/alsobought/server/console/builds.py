"""What was built: the snapshot in use, and the others in its store."""

from alsobought.engine.following import Follower
from alsobought.server.console.visit import Visit
from alsobought.store.folder import SnapshotInfo


def shop(visit: Visit) -> dict[str, object]:
    engine = visit.engine
    manifest = engine.snapshot.manifest
    return {
        "snapshot": manifest.id,
        "created": manifest.created,
        "shelves": engine.shelves(),
        "columns": visit.columns,
        "report": manifest.report,
    }


def snapshots(visit: Visit) -> list[dict[str, object]]:
    """Newest first; none for a snapshot that is served from memory."""
    source = visit.recommender.source
    infos = source.store.snapshots() if isinstance(source, Follower) else []
    return [_summary(info) for info in reversed(infos)]


def _summary(info: SnapshotInfo) -> dict[str, object]:
    return {
        "id": info.id,
        "created": info.created,
        "live": info.live,
        "size": info.size,
        "held_back": info.held_back,
        "damage": info.damage,
        "report": info.manifest.report if info.manifest else None,
    }
