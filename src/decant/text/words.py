"""Words as spaCy's blank models see them: punctuation marks are words, and in English `isn't` is two."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decant.kernels import helper, inline, kernel
from decant.text.affixes import infix_size, is_address, is_inside_number, leans_back, prefix_size, suffix_size
from decant.text.column import Bytes, Column, Offsets
from decant.text.dialects import Dialect, dialect
from decant.text.english import Trait, Traits
from decant.text.letters import WINDOW, add_bare_newlines, find_letters, letters_at, skip_letters
from decant.text.segmenters import word_starts
from decant.text.spans import Spans, chars_in, document_blocks, key_of, scratch
from decant.text.spelling import ENGLISH, Habit, spelling_of
from decant.text.utf8 import char_before, read_char
from decant.text.vectors import WIDTH, bytes_between, lowest_bit
from decant.text.vocabulary import Keys, Vocabulary, index_of

_SPACE, _NEWLINE, _COMMA, _DOT, _HYPHEN = b" \n,.-"
_PLAIN = Trait.LETTER | Trait.REAL | Trait.SENTENCE_START
_LONGEST_SPECIAL = 16


class Words(NamedTuple):
    """The words of several texts: text i has those at `bounds[i] : bounds[i + 1]`."""

    bounds: Offsets
    starts: NDArray[np.int32]
    chars: NDArray[np.int32]
    keys: Keys
    traits: Bytes


def split_words(texts: Spans, language: str = ENGLISH) -> Words:
    rules = dialect(spelling_of(language))
    most = int((texts.stops - texts.starts).sum())
    bounds = np.zeros(len(texts.starts) + 1, np.int64)
    arrays = [scratch(most, kind) for kind in (np.int32, np.int32, np.uint64, np.uint8)]
    if rules.habits & Habit.SEGMENTED:
        cuts = word_starts(texts.data, texts.starts, texts.stops, language).view(np.uint8)
    else:
        cuts = np.zeros(len(texts.data), np.uint8)
    letters = find_letters(texts.data)
    if rules.habits & Habit.LONE_MARKS:
        add_bare_newlines(texts.data, texts.starts, texts.stops, rules.traits, letters)
    _split(texts.data, letters, texts.starts, texts.stops, rules, cuts, Words(bounds, *arrays))
    return Words(bounds, *(values[: bounds[-1]] for values in arrays))


def word_lists(texts: Column, language: str = ENGLISH) -> Iterator[list[str]]:
    """Each text's words as strings, which is slow."""
    for block in document_blocks(texts):
        words, data = split_words(block, language), block.data.tobytes()
        spans = zip(words.starts.tolist(), words.chars.tolist(), strict=True)
        found = [data[start : start + 4 * chars].decode(errors="ignore")[:chars] for start, chars in spans]
        yield from (found[first:stop] for first, stop in pairwise(words.bounds))


@inline
def _put(words: Words, index: int, start: int, chars: int, key: np.uint64, traits: int) -> int:
    words.starts[index], words.chars[index], words.keys[index], words.traits[index] = start, chars, key, traits
    return index + 1


@inline
def _add(words: Words, index: int, data: Bytes, start: int, stop: int, traits: int) -> int:
    return _put(words, index, start, chars_in(data, start, stop), key_of(data, start, stop), traits)


@kernel
def _split(
    data: Bytes, letters: Bytes, starts: Offsets, stops: Offsets, language: Dialect, cuts: Bytes, words: Words
) -> None:
    count = words.bounds[0]  # a literal 0 would compile the callees twice
    for text in range(len(starts)):
        at, stop = starts[text], stops[text]
        while at < stop:
            if not language.habits & Habit.SEGMENTED:
                at, count = _add_plain_words(data, at, stop, letters, language, words, count)
            if at < stop:
                at, count = _split_stretch(data, at, stop, letters, language, cuts, words, count)
        words.bounds[text + 1] = count


@inline
def _add_plain_words(
    data: Bytes, at: int, stop: int, letters: Bytes, language: Dialect, words: Words, count: int
) -> tuple[int, int]:
    """Most words are letters before a space, perhaps with one mark in between. Returns as `_split_stretch`."""
    while True:
        end = at + letters_at(letters, at)
        if not (at < end <= at + WINDOW and end < stop and _is_letter(data, at, language)):
            break
        key, chars = key_of(data, at, end), chars_in(data, at, end)
        if index_of(language.specials, key) >= 0:
            break
        if data[end] in (_SPACE, _NEWLINE):
            at, count = end + 1, _put(words, count, at, chars, key, _PLAIN)
            continue
        code, size = read_char(data, end)
        if not (data[end + size] in (_SPACE, _NEWLINE) and _mark_comes_off(data, at, end, code, size, language)):
            break
        count = _put(words, count, at, chars, key, _PLAIN)
        at, count = end + size + 1, _put(words, count, end, 1, key_of(data, end, end + size), language.traits[code])
    return at, count


@inline
def _is_letter(data: Bytes, at: int, language: Dialect) -> bool:
    """Given that it is a letter or a combining mark."""
    return data[at] < 0x80 or language.traits[read_char(data, at)[0]] & Trait.LETTER != 0


