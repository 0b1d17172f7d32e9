"""The line edits of C4 (Raffel et al. 2020, arXiv:1910.10683)."""

import numpy as np
import pyarrow as pa

from decant.kernels import helper, kernel
from decant.text.column import Bytes, Offsets, strings
from decant.text.sentences import count_sentences
from decant.text.spans import PADDING, Mask, Parts, Spans
from decant.text.unicode import Flag, flags
from decant.text.utf8 import read_char
from decant.text.vectors import WIDTH, bytes_between, copy_vector, highest_bit
from decant.text.words import split_words

_NEWLINE, _SPACE, _OPEN, _CLOSE = b"\n []"
_EDIT = np.frombuffer(b"[edit]", np.uint8)
_CITATION_NEEDED = np.frombuffer(b"[citation needed]", np.uint8)


def have_fit_words(lines: Spans, min_words: int, max_word_length: int) -> Mask:
    """Whether a line has enough words, split at white space, and none too long."""
    fit = np.empty(len(lines.starts), np.bool_)
    _check_words(lines.data, lines.starts, lines.stops, flags(), min_words, max_word_length, fit)
    return fit


def delete_citations(lines: Spans) -> Spans:
    """Without `[1]`, `[]`, `[edit]` and `[citation needed]`."""
    cleaned = Spans(lines.data.copy(), lines.starts, lines.stops.copy())
    _delete_citations(cleaned.data, cleaned.starts, cleaned.stops, flags(), np.flatnonzero(lines.count("[")))
    return cleaned


def sentences_up_to(lines: Parts, enough: int) -> Offsets:
    """Each document's sentences, counted line by line; exact only below `enough`."""
    sentences = np.ones(len(lines.spans.starts), np.int64)
    # Every line has at least one, so most documents need no counting.
    doubtful = np.repeat(lines.number < enough, lines.number)
    sentences[doubtful] = np.maximum(count_sentences(lines.spans.data, split_words(lines.spans[doubtful])), 1)
    return lines.total(sentences)


def join_lines(lines: Parts) -> pa.Array:
    """Each document's lines, joined by newlines and stripped."""
    spans = lines.spans
    ends = np.concatenate([[0], np.cumsum(spans.stops - spans.starts + 1)])[lines.bounds]
    joined = Spans(_concatenate(spans, newlines=True), ends[:-1], ends[1:]).stripped
    return strings(_concatenate(joined, newlines=False), np.concatenate([[0], np.cumsum(joined.stops - joined.starts)]))


def _concatenate(spans: Spans, *, newlines: bool) -> Bytes:
    out = np.empty((spans.stops - spans.starts + newlines).sum() + PADDING, np.uint8)
    _copy(spans.data, spans.starts, spans.stops, newlines, out)
    return out


@kernel
def _copy(data: Bytes, starts: Offsets, stops: Offsets, add_newlines: bool, out: Bytes) -> None:
    written = 0
    for span in range(len(starts)):
        start, size = starts[span], stops[span] - starts[span]
        for index in range(0, size, WIDTH):
            copy_vector(data, start + index, out, written + index)
        out[written + size] = _NEWLINE
        written += size + add_newlines


@kernel
def _check_words(
    data: Bytes, starts: Offsets, stops: Offsets, flags: np.ndarray, min_words: int, max_length: int, fit: Mask
) -> None:
    for line in range(len(starts)):
        at, stop = starts[line], stops[line]
        words = length = 0
        while at < stop and length <= max_length and (words < min_words or length + stop - at > max_length):
            if words >= min_words and length + WIDTH <= max_length and at + WIDTH <= stop:
                # Only a long word could still matter, and none ends before a blank this near.
                blanks = bytes_between(data, at, _SPACE, _SPACE, 0)
                if blanks:
                    at, length = at + highest_bit(blanks) + 1, 0
                    continue
            code, size = read_char(data, at)
            length = 0 if flags[code] & Flag.SPACE else length + 1
            words += length == 1
            at += size
        fit[line] = words >= min_words and length <= max_length


@kernel
def _delete_citations(data: Bytes, starts: Offsets, stops: Offsets, flags: np.ndarray, lines: Offsets) -> None:
    for line in lines:
        at = written = starts[line]
        while at < stops[line]:
            size = _citation_size(data, at, stops[line], flags) if data[at] == _OPEN else 0
            if size == 0:
                data[written] = data[at]
                written += 1
            at += max(size, 1)
        stops[line] = written


@helper
def _citation_size(data: Bytes, start: int, stop: int, flags: np.ndarray) -> int:
    for phrase in (_EDIT, _CITATION_NEEDED):
        size = 0
        while size < len(phrase) and start + size < stop and data[start + size] == phrase[size]:
            size += 1
        if size == len(phrase):
            return size
    at = start + 1
    while at < stop:
        code, size = read_char(data, at)
        if not flags[code] & Flag.DIGIT:
            return at + 1 - start if code == _CLOSE else 0
        at += size
    return 0
