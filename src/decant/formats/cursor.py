"""A window that slides over a stream of chunks, for formats whose records are found by patterns."""

import codecs
from collections.abc import Iterator

from decant.formats.damage import ReadReport
from decant.formats.files import END, InputFile, Source
from decant.formats.streams import Chunk, chunks

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def text_chunks(source: Source, start: int = 0, stop: int = END) -> Iterator[Chunk]:
    """UTF-16 with a byte order mark, as Excel and PowerShell write it, becomes UTF-8. Damage stays damage."""
    decoder = None
    for number, chunk in enumerate(chunks(source, start, stop)):
        if number == start == 0 and chunk.data.startswith(UTF16_MARKS):
            decoder = codecs.getincrementaldecoder("utf-16")("surrogatepass")
        yield chunk._replace(data=decoder.decode(chunk.data).encode(errors="surrogatepass")) if decoder else chunk


class Cursor:
    def __init__(self, chunks: Iterator[Chunk], file: InputFile, report: ReadReport) -> None:
        self._chunks = chunks
        self.file = file
        self.report = report
        self.data = b""
        self.at = 0
        self.passed = 0  # bytes of the stream before the window
        self.damage: str | None = None  # why the stream breaks off, once that place is in the window

    def have(self, count: int) -> bool:
        """Bring the next `count` bytes into the window, or as many as the stream has."""
        missing = count - (len(self.data) - self.at)
        if missing <= 0:
            return True
        parts = []
        for data, start, damage in self._chunks:
            parts.append(data)
            if damage:
                self.damage = damage
                self.report.damaged(self.file, f"byte {start:,}", damage)
            if (missing := missing - len(data)) <= 0:
                break
        if parts:
            rest = [memoryview(self.data)[self.at :]] if self.at < len(self.data) else []
            self.data, self.passed, self.at = b"".join([*rest, *parts]), self.passed + self.at, 0
        return missing <= 0

    def skip(self, count: int) -> bool:
        while count and self.have(1):
            step = min(count, len(self.data) - self.at)
            self.at += step
            count -= step
        return not count
