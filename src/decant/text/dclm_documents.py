"""A block of documents as DCLM's rules see it (Li et al. 2024, arXiv:2406.11794). Every copy of a repeat counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decant.kernels import helper, kernel
from decant.text.column import Offsets
from decant.text.lines import split_at_newlines
from decant.text.ngrams import (
    LONGEST,
    LONGEST_TOP,
    SPARSE_SLOTS,
    Grams,
    chars_of,
    first_grams,
    group_grams,
    lengthen_grams,
)
from decant.text.segments import split_segments
from decant.text.spans import Mask, Parts, Spans, scratch
from decant.text.tallies import Tally, tally
from decant.text.words import Words


@dataclass(frozen=True)
class Pieces:
    """Stripped lines or paragraphs, with no blank ones."""

    parts: Parts

    def share(self, chosen: Mask) -> np.ndarray:
        return self.parts.total(chosen) / self.parts.number

    def share_of_chars(self, chosen: Mask) -> np.ndarray:
        return self.parts.total(self.parts.spans.chars * chosen) / self.parts.total(self.parts.spans.chars)

    @cached_property
    def recurring(self) -> Mask:
        """Whether the same text comes earlier or later in the same document."""
        spans, bounds = self.parts.spans, self.parts.bounds
        backwards = Parts(
            Spans(spans.data, spans.starts[::-1].copy(), spans.stops[::-1].copy()), bounds[-1] - bounds[::-1]
        )
        return self.parts.repeated | backwards.repeated[::-1]


@dataclass(frozen=True)
class DclmDocuments:
    text: Spans

    @cached_property
    def tally(self) -> Tally:
        return tally(self.text)

    @cached_property
    def lines(self) -> Pieces:
        return self._pieces(1)

    @cached_property
    def paragraphs(self) -> Pieces:
        return self._pieces(2)

    @cached_property
    def ngram_shares(self) -> np.ndarray:
        """Row n: the share of word characters in the commonest n-gram up to `LONGEST_TOP`, then in recurring ones."""
        words = split_segments(self.text, punctuation=False)
        most = int(np.diff(words.bounds).max(initial=1))
        grams = Grams(*(scratch(most, kind) for kind in (np.uint32, np.uint64, np.uint32, np.uint32)))
        chars = np.zeros((LONGEST + 1, len(words.bounds) - 1), np.int64)
        _measure(words, grams, scratch(max(SPARSE_SLOTS, 4 * most), np.uint32), chars)
        return chars / chars[1]

    def _pieces(self, newlines: int) -> Pieces:
        parts = split_at_newlines(self.text, newlines)
        return Pieces(Parts(parts.spans.stripped, parts.bounds).only(~parts.spans.stripped.empty))


@kernel
def _measure(words: Words, grams: Grams, table: np.ndarray, chars: Offsets) -> None:
    for document in range(len(words.bounds) - 1):
        first, stop = words.bounds[document], words.bounds[document + 1]
        chars[1, document] = chars_of(words, first, stop - first)
        size = first_grams(words, grams, first, stop, table)
        for n in range(2, min(LONGEST, stop - first) + 1):
            group_grams(grams, size, table)
            if n <= LONGEST_TOP:
                chars[n, document] = _top_chars(words, grams, size, n)
            else:
                chars[n, document] = _covered_chars(words, grams, size, n)
            size = lengthen_grams(words, grams, size, n)


@helper
def _top_chars(words: Words, grams: Grams, size: int, n: int) -> int:
    """It must recur, and the longest wins a tie."""
    most, longest = 2, 0
    for entry in range(size):
        count = int(np.int64(grams.counts[entry]))
        if count > most:
            most, longest = count, 0
        if count == most:
            longest = max(longest, chars_of(words, int(np.int64(grams.places[entry])), n))
    return most * longest


@helper
def _covered_chars(words: Words, grams: Grams, size: int, n: int) -> int:
    """Each word that lies in a recurring n-gram counts once."""
    total = covered = 0
    for entry in range(size):
        if grams.counts[grams.firsts[entry]] > 1:
            place = int(np.int64(grams.places[entry]))
            start = max(place, covered)
            covered = place + n
            total += chars_of(words, start, covered - start)
    return total
