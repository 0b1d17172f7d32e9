"""Keys for the lines of documents, or for runs of consecutive lines; and documents without some of their lines."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.kernels import kernel
from decant.text.column import Bytes, Offsets, buffers, strings
from decant.text.hashing import hash_bytes, mix64
from decant.text.lines import split_at_newlines
from decant.text.normalise import Hashes, Table, hash_units
from decant.text.spans import Parts, Spans

_BASES = np.array([0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64)


@dataclass(frozen=True)
class Passages:
    """Every run of `span` lines within a document that has enough words, in order. Blank lines do not count."""

    documents: Spans
    lines: Parts
    span: int
    firsts: Offsets  # each passage's first line
    hashes: Hashes  # two for each passage

    @classmethod
    def find(cls, documents: Spans, table: Table, span: int, min_words: int) -> "Passages":
        lines = split_at_newlines(documents, 1)
        lines = lines.only(~lines.spans.stripped.empty)
        bare = lines.spans.stripped
        hashes, words = np.empty((len(bare.starts), 2), np.uint64), np.zeros(len(bare.starts) + 1, np.int64)
        room = np.empty((bare.stops - bare.starts).max(initial=0), np.uint64)
        _hash_lines(bare.data, bare.starts, bare.stops, table, room, hashes, words)
        firsts = np.flatnonzero(np.arange(len(hashes)) + span <= np.repeat(lines.bounds[1:], lines.number))
        firsts = firsts[words[firsts + span] - words[firsts] >= min_words]
        joined = hashes[firsts]
        for step in range(1, span):
            joined = joined * _BASES + hashes[firsts + step]
        return cls(documents, lines, span, firsts, joined)

    def __len__(self) -> int:
        return len(self.firsts)

    def owners(self) -> Offsets:
        """The document of each passage."""
        return self.lines.bounds.searchsorted(self.firsts, "right") - 1

    def without(self, passages: np.ndarray) -> tuple[pa.Array, Offsets]:
        """The texts less these passages, the blank lines after them and trailing space; and the lines each lost."""
        gone = np.zeros(len(self.lines.spans.starts), np.bool_)
        for step in range(self.span):
            gone[self.firsts[passages] + step] = True
        # Cut the text where a document or a line starts, and put it together again from the pieces that stay.
        documents, starts = self.documents, self.lines.spans.starts
        cuts = np.append(np.insert(starts, self.lines.bounds[:-1], documents.starts), documents.stops[-1])
        stays = np.insert(~gone, self.lines.bounds[:-1], True)
        data, _ = buffers(strings(documents.data, cuts).filter(stays))
        ends = np.concatenate([[0], np.cumsum(np.diff(cuts) * stays)])
        texts = strings(data, ends[self.lines.bounds + np.arange(len(self.lines.bounds))])
        return pc.utf8_rtrim_whitespace(texts), self.lines.total(gone)


@kernel
def _hash_lines(
    data: Bytes, starts: Offsets, stops: Offsets, table: Table, room: Hashes, hashes: Hashes, words: Offsets
) -> None:
    """A line of which normalising leaves nothing, such as `---`, is compared as it is. `words` is a running total."""
    for line in range(len(starts)):
        count = hash_units(data, starts[line], stops[line], table, room)
        key = check = np.uint64(0) if count else hash_bytes(data, starts[line], stops[line])
        for index in range(count):
            word = mix64(room[index])
            key, check = key * _BASES[0] + word, check * _BASES[1] + word
        hashes[line, 0], hashes[line, 1] = mix64(key), mix64(check)
        words[line + 1] = words[line] + count
