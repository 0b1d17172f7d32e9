"""Compare 32 bytes at once, inside kernels. LLVM picks the instructions, so this runs on any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 32

_BYTE = ir.IntType(8)
_VECTOR = ir.VectorType(_BYTE, WIDTH)


def _address(context: Any, builder: Any, array_type: Any, array_value: Any, at: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array_value)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), _VECTOR.as_pointer())


def _in_every_lane(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), builder.trunc(value, _BYTE), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def bytes_between(typing_context: Any, data: Any, at: Any, low: Any, high: Any, set_bits: Any) -> Any:
    """Bit i tells whether `low <= data[at + i] | set_bits <= high`. All `WIDTH` bytes must lie inside the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_address(context, builder, data, *arguments[:2]), align=1)
        lowest, highest, bits = (_in_every_lane(builder, value) for value in arguments[2:])
        inside = builder.icmp_unsigned(
            "<=", builder.sub(builder.or_(lanes, bits), lowest), builder.sub(highest, lowest)
        )
        return builder.zext(builder.bitcast(inside, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(data, types.int64, types.int64, types.int64, types.int64), generate


@intrinsic
def copy_vector(typing_context: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy `WIDTH` bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = builder.load(_address(context, builder, source, *arguments[:2]), align=1)
        builder.store(lanes, _address(context, builder, target, *arguments[2:]), align=1)

    return types.void(source, types.int64, target, types.int64), generate


@intrinsic
def highest_bit(typing_context: Any, mask: Any) -> Any:
    """The index of the highest set bit; -1 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(typing_context: Any, mask: Any) -> Any:
    """The index of the lowest set bit; 64 if there is none."""
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.cttz(arguments[0], cgutils.false_bit)


@intrinsic
def count_bits(typing_context: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])
