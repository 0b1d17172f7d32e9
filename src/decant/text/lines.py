"""Lines and paragraphs. The published filters do not agree on what a line is, so there are two ways to split."""

import numpy as np

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.spans import PADDING, Parts, Spans
from decant.text.vectors import WIDTH, bytes_between, count_bits, lowest_bit

_NEWLINE, _RETURN = b"\n\r"


def split_at_newlines(documents: Spans, at_least: int) -> Parts:
    """Split at each run of `at_least` or more newlines, as `re.split` does."""
    starts, stops, bounds = _room_for_parts(documents)
    _split_at_newlines(documents.data, documents.starts, documents.stops, at_least, starts, stops, bounds)
    return Parts(Spans(documents.data, starts[: bounds[-1]], stops[: bounds[-1]]), bounds)


def split_lines(documents: Spans) -> Parts:
    """As `str.splitlines`, with each line stripped."""
    starts, stops, bounds = _room_for_parts(documents)
    _split_lines(documents.data, documents.starts, documents.stops, starts, stops, bounds)
    return Parts(Spans(documents.data, starts[: bounds[-1]], stops[: bounds[-1]]).stripped, bounds)


def _room_for_parts(documents: Spans) -> tuple[Offsets, Offsets, Offsets]:
    most = _count_breaks(documents.data) + len(documents.starts)
    return np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(len(documents.starts) + 1, np.int64)


@inline
def _breaks(data: Bytes, at: int) -> int:
    """Where line breaks start: seven control characters, U+0085, U+2028 and U+2029."""
    next_line = bytes_between(data, at, 0xC2, 0xC2, 0) & bytes_between(data, at + 1, 0x85, 0x85, 0)
    separator = bytes_between(data, at, 0xE2, 0xE2, 0) & bytes_between(data, at + 2, 0xA8, 0xA9, 0)
    separator &= bytes_between(data, at + 1, 0x80, 0x80, 0)
    return bytes_between(data, at, 0x0A, 0x0D, 0) | bytes_between(data, at, 0x1C, 0x1E, 0) | next_line | separator


@kernel
def _count_breaks(data: Bytes) -> int:
    count = 0
    for at in range(0, len(data) - PADDING, WIDTH):
        count += count_bits(_breaks(data, at))
    return count


@kernel
def _split_at_newlines(
    data: Bytes, firsts: Offsets, ends: Offsets, at_least: int, starts: Offsets, stops: Offsets, bounds: Offsets
) -> None:
    part = 0
    for document in range(len(firsts)):
        at, end = firsts[document], ends[document]
        starts[part] = at
        while at < end:
            newlines = bytes_between(data, at, _NEWLINE, _NEWLINE, 0)
            if not newlines:
                at += WIDTH
                continue
            at = run = at + lowest_bit(newlines)
            while at < end and data[at] == _NEWLINE:
                at += 1
            if at - run >= at_least:
                stops[part] = run
                part += 1
                starts[part] = at
        stops[part] = end
        part += 1
        bounds[document + 1] = part


@kernel
def _split_lines(data: Bytes, firsts: Offsets, ends: Offsets, starts: Offsets, stops: Offsets, bounds: Offsets) -> None:
    line = 0
    for document in range(len(firsts)):
        at, end = firsts[document], ends[document]
        while at < end:
            starts[line] = at
            while at < end and not _breaks(data, at):
                at += WIDTH
            at = min(at + lowest_bit(_breaks(data, at)), end) if at < end else end
            stops[line] = at
            line += 1
            lead = data[at]
            at += 3 if lead == 0xE2 else 2 if lead == 0xC2 or (lead == _RETURN and data[at + 1] == _NEWLINE) else 1
        bounds[document + 1] = line
