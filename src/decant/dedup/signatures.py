"""MinHash band keys. Saved indexes hold these values, so they must never change."""

import numpy as np
from numpy.typing import NDArray

from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Column, Offsets, buffers
from decant.text.hashing import hash_bytes, mix64
from decant.text.normalise import Hashes, Table, hash_units

Words = NDArray[np.uint32]

_BASE = np.uint64(0xD6E8FEB86659FD93)
_LANES = 16  # hash functions are computed in whole vectors
_AT_ONCE = 8  # shingles for each pass over the minima


def band_keys(texts: Column, table: Table, size: int, bands: int, rows: int) -> Hashes:
    """A row of `bands` keys for each text. Texts shorter than a shingle share keys only if they are equal."""
    data, offsets = buffers(texts)
    keys = np.empty((len(offsets) - 1, bands), np.uint64)
    multipliers, minima = np.empty((2, -(-bands * rows // _LANES) * _LANES), np.uint32)
    shingles = shingle_room(offsets)
    _fill_keys(data, offsets, table, size, rows, shingles, shingles.view(np.uint32), multipliers, minima, keys)
    return keys


def shingle_room(offsets: Offsets) -> Hashes:
    return np.empty(np.diff(offsets).max(initial=0) + _AT_ONCE, np.uint64)


@kernel
def _fill_keys(
    data: Bytes,
    offsets: Offsets,
    table: Table,
    size: int,
    rows: int,
    shingles: Hashes,
    halves: Words,
    multipliers: Words,
    minima: Words,
    keys: Hashes,
) -> None:
    for index in range(len(multipliers)):
        multipliers[index] = mix64(np.uint64(index + 1) * _BASE) | np.uint64(1)
    for row in range(len(keys)):
        count = hash_shingles(data, offsets[row], offsets[row + 1], table, size, shingles)
        whole = np.uint64(0) if count else hash_bytes(data, offsets[row], offsets[row + 1])
        _find_minima(halves, count, multipliers, minima)
        for band in range(keys.shape[1]):
            key = whole + np.uint64(band + 1)
            for index in range(band * rows, (band + 1) * rows):
                key = _scrambled(key) + np.uint64(minima[index])
            keys[row, band] = mix64(key)


@helper
def hash_shingles(data: Bytes, start: int, stop: int, table: Table, size: int, out: Hashes) -> int:
    """Write a hash for each run of `size` units, and return how many."""
    units = hash_units(data, start, stop, table, out)
    if units < size:
        return 0
    for index in range(units):
        out[index] = _scrambled(out[index])
    rolling, weight = np.uint64(0), np.uint64(1)
    for index in range(size - 1):
        rolling = rolling * _BASE + out[index]
        weight *= _BASE
    count = units - size + 1
    for index in range(count):
        window = rolling * _BASE + out[index + size - 1]
        rolling = window - out[index] * weight
        out[index] = window
    for index in range(count):
        out[index] = _scrambled(out[index])
    return count


@inline
def _scrambled(value: np.uint64) -> np.uint64:
    product = (value ^ value >> np.uint64(32)) * _BASE
    return product ^ product >> np.uint64(32)


@helper
def _find_minima(halves: Words, count: int, multipliers: Words, minima: Words) -> None:
    """Function i maps a shingle to `multipliers[i] * its low half + its high half`, modulo 2^32.

    Both halves count, so two shingles are confused by every function only if all 64 bits are equal.
    """
    for index in range(len(minima)):
        minima[index] = 0xFFFFFFFF
    for index in range(2 * count, 2 * (count + _AT_ONCE)):
        halves[index] = halves[index & 1]
    for first in range(0, 2 * count, 2 * _AT_ONCE):
        for index in range(len(minima)):
            least = minima[index]
            for step in range(_AT_ONCE):
                low, high = halves[first + 2 * step], halves[first + 2 * step + 1]
                least = min(least, np.uint32(multipliers[index] * low + high))
            minima[index] = least
