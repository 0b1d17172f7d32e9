"""fastText's forward pass. A text's vector is the mean of the rows of its words and their n-grams.

The sum for a word is remembered in a table of fixed size, so most words cost one addition, not twenty lookups.
It is the same sum whether or not it was remembered.
"""

import math
from typing import NamedTuple

import numpy as np

from decant.formats.fasttext import LABEL_PREFIX, Loss
from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.hashing import hash_bytes, load_eight

_FNV_START = 2166136261
_FNV_PRIME = 16777619
_WORD_NGRAM_PRIME = np.uint64(116049371)
_LABEL_START = np.uint64(int.from_bytes(LABEL_PREFIX[:8], "little"))
_SMOOTHING = 1e-5  # fastText adds this to every probability
_OPEN, _CLOSE, _UNDERSCORE = b"<>_"
_IS_LABEL = -1
_HIERARCHICAL, _SOFTMAX = int(Loss.HIERARCHICAL), int(Loss.SOFTMAX)


class Embedding(NamedTuple):
    inputs: np.ndarray  # float32, a row per word and bucket
    word_hashes: np.ndarray  # uint64, sorted
    word_rows: np.ndarray  # int32, in the same order
    bucket_rows: np.ndarray  # int32 per bucket; -1 if pruned
    shortest: int  # character n-gram
    longest: int
    word_ngrams: int


class WordSums(NamedTuple):
    hashes: np.ndarray  # uint64; its length is a power of two
    vectors: np.ndarray  # float32
    counts: np.ndarray  # int32: how many rows were summed
    rows: np.ndarray  # int32 scratch, longer than the longest n-gram


