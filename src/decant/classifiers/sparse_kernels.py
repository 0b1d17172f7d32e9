"""A sparse matrix of ones, and its transpose, times a few vectors at once. One row of those is one read of memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from decant.kernels import kernel
from decant.text.column import Offsets
from decant.text.prefetch import prefetch

WIDTHS = (2, 4, 8)  # the narrower the rows, the more of them stay in the processor's cache

_AHEAD = 64


@intrinsic
def _add_row(_: Any, source: Any, row: Any, target: Any, to: Any) -> Any:
    """`target[to] += source[row]` as one instruction, for contiguous float32 tables of one of the `WIDTHS`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tables = [context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 2)]
        columns = builder.extract_value(tables[0].shape, 1)
        for width in WIDTHS:
            with builder.if_then(builder.icmp_signed("==", columns, columns.type(width))):
                added, total = (
                    builder.gep(builder.bitcast(table.data, ir.VectorType(ir.FloatType(), width).as_pointer()), [index])
                    for table, index in zip(tables, arguments[1::2], strict=True)
                )
                builder.store(builder.fadd(builder.load(added, align=4), builder.load(total, align=4)), total, align=4)

    return types.void(source, types.int64, target, types.int64), generate


@kernel
def add_to_buckets(buckets: np.ndarray, ends: Offsets, values: np.ndarray, out: np.ndarray) -> None:
    """Add each text's row of values to each of its buckets."""
    for row in range(len(values)):
        for index in range(ends[row], ends[row + 1]):
            prefetch(out, values.shape[1] * buckets[min(index + _AHEAD, len(buckets) - 1)])
            _add_row(values, row, out, buckets[index])


@kernel
def add_from_buckets(buckets: np.ndarray, ends: Offsets, values: np.ndarray, out: np.ndarray) -> None:
    """Add each bucket's row of values to each text that has it."""
    for row in range(len(out)):
        for index in range(ends[row], ends[row + 1]):
            prefetch(values, values.shape[1] * buckets[min(index + _AHEAD, len(buckets) - 1)])
            _add_row(values, buckets[index], out, row)
