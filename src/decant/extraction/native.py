"""Machine-level operations that Numba's own code generation cannot reach. Callers check the bounds."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from decant.kernels import inline
from decant.text.column import Bytes

LANES = 64

# Numba compiles a helper again for each integer type and each literal that it is given; this makes them one.
as_int = cast(Callable[[Any], int], np.int64)

_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


@inline
def address(data: Bytes) -> int:
    return types.intp(data.ctypes.data)


@inline
def find_byte(data: Bytes, byte: int, start: int, end: int) -> int:
    """Where `byte` first stands in `data[start:end]`, or `end`."""
    if start >= end:
        return end
    found = _memchr(address(data) + start, byte, end - start)
    return found - address(data) if found else end


@intrinsic
def split_leaf(_: Any, leaves: Any, values: Any, threshold: Any, leaf: Any, new_leaf: Any) -> Any:
    """For `LANES` bytes at each address: where `leaves` is `leaf` and `values` is over `threshold`, set `new_leaf`."""
    vector = ir.VectorType(ir.IntType(8), LANES)

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        def repeated(byte: Any) -> Any:
            first = builder.insert_element(vector(None), byte, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

        leaves, values = (builder.inttoptr(argument, vector.as_pointer()) for argument in arguments[:2])
        threshold, leaf, new_leaf = map(repeated, arguments[2:])
        old = builder.load(leaves, align=1)
        over = builder.icmp_unsigned(">", builder.load(values, align=1), threshold)
        moves = builder.and_(over, builder.icmp_unsigned("==", old, leaf))
        builder.store(builder.select(moves, new_leaf, old), leaves, align=1)

    return types.void(types.intp, types.intp, types.uint8, types.uint8, types.uint8), generate
