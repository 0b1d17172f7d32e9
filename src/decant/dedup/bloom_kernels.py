"""The n-grams of each paragraph, and a Bloom filter in which a key's eight bits lie in one cache line."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.kernels import helper, inline, kernel
from decant.text.c4 import join_lines
from decant.text.column import Column, Offsets
from decant.text.dclm_edits import every_line
from decant.text.hashing import mix64
from decant.text.segments import split_segments
from decant.text.spans import Mask, document_blocks
from decant.text.vocabulary import Keys

BLOCK_WORDS = 8

_MULTIPLIER = 0x9E3779B97F4A7C15


class Verdicts(NamedTuple):
    repeated: Mask  # for each paragraph
    share: np.ndarray  # for each document: how many of its n-grams earlier documents had
    first: Mask  # for each document: whether it found the filter empty


def paragraph_keys(texts: Column, n: int) -> pa.ChunkedArray:
    """For each text, a list with a list of n-gram hashes for each of its lines."""
    chunks = []
    for documents in document_blocks(texts):
        lines = every_line(documents)
        tokens = split_segments(lines.spans, punctuation=True)
        bounds = np.append(0, np.maximum(np.diff(tokens.bounds) - n + 1, 0).cumsum())
        keys = np.empty(bounds[-1], np.uint64)
        _roll(tokens.keys, tokens.bounds, n, np.uint64(pow(_MULTIPLIER, n, 2**64)), bounds, keys)
        chunks.append(pa.LargeListArray.from_arrays(lines.bounds, pa.LargeListArray.from_arrays(bounds, keys)))
    return pa.chunked_array(chunks)


def without_paragraphs(texts: Column, repeated: pa.Array) -> pa.Array:
    """`repeated` has a list of booleans for each text. A text that loses nothing stays as it is, byte for byte."""
    array = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    changed = np.zeros(len(array), np.bool_)
    changed[np.asarray(pc.list_parent_indices(repeated).filter(repeated.flatten()))] = True
    lost, edited = np.asarray(repeated.filter(changed).flatten()), []
    for lines in map(every_line, document_blocks(array.filter(changed))):
        here, lost = np.split(lost, [lines.bounds[-1]])
        edited.append(join_lines(lines.only(~here)))
    return pc.replace_with_mask(array, changed, pa.concat_arrays(edited).cast(array.type))


class BloomFilter:
    """It is emptied rather than filled past its capacity."""

    def __init__(self, blocks: int, capacity: int) -> None:
        # Arrow aligns its buffers to cache lines.
        self._blocks = np.frombuffer(pa.allocate_buffer(blocks * BLOCK_WORDS * 8), np.uint64).reshape(-1, BLOCK_WORDS)
        self._blocks.fill(0)
        self._capacity, self._held = capacity, 0

    def sift(self, documents: pa.Array, threshold: float) -> Verdicts:
        """Judge the documents of `paragraph_keys` in order, and remember the paragraphs that stay."""
        paragraphs = documents.flatten()
        keys = np.asarray(paragraphs.flatten()).view()
        keys.flags.writeable = False
        lines, bounds = (np.append(0, np.asarray(each.value_lengths()).cumsum()) for each in (documents, paragraphs))
        verdicts = Verdicts(
            np.zeros(len(paragraphs), np.bool_), np.zeros(len(documents)), np.zeros(len(documents), np.bool_)
        )
        self._held = _sift(self._blocks, self._capacity, self._held, keys, bounds, lines, threshold, verdicts)
        return verdicts


@kernel
def _roll(tokens: Keys, token_bounds: Offsets, n: int, oldest_weight: np.uint64, bounds: Offsets, keys: Keys) -> None:
    for line in range(len(bounds) - 1):
        if bounds[line] == bounds[line + 1]:
            continue
        first, window = token_bounds[line], np.uint64(0)
        for token in range(first, first + n - 1):
            window = (window + tokens[token]) * np.uint64(_MULTIPLIER)
        for index in range(bounds[line + 1] - bounds[line]):
            window = (window + tokens[first + index + n - 1]) * np.uint64(_MULTIPLIER)
            keys[bounds[line] + index] = mix64(window)
            window -= tokens[first + index] * oldest_weight


@inline
def _place(blocks: Keys, key: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The key's block, and six bits to choose a bit in each of its words."""
    return (key >> np.uint64(32)) * np.uint64(len(blocks)) >> np.uint64(32), mix64(key)


@helper
def _count_present(blocks: Keys, keys: Keys, start: int, stop: int) -> int:
    # No branch depends on the filter, so the processor overlaps the reads from memory.
    present = np.uint64(0)
    for index in range(np.uint64(start), np.uint64(stop)):
        block, choices = _place(blocks, keys[index])
        found = np.uint64(1)
        for word in range(BLOCK_WORDS):
            found &= blocks[block, word] >> (choices >> np.uint64(6 * word) & np.uint64(63))
        present += found
    return int(np.int64(present))


@helper
def _insert(blocks: Keys, keys: Keys, start: int, stop: int) -> None:
    for index in range(np.uint64(start), np.uint64(stop)):
        block, choices = _place(blocks, keys[index])
        for word in range(BLOCK_WORDS):
            blocks[block, word] |= np.uint64(1) << (choices >> np.uint64(6 * word) & np.uint64(63))


@helper
def _empty(blocks: Keys) -> None:
    for block in range(len(blocks)):
        for word in range(BLOCK_WORDS):
            blocks[block, word] = 0


@kernel
def _sift(
    blocks: Keys, capacity: int, held: int, keys: Keys, bounds: Offsets, lines: Offsets, threshold: float, out: Verdicts
) -> int:
    for document in range(len(lines) - 1):
        first, last = bounds[lines[document]], bounds[lines[document + 1]]
        if first == last:
            continue
        if held + last - first > capacity:
            _empty(blocks)
            held = 0
        out.first[document] = held == 0
        # Before any insertion, so that a document is never a copy of itself.
        out.share[document] = _count_present(blocks, keys, first, last) / (last - first)
        for line in range(lines[document], lines[document + 1]):
            start, stop = bounds[line], bounds[line + 1]
            if start < stop and _count_present(blocks, keys, start, stop) / (stop - start) > threshold:
                out.repeated[line] = True
            else:
                _insert(blocks, keys, start, stop)
                held += stop - start
    return held
