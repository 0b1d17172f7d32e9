"""Unicode's word segments (UAX #29), by which DCLM counts n-grams.

The standard's special cases for quotation marks in Hebrew, flags and joined emoji are left out.
"""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.hashing import hash_bytes, load_eight, mix64
from decant.text.spans import CASE_BIT, Spans, scratch
from decant.text.unicode import CATEGORIES, Flag, categories, flags
from decant.text.utf8 import read_char
from decant.text.vectors import bytes_between, lowest_bit
from decant.text.words import Words

_BLANK, _SMALL_A, _SMALL_Z = b" az"
_KATAKANA = ((0x30A1, 0x30FB), (0x30FC, 0x3100), (0x31F0, 0x3200), (0xFF66, 0xFF9E))
_SKIN_TONES = slice(0x1F3FB, 0x1F400)


class _Kind(IntEnum):
    LETTER = 0
    DIGIT = 1
    KATAKANA = 2
    IDEOGRAPH = 3  # a word by itself; the kinds up to here start words, and the others punctuation
    CONNECTOR = 4
    IN_WORDS = 5
    IN_NUMBERS = 6
    IN_BOTH = 7
    ATTACHED = 8  # to whatever comes before it
    SPACE = 9
    OTHER = 10


class _Grammar(NamedTuple):
    kinds: Bytes  # of each character
    joins: np.ndarray  # [a, b]: b continues a segment after a
    bridges: np.ndarray  # [a, b]: it does so if another a follows


def split_segments(texts: Spans, *, punctuation: bool) -> Words:
    """Every segment that is not white space; without `punctuation`, those that start with a letter or a digit."""
    most = int((texts.stops - texts.starts).sum())
    bounds = np.zeros(len(texts.starts) + 1, np.int64)
    arrays = [scratch(most, kind) for kind in (np.int32, np.int32, np.uint64, np.uint8)]
    _split(texts.data, texts.starts, texts.stops, _grammar(), punctuation, Words(bounds, *arrays))
    return Words(bounds, *(values[: bounds[-1]] for values in arrays))


@cache
def _grammar() -> _Grammar:
    by_category = {"Nd": _Kind.DIGIT, "Nl": _Kind.LETTER, "No": _Kind.IDEOGRAPH, "Pc": _Kind.CONNECTOR}
    by_category |= dict.fromkeys(("Ll", "Lm", "Lo", "Lt", "Lu"), _Kind.LETTER)
    by_category |= dict.fromkeys(("Cf", "Mc", "Me", "Mn"), _Kind.ATTACHED)
    kinds = np.array([by_category.get(name, _Kind.OTHER) for name in CATEGORIES], np.uint8)[categories()]
    kinds[(kinds == _Kind.LETTER.value) & (flags() & Flag.UNSPACED.value != 0)] = _Kind.IDEOGRAPH
    kinds[flags() & Flag.SPACE.value != 0] = _Kind.SPACE
    kinds[_SKIN_TONES] = _Kind.ATTACHED
    for start, stop in _KATAKANA:
        kinds[start:stop] = _Kind.KATAKANA
    for kind, marks in {
        _Kind.IN_WORDS: ":·\u0387՟״‧︓﹕：",
        _Kind.IN_NUMBERS: ",;\u037e։،؍٬߸⁄﹐﹔，；",
        _Kind.IN_BOTH: ".'‘’․﹒＇．",
        _Kind.OTHER: "\u200b",
    }.items():
        kinds[list(map(ord, marks))] = kind
    joins, bridges = np.zeros((2, len(_Kind), len(_Kind)), np.bool_)
    for group in ([_Kind.LETTER, _Kind.DIGIT, _Kind.CONNECTOR], [_Kind.KATAKANA, _Kind.CONNECTOR]):
        joins[np.ix_(group, group)] = True
    bridges[_Kind.LETTER, [_Kind.IN_WORDS, _Kind.IN_BOTH]] = True
    bridges[_Kind.DIGIT, [_Kind.IN_NUMBERS, _Kind.IN_BOTH]] = True
    return _Grammar(kinds, joins, bridges)


@kernel
def _split(data: Bytes, starts: Offsets, stops: Offsets, grammar: _Grammar, punctuation: bool, words: Words) -> None:
    count = 0
    for text in range(len(starts)):
        at, stop = starts[text], stops[text]
        while at < stop:
            # Most segments are ASCII letters before a blank.
            chars = lowest_bit(~bytes_between(data, at, _SMALL_A, _SMALL_Z, CASE_BIT))
            end = at + chars
            if chars and end < stop and data[end] == _BLANK:
                wanted, following = True, end + 1
            else:
                end, chars, kind = _segment_at(data, at, stop, grammar)
                wanted, following = kind <= _Kind.IDEOGRAPH or (punctuation and kind != _Kind.SPACE), end
            if wanted:
                words.starts[count], words.chars[count], words.traits[count] = at, chars, 0
                words.keys[count] = _key(data, at, end)
                count += 1
            at = following
        words.bounds[text + 1] = count


@inline
def _key(data: Bytes, start: int, stop: int) -> np.uint64:
    """The false positives of the step `bloom` follow from these values, so they do not change."""
    size = stop - start
    if size > 16:
        return hash_bytes(data, start, stop)
    head = min(size, 8)
    beyond = np.uint64(64 - 8 * head & 63)  # shifts out the bytes after a short word
    return mix64((load_eight(data, start) << beyond) + np.uint64(size)) ^ load_eight(data, stop - head) << beyond


@helper
def _segment_at(data: Bytes, at: int, stop: int, grammar: _Grammar) -> tuple[int, int, int]:
    """Its end, its characters and the kind of the first."""
    code, size = read_char(data, at)
    first = last = grammar.kinds[code]
    at, chars = at + size, 1
    while at < stop and first != _Kind.SPACE:
        code, size = read_char(data, at)
        kind = grammar.kinds[code]
        if grammar.joins[last, kind]:
            last = kind
        elif kind != _Kind.ATTACHED and not (
            grammar.bridges[last, kind] and _kind_from(data, at + size, stop, grammar.kinds) == last
        ):
            break
        at, chars = at + size, chars + 1
    return at, chars, first


@helper
def _kind_from(data: Bytes, at: int, stop: int, kinds: Bytes) -> int:
    """Of the next character that is not attached."""
    while at < stop:
        code, size = read_char(data, at)
        if kinds[code] != _Kind.ATTACHED:
            return int(np.int64(kinds[code]))
        at += size
    return -1
