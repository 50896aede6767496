"""How kernels are compiled, and kept for the next process."""

import gc
import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_REORDERED = {"reassoc", "contract", "nsz"}
_OWN_IMPORT = re.compile(r"^from (alsobought[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class _PauseCollector(event.Listener):  # type: ignore[misc]
    """Compiling makes millions of objects, which Python would search for cycles over and over."""

    def __init__(self) -> None:
        self._was_enabled: list[bool] = []

    def on_start(self, _: Any) -> None:
        self._was_enabled.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: Any) -> None:
        if self._was_enabled and self._was_enabled.pop():
            gc.enable()


event.register("numba:compile", _PauseCollector())


def kernel(
    function: Callable[_Arguments, _Result], **options: Any
) -> Callable[_Arguments, _Result]:
    """Compile without the GIL, and with strict arithmetic: every path must give the same bits."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    # numba files a kernel under its name and watches only its own file, though the compiled code
    # holds callees, constants and types from others.
    function.__qualname__ += f"_{source_digest(function.__module__)}"
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:
        # No folder is writable, so each process compiles for itself.
        compiled = numba.njit(function, **options)
    return cast(Callable[_Arguments, _Result], compiled)


def inner_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For what only kernels call. It has their arithmetic, and compiles in about half the time."""
    return cast(Callable[_Arguments, _Result], register_jitable(function))


def gil_holding_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For microseconds of work: it keeps the GIL, since letting go invites a thread switch."""
    return kernel(function, nogil=False)


def fastmath_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile with sums free to be reordered, which lets them vectorise."""
    return kernel(function, fastmath=_REORDERED)


def gil_holding_fastmath_kernel(
    function: Callable[_Arguments, _Result],
) -> Callable[_Arguments, _Result]:
    return kernel(function, nogil=False, fastmath=_REORDERED)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts loading that element, or row, into the cache. It nearly halves a large shop's scan.

    It is only a hint, so any index is safe.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = cgutils.create_struct_proxy(array)(context, builder, value=arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(parts.strides, 0))
        pointer = builder.gep(builder.bitcast(parts.data, ir.PointerType(ir.IntType(8))), [offset])
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # read, keep, data
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *(flag.type for flag in flags)])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [pointer, *flags])

    return numba.void(array, numba.intp), generate


@cache
def source_digest(module: str) -> str:
    """Of a module, and of all of ours that it imports, directly or not."""
    modules = [module]
    for found in modules:
        modules += [name for name in _imports(found) if name not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()[:12]


@cache
def _source(module: str) -> str:
    path = getattr(sys.modules[module], "__file__", None)
    return Path(path).read_text(encoding="utf-8") if path else ""


@cache
def _imports(module: str) -> list[str]:
    named = [
        name
        for package, members in _OWN_IMPORT.findall(_source(module))
        for name in (package, *(f"{package}.{member}" for member in re.findall(r"\w+", members)))
    ]
    return [name for name in dict.fromkeys(named) if name in sys.modules]
