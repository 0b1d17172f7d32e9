"""Sentences as spaCy's rule-based sentencizer counts them."""

import numpy as np

from decant.kernels import helper, kernel
from decant.text.column import Bytes, Offsets
from decant.text.english import Trait
from decant.text.utf8 import read_char
from decant.text.words import Words

_SPACE = ord(" ")


def count_sentences(data: Bytes, words: Words) -> Offsets:
    """A sentence ends at a word that is one end mark, and takes along the punctuation that follows."""
    return _count(data, words, np.zeros(len(words.bounds) - 1, np.int64))


@kernel
def _count(data: Bytes, words: Words, counts: Offsets) -> Offsets:
    for text in range(len(counts)):
        ended = False
        for word in range(words.bounds[text], words.bounds[text + 1]):
            is_end = words.traits[word] & Trait.SENTENCE_END != 0 and words.chars[word] == 1
            starts = word == words.bounds[text]
            if ended:
                starts = _follows_gap(data, words, word) or (
                    words.traits[word] & Trait.SENTENCE_START != 0 and not is_end
                )
            counts[text] += starts
            ended = is_end or (ended and not starts)
    return counts


@helper
def _follows_gap(data: Bytes, words: Words, word: int) -> bool:
    """White space other than one blank is a token to spaCy, and so starts a sentence."""
    at = int(np.int64(words.starts[word - 1]))
    for _ in range(words.chars[word - 1]):
        at += read_char(data, at)[1]
    return at + (data[at] == _SPACE) < words.starts[word]
