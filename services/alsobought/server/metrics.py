"""Prometheus metrics, summed over workers. Each leaves its counts in a folder that all can read."""

import logging
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import orjson
from prometheus_client import generate_latest

from alsobought.server.backend import Backend
from alsobought.server.metric_families import Families, Reading

logger = logging.getLogger(__name__)

SHARE_SECONDS = 1.0


class Metrics:
    def __init__(self, backend: Backend, folder: Path | None) -> None:
        self._backend, self._folder = backend, folder
        # A later worker may be given the same process id.
        self._name = f"{os.getpid()}-{time.time_ns()}"
        self._writing = threading.Lock()

    def exposition(self) -> bytes:
        return generate_latest(Families(list(self._readings())))

    @contextmanager
    def sharing(self) -> Iterator[None]:
        """Keep this worker's file fresh. It stays afterwards, so that no sum ever falls."""
        if (folder := self._folder) is None:
            yield
            return
        stop = threading.Event()
        thread = threading.Thread(
            target=self._run, args=(folder, stop), name="metrics", daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _run(self, folder: Path, stop: threading.Event) -> None:
        failing = False
        while True:
            try:
                self._share(folder)
                failing = False
            except OSError as error:
                if not failing:
                    logger.warning("cannot share metrics in %s: %s", folder, error.strerror)
                failing = True
            if stop.wait(SHARE_SECONDS):
                return

    def _readings(self) -> Iterable[Reading]:
        if self._folder is None:
            return [self._read()]
        # Ours goes through its file too, or the next worker to answer could report less.
        self._share(self._folder)
        return (Reading(**orjson.loads(path.read_bytes())) for path in self._folder.glob("*.json"))

    def _share(self, folder: Path) -> None:
        with self._writing:
            folder.mkdir(mode=0o700, exist_ok=True)
            draft = folder / self._name
            draft.write_bytes(orjson.dumps(self._read()))
            draft.replace(draft.with_suffix(".json"))

    def _read(self) -> Reading:
        tallies, recommender = self._backend.tallies, self._backend.recommender
        status, tiers = recommender.status(), recommender.engine.snapshot.manifest.config.tiers
        return Reading(
            taken_at=time.time(),
            requests=list(tallies.requests.copy().items()),
            shelves=list(tallies.shelves.copy().items()),
            recalls=list(tallies.recalls.copy().items()),
            recall_targets={name: tier.recall_target for name, tier in tiers.items()},
            snapshot=status.snapshot,
            built_at=datetime.fromisoformat(status.created).timestamp(),
            swaps=status.swaps,
            changed_items=status.changes,
            database_reachable=status.database_reachable,
            failing=bool(status.last_error),
        )
