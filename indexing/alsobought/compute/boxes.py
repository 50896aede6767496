"""Hands a record of many arrays to kernels as one pointer.

Given the record itself, numba checks and converts every array at every call, which can take
longer than the kernel.
"""

from typing import Any, Generic, TypeVar

from numba import types
from numba.experimental import structref

from alsobought.compute.kernels import kernel

_Value = TypeVar("_Value")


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
    box = _new_box(value)
    box.value = value
    return box


@kernel
def _new_box(value: _Value) -> Box[_Value]:
    return Box(value)
