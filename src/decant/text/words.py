"""Words as spaCy's blank English model sees them: punctuation marks are words, and `isn't` is two."""

from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decant.kernels import helper, inline, kernel
from decant.text.affixes import infix_size, is_address, prefix_size, suffix_size
from decant.text.column import Bytes, Offsets
from decant.text.english import UNITS, Trait, Traits, special_words, traits
from decant.text.hashing import load_eight
from decant.text.spans import CASE_BIT, Spans, scratch
from decant.text.utf8 import read_char
from decant.text.vectors import WIDTH, bytes_between, lowest_bit
from decant.text.vocabulary import Keys, Vocabulary, index_of, vocabulary, word_key

_SPACE, _NEWLINE, _COMMA, _DOT, _SMALL_A, _SMALL_Z = b" \n,.az"
_PLAIN = Trait.LETTER | Trait.REAL | Trait.SENTENCE_START
_ALPHANUMERIC = Trait.LETTER | Trait.DIGIT
_LONGEST_SPECIAL = 16


class Words(NamedTuple):
    """The words of several texts: text i has those at `bounds[i] : bounds[i + 1]`."""

    bounds: Offsets
    starts: NDArray[np.int32]
    chars: NDArray[np.int32]
    keys: Keys
    traits: Bytes


class _Language(NamedTuple):
    traits: Traits
    units: Vocabulary
    specials: Vocabulary
    special_cuts: Offsets  # bit i is set if a part starts at byte i


def split_words(texts: Spans) -> Words:
    most = int((texts.stops - texts.starts).sum())
    bounds = np.zeros(len(texts.starts) + 1, np.int64)
    arrays = [scratch(most, kind) for kind in (np.int32, np.int32, np.uint64, np.uint8)]
    letters = _find_letters(texts.data, np.zeros(len(texts.data) // WIDTH + 1, np.uint32)).view(np.uint8)
    cuts = np.zeros(len(texts.data), np.bool_)
    _split(texts.data, letters, texts.starts, texts.stops, _english(), cuts, Words(bounds, *arrays))
    return Words(bounds, *(values[: bounds[-1]] for values in arrays))


@cache
def _english() -> _Language:
    specials = special_words()
    cuts = [sum(1 << at for at in accumulate(len(part.encode()) for part in parts)) for parts in specials]
    return _Language(traits(), vocabulary(UNITS.split()), vocabulary(list(map("".join, specials))), np.array(cuts))


@inline
def _add(words: Words, index: int, start: int, chars: int, key: np.uint64, traits: int) -> int:
    at = np.uint64(index)  # unsigned, so Numba adds no test for a negative index
    words.starts[at], words.chars[at], words.keys[at], words.traits[at] = start, chars, key, traits
    return index + 1


@kernel
def _find_letters(data: Bytes, bits: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """A bit for each byte that is an ASCII letter."""
    for index in range(len(data) // WIDTH):
        bits[index] = bytes_between(data, index * WIDTH, _SMALL_A, _SMALL_Z, CASE_BIT)
    return bits


@kernel
def _split(
    data: Bytes, letters: Bytes, starts: Offsets, stops: Offsets, language: _Language, cuts: np.ndarray, words: Words
) -> None:
    count = words.bounds[0]  # a literal 0 would compile the callees twice
    for text in range(len(starts)):
        at, stop = starts[text], stops[text]
        while at < stop:
            # Most words are ASCII letters before a space, perhaps with a comma or a full stop in between.
            end = at + lowest_bit(~(load_eight(letters, at >> 3) >> np.uint64(at & 7)))
            if at < end < stop:
                key, mark = word_key(data, at, end), data[np.uint64(end)]
                if index_of(language.specials, key) < 0:
                    if mark in (_SPACE, _NEWLINE):
                        count = _add(words, count, at, end - at, key, _PLAIN)
                        at = end + 1
                        continue
                    if data[end + 1] in (_SPACE, _NEWLINE) and _mark_comes_off(data, at, end, language):
                        count = _add(words, count, at, end - at, key, _PLAIN)
                        count = _add(words, count, end, 1, word_key(data, end, end + 1), language.traits[mark])
                        at = end + 2
                        continue
            elif data[at] in (_SPACE, _NEWLINE):
                at += 1
                continue
            at, count = _split_stretch(data, at, stop, language, cuts, words, count)
        words.bounds[text + 1] = count


@inline
def _mark_comes_off(data: Bytes, start: int, at: int, language: _Language) -> bool:
    if data[at] == _DOT:
        return data[at - 1] >= _SMALL_A and _special(data, start, at + 1, language) < 0
    return data[at] == _COMMA


@inline
def _special(data: Bytes, start: int, stop: int, language: _Language) -> int:
    return index_of(language.specials, word_key(data, start, stop)) if 0 < stop - start <= _LONGEST_SPECIAL else -1


@inline
def _stays_whole(data: Bytes, start: int, stop: int, language: _Language) -> bool:
    """Whether two parts make a special word, as in `Dr.Who`, and are joined again."""
    special = _special(data, start, stop, language)
    return special >= 0 and language.special_cuts[special] == 1 << stop - start


@inline
def _split_stretch(
    data: Bytes, start: int, limit: int, language: _Language, cuts: np.ndarray, words: Words, count: int
) -> tuple[int, int]:
    """Add the words up to the next white space. Returns where to go on, and the new count."""
    stop, size = start, 0
    while stop < limit:
        code, size = read_char(data, stop)
        if language.traits[code] & Trait.SPACE:
            break
        stop += size
    if stop == start:
        return start + size, count
    _mark_cuts(data, start, stop, language, cuts)
    at, chars, word_traits, first = start, 0, 0, count
    while at < stop:
        code, size = read_char(data, at)
        at, chars, word_traits = at + size, chars + 1, word_traits | language.traits[code]
        if cuts[at] or at == stop:
            if count > first and _stays_whole(data, int(np.int64(words.starts[count - 1])), at, language):
                count -= 1
                start, chars = words.starts[count], chars + words.chars[count]
                word_traits |= words.traits[count]
            count = _add(words, count, start, chars, word_key(data, start, at), word_traits)
            start, chars, word_traits = at, 0, 0
    return stop, count


@inline
def _mark_cuts(data: Bytes, start: int, stop: int, language: _Language, cuts: np.ndarray) -> None:
    """Peel punctuation off both ends until a special word or a bare core is left, then split that."""
    special = _special(data, start, stop, language)
    while start < stop and special < 0:
        front = start + prefix_size(data, start, stop, language.traits)
        special = _special(data, front, stop, language) if front > start else -1
        if special >= 0:
            start = front
        else:
            back = stop - suffix_size(data, front, stop, language.traits, language.units) if front < stop else stop
            if front == start and back == stop:
                _mark_infixes(data, start, stop, language.traits, cuts)
                return
            special = _special(data, start, back, language)
            if special >= 0:
                stop = back
            else:
                start, stop = front, back
                special = _special(data, start, stop, language)
        cuts[start] = cuts[stop] = True
    if special >= 0:
        for at in range(start + 1, stop):
            cuts[at] = language.special_cuts[special] >> at - start & 1


@helper
def _mark_infixes(data: Bytes, start: int, stop: int, traits: Traits, cuts: np.ndarray) -> None:
    at, may_be_address = start, True
    while at < stop:
        code, size = read_char(data, at)
        infix = 0 if traits[code] & _ALPHANUMERIC else infix_size(data, start, at, stop, traits)
        if infix:
            if may_be_address and is_address(data, start, stop, traits):
                return
            may_be_address, size = False, infix
            cuts[at] = cuts[at + size] = True
        at += size
