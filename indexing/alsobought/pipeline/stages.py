"""Times a build's stages and shows their progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress

from alsobought.compute.memory import release_freed_memory


class StageTimer:
    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress or Progress(disable=True)
        self.seconds: dict[str, float] = {}

    @contextmanager
    def run(self, name: str, steps: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function that counts steps as done."""
        task = self._progress.add_task(name, total=steps)
        start = time.perf_counter()
        yield lambda done: self._progress.advance(task, done)
        release_freed_memory()
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start
        self._progress.update(task, total=1, completed=1)
