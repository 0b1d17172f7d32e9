"""What a block of documents is made of: kinds of character, shapes of word and lengths of line."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decant.kernels import helper, kernel
from decant.text.column import Bytes, Offsets
from decant.text.english import Trait
from decant.text.spans import Parts, Spans, scratch
from decant.text.unicode import CATEGORIES, Flag, categories, flags
from decant.text.utf8 import read_char
from decant.text.vocabulary import Vocabulary, index_of, vocabulary
from decant.text.words import Words

SHORT_WORD, LONG_WORD = 3, 12  # characters, at most and at least
SEPARATORS = "|»›·•"  # between the entries of a menu
FUNCTION_WORDS = """
    a an the and or but if as because than that this these those of to in on at by for from with about into not no
    is are was were be been has have had do does did will would can could it its he she they we you i his her their
    our your my them him us me who which what when there
"""

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Characters(NamedTuple):
    """A count for each document. Each character is of one of the first nine kinds."""

    small: Offsets
    capital: Offsets
    caseless: Offsets  # other letters, and marks
    digits: Offsets
    spaces: Offsets
    punctuation: Offsets
    symbols: Offsets
    pictographs: Offsets
    broken: Offsets
    non_ascii: Offsets
    longest_run: Offsets  # of one character


class WordShapes(NamedTuple):
    """A count for each document, of its real words."""

    real: Offsets
    short: Offsets
    long: Offsets
    longest: Offsets  # its characters
    capitalised: Offsets
    capitals: Offsets  # two characters or more, and no small letter
    numbers: Offsets  # with no letter
    function: Offsets
    distinct: Offsets
    commonest: Offsets  # how often the commonest occurs


_SMALL, _CAPITAL, _CASELESS, _DIGIT, _SPACE, _PUNCTUATION, _SYMBOL, _PICTOGRAPH, _BROKEN, _NON_ASCII, _RUN = range(11)
_KIND_OF_CLASS = dict(
    zip("LMNZPSC", (_CASELESS, _CASELESS, _DIGIT, _SPACE, _PUNCTUATION, _SYMBOL, _BROKEN), strict=True)
)
_KIND_OF_CATEGORY = {"Ll": _SMALL, "Lu": _CAPITAL, "Lt": _CAPITAL, "So": _PICTOGRAPH, "Cf": _CASELESS}


@dataclass(frozen=True)
class Profile:
    text: Spans
    lines: Parts  # those that hold text
    words: Words

    @cached_property
    def characters(self) -> Characters:
        counts = np.zeros((len(self.text.starts), len(Characters._fields)), np.int64)
        _count_characters(self.text.data, self.text.starts, self.text.stops, _kinds(), counts)
        return Characters(*counts.T)

    @cached_property
    def shapes(self) -> WordShapes:
        shapes = WordShapes(*np.zeros((len(WordShapes._fields), len(self.text.starts)), np.int64))
        slots = 4 * int(np.diff(self.words.bounds).max(initial=0)) + 2
        tables = scratch(slots, np.uint32), scratch(slots, np.uint32)
        _count_shapes(self.text.data, self.words, _kinds(), _function_words(), *tables, shapes)
        return shapes

    @cached_property
    def line_words(self) -> Offsets:
        """Of each line, punctuation marks included."""
        return np.diff(np.searchsorted(self.words.starts, np.append(0, self.lines.spans.stops).astype(np.int32)))

    @cached_property
    def unpunctuated(self) -> NDArray[np.bool_]:
        return ~self.lines.spans.stripped.ends_in(Flag.SENTENCE_END)

    @cached_property
    def separators(self) -> Offsets:
        """Of each line."""
        return sum(map(self.lines.spans.count, SEPARATORS), np.zeros_like(self.lines.spans.starts))

    @cached_property
    def _first_kinds(self) -> Bytes:
        starts = self.lines.spans.stripped.starts
        return _kinds_at(self.text.data, starts, _kinds(), np.empty(len(starts), np.uint8))

    def lines_starting_with(self, kind: str) -> NDArray[np.bool_]:
        """`kind` is a field of `Characters`."""
        return self._first_kinds == Characters._fields.index(kind)

    def greatest(self, values: np.ndarray) -> Offsets:
        """Each document's greatest of a count that is given per line."""
        return np.maximum.reduceat(np.append(values, 0), self.lines.bounds[:-1]) * (self.lines.number > 0)

    def at_the_ends(self, chosen: NDArray[np.bool_]) -> Offsets:
        """Each document's number of chosen lines before the first other line and after the last."""
        others = self.lines.total(~chosen)
        before: Offsets = np.cumsum(~chosen) - np.repeat(np.cumsum(others) - others, self.lines.number)
        return self.lines.total(chosen & ((before == 0) | (before == np.repeat(others, self.lines.number))))

    def longest_run(self, chosen: NDArray[np.bool_]) -> Offsets:
        """Each document's greatest number of chosen lines in a row."""
        ends = np.arange(1, len(chosen) + 1)
        starts = np.where(chosen, np.repeat(self.lines.bounds[:-1], self.lines.number), ends)
        return self.greatest(ends - np.maximum.accumulate(starts))


