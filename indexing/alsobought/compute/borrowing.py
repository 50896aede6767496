"""Spares a kernel the counting of references to arrays that its caller holds anyway."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: Any, kind: Any) -> Any:
    """The same tuple of arrays, which own nothing. No part of one may be returned to Python.

    numba counts each array of a tuple, atomically, wherever the tuple is passed or unpacked.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def disown(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                owner = context.data_model_manager[kind].get_field_position("meminfo")
                return builder.insert_value(value, value.type.elements[owner](None), owner)
            for place, inner in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                part = disown(inner, builder.extract_value(value, place))
                value = builder.insert_value(value, part, place)
            return value

        return disown(kind, arguments[0])

    return kind(kind), generate
