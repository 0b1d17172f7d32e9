"""Stretches of text, such as documents or lines, and what can be found out about each of them at once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decant.errors import DecantError
from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Column, Offsets, buffers, strings
from decant.text.hashing import load_eight, mix64
from decant.text.unicode import Flag, flags
from decant.text.utf8 import char_before, read_char
from decant.text.vectors import WIDTH, bytes_between, count_bits, hash_vector, highest_bit, lowest_bit

Mask = NDArray[np.bool_]

BLOCK_BYTES = 2 << 20  # bounds the memory for words and lines; each block costs some sixty calls from Python
LONGEST_DOCUMENT = 1 << 28  # bytes
PADDING = 2 * WIDTH  # kernels may read this far past the end of a span
CASE_BIT = 0x20

_SLOTS_PER_SPAN = 6
_SPARSE_SLOTS = 1 << 16  # a larger table is filled more densely


@dataclass(frozen=True)
class Spans:
    """Span i is `data[starts[i] : stops[i]]`. Spans are in order, do not overlap, and `PADDING` follows the last."""

    data: Bytes
    starts: Offsets
    stops: Offsets

    def __getitem__(self, chosen: Mask) -> "Spans":
        return Spans(self.data, self.starts[chosen], self.stops[chosen])

    @property
    def empty(self) -> Mask:
        return self.starts == self.stops

    @cached_property
    def chars(self) -> Offsets:
        return _count_chars(self.data, self.starts, self.stops, np.empty_like(self.starts))

    @cached_property
    def stripped(self) -> "Spans":
        stripped = Spans(self.data, self.starts.copy(), self.stops.copy())
        _strip(self.data, stripped.starts, stripped.stops, flags())
        return stripped

    @cached_property
    def blank(self) -> Mask:
        """Whether there is nothing but white space."""
        return _find_blanks(self.data, self.starts, self.stops, flags(), np.empty(len(self.starts), np.bool_))

    def count(self, phrase: str, *, any_case: bool = False) -> Offsets:
        """As `str.count`. `any_case` applies to ASCII letters."""
        counts = np.zeros(len(self.starts), np.int64)
        _count_matches(self.data, self.starts, self.stops, *_pattern(phrase, any_case), counts)
        return counts

    def contains(self, phrases: Iterable[str]) -> Mask:
        """Whether any of the phrases occurs, with ASCII letters in either case."""
        return sum((self.count(phrase, any_case=True) for phrase in phrases), np.zeros_like(self.starts)) > 0

    def starts_with(self, *phrases: str) -> Mask:
        """Phrases have at most 8 bytes, as in `ends_with`."""
        return _hold(self.data, self.starts, self.stops, _packed(phrases), False, np.zeros(len(self.starts), np.bool_))

    def ends_with(self, *phrases: str) -> Mask:
        return _hold(self.data, self.starts, self.stops, _packed(phrases), True, np.zeros(len(self.starts), np.bool_))

    def ends_in(self, flag: Flag) -> Mask:
        """Whether the last character has this flag."""
        return _end_in(self.data, self.starts, self.stops, flags(), flag.value, np.zeros(len(self.starts), np.bool_))


@dataclass(frozen=True)
class Parts:
    """What documents were split into: document i has the spans `bounds[i] : bounds[i + 1]`."""

    spans: Spans
    bounds: Offsets

    @property
    def number(self) -> Offsets:
        return self.bounds[1:] - self.bounds[:-1]

    def only(self, chosen: Mask) -> "Parts":
        if chosen.all():
            return self
        return Parts(self.spans[chosen], np.searchsorted(np.flatnonzero(chosen), self.bounds))

    def total(self, values: np.ndarray) -> Offsets:
        """Each document's sum of a whole number that is given per span."""
        return _total(values.astype(np.int64, copy=False), self.bounds, np.empty(len(self.bounds) - 1, np.int64))

    @cached_property
    def repeated(self) -> Mask:
        """Whether the same text came earlier in the same document. White space alone is no repeat."""
        repeated = np.zeros(len(self.spans.starts), np.bool_)
        slots = max(_SPARSE_SLOTS, 2 * len(repeated))
        tables = scratch(slots, np.uint64), scratch(slots, np.uint8)
        _mark_repeats(self.spans.data, self.spans.starts, self.spans.stops, self.bounds, *tables, repeated)
        return repeated & ~self.spans.blank


