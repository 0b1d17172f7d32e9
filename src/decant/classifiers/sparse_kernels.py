"""A sparse matrix of ones, and its transpose, times `LANES` vectors at once. One row of those is one read of memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from decant.kernels import kernel
from decant.text.column import Offsets
from decant.text.prefetch import prefetch

LANES = 8

_AHEAD = 64
_ROW = ir.VectorType(ir.FloatType(), LANES)


@intrinsic
def _add_row(_: Any, source: Any, row: Any, target: Any, to: Any) -> Any:
    """`target[to] += source[row]` as one instruction, for contiguous float32 tables of `LANES` columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
            return builder.gep(builder.bitcast(data, _ROW.as_pointer()), [arguments[at + 1]])

        builder.store(
            builder.fadd(builder.load(address(0), align=4), builder.load(address(2), align=4)), address(2), align=4
        )

    return types.void(source, types.int64, target, types.int64), generate


@kernel
def add_to_buckets(buckets: np.ndarray, ends: Offsets, values: np.ndarray, out: np.ndarray) -> None:
    """Add each text's `LANES` values to each of its buckets."""
    for row in range(len(values)):
        for index in range(ends[row], ends[row + 1]):
            prefetch(out, LANES * buckets[min(index + _AHEAD, len(buckets) - 1)])
            _add_row(values, row, out, buckets[index])


@kernel
def add_from_buckets(buckets: np.ndarray, ends: Offsets, values: np.ndarray, out: np.ndarray) -> None:
    """Add each bucket's `LANES` values to each text that has it."""
    for row in range(len(out)):
        for index in range(ends[row], ends[row + 1]):
            prefetch(values, LANES * buckets[min(index + _AHEAD, len(buckets) - 1)])
            _add_row(values, buckets[index], out, row)
