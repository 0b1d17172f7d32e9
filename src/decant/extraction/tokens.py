"""Hashed tokens of elements' names and of blocks' first words, and the linear scores learned for them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decant.extraction.chars import CASE_BIT, SPACE, ZERO, is_digit, is_letter, is_lower, is_upper
from decant.extraction.names import extend_hash
from decant.extraction.native import as_int, stage
from decant.extraction.page import Page
from decant.extraction.tags import Attribute
from decant.kernels import helper, inline
from decant.text.column import Bytes
from decant.text.hashing import hash_bytes, mix64
from decant.text.prefetch import prefetch
from decant.text.vectors import highest_bit

Floats = NDArray[np.float32]
Weights = NDArray[np.int8]  # in `WEIGHT_UNIT`; small enough to stay in the processor's cache
TokenRows = NDArray[np.uint32]  # a row is its count of tokens, then the tokens

HASH_BITS = 17
WEIGHT_UNIT = 1 / 32

_ROW = 32
_NAME_BYTES = 120  # of each attribute; long lists of utility classes say little
_TITLE_WORDS = 4096
_STEM_LETTERS = 5
_REMEMBERED_NAMES = 1024
_TAG, _STEM, _FIRST, _LAST, _PAIR = range(1, 6)  # keep kinds of token apart


class Name(IntEnum):
    """Columns of the weights of name tokens."""

    NARROW = 0  # on an ancestor that holds under half of the page's unlinked text
    WIDE = 1  # on a larger ancestor
    NEAR = 2  # on the block's first inline element, its box, or that box's parent
    FORUM = 3  # anywhere: is this page a forum thread?
    ARTICLE = 4  # anywhere: is it an article?


class Score(IntEnum):
    """Columns of a block's scores."""

    NAMES, NARROW, NEAR, WORST, BEST, WORDS, FORUM, ARTICLE = range(8)


_SCORES = len(Score)


class Tokens(NamedTuple):
    names: TokenRows  # of each element
    words: TokenRows  # of each block
    wide: NDArray[np.bool_]  # of each element
    twins: NDArray[np.int32]  # of each element: an earlier one with the same names, or itself
    echoes: Floats  # of each block: the share of its first words that are in the title, and in the description


@stage
def tokenize(page: Page, blocks: int) -> Tokens:
    elements = as_int(page.state[0].elements)
    tokens = Tokens(
        np.empty((elements, _ROW), np.uint32),
        np.empty((blocks, _ROW), np.uint32),
        np.empty(elements, np.bool_),
        np.empty(elements, np.int32),
        np.empty((blocks, 2), np.float32),
    )
    unlinked = np.zeros(blocks + 1, np.int64)
    _tokenize_blocks(page, tokens, unlinked, np.zeros(_TITLE_WORDS, np.uint8))
    _tokenize_elements(
        page, tokens, unlinked, np.zeros(2 * min(_REMEMBERED_NAMES, 8 << highest_bit(elements)), np.int64)
    )
    return tokens


@stage
def score_tokens(page: Page, tokens: Tokens, name_weights: Weights, word_weights: Weights) -> Floats:
    scores = np.empty((len(tokens.words), _SCORES), np.float32)
    paths = np.empty((len(tokens.names), _SCORES), np.float32)
    _score_names(
        page, tokens, name_weights, paths, np.zeros(2 * len(paths), np.int64), np.zeros(1 << HASH_BITS - 3, np.uint8)
    )
    _score_blocks(page, tokens, word_weights, paths, scores)
    return scores


@helper
def _tokenize_blocks(page: Page, tokens: Tokens, unlinked: NDArray[np.int64], in_title: Bytes) -> None:
    state = page.state[0]
    _mark_words(page.html, state.title_start, state.title_end, in_title, as_int(1))
    _mark_words(page.html, state.summary_start, state.summary_end, in_title, as_int(2))
    for index in range(state.blocks):
        block = page.blocks[index]
        unlinked[index + 1] = unlinked[index] + max(block.end - block.start - block.link_bytes, 0)
        _add_words(page.text, block.start, block.end, tokens.words[index], in_title, tokens.echoes[index])


