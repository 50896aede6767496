"""Hands a record of many arrays to kernels as one pointer.

Given the record itself, numba checks and converts every array at every call, which can take
longer than the kernel.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from numba import types
from numba.experimental import structref

from alsobought.compute.kernels import kernel, source_digest

_Value = TypeVar("_Value", bound=NamedTuple)


@structref.register
class _BoxType(types.StructRef):  # type: ignore[misc]
    pass


class Box(structref.StructRefProxy, Generic[_Value]):  # type: ignore[misc]
    """Made by `boxed`."""

    value: _Value

    def __reduce__(self) -> tuple[Any, tuple[_Value]]:
        return boxed, (self.value,)


structref.define_proxy(Box, _BoxType, ["value"])


def boxed(value: _Value) -> Box[_Value]:
    """Python and kernels both read the box's `value`."""
    box: Box[_Value] = _constructor(type(value))(value)
    box.value = value
    return box


@cache
def _constructor(record: type) -> Callable[[Any], Any]:
    """One for each record: numba cannot read a kernel's cache once any class in it has moved."""

    def new_box(value: Any) -> Any:
        return Box(value)

    new_box.__qualname__ = f"box_{record.__name__}_{source_digest(record.__module__)}"
    return kernel(new_box)
