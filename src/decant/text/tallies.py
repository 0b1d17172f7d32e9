"""Counts over the words that white space separates, as DCLM's rules take them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.hashing import load_eight
from decant.text.metrics import ENGLISH_STOP_WORDS
from decant.text.spans import CASE_BIT, Spans
from decant.text.unicode import CATEGORIES, Flag, categories, flags
from decant.text.utf8 import read_char
from decant.text.vectors import bytes_between, count_bits, lowest_bit

_SMALL_A, _SMALL_Z, _CAPITAL_A, _CAPITAL_Z = b"azAZ"
_SPACE, _LETTER, _UPPER, _DIGIT, _ALPHANUMERIC, _ENDS_TOKEN = (1 << bit for bit in range(6))
_FASTTEXT_SPACES = b" \n\r\t\v\f\0"
_STOP_WORDS = tuple(int.from_bytes(word.encode(), "little") for word in ENGLISH_STOP_WORDS)
_LONGEST_STOP_WORD = max(map(len, ENGLISH_STOP_WORDS))
_ALL_SMALL = int.from_bytes(bytes([CASE_BIT]) * _LONGEST_STOP_WORD, "little")


class Tally(NamedTuple):
    """A count for each span."""

    words: Offsets
    word_chars: Offsets
    words_with_letters: Offsets
    stop_words: Offsets  # English ones, in any case
    counted_words: Offsets  # fastText's tokens that start with a letter or a number
    capitals: Offsets
    digits: Offsets


def tally(spans: Spans) -> Tally:
    counts = Tally(*np.empty((len(Tally._fields), len(spans.starts)), np.int64))
    _tally(spans.data, spans.starts, spans.stops, _classes(), counts)
    return counts


@cache
def _classes() -> Bytes:
    classes = np.array([_ALPHANUMERIC * (name[0] in "LN") for name in CATEGORIES], np.uint8)[categories()]
    for flag, bit in ((Flag.SPACE, _SPACE), (Flag.LETTER, _LETTER), (Flag.UPPER, _UPPER), (Flag.DIGIT, _DIGIT)):
        classes[flags() & flag.value != 0] |= bit
    classes[list(_FASTTEXT_SPACES)] |= _ENDS_TOKEN
    return classes


@inline
def _is_stop_word(data: Bytes, start: int, size: int) -> bool:
    folded = (np.int64(load_eight(data, start)) | _ALL_SMALL) & ((1 << 8 * min(size, _LONGEST_STOP_WORD + 1)) - 1)
    found = False
    for word in _STOP_WORDS:
        found |= folded == word
    return found & (size <= _LONGEST_STOP_WORD)


@kernel
def _tally(data: Bytes, starts: Offsets, stops: Offsets, classes: Bytes, counts: Tally) -> None:
    for span in range(len(starts)):
        at, stop = starts[span], stops[span]
        words = word_chars = with_letters = stop_words = counted = capitals = digits = 0
        token_starts = True
        while at < stop:
            # A word nearly always starts with a run of ASCII letters, and most often that is all of it.
            start, chars = at, min(lowest_bit(~bytes_between(data, at, _SMALL_A, _SMALL_Z, CASE_BIT)), stop - at)
            capitals += count_bits(bytes_between(data, at, _CAPITAL_A, _CAPITAL_Z, 0) & ((1 << chars) - 1))
            has_letter = chars > 0
            counted += token_starts & has_letter
            token_starts &= not has_letter
            end = at = at + chars
            while at < stop:
                code, size = read_char(data, at)
                bits = classes[code]
                counted += token_starts & (bits & _ALPHANUMERIC != 0)
                token_starts = bits & _ENDS_TOKEN != 0
                at += size
                if bits & _SPACE:
                    break
                end, chars, has_letter = at, chars + 1, has_letter | (bits & _LETTER != 0)
                capitals, digits = capitals + (bits & _UPPER != 0), digits + (bits & _DIGIT != 0)
            words, word_chars, with_letters = words + (chars > 0), word_chars + chars, with_letters + has_letter
            stop_words += _is_stop_word(data, start, end - start)
        counts.words[span], counts.word_chars[span], counts.words_with_letters[span] = words, word_chars, with_letters
        counts.stop_words[span], counts.counted_words[span] = stop_words, counted
        counts.capitals[span], counts.digits[span] = capitals, digits