@helper
def _tokenize_elements(page: Page, tokens: Tokens, unlinked: NDArray[np.int64], known: NDArray[np.int64]) -> None:
    """Most elements have the same names as an earlier one. `known` holds pairs of a key and such an element."""
    for number in range(len(tokens.names)):
        element, row = page.elements[number], tokens.names[number]
        tokens.wide[number] = 2 * (unlinked[element.end] - unlinked[element.first]) > unlinked[len(tokens.words)]
        key = _key_of_names(page, number, 2 * element.tag + tokens.wide[number])
        slot = 2 * key & len(known) - 1
        if known[slot] == key:
            twin = tokens.twins[number] = known[slot + 1]
            for place in range(_ROW):
                row[place] = tokens.names[twin, place]
            continue
        known[slot], known[slot + 1], tokens.twins[number] = key, number, number
        row[0] = 0
        _add(row, extend_hash(as_int(_TAG), as_int(element.tag)))
        for attribute in range(Attribute.STYLE.value - 1, 0, -1):
            start, end = page.attributes[number, attribute, 0], page.attributes[number, attribute, 1]
            if start < end:
                _add_names(page.html, start, min(end, start + _NAME_BYTES), row)


@inline
def _key_of_names(page: Page, number: int, seed: int) -> int:
    key = mix64(seed + 1)
    for attribute in range(1, Attribute.STYLE.value):
        start, end = as_int(page.attributes[number, attribute, 0]), as_int(page.attributes[number, attribute, 1])
        if start < end:
            key = mix64(key + hash_bytes(page.html, start, min(end, start + _NAME_BYTES)))
    return as_int(key)


@inline
def _add(row: TokenRows, token: int) -> None:
    if row[0] < _ROW - 1:
        row[0] += 1
        row[row[0]] = (token * 0x2545F4914F6CDD1D >> 40) & ((1 << HASH_BITS) - 1)


@inline
def _add_names(html: Bytes, at: int, end: int, row: TokenRows) -> None:
    """Each word of names such as "post-footer" or "shareBar", its stem, and its pair with the word before."""
    previous = 0
    while at < end:
        if not is_letter(html[at]):
            previous = 0 if html[at] <= SPACE else previous
            at += 1
            continue
        word, stem, start = 0, 0, at
        while at < end and is_letter(html[at]) and not (at > start and is_upper(html[at]) and is_lower(html[at - 1])):
            word = extend_hash(word, html[at] | CASE_BIT)
            at += 1
            stem = word if at - start == _STEM_LETTERS else stem
        _add(row, word)
        if stem:
            _add(row, stem + _STEM)
        if previous:
            _add(row, extend_hash(previous + _PAIR, word))
        previous = word


