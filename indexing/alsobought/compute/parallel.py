"""How a build's heavy stages run their independent tasks: here, or on a cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")
Other = TypeVar("Other")
_beside = threading.local()


class TaskRunner(Protocol):
    def __call__(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """`work(task)` for each task, in order. `work` holds the shared data, and must pickle."""


def serially(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    return map(work, tasks)


def on_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """A `TaskRunner` over this machine's cores, for work that releases the GIL."""
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        for result in pool.map(work, tasks):
            if hasattr(_beside, "abandoned") and _beside.abandoned.is_set():
                raise CancelledError
            yield result


def side_by_side(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Each has the cores that the other's serial steps leave idle.

    If `first` fails or is interrupted, `second` stops at its next task `on_threads`.
    """
    if numba.config.NUMBA_NUM_THREADS == 1:
        return first(), second()
    abandoned = threading.Event()
    with ThreadPoolExecutor(1, "beside", setattr, (_beside, "abandoned", abandoned)) as pool:
        later = pool.submit(second)
        try:
            return first(), later.result()
        finally:
            abandoned.set()


def in_blocks(
    work: Callable[[int, int], Result], count: int, size: int, runner: TaskRunner = on_threads
) -> Iterator[Result]:
    """Yield `work(start, stop)` for each block of `range(count)`, in order."""
    blocks = [(start, min(start + size, count)) for start in range(0, count, size)]
    return runner(partial(_on_block, work), blocks)


def _on_block(work: Callable[[int, int], Result], block: tuple[int, int]) -> Result:
    return work(*block)