@cache
def _kinds() -> Bytes:
    of_category = [_KIND_OF_CATEGORY.get(name, _KIND_OF_CLASS[name[0]]) for name in CATEGORIES]
    kinds = np.array(of_category, np.uint8)[categories()]
    kinds[flags() & Flag.SPACE.value != 0] = _SPACE
    kinds[ord("\N{REPLACEMENT CHARACTER}")] = _BROKEN
    return kinds


@cache
def _function_words() -> Vocabulary:
    return vocabulary([*FUNCTION_WORDS.split(), *FUNCTION_WORDS.title().split()])


@kernel
def _kinds_at(data: Bytes, places: Offsets, kinds: Bytes, found: Bytes) -> Bytes:
    for index in range(len(places)):
        found[index] = kinds[read_char(data, places[index])[0]]
    return found


@kernel
def _count_characters(data: Bytes, starts: Offsets, stops: Offsets, kinds: Bytes, counts: Offsets) -> None:
    for document in range(len(starts)):
        at, stop, row = starts[document], stops[document], counts[document]
        previous, run, longest = -1, 0, 0
        while at < stop:
            code, size = int(np.int64(data[at])), 1
            if code >= 0x80:
                code, size = read_char(data, at)
                row[_NON_ASCII] += 1
            row[kinds[code]] += 1
            run = run * (code == previous) + 1
            at, previous, longest = at + size, code, max(longest, run)
        row[_RUN] = longest


@kernel
def _count_shapes(
    data: Bytes,
    words: Words,
    kinds: Bytes,
    function_words: Vocabulary,
    firsts: NDArray[np.uint32],
    counts: NDArray[np.uint32],
    shapes: WordShapes,
) -> None:
    for document in range(len(words.bounds) - 1):
        first, stop = words.bounds[document], words.bounds[document + 1]
        real = short = long = longest = capitalised = capitals = numbers = function = 0
        for word in range(first, stop):
            if words.traits[word] & Trait.REAL:
                chars, start = int(np.int64(words.chars[word])), int(np.int64(words.starts[word]))
                real, longest = real + 1, max(longest, chars)
                short += chars <= SHORT_WORD
                long += chars >= LONG_WORD
                numbers += words.traits[word] & Trait.LETTER == 0
                function += index_of(function_words, words.keys[word]) >= 0
                if kinds[read_char(data, start)[0]] == _CAPITAL:
                    capitalised += 1
                    capitals += chars > 1 and _has_no_small_letter(data, start, chars, kinds)
        shapes.real[document], shapes.short[document], shapes.long[document] = real, short, long
        shapes.longest[document], shapes.capitalised[document] = longest, capitalised
        shapes.capitals[document], shapes.numbers[document], shapes.function[document] = capitals, numbers, function
        shapes.distinct[document], shapes.commonest[document] = _count_distinct(words, first, stop, firsts, counts)


@helper
def _has_no_small_letter(data: Bytes, at: int, chars: int, kinds: Bytes) -> bool:
    for _ in range(chars):
        code, size = read_char(data, at)
        if kinds[code] == _SMALL:
            return False
        at += size
    return True


@helper
def _count_distinct(
    words: Words, first: int, stop: int, firsts: NDArray[np.uint32], counts: NDArray[np.uint32]
) -> tuple[int, int]:
    """The different real words, and the count of the commonest. A slot holds a word's first place and its count."""
    bits = 1
    while 1 << bits < 2 * (stop - first):
        bits += 1
    for slot in range(1 << bits):
        firsts[slot], counts[slot] = stop, 0
    distinct = commonest = 0
    for word in range(np.uint32(first), np.uint32(stop)):
        key = words.keys[word]
        slot = key * _SPREAD >> np.uint64(64 - bits)
        # A free slot reads as this word itself, so only a true collision takes a branch.
        while words.keys[min(firsts[slot], word)] != key:
            slot = slot + np.uint64(1) & np.uint64((1 << bits) - 1)
        is_real = words.traits[word] & Trait.REAL != 0
        distinct += is_real & (counts[slot] == 0)
        firsts[slot] = min(firsts[slot], word)
        counts[slot] += is_real
        commonest = max(commonest, int(np.int64(counts[slot])))
    return distinct, commonest
