"""A 64-bit hash of bytes, for kernels. Saved indexes hold these values, so they must never change."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from decant.kernels import inline
from decant.text.column import Bytes

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@intrinsic
def _load_unaligned(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_byte = context.make_array(data)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(first_byte, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.uint64(data, types.int64), generate


@inline
def load_eight(data: Bytes, at: int) -> np.uint64:
    """`data[at : at + 8]` as a little-endian number. All eight bytes must lie inside the array."""
    _ = data[at + 7]  # compiled away, unless bounds are checked
    return _load_unaligned(data, at)


@inline
def load_short(data: Bytes, at: int, count: int) -> np.uint64:
    """`data[at : at + count]` as a little-endian number, for a count of 0 to 7."""
    if at + 8 <= len(data):
        return load_eight(data, at) & ((np.uint64(1) << np.uint64(8 * count)) - np.uint64(1))
    value = np.uint64(0)
    for index in range(count):
        value |= np.uint64(data[at + index]) << np.uint64(8 * index)
    return value


@inline
def mix64(value: Any) -> np.uint64:
    """SplitMix64's finaliser: one-to-one, and every bit of the input moves every bit of the result."""
    bits = np.uint64(value)
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST_MULTIPLIER
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND_MULTIPLIER
    return bits ^ bits >> np.uint64(31)


@inline
def hash_bytes(data: Bytes, start: int, stop: int) -> np.uint64:
    """The hash of `data[start:stop]`, whatever surrounds it. Not built to resist crafted collisions."""
    state = np.uint64(stop - start + 1) * _GOLDEN
    at = start
    while at + 8 <= stop:
        state = mix64(state ^ load_eight(data, at))
        at += 8
    return mix64(state + load_short(data, at, stop - at))