def scratch(count: int, kind: type) -> np.ndarray:
    """Like `np.empty`, from Arrow's pool: malloc returns large arrays to the system, and each reuse faults them in."""
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(kind).itemsize), kind)


def padded(data: Bytes, offsets: Offsets) -> Spans:
    """A copy of adjacent rows, with the room after it that kernels need."""
    copy = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(PADDING, np.uint8)])
    return Spans(copy, offsets[:-1] - offsets[0], offsets[1:] - offsets[0])


def document_blocks(column: Column) -> Iterator[Spans]:
    """A text column as one or more blocks of whole documents, in which CRLF is one newline."""
    data, offsets = buffers(column)
    if len(data) > LONGEST_DOCUMENT and (longest := np.diff(offsets).max()) > LONGEST_DOCUMENT:
        raise DecantError(f"A document has {longest:,} bytes; the filters take at most {LONGEST_DOCUMENT:,}. Split it.")
    firsts = offsets[:-1].searchsorted(np.arange(BLOCK_BYTES, len(data), BLOCK_BYTES)).tolist()
    first = 0
    for stop in dict.fromkeys([*firsts, len(offsets) - 1]):
        yield _with_plain_newlines(padded(data, offsets[first : stop + 1]))
        first = stop


def _with_plain_newlines(block: Spans) -> Spans:
    if not block.count("\r\n").any():
        return block
    import pyarrow.compute as pc

    return padded(*buffers(pc.replace_substring(strings(block.data, np.append(0, block.stops)), "\r\n", "\n")))


@lru_cache(maxsize=1 << 10)
def _pattern(phrase: str, any_case: bool) -> tuple[Bytes, Bytes]:
    """Its bytes, and the bits to set in a text before comparing."""
    pattern = np.array(bytearray(phrase.encode()))
    set_bits = np.array([CASE_BIT * (any_case and bytes([byte]).isalpha()) for byte in pattern], np.uint8)
    return pattern | set_bits, set_bits


@lru_cache(maxsize=1 << 6)
def _packed(phrases: tuple[str, ...]) -> NDArray[np.uint64]:
    """Rows of the bytes as a number, and their size."""
    return np.array([(int.from_bytes(text, "little"), len(text)) for text in map(str.encode, phrases)], np.uint64)


@inline
def key_of(data: Bytes, start: int, stop: int) -> np.uint64:
    """A hash that takes no branch on the length of an ordinary word. The data must be padded."""
    key = np.uint64(stop - start) << np.uint64(32)
    while stop - start > WIDTH:
        key, start = mix64(key + hash_vector(data, start, WIDTH)), start + WIDTH
    return key + hash_vector(data, start, stop - start)


@inline
def chars_in(data: Bytes, start: int, stop: int) -> int:
    count = 0
    while stop - start > WIDTH:
        count, start = count + WIDTH - count_bits(bytes_between(data, start, 0x80, 0xBF, 0)), start + WIDTH
    return count + count_bits(~bytes_between(data, start, 0x80, 0xBF, 0) & ((1 << stop - start) - 1))


@kernel
def _total(values: Offsets, bounds: Offsets, totals: Offsets) -> Offsets:
    for document in range(len(totals)):
        total = 0
        for span in range(bounds[document], bounds[document + 1]):
            total += values[span]
        totals[document] = total
    return totals


@kernel
def _hold(data: Bytes, starts: Offsets, stops: Offsets, phrases: np.ndarray, at_end: bool, found: Mask) -> Mask:
    for phrase in range(len(phrases)):
        size = int(np.int64(phrases[phrase, 1]))
        beyond = np.uint64(64 - 8 * size)
        wanted = phrases[phrase, 0] << beyond
        for span in range(len(starts)):
            at = max(stops[span] - size, 0) if at_end else starts[span]
            found[span] |= (load_eight(data, at) << beyond == wanted) & (stops[span] - starts[span] >= size)
    return found


