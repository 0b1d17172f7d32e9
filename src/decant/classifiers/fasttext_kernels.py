"""fastText's forward pass. A text's vector is the mean of the rows of its words and their n-grams.

The sum for a word is remembered in a table of fixed size, so most words cost one addition, not twenty lookups.
It is the same sum whether or not it was remembered.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from decant.formats.fasttext import LABEL_PREFIX, Loss
from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.hashing import hash_bytes, load_eight
from decant.text.prefetch import prefetch
from decant.text.vectors import WIDTH, bytes_between, count_bits, lowest_bit

_FNV_START = 2166136261
_FNV_PRIME = 16777619
_WORD_NGRAM_PRIME = np.uint64(116049371)
_LABEL_START = np.uint64(int.from_bytes(LABEL_PREFIX[:8], "little"))
_SMOOTHING = 1e-5  # fastText adds this to every probability
_OPEN, _CLOSE, _UNDERSCORE = b"<>_"
_IS_LABEL = -1
_FLOATS = 16  # in a vector, and in a line of the processor's cache
_HIERARCHICAL, _SOFTMAX = int(Loss.HIERARCHICAL), int(Loss.SOFTMAX)


class Embedding(NamedTuple):
    inputs: np.ndarray  # float32, a row per word and bucket
    word_hashes: np.ndarray  # uint64, sorted
    word_rows: np.ndarray  # int32, in the same order
    word_starts: np.ndarray  # int32: where each equal part of the range of hashes starts among them
    bucket_groups: np.ndarray  # int64 for each 32 buckets: the row of the first one kept, above a bit for each
    buckets: int
    shortest: int  # character n-gram
    longest: int
    word_ngrams: int


class WordSums(NamedTuple):
    entries: np.ndarray  # int64 [slot] is the word's hash and how many rows were summed; a power of two of them
    vectors: np.ndarray  # float32
    rows: np.ndarray  # int32 scratch, longer than the longest n-gram
    words: np.ndarray  # int64 scratch; [word] is its start, its end and its hash


@kernel
def hash_words(data: Bytes, offsets: Offsets, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_bytes(data, offsets[row], offsets[row + 1])


@inline
def _fnv_step(state: int, byte: int) -> int:
    """fastText's FNV-1a takes bytes as signed."""
    return ((state ^ int(np.int8(byte))) * _FNV_PRIME) & 0xFFFFFFFF


