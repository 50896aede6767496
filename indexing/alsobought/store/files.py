"""One snapshot as a folder of checksummed files."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from alsobought.errors import StoreError
from alsobought.store.codec import decode, encode
from alsobought.store.snapshot import Contents, Manifest, Snapshot

FORMAT = 1
MANIFEST, CONTENTS, CHECKSUMS = "manifest.json", "contents.json", "SHA256SUMS"


def write_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Fill an empty folder, and return once all of it is on disk."""
    manifest = {"format": FORMAT, **encode(snapshot.manifest, Manifest, folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
    (folder / CONTENTS).write_text(json.dumps(encode(snapshot.contents, Contents, folder)))
    lines = [f"{_digest(path)}  {path.name}\n" for path in sorted(folder.iterdir())]
    (folder / CHECKSUMS).write_text("".join(lines))
    for path in [*folder.iterdir(), folder]:
        flush_to_disk(path)


def read_manifest(folder: Path) -> Manifest:
    return _CheckedFolder(folder).manifest()


def read_snapshot(folder: Path) -> Snapshot:
    checked = _CheckedFolder(folder)
    return Snapshot(checked.manifest(), decode(checked.json(CONTENTS), Contents, checked.file))


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _CheckedFolder:
    """Hands out a file only once its checksum holds: Faiss loads a damaged one without a word."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            listing = (folder / CHECKSUMS).read_text(errors="replace")
        except OSError as error:
            raise self._damaged(f"{CHECKSUMS} cannot be read ({error.strerror})") from None
        if not re.fullmatch(r"([0-9a-f]{64}  [\w.-]+\n)+", listing):
            raise self._damaged(f"{CHECKSUMS} is malformed")
        self._digests = {line[66:]: line[:64] for line in listing.splitlines()}

    def file(self, name: str) -> Path:
        try:
            if name not in self._digests or _digest(self._folder / name) != self._digests[name]:
                raise self._damaged(f"{name} does not match {CHECKSUMS}")
        except OSError as error:
            raise self._damaged(f"{name} cannot be read ({error.strerror})") from None
        return self._folder / name

    def json(self, name: str) -> Any:
        return json.loads(self.file(name).read_bytes())

    def manifest(self) -> Manifest:
        data = self.json(MANIFEST)
        if data["format"] != FORMAT:
            raise StoreError(
                f"snapshot {self._folder.name} has format {data['format']} and this version "
                f"reads format {FORMAT}; upgrade alsobought"
            )
        return decode(data, Manifest, self.file)

    def _damaged(self, problem: str) -> StoreError:
        return StoreError(
            f"snapshot {self._folder.name} is damaged: {problem}; restore it or build again"
        )