@kernel
def hash_words(data: Bytes, offsets: Offsets, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_bytes(data, offsets[row], offsets[row + 1])


@inline
def _fnv_step(state: int, byte: int) -> int:
    """fastText's FNV-1a takes bytes as signed."""
    return ((state ^ int(np.int8(byte))) * _FNV_PRIME) & 0xFFFFFFFF


@inline
def _add_row(target: np.ndarray, target_row: int, source: np.ndarray, source_row: int) -> None:
    for column in range(target.shape[1]):
        target[np.uint64(target_row), column] += source[np.uint64(source_row), column]


@inline
def _add_bucket(model: Embedding, value: np.uint64, target: np.ndarray, target_row: int) -> int:
    row = model.bucket_rows[value % np.uint64(len(model.bucket_rows))]
    if row < 0:
        return 0
    _add_row(target, target_row, model.inputs, row)
    return 1


@inline
def _word_row(model: Embedding, key: np.uint64) -> int:
    low, size = 0, len(model.word_hashes)
    while size > 1:
        half = size >> 1
        low += half * (model.word_hashes[np.uint64(low + half)] <= key)
        size -= half
    return int(np.int64(model.word_rows[low])) if size and model.word_hashes[low] == key else -1


@inline
def _list_ngrams(
    model: Embedding, data: Bytes, start: int, stop: int, first: int, rows: np.ndarray, listed: int
) -> int:
    """Append the buckets of the character n-grams of <word> that begin at `first`, where "<" stands at `start - 1`."""
    state, at = _FNV_START, first
    for length in range(1, model.longest + 1):
        state = _fnv_step(state, _OPEN if at < start else _CLOSE if at == stop else data[np.uint64(at)])
        at += 1
        while at < stop and data[np.uint64(at)] & 0xC0 == 0x80:
            state = _fnv_step(state, data[at])
            at += 1
        if length >= model.shortest and (length > 1 or first >= start):
            rows[np.uint64(listed)] = np.uint32(state) % np.uint32(len(model.bucket_rows))
            listed += 1
        if at > stop:
            break
    return listed


@inline
def _add_listed(model: Embedding, rows: np.ndarray, listed: int, target: np.ndarray, target_row: int) -> int:
    """Add the rows of the listed buckets, and count them. Each loop's reads from memory overlap."""
    for index in range(listed):
        rows[index] = model.bucket_rows[np.uint32(rows[index])]
    kept = 0
    for index in range(listed):
        row = rows[index]
        rows[np.uint64(kept)] = row
        kept += row >= 0
    for index in range(kept):
        _add_row(target, target_row, model.inputs, rows[index])
    return kept


@helper
def _sum_word(model: Embedding, sums: WordSums, slot: int, data: Bytes, start: int, stop: int) -> int:
    """Sum the word's own row and those of its character n-grams, and count them."""
    for column in range(sums.vectors.shape[1]):
        sums.vectors[slot, column] = 0
    if stop - start > 8 and load_eight(data, start) == _LABEL_START and data[start + 8] == _UNDERSCORE:
        return _IS_LABEL
    listed = count = int(np.int64(0))
    row = _word_row(model, sums.hashes[slot])
    if row >= 0:
        _add_row(sums.vectors, slot, model.inputs, row)
        count += 1
    for first in range(start - 1, stop):
        if first < start or data[np.uint64(first)] & 0xC0 != 0x80:
            listed = _list_ngrams(model, data, start, stop, first, sums.rows, listed)
        if first == stop - 1 or listed + model.longest > len(sums.rows):
            count += _add_listed(model, sums.rows, listed, sums.vectors, slot)
            listed = 0
    return count


@helper
def _add_word_ngrams(model: Embedding, word: int, open_ngrams: np.ndarray, seen: int, out: np.ndarray, row: int) -> int:
    """Add the n-grams that end with this word. `open_ngrams[n]` is the hash of the n + 1 words before it."""
    signed = np.uint64(np.int64(np.int32(word)))
    count = 0
    for words_before in range(min(seen, model.word_ngrams - 1), 0, -1):
        open_ngrams[words_before] = open_ngrams[words_before - 1] * _WORD_NGRAM_PRIME + signed
        count += _add_bucket(model, open_ngrams[words_before], out, row)
    open_ngrams[0] = signed
    return count


@inline
def _is_space(byte: int) -> bool:
    return byte <= 32 and (byte == 32 or 9 <= byte <= 13 or byte == 0)


@inline
def _fnv(data: Bytes, start: int, stop: int) -> int:
    state = _FNV_START
    for at in range(start, stop):
        state = _fnv_step(state, data[at])
    return state


@kernel
def embed(
    model: Embedding, sums: WordSums, data: Bytes, offsets: Offsets, end: Bytes, ngrams: np.ndarray, out: np.ndarray
) -> None:
    """Write each text's vector to its row of `out`, which starts as zeros. `end` is the word that closes a text."""
    end_row = _word_row(model, hash_bytes(end, 0, len(end)))
    for row in range(len(out)):
        count = seen = int(np.int64(0))
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            start = at
            while at < stop and not _is_space(data[np.uint64(at)]):
                at += 1
            if at > start:
                key = hash_bytes(data, start, at)
                slot = int(np.int64(key)) & (len(sums.hashes) - 1)
                if sums.hashes[slot] != key:
                    sums.hashes[slot] = key
                    sums.counts[slot] = _sum_word(model, sums, slot, data, start, at)
                if sums.counts[slot] != _IS_LABEL:
                    _add_row(out, row, sums.vectors, slot)
                    count += sums.counts[slot]
                    if model.word_ngrams > 1:
                        count += _add_word_ngrams(model, _fnv(data, start, at), ngrams, seen, out, row)
                        seen += 1
            at += 1
        if end_row >= 0:
            _add_row(out, row, model.inputs, end_row)
            count += 1
        count += _add_word_ngrams(model, _fnv(end, 0, len(end)), ngrams, seen, out, row)
        for column in range(out.shape[1]):
            out[row, column] /= max(count, 1)


@inline
def _softmax(logits: np.ndarray, out: np.ndarray) -> None:
    highest, total = logits[0], 0.0
    for logit in logits:
        highest = max(highest, logit)
    for label in range(len(logits)):
        out[label] = math.exp(logits[label] - highest)
        total += out[label]
    for label in range(len(logits)):
        out[label] = out[label] / total + _SMOOTHING


@inline
def _down_the_tree(logits: np.ndarray, children: np.ndarray, out: np.ndarray) -> None:
    """Nodes are the labels, then the forks; the root is last."""
    out[len(out) - 1] = 1
    for fork in range(len(children) - 1, -1, -1):
        right = 1 / (1 + math.exp(-logits[fork]))
        out[children[fork, 0]] = out[len(logits) + fork] * (1 - right + _SMOOTHING)
        out[children[fork, 1]] = out[len(logits) + fork] * (right + _SMOOTHING)


@inline
def _stepped_sigmoids(logits: np.ndarray, out: np.ndarray) -> None:
    """fastText reads these from a table of 512 steps between -8 and 8."""
    for label in range(len(logits)):
        logit = logits[label]
        value = 0.0 if logit < -8 else 1.0 if logit > 8 else 1 / (1 + math.exp(8 - math.floor((logit + 8) * 32) / 32))
        out[label] = value + _SMOOTHING


@kernel
def best_labels(
    vectors: np.ndarray,
    weights: np.ndarray,
    loss: int,
    children: np.ndarray,
    logits: np.ndarray,
    nodes: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each vector's likeliest label and its probability. `logits` and `nodes` are scratch."""
    for row in range(len(vectors)):
        for label in range(len(logits)):
            logits[label] = 0
        for column in range(len(weights)):
            value = vectors[row, column]
            for label in range(len(logits)):
                logits[label] += value * weights[column, label]
        if loss == _HIERARCHICAL:
            _down_the_tree(logits, children, nodes)
        elif loss == _SOFTMAX:
            _softmax(logits, nodes)
        else:
            _stepped_sigmoids(logits, nodes)
        best = 0
        for label in range(len(logits)):
            if nodes[label] > nodes[best]:
                best = label
        labels[row], scores[row] = best, min(nodes[best], 1.0)
