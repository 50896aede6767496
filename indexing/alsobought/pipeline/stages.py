"""Times a build's stages and shows their progress."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress

from alsobought.compute.memory import release_freed_memory


class StageTimer:
    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress or Progress(disable=True)
        self.seconds: dict[str, float] = {}
        """Stages that run at once share that time: the sum tells when a build read its catalog."""
        self._running: list[str] = []
        self._counted_until, self._counting = 0.0, threading.Lock()

    @contextmanager
    def run(self, name: str, steps: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function that counts steps as done."""
        task = self._progress.add_task(name, total=steps)
        with self._counting:
            self._count()
            self._running.append(name)
        try:
            yield lambda done: self._progress.advance(task, done)
            release_freed_memory()
        finally:
            with self._counting:
                self._count()
                self._running.remove(name)
        self._progress.update(task, total=1, completed=1)

    def _count(self) -> None:
        before, self._counted_until = self._counted_until, time.perf_counter()
        for name in self._running:
            share = (self._counted_until - before) / len(self._running)
            self.seconds[name] = self.seconds.get(name, 0) + share
