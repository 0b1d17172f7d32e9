"""Groups the records of a partition by `key` and `check`, and finds each group's leader.

The leader is the least by `tier`, then `rank`, then `item`. Only `key` and `item` must be present.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decant.formats.piles import gathered
from decant.kernels import kernel
from decant.text.hashing import mix64

Values = NDArray[np.uint64]
Rows = NDArray[np.int32]

CHUNK_BYTES = 12 << 20  # an even partition fits


@dataclass(frozen=True)
class Led:
    """Some records, and for each the row of its leader in `leaders`."""

    records: pa.Table
    leaders: pa.Table
    rows: np.ndarray
    sizes: np.ndarray  # of the whole group, for each row of `leaders` that leads one
    similarity: np.ndarray | None = None  # of each record to its leader, if that was measured

    def followers(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the records that do not lead, and their leaders' items."""
        leading = np.asarray(self.leaders["item"])[self.rows]
        rows = np.flatnonzero(leading != np.asarray(self.records["item"]))
        return rows, leading[rows]


def with_leaders(read: Callable[[], Iterator[pa.Table]]) -> Iterator[Led]:
    """Memory follows the number of groups, not of records: a partition swollen by one key is read twice instead."""
    chunks = gathered(read(), CHUNK_BYTES)
    if (leaders := next(chunks, None)) is None:
        return
    if (second := next(chunks, None)) is None:
        rows = leader_rows(leaders)
        yield Led(leaders, leaders, rows, np.bincount(rows, minlength=len(rows)))
        return
    sizes: np.ndarray = np.ones(len(leaders))
    for chunk in chain([second], chunks):
        both = pa.concat_tables([leaders, chunk]).combine_chunks()
        sizes = np.bincount(leader_rows(both), np.concatenate([sizes, np.ones(len(chunk))]))
        leaders, sizes = both.take(np.flatnonzero(sizes)), sizes[sizes > 0]
    for chunk in gathered(read(), CHUNK_BYTES):
        rows = leader_rows(pa.concat_tables([leaders, chunk]))[len(leaders) :]
        yield Led(chunk, leaders, rows, sizes.astype(np.int64))


def leader_rows(records: pa.Table) -> Rows:
    """For each record, its leader's row. Of two records that are the same, the first leads."""
    key, check = _columns(records, "key", "check")
    slots = np.full(1 << (len(records) * 3 // 2).bit_length(), -1, np.int32)
    rows = np.empty(len(records), np.int32)
    _find_leaders(key, check, _columns(records, "tier", "rank", "item"), slots, rows)
    return rows


def _columns(records: pa.Table, *names: str) -> tuple[Values, ...]:
    """Those that are present, with the last repeated in place of the others, which changes no comparison."""
    arrays = [np.asarray(records[name]) for name in names if name in records.column_names]
    for array in arrays:
        array.flags.writeable = False
    return (*arrays, *arrays[-1:] * (len(names) - len(arrays)))


@kernel
def _find_leaders(key: Values, check: Values, order: tuple[Values, ...], slots: Rows, rows: Rows) -> None:
    first, second, third = order
    mask = len(slots) - 1
    for row in range(len(key)):
        slot = np.int64(mix64(key[row]) & np.uint64(mask))
        other = slots[slot]
        while other >= 0 and (key[other] != key[row] or check[other] != check[row]):
            slot = (slot + 1) & mask
            other = slots[slot]
        if other < 0 or (first[row], second[row], third[row]) < (first[other], second[other], third[other]):
            slots[slot] = row
        rows[row] = slot
    for row in range(len(key)):
        rows[row] = slots[rows[row]]