@kernel
def _count_chars(data: Bytes, starts: Offsets, stops: Offsets, counts: Offsets) -> Offsets:
    for span in range(len(starts)):
        counts[span] = chars_in(data, starts[span], stops[span])
    return counts


@kernel
def _strip(data: Bytes, starts: Offsets, stops: Offsets, flags: np.ndarray) -> None:
    for span in range(len(starts)):
        start, stop = starts[span], stops[span]
        while start < stop:
            code, size = read_char(data, start)
            if not flags[code] & Flag.SPACE:
                break
            start += size
        while start < stop:
            last = char_before(data, stop)
            if not flags[read_char(data, last)[0]] & Flag.SPACE:
                break
            stop = last
        starts[span], stops[span] = start, stop


@kernel
def _find_blanks(data: Bytes, starts: Offsets, stops: Offsets, flags: np.ndarray, blank: Mask) -> Mask:
    for span in range(len(starts)):
        at = starts[span]
        while at < stops[span]:
            code, size = read_char(data, at)
            if not flags[code] & Flag.SPACE:
                break
            at += size
        blank[span] = at == stops[span]
    return blank


@kernel
def _end_in(data: Bytes, starts: Offsets, stops: Offsets, flags: np.ndarray, flag: int, found: Mask) -> Mask:
    for span in range(len(starts)):
        if starts[span] < stops[span]:
            found[span] = flags[read_char(data, char_before(data, stops[span]))[0]] & flag != 0
    return found


@helper
def _matches_at(data: Bytes, at: int, pattern: Bytes, set_bits: Bytes) -> bool:
    index = 0
    while index < len(pattern) and data[at + index] | set_bits[index] == pattern[index]:
        index += 1
    return index == len(pattern)


@kernel
def _count_matches(
    data: Bytes, starts: Offsets, stops: Offsets, pattern: Bytes, set_bits: Bytes, counts: Offsets
) -> None:
    """One sweep over all the spans, which stops only where three of the pattern's bytes agree."""
    if len(starts) == 0:
        return
    size = len(pattern)
    middle, last = size // 2, size - 1
    probes, bits = (pattern[0], pattern[middle], pattern[last]), (set_bits[0], set_bits[middle], set_bits[last])
    span = free = 0
    for base in range(starts[0], stops[-1] - last, WIDTH):
        hits = bytes_between(data, base, probes[0], probes[0], bits[0])
        hits &= bytes_between(data, base + middle, probes[1], probes[1], bits[1])
        hits &= bytes_between(data, base + last, probes[2], probes[2], bits[2])
        while hits:
            at = base + lowest_bit(hits)
            hits &= hits - 1
            while stops[span] <= at and span < len(starts) - 1:
                span += 1
            if free <= at and starts[span] <= at <= stops[span] - size and _matches_at(data, at, pattern, set_bits):
                counts[span] += 1
                free = at + size


@kernel
def _mark_repeats(
    data: Bytes, starts: Offsets, stops: Offsets, bounds: Offsets, table: np.ndarray, lengths: Bytes, repeated: Mask
) -> None:
    for document in range(len(bounds) - 1):
        first, stop = bounds[document], bounds[document + 1]
        size = max(min(_SLOTS_PER_SPAN * (stop - first), _SPARSE_SLOTS), 2 * (stop - first))
        low_bits = (1 << highest_bit(size | 1)) - 1
        for slot in range(size):
            table[slot] = lengths[slot] = 0
        for span in range(first, stop):
            length = stops[span] - starts[span] & low_bits
            lengths[length] = min(lengths[length] + 1, 2)
        for span in range(first, stop):
            # Few long lines share their length with another, and only those need reading.
            if lengths[stops[span] - starts[span] & low_bits] == 1:
                continue
            key = key_of(data, starts[span], stops[span]) | np.uint64(1)
            slot = int(np.int64(key >> np.uint64(32))) * size >> 32
            while table[slot] != 0 and table[slot] != key:
                slot = slot + 1 if slot + 1 < size else 0
            repeated[span] = table[slot] == key
            table[slot] = key
