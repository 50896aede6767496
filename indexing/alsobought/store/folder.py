"""The store: a folder of snapshots, and a pointer to the live one."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from alsobought.errors import StoreError
from alsobought.store.files import flush_to_disk, read_snapshot, write_snapshot
from alsobought.store.snapshot import Snapshot

_POINTER = "CURRENT"


def new_snapshot_id(created: datetime) -> str:
    return f"{created.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


class Store:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def prepare(self) -> None:
        """Create the store, so that a build learns at its start if it cannot."""
        with self._writing():
            (self.path / "snapshots").mkdir(parents=True, exist_ok=True)

    def folder(self, snapshot_id: str) -> Path:
        return self.path / "snapshots" / snapshot_id

    def live_id(self) -> str:
        try:
            return (self.path / _POINTER).read_text(errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            raise StoreError(
                f"no snapshot in {self.path}; make one with "
                f"`alsobought build INTERACTIONS --store {self.path}`"
            ) from None
        except OSError as error:
            raise StoreError(f"cannot read the store {self.path}: {error.strerror}") from None

    def open_live(self) -> Snapshot:
        return read_snapshot(self.folder(self.live_id()))

    def size(self, snapshot_id: str) -> int:
        return sum(file.stat().st_size for file in self.folder(snapshot_id).iterdir())

    def publish(self, snapshot: Snapshot) -> None:
        """Readers see the old snapshot or the whole new one, whenever this is interrupted."""
        self.prepare()
        snapshot_id = snapshot.manifest.id
        draft = self.folder(f".{snapshot_id}")
        with self._writing():
            try:
                draft.mkdir()
                write_snapshot(snapshot, draft)
                _move_durably(draft, self.folder(snapshot_id))
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            pointer = self.path / f".{_POINTER}.{snapshot_id}"
            pointer.write_text(f"{snapshot_id}\n")
            flush_to_disk(pointer)
            _move_durably(pointer, self.path / _POINTER)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = error.strerror or error
            raise StoreError(f"cannot write to the store {self.path}: {reason}") from None


def _move_durably(source: Path, target: Path) -> None:
    source.replace(target)
    flush_to_disk(target.parent)
