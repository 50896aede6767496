"""What all compiled kernels share: how they are built, their array types, and threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

Rows = NDArray[np.int32]
Offsets = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile with strict arithmetic, so that every path gives a pair the same bits."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    return cast(Callable[_Arguments, _Result], compiled)


def loose_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile with sums free to be reordered, which lets them vectorise."""
    options = {"cache": True, "nogil": True, "fastmath": {"reassoc", "contract", "nsz"}}
    compiled = numba.njit(error_model="numpy", **options)(function)
    return cast(Callable[_Arguments, _Result], compiled)


def frozen(values: Any, dtype: DTypeLike) -> NDArray[Any]:
    """A read-only array. Mapped files are read-only too, so kernels compile once for both."""
    array = np.ascontiguousarray(values, dtype=dtype).view()
    array.flags.writeable = False
    return array


def offsets_of(lengths: Any) -> Offsets:
    return frozen(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), np.int64)


def in_blocks(work: Callable[[int, int], _Result], count: int, size: int) -> Iterator[_Result]:
    """Yield `work(start, stop)` for each block of `range(count)`, in order, on all cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        yield from pool.map(lambda at: work(at, min(at + size, count)), range(0, count, size))
