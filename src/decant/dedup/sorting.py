"""Sorting for values that are spread evenly, as hashes are: several times as fast as `np.argsort`."""

import numpy as np
from numpy.typing import NDArray

from decant.kernels import kernel

Values = NDArray[np.uint64]
Rows = NDArray[np.int32]

CROWD = 32  # a bucket with more is left to NumPy


def sorting_order(values: Values) -> Rows:
    """As `np.argsort`, with equal values in any order."""
    bits, values = max(len(values).bit_length() - 2, 1), values - values.min()
    shift = np.uint64(max(int(values.max()).bit_length() - bits, 0))
    ends = np.zeros(2 + (1 << bits), np.int32)
    order, placed = np.empty(len(values), np.int32), np.empty_like(values)
    _fill_buckets(values, shift, ends, order, placed)
    for bucket in np.flatnonzero(np.diff(ends) > CROWD).tolist():
        crowd = slice(ends[bucket], ends[bucket + 1])
        order[crowd] = order[crowd][placed[crowd].argsort()]
    return order


@kernel
def _fill_buckets(values: Values, shift: np.uint64, ends: Rows, order: Rows, placed: Values) -> None:
    """Leaves bucket i at `ends[i] : ends[i + 1]`, in order unless it is crowded."""
    for value in values:
        ends[np.int64(value >> shift) + 2] += 1
    for bucket in range(2, len(ends)):
        ends[bucket] += ends[bucket - 1]
    for row in range(len(values)):
        cursor = np.int64(values[row] >> shift) + 1
        order[ends[cursor]], placed[ends[cursor]] = row, values[row]
        ends[cursor] += 1
    for bucket in range(len(ends) - 1):
        start, stop = ends[bucket], ends[bucket + 1]
        for at in range(start + 1, stop if stop - start <= CROWD else start):
            row, value = order[at], placed[at]
            while at > start and placed[at - 1] > value:
                order[at], placed[at] = order[at - 1], placed[at - 1]
                at -= 1
            order[at], placed[at] = row, value
