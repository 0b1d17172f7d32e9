"""Where the rows of a CSV file end, also when one is broken or far too long, at which Arrow's reader would give up."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from decant.formats.cursor import Cursor
from decant.formats.damage import MAX_RECORD_BYTES, MAX_VALUES

_LOOK_AHEAD = 64 << 10
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')
# A quoted cell without its closing quote, by the dialect's escape.
_QUOTED = {'"': rb'"[^"]*+(?:""[^"]*+)*+', "\\": rb'"[^"\\]*+(?:\\[\s\S]?[^"\\]*+)*+', "": rb"(?!)"}


@dataclass(frozen=True)
class Dialect:
    names: list[str]
    delimiter: str
    spaced: bool  # whether a space follows each delimiter
    line_end: bytes
    start: int  # of the first row
    escape: str = '"'  # what stands before a quote within quotes; empty if cells are never quoted
    spare: int = 0  # cells with no heading at the end of the header


class RowScanner:
    """Regular rows pass as they are. Python's `csv` reads the others, which are then written as regular ones."""

    def __init__(self, cursor: Cursor, dialect: Dialect) -> None:
        self._cursor, self._dialect = cursor, dialect
        quoted, delimiter = _QUOTED[dialect.escape], re.escape(dialect.delimiter.encode())
        bare, blank = rb"[^%s\r\n]*+" % delimiter, rb"[%s \t]*+" % delimiter
        cell = rb'(?:%s"|(?! *+")%s)' % (quoted, bare) if dialect.escape else bare
        regular = rb"(?!%s[\r\n])%s(?:%s%s){%d}(?:\r\n?|\n)" % (blank, cell, delimiter, cell, len(dialect.names) - 1)
        self._regular = re.compile(rb"(?!)" if dialect.spaced or dialect.escape == "\\" else regular)
        cell = rb'(?: *+%s"?)?+%s' % (quoted, bare)
        self._any = re.compile(rb"%s(?:%s%s)*+" % (cell, delimiter, cell))
        self._blank_rows = re.compile(rb"(?:%s(?:[\r\n]++|\Z))*+" % blank)
        self._paired_quotes = re.compile(rb'(?:[^"\r\n]++|%s")*+' % quoted if dialect.escape else rb"[^\r\n]*+")
        self._doubted = 0  # where the last row with broken quotes would have ended

    def rows(self) -> Iterator[tuple[int, bytes | str]]:
        """Each row's offset, and its bytes or the reason why it is refused."""
        cursor = self._cursor
        while cursor.have(1):
            while found := self._regular.match(cursor.data, cursor.at):
                yield cursor.passed + cursor.at, found[0]
                cursor.at = found.end()
            cursor.have(_LOOK_AHEAD)
            if size := _length(self._blank_rows, cursor.data, cursor.at):
                cursor.at += size
            elif cursor.at < len(cursor.data):
                yield cursor.passed + cursor.at, self._odd_row(cursor.passed + cursor.at)

    def _odd_row(self, offset: int) -> bytes | str:
        cursor, dialect, more = self._cursor, self._dialect, True
        while (size := _length(self._any, cursor.data, cursor.at)) <= MAX_RECORD_BYTES and more:
            if cursor.at + size < len(cursor.data):
                break
            more = cursor.have(min(2 * size, MAX_RECORD_BYTES) + 1)
        if size > MAX_RECORD_BYTES:
            return "too_large" if self._skip_row() else self._refuse(offset, "a quote is never closed")
        row, cursor.at = cursor.data[cursor.at : cursor.at + size], cursor.at + size
        if cursor.damage and cursor.at == len(cursor.data):
            return "truncated_record"
        if row.count(dialect.delimiter.encode()) > MAX_VALUES:
            return "too_large"
        try:
            cells = self._cells(row.decode("latin-1"))  # which keeps every byte
        except csv.Error as error:
            # The quote may have swallowed sound rows. Going back only once for each stretch keeps the time linear.
            line = row.partition(dialect.line_end)[0]
            is_cut = cursor.at == len(cursor.data) and not row.endswith(dialect.line_end)
            if offset >= self._doubted:
                self._doubted, cursor.at, row = offset + size, cursor.at - size + len(line), line
            # Between tabs, a text may simply open with a quotation.
            if dialect.delimiter != "\t" or is_cut or row != line or row.count(b"\t") != len(dialect.names) - 1:
                return self._refuse(offset, f"not valid CSV: {error}")
            cells = row.decode("latin-1").split("\t")
        count = len(dialect.names)
        if any(map(str.strip, cells[count:])):
            return self._refuse(offset, "more cells than headings. Is a text unquoted?")
        quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells[:count]] if dialect.escape else cells
        return dialect.delimiter.join([*quoted, *[""] * count][:count]).encode("latin-1") + b"\n"

    def _cells(self, row: str) -> list[str]:
        dialect = self._dialect
        if not dialect.escape:
            return row.split(dialect.delimiter)
        if dialect.escape == "\\":
            row = _BACKSLASH_ESCAPE.sub(lambda found: '""' if found[1] == '"' else "\\", row)
        return next(csv.reader([row], delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True))

    def _skip_row(self) -> bool:
        """In bounded memory. False if the file ends within quotes."""
        cursor, open_quote = self._cursor, b""
        while cursor.have(1):
            data = open_quote + cursor.data[cursor.at :]
            end = _length(self._paired_quotes, data, 0)
            if data[end : end + 1] in (b"\r", b"\n"):
                cursor.at = len(cursor.data) - (len(data) - end)
                return True
            cursor.at, open_quote = len(cursor.data), data[end : end + 1]
        return not open_quote

    def _refuse(self, offset: int, cause: str) -> str:
        self._cursor.report.damaged(self._cursor.file, f"row at byte {offset:,}", cause)
        return "invalid_row"


def _length(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    return found.end() - at if (found := pattern.match(data, at)) else 0
