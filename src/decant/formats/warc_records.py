"""Where a WARC's records begin and end, also when the file is cut or a length is wrong.

FastWARC parses the headers. Its own iterator is not used: it takes a cut for the end, and stops at a wrong length.
"""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO, NamedTuple

from fastwarc.warc import HeaderMap

from decant.formats.damage import MAX_RECORD_BYTES, ReadReport
from decant.formats.inputs import InputFile, Piece, byte_pieces
from decant.formats.streams import CHUNK_BYTES, CUT, GZIP, Chunk, chunks, codec_of, member, member_starts

MAGIC = b"WARC/"
RECORD_START = re.compile(rb"WARC/\d\.\d\d?\r?\n[\w-]{1,64}:")
HEADER_END = re.compile(rb"\n\r?\n")
MAX_HEADER_BYTES = 256 << 10

_LINE_ENDS = re.compile(rb"[\r\n]*")
_RECORD_END = re.compile(rb"\r\n\r\n|\n\n")
_LOOK_AHEAD = 128  # enough for a record's end and the next one's start
_SLACK = 16  # a record whose length is off by no more than this is kept
_LONGEST_CREDIBLE = 1 << 40
_LONGEST_STORED_BLOCK = 65535  # of deflate


class Record(NamedTuple):
    offset: int
    headers: HeaderMap
    block: memoryview  # only its beginning if there is a fault
    fault: str | None


def parse_headers(head: bytes | memoryview) -> HeaderMap:
    """A status line and the fields under it, of WARC or of HTTP."""
    headers = HeaderMap()
    headers.parse(io.BytesIO(head))
    return headers


def records(piece: Piece, report: ReadReport) -> Iterator[Record]:
    """An offset is the record's own in a plain file and its member's in a compressed one, plus one where taken."""
    with piece.file.open() as source:
        plain = codec_of(source) is None
    offset = -1
    for start, run in groupby(chunks(piece.file, piece.start, piece.stop), _RunStart()):
        scanner = _Scanner(run, piece.size if plain else _LONGEST_CREDIBLE)
        for at, headers, block, fault in scanner.records():
            offset = start + at if plain else max(start, offset + 1)
            yield Record(offset, headers, block, fault)
            scanner.tell(report, piece.file, start, plain)
        scanner.tell(report, piece.file, start, plain)
        if scanner.damage:
            report.damaged(piece.file, f"byte {scanner.member:,}", scanner.damage)


class _RunStart:
    """Groups chunks into runs that no record crosses: a member that opens with a record opens a run, as damage does."""

    def __init__(self) -> None:
        self._last = Chunk(b"", -1, "nothing yet")
        self._start = 0

    def __call__(self, chunk: Chunk) -> int:
        opens = chunk.data.startswith(MAGIC) or self._last.damage or (chunk.damage and MAGIC.startswith(chunk.data))
        if opens and chunk.member != self._last.member:
            self._start = chunk.member
        self._last = chunk
        return self._start