@inline
def _mark_comes_off(data: Bytes, start: int, at: int, code: int, size: int, language: Dialect) -> bool:
    if code == _DOT:
        comes_off = language.traits[read_char(data, char_before(data, at))[0]] & Trait.BEFORE_STOP
    else:
        comes_off = language.traits[code] & Trait.TRAILING
    return code == _COMMA or (comes_off != 0 and _special(data, start, at + size, language) < 0)


@inline
def _special(data: Bytes, start: int, stop: int, language: Dialect) -> int:
    return index_of(language.specials, key_of(data, start, stop)) if 0 < stop - start <= _LONGEST_SPECIAL else -1


@inline
def _stays_whole(data: Bytes, start: int, stop: int, language: Dialect) -> bool:
    """Whether two parts make a special word, as in `Dr.Who`, and are joined again."""
    special = _special(data, start, stop, language)
    return special >= 0 and language.special_cuts[special] == 1 << stop - start


@inline
def _split_stretch(
    data: Bytes, start: int, limit: int, letters: Bytes, language: Dialect, cuts: Bytes, words: Words, count: int
) -> tuple[int, int]:
    """Add the words up to the next white space. Returns where to go on, and the new count."""
    code, size = read_char(data, start)
    if language.traits[code] & Trait.SPACE:
        return start + size, count
    if data[start + size] in (_SPACE, _NEWLINE) and not letters_at(letters, start + size):
        return start + size + 1, _add(words, count, data, start, start + size, language.traits[code])
    stop = skip_letters(letters, start + size)
    while stop < limit:
        code, size = read_char(data, stop)
        if language.traits[code] & Trait.SPACE:
            break
        stop = skip_letters(letters, stop + size)
    stop = min(stop, limit)
    if language.habits & Habit.LONE_MARKS:
        _mark_lone_marks(data, start, stop, letters, language.traits, cuts)
    elif not language.habits & Habit.SEGMENTED:
        _mark_cuts(data, start, stop, letters, language, cuts)
    first, cuts[stop] = count, True
    while start < stop:
        end = start + 1
        while not bytes_between(cuts, end, 1, 1, 0):
            end += WIDTH
        end += lowest_bit(bytes_between(cuts, end, 1, 1, 0))
        if count > first and _stays_whole(data, int(np.int64(words.starts[count - 1])), end, language):
            count -= 1
            start = int(np.int64(words.starts[count]))
        count, start = _add(words, count, data, start, end, _traits_of(data, start, end, letters, language)), end
    return stop + size, count


@inline
def _traits_of(data: Bytes, start: int, stop: int, letters: Bytes, language: Dialect) -> int:
    if stop - start <= letters_at(letters, start) and _is_letter(data, start, language):
        return _PLAIN
    traits = 0
    while start < stop:
        code, size = read_char(data, start)
        start, traits = start + size, traits | language.traits[code]
    return traits


@inline
def _mark_cuts(data: Bytes, start: int, stop: int, letters: Bytes, language: Dialect, cuts: Bytes) -> None:
    """Peel punctuation off both ends until a special word or a bare core is left, then split that."""
    special = _special(data, start, stop, language)
    while start < stop and special < 0:
        front = start + prefix_size(data, start, stop, language.traits)
        special = _special(data, front, stop, language) if front > start else -1
        if special >= 0:
            start = front
        else:
            back = stop
            if front < stop:
                back -= suffix_size(data, front, stop, language.traits, language.units, language.habits)
            if front == start and back == stop:
                _mark_infixes(data, start, stop, letters, language, cuts)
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
def _mark_infixes(data: Bytes, start: int, stop: int, letters: Bytes, language: Dialect, cuts: Bytes) -> None:
    at, part, may_be_address, traits = skip_letters(letters, start), start, True, language.traits
    while at < stop:
        code, size = read_char(data, at)
        infix = 0 if traits[code] & Trait.DIGIT else infix_size(data, start, at, stop, traits, language.habits)
        may_join = code == _HYPHEN and len(language.joiners.keys) > 0
        if infix and not (may_join and _is_joined(data, part, at, stop, language.joiners)):
            if may_be_address and is_address(data, start, stop, traits):
                return
            may_be_address, size, part = False, infix, at + infix
            cuts[at] |= not leans_back(code)
            cuts[at + size] = True
        at = skip_letters(letters, at + size)


@inline
def _is_joined(data: Bytes, start: int, hyphen: int, stop: int, joiners: Vocabulary) -> bool:
    """Whether the hyphen belongs to a prefix before it, or to an ending after it."""
    end = hyphen + 1
    while end < min(stop, hyphen + _LONGEST_SPECIAL) and data[end] != _HYPHEN:
        end += 1
    before = max(start, hyphen - _LONGEST_SPECIAL)
    return index_of(joiners, key_of(data, before, hyphen + 1)) >= 0 or index_of(joiners, key_of(data, hyphen, end)) >= 0


@helper
def _mark_lone_marks(data: Bytes, start: int, stop: int, letters: Bytes, traits: Traits, cuts: Bytes) -> None:
    at = skip_letters(letters, start)
    while at < stop:
        code, size = read_char(data, at)
        if traits[code] & Trait.ICON and not is_inside_number(data, start, at, stop, traits):
            cuts[at] = cuts[at + size] = True
        at = skip_letters(letters, at + size)
