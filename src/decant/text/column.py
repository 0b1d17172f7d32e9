"""Arrow string columns as the two NumPy arrays that kernels work on, and back."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]
Column: TypeAlias = pa.Array | pa.ChunkedArray


def buffers(column: Column) -> tuple[Bytes, Offsets]:
    """Row i is `data[offsets[i] : offsets[i + 1]]`; a null is empty.

    The data is always read-only and the offsets never are, so that a kernel has one signature.
    """
    array = column.cast(pa.large_binary())
    if isinstance(array, pa.ChunkedArray):
        # Combining copies even a single chunk.
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if array.null_count:
        array = array.fill_null(b"")
    _, offsets, data = array.buffers()
    view = np.frombuffer(data or b"", np.uint8)
    view.flags.writeable = False
    if len(array) == 0:
        return view, np.zeros(1, np.int64)
    bounds = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8)
    return view[bounds[0] : bounds[-1]], bounds - bounds[0]


def strings(data: Bytes, offsets: Offsets) -> pa.Array:
    """A string column over a kernel's output, which must be valid UTF-8."""
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
