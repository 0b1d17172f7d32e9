"""Which hashed features a text has. Saved models hold a weight for each bucket, so these rules must never change.

A token is a run of letters, digits and marks, or any other character but a blank; in scripts without spaces, each
character is one. A token that starts in the head gives itself, its lower case, its stem, and its pair with the token
before. Every token gives its lower case once more, as a feature of the body; these are also listed in order.
"""

import numpy as np

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.hashing import mix64
from decant.text.unicode import Flag
from decant.text.utf8 import read_char

HEAD_BYTES = 1536  # about what an annotator is shown
BODY_BYTES = 16384
STEM_CHARS = 5
HALF_WEIGHT_AT = 100  # the token that counts half as much as the first in a mean
EXTRA_WEIGHT = 2  # of zeros in every mean, so that a few words say little
AS_WRITTEN, LOWER, STEM, PAIR, BODY = range(1, 6)

_IN_WORD = int(Flag.LETTER | Flag.DIGIT | Flag.MARK)
_UNSPACED, _SPACE = int(Flag.UNSPACED), int(Flag.SPACE)
_MULTIPLIER = np.uint64(0x100000001B3)
_NEWLINE, _A, _Z = b"\nAZ"


@inline
def _joins(flags: np.ndarray, char: int) -> bool:
    return flags[char] & _IN_WORD != 0 and flags[char] & _UNSPACED == 0


@inline
def _extended(state: np.uint64, char: int) -> np.uint64:
    return (state + np.uint64(char + 1)) * _MULTIPLIER


@inline
def _bucket(seen: np.ndarray, family: int, state: np.uint64) -> np.uint64:
    return mix64(state + np.uint64(family)) & np.uint64(len(seen) - 1)


@inline
def _add(seen: np.ndarray, out: np.ndarray, count: int, family: int, state: np.uint64) -> int:
    bucket = _bucket(seen, family, state)
    out[count] = bucket
    is_new = seen[bucket] == 0
    seen[bucket] = 1
    return count + is_new


@kernel
def list_buckets(
    data: Bytes,
    offsets: Offsets,
    flags: np.ndarray,
    seen: np.ndarray,
    out: np.ndarray,
    ends: Offsets,
    tokens: np.ndarray,
    token_ends: Offsets,
) -> None:
    """Each text's distinct buckets, and its tokens'. `seen` has a zero for each bucket, before and after."""
    count = token_count = int(np.int64(0))
    for row in range(len(offsets) - 1):
        start = at = offsets[row]
        stop, before = min(offsets[row + 1], start + BODY_BYTES), np.uint64(0)
        while at < stop:
            in_head = at - start < HEAD_BYTES
            char, size = read_char(data, at)
            if flags[char] & _SPACE and char != _NEWLINE:
                at += size
                continue
            written = lower = stem = np.uint64(0)
            is_word, chars = _joins(flags, char), 0
            while True:
                at += size
                chars += 1
                written = _extended(written, char)
                lower = _extended(lower, char + 32 * (_A <= char <= _Z))
                stem = lower if chars <= STEM_CHARS else stem
                if not is_word or at >= stop:
                    break
                char, size = read_char(data, at)
                if not _joins(flags, char):
                    break
            tokens[token_count] = _bucket(seen, BODY, lower)
            token_count += 1
            count = _add(seen, out, count, BODY, lower)
            if in_head:
                count = _add(seen, out, count, AS_WRITTEN, written)
                count = _add(seen, out, count, LOWER, lower)
                count = _add(seen, out, count, STEM, stem)
                count = _add(seen, out, count, PAIR, mix64(before) + lower)
            before = lower
        ends[row + 1], token_ends[row + 1] = count, token_count
        for index in range(ends[row], count):
            seen[out[index]] = 0


@kernel
def sum_rows(buckets: np.ndarray, ends: Offsets, values: np.ndarray, out: np.ndarray) -> None:
    """For each text, the sum of its buckets' values."""
    for row in range(len(out)):
        total = 0.0
        for index in range(ends[row], ends[row + 1]):
            total += values[buckets[index]]
        out[row] = total


@kernel
def average_rows(buckets: np.ndarray, ends: Offsets, vectors: np.ndarray, out: np.ndarray) -> None:
    """For each text, the mean of its buckets' vectors, in which earlier ones count more. `out` starts as zeros."""
    for row in range(len(out)):
        total = float(EXTRA_WEIGHT)
        for place in range(ends[row + 1] - ends[row]):
            bucket = buckets[ends[row] + place]
            weight = np.float32(HALF_WEIGHT_AT) / np.float32(HALF_WEIGHT_AT + place)
            total += np.float64(weight)
            for column in range(out.shape[1]):
                out[row, column] += weight * vectors[bucket, column]
        for column in range(out.shape[1]):
            out[row, column] /= total