@inline
def _read_word(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """A word, a number, a mark or one character of a three-byte script: its hash and the position after it."""
    byte = as_int(text[at])
    if is_digit(byte):
        start = at
        while at < end and is_digit(text[at]):
            at += 1
        return ZERO + (min(at - start, 5) << 8), at
    if byte >= 0xE0 and at + 2 < end:
        return as_int(byte << 16 | text[at + 1] << 8 | text[at + 2]), at + 3
    word, start = 0, at
    while at < end and (is_letter(text[at]) or 0x80 <= text[at] < 0xE0):
        word = extend_hash(word, text[at] | CASE_BIT if text[at] < 0x80 else as_int(text[at]))
        at += 1
    return (word, at) if at > start else (byte, at + 1)


@helper
def _mark_words(html: Bytes, start: int, end: int, marks: Bytes, mark: int) -> None:
    at, end = as_int(start), min(end, start + 400)
    while at < end:
        word, at = _read_word(html, at, end)
        marks[word % _TITLE_WORDS] |= mark


@inline
def _add_words(text: Bytes, start: int, end: int, row: TokenRows, in_title: Bytes, echoes: Floats) -> None:
    at, stop = as_int(start), as_int(end)
    row[0] = 0
    _add(row, extend_hash(as_int(_LAST), as_int(text[end - 1])))
    previous = words = of_title = of_summary = 0
    while at < stop and row[0] < _ROW - 1:
        if text[at] <= SPACE:
            at += 1
            continue
        word, at = _read_word(text, at, stop)
        _add(row, word)
        if words < 6:
            _add(row, extend_hash(previous + _FIRST, word))
        marks = in_title[word % _TITLE_WORDS]
        previous, words, of_title, of_summary = word, words + 1, of_title + (marks & 1), of_summary + (marks >> 1)
    echoes[0], echoes[1] = of_title / (words + 1), of_summary / (words + 1)


@helper
def _score_names(
    page: Page, tokens: Tokens, weights: Weights, paths: Floats, sums: NDArray[np.int64], seen: Bytes
) -> None:
    """Each element's scores, summed down the tree. The page's own scores go in the body's row."""
    forum = article = distinct = 0
    for column in range(paths.shape[1]):
        paths[0, column] = 0
    for number in range(len(tokens.names)):
        row, wide, twin = tokens.names[number], tokens.wide[number], tokens.twins[number]
        later = tokens.names[min(number + 3, len(tokens.names) - 1)]
        for place in range(1, 7):
            prefetch(weights, weights.shape[1] * (later[place] & (1 << HASH_BITS) - 1))
        own, near = (0, 0) if twin == number else (sums[2 * twin], sums[2 * twin + 1])
        for place in range(1, row[0] + 1 if twin == number else 1):
            token = row[place]
            own += weights[token, as_int(wide)]
            near += weights[token, Name.NEAR.value]
            new = 1 - as_int(seen[token >> 3] >> (token & 7) & 1)
            seen[token >> 3] |= 1 << (token & 7)
            forum += new * weights[token, Name.FORUM.value]
            article += new * weights[token, Name.ARTICLE.value]
            distinct += new
        sums[2 * number], sums[2 * number + 1] = own, near
        scale = WEIGHT_UNIT / np.sqrt(np.float64(row[0]))
        narrow = 0.0 if wide else own * scale
        path, above = paths[number], paths[page.elements[number].parent]
        path[Score.NAMES.value] = above[Score.NAMES.value] + own * scale
        path[Score.NARROW.value] = above[Score.NARROW.value] + narrow
        path[Score.WORST.value] = min(np.float64(above[Score.WORST.value]), narrow)
        path[Score.BEST.value] = max(np.float64(above[Score.BEST.value]), own * scale)
        path[Score.NEAR.value] = near * scale
    scale = WEIGHT_UNIT / np.sqrt(distinct)
    paths[0, Score.FORUM.value], paths[0, Score.ARTICLE.value] = forum * scale, article * scale


@helper
def _score_blocks(page: Page, tokens: Tokens, weights: Weights, paths: Floats, scores: Floats) -> None:
    for index in range(len(scores)):
        block, row, score = page.blocks[index], tokens.words[index], scores[index]
        box = page.elements[block.element].box
        for column in range(Score.WORDS.value):
            score[column] = paths[block.element, column]
        near = Score.NEAR.value
        score[near] = paths[block.lead, near] + paths[box, near] + paths[page.elements[box].parent, near]
        score[Score.NAMES.value] += score[near]
        total = 0
        for place in range(1, row[0] + 1):
            total += weights[row[place]]
        score[Score.WORDS.value] = total * WEIGHT_UNIT / np.sqrt(np.float64(row[0]))
        score[Score.FORUM.value] = paths[0, Score.FORUM.value]
        score[Score.ARTICLE.value] = paths[0, Score.ARTICLE.value]
