"""A block of documents, split in each way at most once, when a metric first asks."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from decant.kernels import kernel
from decant.text.column import Offsets
from decant.text.english import Trait
from decant.text.lines import Places, find_breaks, split_at_newlines, split_lines
from decant.text.ngrams import repeated_chars
from decant.text.sentences import count_sentences
from decant.text.spans import Parts, Spans, scratch
from decant.text.spelling import ENGLISH
from decant.text.vocabulary import Keys, Vocabulary, index_of, may_hold, vocabulary
from decant.text.words import Words, split_words

if TYPE_CHECKING:
    from decant.text.dclm_documents import DclmDocuments
    from decant.text.profile import Profile


class WordTotals(NamedTuple):
    real: Offsets
    real_chars: Offsets
    with_letters: Offsets


@dataclass(frozen=True)
class Documents:
    text: Spans
    stop_word_list: tuple[str, ...]
    language: str = ENGLISH

    @cached_property
    def _breaks(self) -> Places:
        return find_breaks(self.text.data)

    @cached_property
    def paragraphs(self) -> Parts:
        return split_at_newlines(self.text.stripped, 2, self._breaks)

    @cached_property
    def lines(self) -> Parts:
        """What lies between runs of newlines."""
        return split_at_newlines(self.text, 1, self._breaks)

    @cached_property
    def text_lines(self) -> Parts:
        """The `lines` that hold more than white space."""
        return self.lines.only(~self.lines.spans.blank)

    @cached_property
    def all_lines(self) -> Parts:
        """As `str.splitlines`, stripped, with the blank ones."""
        return split_lines(self.text, self._breaks)

    @cached_property
    def newlines(self) -> Offsets:
        return self.text.stops - self.text.starts - self.lines.total(self.lines.spans.stops - self.lines.spans.starts)

    @cached_property
    def words(self) -> Words:
        return split_words(self.text, self.language)

    @cached_property
    def word_count(self) -> Offsets:
        return self.words.bounds[1:] - self.words.bounds[:-1]

    @cached_property
    def ngram_chars(self) -> Offsets:
        return repeated_chars(self.words)

    @cached_property
    def dclm(self) -> "DclmDocuments":
        from decant.text.dclm_documents import DclmDocuments

        return DclmDocuments(self.text)

    @cached_property
    def profile(self) -> "Profile":
        from decant.text.profile import Profile

        return Profile(self.text, self.text_lines, self.words)

    def sentences(self) -> Offsets:
        return count_sentences(self.text.data, self.words)

    @cached_property
    def word_totals(self) -> WordTotals:
        totals = WordTotals(*np.empty((len(WordTotals._fields), len(self.text.starts)), np.int64))
        _total_words(self.words, totals)
        return totals

    def distinct_stop_words(self) -> Offsets:
        counts = np.empty_like(self.text.starts)
        last_seen_in = np.full(len(self.stop_word_list) + 1, -1)
        likely = scratch(len(self.words.keys), np.uint64)
        _count_distinct(self.words, _vocabulary(self.stop_word_list), likely, last_seen_in, counts)
        return counts


_vocabulary = lru_cache(maxsize=16)(vocabulary)


@kernel
def _total_words(words: Words, totals: WordTotals) -> None:
    for document in range(len(totals.real)):
        real = real_chars = with_letters = 0
        for word in range(words.bounds[document], words.bounds[document + 1]):
            is_real = words.traits[word] & Trait.REAL != 0
            real, real_chars = real + is_real, real_chars + is_real * words.chars[word]
            with_letters += words.traits[word] & Trait.LETTER != 0
        totals.real[document], totals.real_chars[document] = real, real_chars
        totals.with_letters[document] = with_letters


@kernel
def _count_distinct(words: Words, wanted: Vocabulary, likely: Keys, last_seen_in: Offsets, counts: Offsets) -> None:
    """`last_seen_in` starts with an entry for all other words, which spares a branch."""
    for document in range(len(counts)):
        count, sieved, last_seen_in[0] = 0, 0, document
        for word in range(words.bounds[document], words.bounds[document + 1]):
            key = likely[sieved] = words.keys[word]
            sieved += may_hold(wanted, key)
        for index in range(sieved):
            entry = index_of(wanted, likely[index]) + 1
            count += last_seen_in[entry] != document
            last_seen_in[entry] = document
        counts[document] = count
