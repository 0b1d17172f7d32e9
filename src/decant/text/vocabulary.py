"""Words as 64-bit keys, and small sets of them that kernels can search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets, buffers
from decant.text.hashing import hash_bytes, load_eight, mix64
from decant.text.spans import padded

Keys = NDArray[np.uint64]

_SLOTS_PER_WORD = 32  # so sparse that nearly every miss ends at the first slot


class Vocabulary(NamedTuple):
    keys: Keys
    slots: NDArray[np.int32]  # an index into `keys`, or -1


def vocabulary(words: Sequence[str]) -> Vocabulary:
    spans = padded(*buffers(pa.array(words, pa.string())))
    slots = np.full(1 << (_SLOTS_PER_WORD * len(words)).bit_length(), -1, np.int32)
    known = Vocabulary(np.empty(len(words), np.uint64), slots)
    _fill(known, spans.data, spans.starts, spans.stops)
    return known


@inline
def word_key(data: Bytes, start: int, stop: int) -> np.uint64:
    """A hash that takes no branch on the length of an ordinary word. The data must be padded."""
    size = stop - start
    if size > 16:
        return hash_bytes(data, start, stop)
    head = min(size, 8)
    beyond = np.uint64(64 - 8 * head & 63)  # shifts out the bytes after a short word
    return mix64((load_eight(data, start) << beyond) + np.uint64(size)) ^ load_eight(data, stop - head) << beyond


@inline
def _slot(known: Vocabulary, key: np.uint64) -> int:
    last = len(known.slots) - 1
    slot = int(np.int64(key ^ key >> np.uint64(32))) & last
    while known.slots[slot] >= 0 and known.keys[known.slots[slot]] != key:
        slot = slot + 1 & last
    return slot


@inline
def index_of(known: Vocabulary, key: np.uint64) -> int:
    """Where the word with this key stands in the list, or -1."""
    return int(np.int64(known.slots[_slot(known, key)]))


@kernel
def _fill(known: Vocabulary, data: Bytes, starts: Offsets, stops: Offsets) -> None:
    for index in range(len(starts)):
        known.keys[index] = word_key(data, starts[index], stops[index])
        known.slots[_slot(known, known.keys[index])] = index
