"""Words as 64-bit keys, and small sets of them that kernels can search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets, buffers
from decant.text.spans import key_of, padded

Keys = NDArray[np.uint64]

_SIEVE_BITS = 16


class Vocabulary(NamedTuple):
    keys: Keys
    slots: NDArray[np.int32]  # an index into `keys`, or -1
    sieve: Keys  # a bit for each word: so sparse that nearly every miss ends here, so small that it stays in the cache


def vocabulary(words: Sequence[str]) -> Vocabulary:
    spans = padded(*buffers(pa.array(words, pa.string())))
    slots = np.full(1 << (16 * len(words)).bit_length(), -1, np.int32)
    known = Vocabulary(np.empty(len(words), np.uint64), slots, np.zeros((1 << _SIEVE_BITS) // 64, np.uint64))
    _fill(known, spans.data, spans.starts, spans.stops)
    return known


@inline
def _slot(known: Vocabulary, key: np.uint64) -> np.uint64:
    last = np.uint64(len(known.slots) - 1)
    slot = key & last
    while known.slots[slot] >= 0 and known.keys[known.slots[slot]] != key:
        slot = slot + np.uint64(1) & last
    return slot


@inline
def _sieve_bit(key: np.uint64) -> tuple[np.uint64, np.uint64]:
    return key >> np.uint64(64 + 6 - _SIEVE_BITS), np.uint64(1) << (key & np.uint64(63))


@inline
def may_hold(known: Vocabulary, key: np.uint64) -> bool:
    row, bit = _sieve_bit(key)
    return known.sieve[row] & bit != 0


@inline
def index_of(known: Vocabulary, key: np.uint64) -> int:
    """Where the word with this key stands in the list, or -1."""
    return int(np.int64(known.slots[_slot(known, key)])) if may_hold(known, key) else -1


@kernel
def _fill(known: Vocabulary, data: Bytes, starts: Offsets, stops: Offsets) -> None:
    for index in range(len(starts)):
        known.keys[index] = key_of(data, starts[index], stops[index])
        known.slots[_slot(known, known.keys[index])] = index
        row, bit = _sieve_bit(known.keys[index])
        known.sieve[row] |= bit
