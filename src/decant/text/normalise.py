"""Texts as hashes of their normalised words or characters. Saved indexes depend on every value made here.

No normalised text is built: one table says what each character becomes, and a scan hashes as it goes.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from decant.kernels import helper, inline
from decant.text import unicode
from decant.text.column import Bytes
from decant.text.unicode import Flag
from decant.text.utf8 import read_char

Table = NDArray[np.uint32]
Hashes = NDArray[np.uint64]

# An entry of the table is _GAP, or a code point plus one, with these flags.
_GAP = 0
_VALUE = (1 << 24) - 1
_ALONE = 1 << 24  # a unit by itself
_DIGIT = 1 << 25  # starts a number, all of which becomes one "0"
_DROPPED = 1 << 26
_EXPANDS = 1 << 27  # the value is where the table holds the character's parts

_MAX_PARTS = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_DECIMAL_MARKS = tuple(map(ord, ".,،٫⎖⎗⎘"))


@cache
def folding_table(folds: frozenset[str], by_character: bool = False) -> Table:
    """What each code point becomes. `folds` are among "case", "numbers", "punctuation" and "accents".

    In scripts written without spaces, each character counts as a word.
    """
    flags = unicode.flags()
    table = np.arange(1, len(flags) + 1, dtype=np.uint32)
    table[slice(None) if by_character else _having(Flag.UNSPACED)] |= _ALONE
    zero = table[ord("0")]
    if "punctuation" in folds:
        table[_having(Flag.SPACE | Flag.PUNCTUATION)] = _GAP
    elif not by_character:
        table[_having(Flag.SPACE)] = _GAP
    if "numbers" in folds:
        table[_having(Flag.DIGIT)] = zero | _DIGIT
    if "accents" in folds:
        table = _without_accents(table)
    if "case" in folds:
        table[ord("ς")] = table[ord("σ")]
        upper, lower = unicode.lowered().T
        table[upper] = table[lower]
    return table


def _having(flag: int) -> np.ndarray:
    return np.flatnonzero(unicode.flags() & int(flag) != 0)


def _without_accents(table: Table) -> Table:
    """NFD less its non-spacing marks. Where more than one part is left, as in Korean, the parts follow the table."""
    table[unicode.categories() == unicode.CATEGORIES.index("Mn")] = _DROPPED
    characters, parts = unicode.decomposed()[:, 0], unicode.decomposed()[:, 1:]
    entries = np.where(parts == 0, np.uint32(_DROPPED), table[parts])
    several = (entries[:, 1:] != _DROPPED).any(axis=1)
    table[characters] = entries[:, 0]
    table[characters[several]] = _EXPANDS | len(table) + _MAX_PARTS * np.arange(several.sum())
    return np.concatenate([table, entries[several].ravel()])


@helper
def hash_units(data: Bytes, at: int, stop: int, table: Table, out: Hashes) -> int:
    """Write a hash for each word or character of `data[at:stop]`, and return how many. `out` needs a byte's room each.

    The hashes are distinct but not well mixed.
    """
    count, word = 0, np.uint64(0)
    while at < stop:
        entry = np.uint64(table[data[at]])
        if (data[at] < 0x80) & (entry <= np.uint64(_VALUE)):
            # No branch on where a word ends: it would be mispredicted for every word.
            out[count] = word
            count += (entry == np.uint64(_GAP)) & (word != np.uint64(0))
            word = (word + entry) * (_MULTIPLIER if entry else np.uint64(0))
            at += 1
            continue
        code, length = read_char(data, at)
        at += length
        folded = np.int64(table[code])
        if folded & _DIGIT:
            at = _end_of_number(data, at, stop, table)
        if folded & _EXPANDS:
            for part in range(_MAX_PARTS):
                count, word = _add(np.int64(table[(folded & _VALUE) + part]), word, out, count)
        else:
            count, word = _add(folded, word, out, count)
    return _add(_GAP, word, out, count)[0]


@inline
def _add(entry: int | np.int64, word: np.uint64, out: Hashes, count: int) -> tuple[int, np.uint64]:
    """The count of finished units and the hash of the unfinished word, after one more character."""
    if entry & _DROPPED:
        return count, word
    value = np.uint64(entry & _VALUE)
    if entry != _GAP and not entry & _ALONE:
        return count, (word + value) * _MULTIPLIER
    if word:
        out[count] = word
        count += 1
    if entry != _GAP:
        out[count] = value * _MULTIPLIER
        count += 1
    return count, np.uint64(0)


@helper
def _end_of_number(data: Bytes, at: int, stop: int, table: Table) -> int:
    """Past the rest of the digits, and one decimal part."""
    end, has_mark = at, False
    while at < stop:
        code, length = read_char(data, at)
        at += length
        if table[code] & _DIGIT:
            end = at
        elif code in _DECIMAL_MARKS and not has_mark:
            has_mark = True
        else:
            break
    return end
