"""Compare 32 bytes at once, inside kernels. LLVM picks the instructions, so this runs on any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 32

_BYTE = ir.IntType(8)
_VECTOR = ir.VectorType(_BYTE, WIDTH)
_TRIPLES = ir.VectorType(ir.IntType(32), WIDTH)
_QUARTERS = ir.VectorType(ir.IntType(64), WIDTH // 8)
_MULTIPLIERS = [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63]


def _address(context: Any, builder: Any, array_type: Any, array_value: Any, at: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array_value)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), _VECTOR.as_pointer())


def _in_every_lane(builder: Any, value: Any, vector: Any = _VECTOR) -> Any:
    first = builder.insert_element(vector(None), builder.trunc(value, vector.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanes_between(builder: Any, lanes: Any, low: Any, high: Any) -> Any:
    lowest, highest = (_in_every_lane(builder, value, lanes.type) for value in (low, high))
    inside = builder.icmp_unsigned("<=", builder.sub(lanes, lowest), builder.sub(highest, lowest))
    return builder.zext(builder.bitcast(inside, ir.IntType(WIDTH)), ir.IntType(64))


@intrinsic
def bytes_between(typing_context: Any, data: Any, at: Any, low: Any, high: Any, set_bits: Any) -> Any:
    """Bit i tells whether `low <= data[at + i] | set_bits <= high`. All `WIDTH` bytes must lie inside the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_address(context, builder, data, *arguments[:2]), align=1)
        return _lanes_between(builder, builder.or_(lanes, _in_every_lane(builder, arguments[4])), *arguments[2:4])

    return types.int64(data, types.int64, types.int64, types.int64, types.int64), generate


@intrinsic
def triples_between(typing_context: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """As `bytes_between`, for the three bytes from each place as a big-endian number. It reads two bytes more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        triples = _TRIPLES(None)
        for offset in map(ir.IntType(64), range(3)):
            address = _address(context, builder, data, arguments[0], builder.add(arguments[1], offset))
            lanes = builder.zext(builder.load(address, align=1), _TRIPLES)
            triples = builder.or_(builder.shl(triples, _TRIPLES([8] * WIDTH)), lanes)
        return _lanes_between(builder, triples, *arguments[2:])

    return types.int64(data, types.int64, types.int64, types.int64), generate


@intrinsic
def hash_vector(typing_context: Any, data: Any, at: Any, size: Any) -> Any:
    """A hash of the first `size` of `WIDTH` bytes, to which zeros at the end add nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_address(context, builder, data, *arguments[:2]), align=1)
        wanted = builder.icmp_signed("<", _VECTOR(list(range(WIDTH))), _in_every_lane(builder, arguments[2]))
        parts = builder.bitcast(builder.select(wanted, lanes, _VECTOR(None)), _QUARTERS)
        for multipliers in (_MULTIPLIERS, _MULTIPLIERS[::-1]):
            parts = builder.mul(parts, _QUARTERS(multipliers))
            parts = builder.xor(parts, builder.lshr(parts, _QUARTERS([32] * 4)))
        kind = ir.FunctionType(ir.IntType(64), [_QUARTERS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.add.v4i64"), [parts]
        )

    return types.uint64(data, types.int64, types.int64), generate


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
