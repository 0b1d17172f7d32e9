"""Gopher's measures of repeated word n-grams.

An n-gram can recur only where the two (n-1)-grams in it both do. So each size looks only at the places that the
size before it left over, and after the 2-grams those are few.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decant.kernels import helper, inline, kernel
from decant.text.column import Offsets
from decant.text.spans import scratch
from decant.text.vectors import highest_bit
from decant.text.vocabulary import Keys
from decant.text.words import Words

LONGEST_TOP = 4
LONGEST = 10

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
SPARSE_SLOTS = 1 << 17  # up to this size, a table is kept nearly empty
_FREE = np.uint32(0xFFFFFFFF)
_SEEN = 1 << 31  # a spare bit of a count
_Indexes = NDArray[np.uint32]


class Grams(NamedTuple):
    """One document's n-grams that may recur, in order."""

    places: _Indexes  # the first word
    keys: Keys
    firsts: _Indexes  # the earliest entry with the same key
    counts: _Indexes  # at such an earliest entry, how many share its key


def repeated_chars(words: Words) -> Offsets:
    """Row n has, per document, the characters in the commonest n-gram up to `LONGEST_TOP`, then in repeated ones."""
    most = int((words.bounds[1:] - words.bounds[:-1]).max(initial=1))
    grams = Grams(*(scratch(most, kind) for kind in (np.uint32, np.uint64, np.uint32, np.uint32)))
    chars = np.zeros((LONGEST + 1, len(words.bounds) - 1), np.int64)
    _measure(words, grams, scratch(max(SPARSE_SLOTS, 4 * most), np.uint32), chars)
    return chars


@kernel
def _measure(words: Words, grams: Grams, table: _Indexes, chars: Offsets) -> None:
    for document in range(len(words.bounds) - 1):
        first, stop = words.bounds[document], words.bounds[document + 1]
        size = first_grams(words, grams, first, stop, table)
        for n in range(2, min(LONGEST, stop - first) + 1):
            group_grams(grams, size, table)
            if n <= LONGEST_TOP:
                chars[n, document] = _top_chars(words, grams, size, n, first)
            else:
                chars[n, document] = _repeat_chars(words, grams, size, n)
            size = lengthen_grams(words, grams, size, n)
            if not size and n >= LONGEST_TOP:
                break


@inline
def extended_hash(key: np.uint64, word_key: np.uint64) -> np.uint64:
    return ((key ^ key >> np.uint64(29)) * _MULTIPLIER + word_key) * _MULTIPLIER


@inline
def _table_bits(size: int, slots_each: int) -> int:
    return highest_bit(max(min(slots_each * size, SPARSE_SLOTS), 2 * size, 2) - 1) + 1


@helper
def first_grams(words: Words, grams: Grams, first: int, stop: int, table: _Indexes) -> int:
    """Fill `grams` with a document's 2-grams that share a tally and so may recur, and return their number."""
    size, tallies, keys = max(stop - first - 1, 0), table.view(np.uint8), grams.keys
    bits = _table_bits(size, 16)
    shift, mask = np.uint64(8), np.uint64((1 << bits) - 1)  # not the bits by which they are grouped next
    for slot in range(1 << bits):
        tallies[slot] = 0
    for entry in range(size):
        keys[entry] = extended_hash(words.keys[first + entry], words.keys[first + entry + 1])
    for entry in range(size):
        slot = keys[entry] >> shift & mask
        tallies[slot] = tallies[slot] << 1 | 1
    kept = 0
    for entry in range(size):
        key = keys[entry]
        grams.places[kept], keys[kept] = first + entry, key
        kept += tallies[key >> shift & mask] > 1
    return kept


@helper
def group_grams(grams: Grams, size: int, table: _Indexes) -> None:
    """Fill in `firsts` and `counts`."""
    bits = _table_bits(size, 8)
    for slot in range(1 << bits):
        table[slot] = _FREE
    for entry in range(size):
        key = grams.keys[entry]
        slot = key >> np.uint64(64 - bits)
        # A free slot reads as this entry itself, so only a true collision takes a branch.
        earliest = min(table[slot], np.uint32(entry))
        while grams.keys[earliest] != key:
            slot = slot + np.uint64(1) & np.uint64((1 << bits) - 1)
            earliest = min(table[slot], np.uint32(entry))
        table[slot] = grams.firsts[entry] = earliest
        grams.counts[entry] = 0
        grams.counts[earliest] += 1


@inline
def chars_of(words: Words, place: int, n: int) -> int:
    total = 0
    for word in range(place, place + n):
        total += words.chars[word]
    return total


@helper
def _top_chars(words: Words, grams: Grams, size: int, n: int, first_word: int) -> int:
    """Spaces count. The earliest n-gram wins a tie, even if nothing recurs."""
    place, most = first_word, 1
    for entry in range(size):
        if grams.counts[entry] > most:
            place, most = grams.places[entry], grams.counts[entry]
    return (chars_of(words, place, n) + n - 1) * most


@helper
def _repeat_chars(words: Words, grams: Grams, size: int, n: int) -> int:
    """Spaces do not count. The scan jumps over a repeat, and does not remember the n-grams that start inside it."""
    total = resume = 0
    for entry in range(size):
        place, earliest = int(np.int64(grams.places[entry])), grams.firsts[entry]
        if place >= resume:
            if grams.counts[earliest] & _SEEN:
                total += chars_of(words, place, n)
                resume = place + n
            grams.counts[earliest] |= _SEEN
    return total


@helper
def lengthen_grams(words: Words, grams: Grams, size: int, n: int) -> int:
    """Replace the n-grams by the (n+1)-grams that may recur, and return their number."""
    kept = 0
    for entry in range(size - 1):
        following = entry + 1
        both_recur = min(grams.counts[grams.firsts[entry]] & ~_SEEN, grams.counts[grams.firsts[following]] & ~_SEEN) > 1
        place, at = grams.places[entry], kept
        kept += both_recur & (grams.places[following] == place + 1)
        grams.places[at], grams.keys[at] = place, extended_hash(grams.keys[entry], words.keys[place + n])
    return kept