@intrinsic
def _add_vector(typing_context: Any, target: Any, source: Any, at: Any) -> Any:
    """`target[at : at + _FLOATS] += source[at : at + _FLOATS]`. LLVM's own vector loops pay off only on long rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), _FLOATS).as_pointer()
        to, added = (
            builder.bitcast(builder.gep(context.make_array(kind)(context, builder, array).data, arguments[2:]), vector)
            for kind, array in zip((target, source), arguments, strict=False)
        )
        builder.store(builder.fadd(builder.load(to, align=4), builder.load(added, align=4)), to, align=4)

    return types.void(target, source, types.int64), generate


@inline
def _add_row(target: np.ndarray, target_row: int, source: np.ndarray, source_row: int) -> None:
    to, added, at = target[target_row], source[source_row], 0
    while at + _FLOATS <= len(to):
        _add_vector(to, added, at)
        at += _FLOATS
    for column in range(at, len(to)):
        to[column] += added[column]


@inline
def _bucket_row(model: Embedding, bucket: int) -> int:
    """-1 if the bucket is pruned."""
    group, bit = model.bucket_groups[bucket >> 5], bucket & 31
    return ((group >> 32) + count_bits(group & (1 << bit) - 1)) | (group >> bit & 1) - 1


@inline
def _add_bucket(model: Embedding, value: np.uint64, target: np.ndarray, target_row: int) -> int:
    row = _bucket_row(model, int(np.int64(value % np.uint64(model.buckets))))
    if row < 0:
        return 0
    _add_row(target, target_row, model.inputs, row)
    return 1


@inline
def _word_row(model: Embedding, key: np.uint64) -> int:
    part = (key >> np.uint64(32)) * np.uint64(len(model.word_starts) - 1) >> np.uint64(32)
    for index in range(model.word_starts[part], model.word_starts[part + np.uint64(1)]):
        if model.word_hashes[index] == key:
            return int(np.int64(model.word_rows[index]))
    return -1


@inline
def _list_ngrams(
    model: Embedding, data: Bytes, start: int, stop: int, first: int, rows: np.ndarray, listed: int
) -> int:
    """Append the buckets of the character n-grams of <word> that begin at `first`, where "<" stands at `start - 1`."""
    state, at = _FNV_START, first
    for length in range(1, model.longest + 1):
        state = _fnv_step(state, _OPEN if at < start else _CLOSE if at == stop else data[at])
        at += 1
        while at < stop and data[at] & 0xC0 == 0x80:
            state = _fnv_step(state, data[at])
            at += 1
        if length >= model.shortest and (length > 1 or first >= start):
            rows[listed] = np.uint32(state) % np.uint32(model.buckets)
            listed += 1
        if at > stop:
            break
    return listed


@inline
def _add_listed(model: Embedding, rows: np.ndarray, listed: int, target: np.ndarray, target_row: int) -> int:
    """Add the rows of the listed buckets, and count them. Each loop's reads from memory overlap."""
    kept = 0
    for index in range(listed):
        row = rows[kept] = _bucket_row(model, rows[index])
        kept += row >= 0
        prefetch(model.inputs, row * model.inputs.shape[1])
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
    row = _word_row(model, np.uint64(sums.entries[slot, 0]))
    if row >= 0:
        _add_row(sums.vectors, slot, model.inputs, row)
        count += 1
    for first in range(start - 1, stop):
        if first < start or data[first] & 0xC0 != 0x80:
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


@inline
def _list_words(sums: WordSums, data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """Hash the next words, and ask for their slots. Return how many there are, and the position after them."""
    listed = 0
    while at < stop and listed < len(sums.words):
        start = at
        if at + WIDTH <= stop:
            at += lowest_bit(bytes_between(data, at, 0, 32, 0) | 1 << WIDTH)
        while at < stop and not _is_space(data[at]):
            at += 1
        key, word = int(np.int64(hash_bytes(data, start, at))), sums.words[listed]
        prefetch(sums.entries, 2 * (key & len(sums.entries) - 1))
        prefetch(sums.vectors, sums.vectors.shape[1] * (key & len(sums.entries) - 1))
        word[0], word[1], word[2] = start, at, key
        listed, at = listed + (at > start), at + 1
    return listed, at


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
            listed, at = _list_words(sums, data, at, stop)
            for word in range(listed):
                first, after, key = sums.words[word, 0], sums.words[word, 1], sums.words[word, 2]
                slot = key & len(sums.entries) - 1
                if sums.entries[slot, 0] != key:
                    sums.entries[slot, 0] = key
                    sums.entries[slot, 1] = _sum_word(model, sums, slot, data, first, after)
                if sums.entries[slot, 1] != _IS_LABEL:
                    _add_row(out, row, sums.vectors, slot)
                    count += sums.entries[slot, 1]
                    if model.word_ngrams > 1:
                        count += _add_word_ngrams(model, _fnv(data, first, after), ngrams, seen, out, row)
                        seen += 1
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
    """Nodes are the labels, then the forks; the root is last. Labels that cannot be the likeliest are left at 0."""
    for node in range(len(out)):
        out[node] = 0
    out[len(out) - 1], best = 1, 0.0
    for fork in range(len(children) - 1, -1, -1):
        reached = out[len(logits) + fork]
        if 2 * reached > best:  # smoothing lets a child exceed its fork, though never by half
            right = 1 / (1 + math.exp(-logits[fork]))
            for side in range(2):
                child = children[fork, side]
                out[child] = reached * ((right if side else 1 - right) + _SMOOTHING)
                best = max(best, out[child]) if child < len(logits) else best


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
