"""Arithmetic on 32 numbers at once, for kernels. LLVM fits it to the processor's registers.

numba vectorises a simple loop by itself, but cannot keep several running sums in registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from alsobought.compute.kernels import inner_kernel

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_BITS_OF_ROOT_HALF, _LOG_OF_TWO = 0x3F3504F3, np.float32(np.log(2))
_ATANH_SERIES = tuple(np.float32(2 / power) for power in (7, 5, 3, 1))


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType("Lanes")


@intrinsic  # type: ignore[untyped-decorator]
def lanes_at(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]` of float32 or int8. Nothing checks the bounds."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = builder.load(_pointer(context, builder, matrix, *arguments), align=1)
        return values if matrix.dtype == types.float32 else builder.sitofp(values, _VECTOR)

    return _LANES(matrix, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def put_lanes(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, matrix, *arguments[:3]), align=1)

    return types.void(matrix, types.intp, types.intp, _LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def spread(_: Any, value: Any) -> Any:
    """The value in every lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        first = builder.insert_element(_ZEROS, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, _ZEROS, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), generate


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", _VECTOR, arguments)

    return _LANES(_LANES, _LANES, _LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def positive_part(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments, _ZEROS), *arguments, _ZEROS)

    return _LANES(_LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def any_nonzero(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered("!=", *arguments, _ZEROS), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def total(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        terms = [ir.FloatType()(-0.0), *arguments]
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), terms, fastmath=["reassoc"])

    return types.float32(_LANES), generate


@inner_kernel
def log_1p(value: np.float32) -> np.float32:
    """Of a value from 0 up, to six decimals. A loop that calls `np.log1p` is not vectorised."""
    one = np.float32(1)
    bits = np.float32(one + value).view(np.int32)
    power = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> 23)
    near_one = np.int32(bits - (power << 23)).view(np.float32)
    ratio = (near_one - one) / (near_one + one)
    square, (seventh, fifth, third, first) = ratio * ratio, _ATANH_SERIES
    series = first + square * (third + square * (fifth + square * seventh))
    return np.float32(np.float32(power) * _LOG_OF_TWO + ratio * series)


def _pointer(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    if (kind.ndim, kind.layout) != (2, "C"):
        raise TypeError("lanes lie along the rows of a contiguous matrix")
    parts = cgutils.create_struct_proxy(kind)(context, builder, value=matrix)
    offset = builder.add(builder.mul(row, builder.extract_value(parts.shape, 1)), column)
    lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(parts.data, [offset]), ir.PointerType(lanes))


def _call(builder: Any, name: str, result: Any, arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f32", fnty=kind)
    return builder.call(function, arguments, **options)
