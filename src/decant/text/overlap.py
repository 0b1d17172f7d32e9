"""Finding many runs of words in texts at once, whatever their case, accents and punctuation.

A run is kept as a 64-bit hash. Most runs have the usual length; the others are announced by the hash of their first
`ANCHOR` words. So at nearly every word of a text, two looks at a small filter show that no run starts there.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Column, Offsets, buffers
from decant.text.hashing import mix64
from decant.text.normalise import Hashes, Table, folding_table, hash_units
from decant.text.unicode import CATEGORIES, categories

Numbers = NDArray[np.int32]

ANCHOR = 3  # words, and so the shortest run
_BASE = np.uint64(0xD6E8FEB86659FD93)
_KEYS_PER_FILTER_WORD = 8
_LARGEST_PLAIN_NUMBER = 9999


class Runs(NamedTuple):
    keys: Hashes
    anchors: Hashes
    lengths: Numbers
    passages: Numbers  # which passage each was cut from

    def only(self, chosen: slice | np.ndarray) -> "Runs":
        return Runs._make(values[chosen] for values in self)


class Index(NamedTuple):
    filter: Hashes
    lengths: Numbers  # that any run has, the usual one first
    keys: Hashes  # ascending; a key stands once for each group that has it
    groups: Numbers
    items: Numbers


def cut_runs(passages: Column, longest: Offsets, shortest: Offsets) -> Runs:
    """Each passage's runs of `longest` words; or all of it, if it has fewer but at least `shortest`.

    A run of nothing but numbers and single letters is left out: calendars and indexes are full of those.
    """
    data, offsets = buffers(passages)
    room = int(offsets[-1] - offsets[0])
    runs = Runs._make(np.empty(room, kind) for kind in (np.uint64, np.uint64, np.int32, np.int32))
    count = _cut(data, offsets, _table(), _plain_words(), longest, shortest, _powers(longest), _room(offsets), runs)
    return runs.only(slice(count))


def build_index(runs: Runs, groups: Numbers, items: Numbers) -> Index:
    """`groups` and `items` say whose each run is. Within a group, the first item that has a run stands for it."""
    order = np.lexsort((groups, runs.keys))
    keys, groups = runs.keys[order], groups[order]
    first = np.append(True, (keys[1:] != keys[:-1]) | (groups[1:] != groups[:-1]))
    words = np.zeros(1 << (int(first.sum()) // _KEYS_PER_FILTER_WORD).bit_length(), np.uint64)
    lengths, counts = np.unique(runs.lengths, return_counts=True)
    lengths = lengths[np.argsort(-counts, kind="stable")]
    for hashes in (keys, runs.anchors[runs.lengths != lengths[0]]):
        _fill(words, hashes)
    return Index(words, lengths, keys[first], groups[first], items[order[first]])


def find_runs(texts: Column, index: Index, groups: int) -> tuple[Numbers, Numbers]:
    """For each text and group: how many runs occur, and the item of the first, or -1."""
    data, offsets = buffers(texts)
    matches, items = np.zeros((len(offsets) - 1, groups), np.int32), np.full((len(offsets) - 1, groups), -1, np.int32)
    sums, starts = _room(offsets), _room(offsets)
    _find(data, offsets, _table(), index, _powers(index.lengths), sums, starts, matches, items)
    return matches, items


@cache
def _table() -> Table:
    """Every symbol and punctuation mark parts words, and what is invisible, like a soft hyphen, is dropped."""
    table = folding_table(frozenset({"case", "punctuation", "accents"})).copy()
    characters = table[: len(categories())]
    characters[np.array([name[0] in "PS" for name in CATEGORIES])[categories()]] = table[ord(" ")]
    characters[categories() == CATEGORIES.index("Cf")] = table[ord("\N{COMBINING ACUTE ACCENT}")]
    return table


@cache
def _plain_words() -> Hashes:
    words = [*map(str, range(_LARGEST_PLAIN_NUMBER + 1)), *(f"0{digit}" for digit in range(10))]
    data, offsets = buffers(pa.array([" ".join([*words, *"abcdefghijklmnopqrstuvwxyz"])]))
    hashes = _room(offsets)
    return np.sort(hashes[: _hash_words(data, _table(), hashes)])


def _room(offsets: Offsets) -> Hashes:
    return np.empty(np.diff(offsets).max(initial=0) + 2, np.uint64)


def _powers(lengths: np.ndarray) -> Hashes:
    return np.cumprod(np.append(np.uint64(1), np.full(lengths.max(initial=ANCHOR), _BASE)), dtype=np.uint64)


@kernel
def _hash_words(data: Bytes, table: Table, out: Hashes) -> int:
    return hash_units(data, int(np.int64(0)), len(data), table, out)


@helper
def _sum_up(sums: Hashes, count: int) -> None:
    """Turn the words' hashes into sums over the words before each, from which any run's hash follows at once."""
    total = np.uint64(0)
    for word in range(np.uint64(count)):
        sums[word], total = total, total * _BASE + (sums[word] ^ sums[word] >> np.uint64(29))
    sums[count] = total


@inline
def _key(sums: Hashes, start: int, length: int, powers: Hashes) -> np.uint64:
    return mix64(sums[start + length] - sums[start] * powers[length])


@inline
def _bits(key: np.uint64) -> np.uint64:
    one, low = np.uint64(1), np.uint64(63)
    return one << (key >> np.uint64(58)) | one << (key >> np.uint64(52) & low) | one << (key >> np.uint64(46) & low)


@inline
def _may_hold(words: Hashes, key: np.uint64) -> bool:
    return bool(words[key & np.uint64(len(words) - 1)] & _bits(key) == _bits(key))


@helper
def _first_at_least(keys: Hashes, key: np.uint64) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low


@kernel
def _fill(words: Hashes, keys: Hashes) -> None:
    for key in keys:
        words[key & np.uint64(len(words) - 1)] |= _bits(key)


@kernel
def _cut(
    data: Bytes,
    offsets: Offsets,
    table: Table,
    plain: Hashes,
    longest: Offsets,
    shortest: Offsets,
    powers: Hashes,
    sums: Hashes,
    runs: Runs,
) -> int:
    total = 0
    telling = np.empty(len(sums), np.int64)  # how many words before each are not plain
    for passage in range(len(longest)):
        count = hash_units(data, offsets[passage], offsets[passage + 1], table, sums)
        length, telling[0] = min(count, longest[passage]), 0
        if length < max(shortest[passage], ANCHOR):
            continue
        for word in range(count):
            is_plain = plain[min(_first_at_least(plain, sums[word]), len(plain) - 1)] == sums[word]
            telling[word + 1] = telling[word] + (not is_plain)
        _sum_up(sums, count)
        for start in range(count - length + 1):
            if telling[start + length] > telling[start]:
                runs.keys[total] = _key(sums, start, length, powers)
                runs.anchors[total] = _key(sums, start, ANCHOR, powers)
                runs.lengths[total], runs.passages[total] = length, passage
                total += 1
    return total


@kernel
def _find(
    data: Bytes,
    offsets: Offsets,
    table: Table,
    index: Index,
    powers: Hashes,
    sums: Hashes,
    starts: Hashes,
    matches: Numbers,
    items: Numbers,
) -> None:
    for text in range(len(offsets) - 1):
        count = hash_units(data, offsets[text], offsets[text + 1], table, sums)
        _sum_up(sums, count)
        # With no branch in this loop, the processor waits for many words of the filter at once.
        candidates = 0
        for start in range(count - ANCHOR + 1):
            starts[candidates] = start
            usual = _key(sums, start, min(index.lengths[0], count - start), powers)
            candidates += _may_hold(index.filter, usual) | _may_hold(index.filter, _key(sums, start, ANCHOR, powers))
        for candidate in range(candidates):
            start = int(np.int64(starts[candidate]))
            for length in index.lengths:
                if start + length > count:
                    continue
                key = _key(sums, start, length, powers)
                if _may_hold(index.filter, key):
                    _record(index, key, text, matches, items)


@helper
def _record(index: Index, key: np.uint64, text: int, matches: Numbers, items: Numbers) -> None:
    entry = _first_at_least(index.keys, key)
    while entry < len(index.keys) and index.keys[entry] == key:
        group = index.groups[entry]
        if not matches[text, group]:
            items[text, group] = index.items[entry]
        matches[text, group] += 1
        entry += 1