class _Scanner:
    """A window that slides over one run."""

    def __init__(self, run: Iterator[Chunk], longest: int) -> None:
        self._run = run
        self._longest = longest
        self._data = b""
        self._at = 0
        self._passed = 0  # bytes of the run before the window
        self._findings: list[tuple[int, str]] = []
        self.member = 0
        self.damage: str | None = None

    def tell(self, report: ReadReport, file: InputFile, start: int, plain: bool) -> None:
        for at, cause in self._findings:
            place = f"byte {start + at:,}" if plain else f"byte {at:,} of the stream at byte {start:,}"
            report.damaged(file, place, cause)
        self._findings.clear()

    def records(self) -> Iterator[Record]:
        while self._find_record():
            start = self._passed + self._at
            if not (end := HEADER_END.search(self._data, self._at, self._at + MAX_HEADER_BYTES)):
                self._have(MAX_HEADER_BYTES)
                end = HEADER_END.search(self._data, self._at, self._at + MAX_HEADER_BYTES)
            stop = end.end() if end else self._at + MAX_HEADER_BYTES
            if not end or RECORD_START.search(self._data, self._at + 1, stop):
                self._note(start, "a record's header is cut short")
                self._at += 1
                self._skip_to_record()
                continue
            headers = parse_headers(self._data[self._at : stop])
            self._at = stop
            yield Record(start, headers, *self._block(start, _length(headers)))

    def _block(self, start: int, length: int | None) -> tuple[memoryview, str | None]:
        if length is None or length > self._longest:
            return self._broken_block(start, length)
        if length > MAX_RECORD_BYTES:
            beginning = self._beginning()
            if not self._skip(length):
                self._note(start, "the data ends in the middle of a record")
            return beginning, "too_large"
        whole = self._have(length + _LOOK_AHEAD)
        end = self._at + length
        if not whole and self.damage not in (None, CUT):
            return self._broken_block(start, length)
        if not _RECORD_END.match(self._data, end):
            found = self._real_end(end)
            if found is None:
                return self._broken_block(start, length)
            self._note(start, "a record does not end where its Content-Length says; it was kept")
            end = found
        block = memoryview(self._data)[self._at : end]
        self._at = end
        return block, None

    def _real_end(self, end: int) -> int | None:
        """Where the block ends, if that is near where it should."""
        following = RECORD_START.search(self._data, max(self._at, end - _SLACK), end + _LOOK_AHEAD)
        stop = following.start() if following else len(self._data)
        if abs(stop - end) > _SLACK:
            return None
        if self._data.endswith(b"\r\n\r\n", self._at, stop):
            return stop - 4
        return min(stop, end) if following or stop >= end else None

    def _broken_block(self, start: int, length: int | None) -> tuple[memoryview, str]:
        beginning, body = self._beginning(), self._passed + self._at
        more = self._skip_to_record()
        if not more and self.damage in (None, CUT) and length is not None and self._passed + self._at - body < length:
            self._note(start, "the data ends in the middle of a record")
            return beginning, "truncated_record"
        self._note(start, "a record does not end where its Content-Length says")
        return beginning, "corrupt_record"

    def _beginning(self) -> memoryview:
        self._have(MAX_HEADER_BYTES)
        return memoryview(self._data)[self._at : self._at + MAX_HEADER_BYTES]

    def _find_record(self) -> bool:
        while self._have(_LOOK_AHEAD) or self._at < len(self._data):
            if RECORD_START.match(self._data, self._at):
                return True
            blank = _LINE_ENDS.match(self._data, self._at)
            if blank and blank.end() > self._at:
                self._at = blank.end()
                continue
            start = self._passed + self._at
            self._skip_to_record()
            self._note(start, f"{self._passed + self._at - start:,} bytes are not part of a whole record")
        return False

    def _skip_to_record(self) -> bool:
        while not (found := RECORD_START.search(self._data, self._at)):
            self._at = max(self._at, len(self._data) - _LOOK_AHEAD)
            if not self._have(len(self._data) - self._at + 1):
                self._at = len(self._data)
                return False
        self._at = found.start()
        return True

    def _skip(self, count: int) -> bool:
        while count and self._have(1):
            step = min(count, len(self._data) - self._at)
            self._at += step
            count -= step
        return not count

    def _have(self, count: int) -> bool:
        """Bring the next `count` bytes into the window, or as many as the run has."""
        missing = count - (len(self._data) - self._at)
        if missing <= 0:
            return True
        parts = []
        for data, self.member, self.damage in self._run:
            parts.append(data)
            if (missing := missing - len(data)) <= 0:
                break
        if parts:
            rest = [memoryview(self._data)[self._at :]] if self._at < len(self._data) else []
            self._data, self._passed, self._at = b"".join([*rest, *parts]), self._passed + self._at, 0
        return missing <= 0

    def _note(self, at: int, cause: str) -> None:
        if not (self.damage and self._at == len(self._data)):  # The broken stream gets one message, not two.
            self._findings.append((at, cause))


def _length(headers: HeaderMap) -> int | None:
    digits = headers.get_bytes(b"Content-Length") or b""
    return int(digits) if digits.isdigit() and len(digits) < 20 else None


def split(file: InputFile, target_bytes: int) -> list[Piece]:
    cuts: list[int] = []
    if file.size > target_bytes:
        with file.open() as source:
            find_cuts = {None: _plain_cuts, GZIP: _gzip_cuts}.get(codec_of(source))
            cuts = list(find_cuts(source, file.size, target_bytes)) if find_cuts else []
    return byte_pieces(file, cuts)


def _plain_cuts(source: BinaryIO, size: int, target_bytes: int) -> Iterator[int]:
    """Hop from header to header as the reader will, up to the first damage. A search could land in a payload."""
    at = cut = source.seek(0)
    while True:
        head = b"".join(_header_lines(source))
        if not RECORD_START.match(head.lstrip(b"\r\n")) or (length := _length(parse_headers(head.lstrip()))) is None:
            return
        if at - cut >= target_bytes:
            yield (cut := at)
        at += len(head) + length
        if at > size or (source.seek(at) and source.read(4) != b"\r\n\r\n"):
            return
        at += 4


def _header_lines(source: BinaryIO) -> Iterator[bytes]:
    room = MAX_HEADER_BYTES
    while line := source.readline(room):
        yield line
        room -= len(line)
        if not line.strip():
            return


def _gzip_cuts(source: BinaryIO, size: int, target_bytes: int) -> Iterator[int]:
    if not _starts_records(source, 0, size):
        return
    cut = 0
    while True:
        starts = member_starts(source, GZIP, cut + target_bytes, size)
        if not (cut := next((at for at in starts if _starts_records(source, at, size)), 0)):
            return
        yield cut


def _starts_records(source: BinaryIO, start: int, size: int) -> bool:
    """Whether sound members, each opening with a record, follow one another for longer than a stored block.

    A .warc.gz inside a payload shows through the outer compression only within stored blocks, so it cannot pass.
    """
    at = start
    while at - start <= _LONGEST_STORED_BLOCK:
        data = member(source, GZIP, at, min(size, at + 8 * CHUNK_BYTES))
        try:
            if not RECORD_START.match(next(data).data):
                return False
            while True:
                next(data)
        except StopIteration as finished:
            if not (at := finished.value):
                return False
    return True
