"""Lines and paragraphs. The published filters do not agree on what a line is, so there are two ways to split."""

import numpy as np
from numpy.typing import NDArray

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.spans import PADDING, Parts, Spans, scratch
from decant.text.vectors import WIDTH, bytes_between, count_bits, lowest_bit

Places = NDArray[np.int32]

_NEWLINE, _RETURN = b"\n\r"


def find_breaks(data: Bytes) -> Places:
    """Where lines end in padded data, and last its length. Several splits of one block can share this."""
    breaks = scratch(len(data), np.int32)
    return breaks[: _find_breaks(data, breaks) + 1]


def split_at_newlines(documents: Spans, at_least: int, breaks: Places | None = None) -> Parts:
    """Split at each run of `at_least` or more newlines, as `re.split` does."""
    breaks, starts, stops, bounds = _breaks_and_room(documents, breaks)
    _split_at_newlines(documents.data, documents.starts, documents.stops, breaks, at_least, starts, stops, bounds)
    return Parts(Spans(documents.data, starts[: bounds[-1]], stops[: bounds[-1]]), bounds)


def split_lines(documents: Spans, breaks: Places | None = None) -> Parts:
    """As `str.splitlines`, with each line stripped."""
    breaks, starts, stops, bounds = _breaks_and_room(documents, breaks)
    _split_lines(documents.data, documents.starts, documents.stops, breaks, starts, stops, bounds)
    return Parts(Spans(documents.data, starts[: bounds[-1]], stops[: bounds[-1]]).stripped, bounds)


def _breaks_and_room(documents: Spans, breaks: Places | None) -> tuple[Places, Offsets, Offsets, Offsets]:
    breaks = find_breaks(documents.data) if breaks is None else breaks
    most = len(breaks) + len(documents.starts)
    return breaks, np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(len(documents.starts) + 1, np.int64)


@inline
def _breaks(data: Bytes, at: int) -> int:
    """Where line breaks start: seven control characters, U+0085, U+2028 and U+2029."""
    next_line = bytes_between(data, at, 0xC2, 0xC2, 0) & bytes_between(data, at + 1, 0x85, 0x85, 0)
    separator = bytes_between(data, at, 0xE2, 0xE2, 0) & bytes_between(data, at + 2, 0xA8, 0xA9, 0)
    separator &= bytes_between(data, at + 1, 0x80, 0x80, 0)
    return bytes_between(data, at, 0x0A, 0x0D, 0) | bytes_between(data, at, 0x1C, 0x1E, 0) | next_line | separator


@kernel
def _find_breaks(data: Bytes, breaks: Places) -> int:
    """Returns their number. The end of the data follows the last."""
    count = 0
    for at in range(0, len(data) - PADDING, WIDTH):
        found, index = _breaks(data, at), count
        count += count_bits(found)
        while True:
            # Two are written whether they exist or not, which spares most stretches a branch.
            rest = found & found - 1
            breaks[index], breaks[index + 1] = at + lowest_bit(found), at + lowest_bit(rest)
            found, index = rest & rest - 1, index + 2
            if not found:
                break
    breaks[count] = len(data)
    return count


@kernel
def _split_at_newlines(
    data: Bytes,
    firsts: Offsets,
    ends: Offsets,
    breaks: Places,
    at_least: int,
    starts: Offsets,
    stops: Offsets,
    bounds: Offsets,
) -> None:
    part = index = 0
    for document in range(len(firsts)):
        start, end, run = firsts[document], ends[document], 0
        while breaks[index] < end:
            at, index = breaks[index], index + 1
            if at >= start and data[at] == _NEWLINE:
                run += 1
                ends_run = (data[at + 1] != _NEWLINE) | (at + 1 == end)
                splits = ends_run & (run >= at_least)
                starts[part], stops[part] = start, at + 1 - run
                part, start, run = part + splits, at + 1 if splits else start, 0 if ends_run else run
        starts[part], stops[part] = start, end
        part += 1
        bounds[document + 1] = part


@kernel
def _split_lines(
    data: Bytes, firsts: Offsets, ends: Offsets, breaks: Places, starts: Offsets, stops: Offsets, bounds: Offsets
) -> None:
    line = index = 0
    for document in range(len(firsts)):
        at, end = firsts[document], ends[document]
        while at < end:
            while breaks[index] < at:
                index += 1
            starts[line], stops[line] = at, min(breaks[index], end)
            at, line, index = stops[line], line + 1, index + (breaks[index] < end)
            lead = data[at]
            at += 3 if lead == 0xE2 else 2 if lead == 0xC2 or (lead == _RETURN and data[at + 1] == _NEWLINE) else 1
        bounds[document + 1] = line
