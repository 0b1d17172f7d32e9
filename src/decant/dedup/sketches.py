"""A text's least distinct shingle hashes, from which the Jaccard similarity of two texts is measured.

It is exact for texts of up to `SKETCH_SIZE` distinct shingles; for longer ones it is that of a sample of at least as
many. Saved indexes hold these values, so they must never change.
"""

import numpy as np
import pyarrow as pa

from decant.dedup.signatures import Words, hash_shingles, shingle_room
from decant.kernels import helper, kernel
from decant.text.column import Bytes, Column, Offsets, buffers
from decant.text.normalise import Hashes, Table

SKETCH_SIZE = 512
SKETCH_TYPE = pa.large_list(pa.field("element", pa.uint32()))


def sketches(texts: Column, table: Table, size: int) -> pa.Array:
    """For each text, a rising list of the high halves of its shingles' hashes."""
    data, offsets = buffers(texts)
    shingles = shingle_room(offsets)
    values = np.empty(np.minimum(np.diff(offsets), SKETCH_SIZE).sum() + len(shingles), np.uint32)
    heads, links = np.empty((2, len(shingles)), np.int64)
    ends = np.zeros(len(offsets), np.int64)
    _fill_sketches(data, offsets, table, size, shingles, heads, links, values, ends)
    return pa.LargeListArray.from_arrays(pa.array(ends), pa.array(values[: ends[-1]].copy()), type=SKETCH_TYPE)


@kernel
def _fill_sketches(
    data: Bytes,
    offsets: Offsets,
    table: Table,
    size: int,
    shingles: Hashes,
    heads: Offsets,
    links: Offsets,
    values: Words,
    ends: Offsets,
) -> None:
    for row in range(len(offsets) - 1):
        count = hash_shingles(data, offsets[row], offsets[row + 1], table, size, shingles)
        ends[row + 1] = _write_least(shingles, count, heads, links, values, ends[row])


@helper
def _write_least(shingles: Hashes, count: int, heads: Offsets, links: Offsets, values: Words, start: int) -> int:
    """A bucket sort, which is linear because hashes are spread evenly. Returns where the values end."""
    for bucket in range(count):
        heads[bucket] = -1
    for index in range(count):
        home = (shingles[index] >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)
        links[index], heads[home] = heads[home], index
    end = start
    for bucket in range(count):
        index = heads[bucket]
        while index >= 0:
            end = _insert(np.uint32(shingles[index] >> np.uint64(32)), values, start, end)
            index = links[index]
        if end - start >= SKETCH_SIZE:
            return start + SKETCH_SIZE
    return end


@helper
def _insert(value: np.uint32, values: Words, start: int, end: int) -> int:
    at = end
    while at > start and values[at - 1] > value:
        at -= 1
    if at > start and values[at - 1] == value:
        return end
    for index in range(end, at, -1):
        values[index] = values[index - 1]
    values[at] = value
    return end + 1


@helper
def similarity(values: Words, left: int, left_end: int, right: int, right_end: int) -> float:
    """Of two sketches in `values`. Two empty ones are alike."""
    left_is_whole, right_is_whole = left_end - left < SKETCH_SIZE, right_end - right < SKETCH_SIZE
    both = either = 0
    while left < left_end and right < right_end:
        one, other = values[left], values[right]
        both += one == other
        either += 1
        left += one <= other
        right += other <= one
    # Past the end of a sketch that was cut short, nothing is known.
    either += (right_end - right) * left_is_whole + (left_end - left) * right_is_whole
    return both / either if either else 1.0
