"""Where the rows of a CSV file end, also when one is broken or far too long, at which Arrow's reader would give up."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from decant.formats.cursor import Cursor
from decant.formats.damage import MAX_RECORD_BYTES, MAX_VALUES

DELIMITERS = ",;\t|"
ONE_COLUMN = "\x1f"  # as a delimiter: no text has it, so commas need no quotes

_LOOK_AHEAD = 64 << 10
_BACKSLASH = ord("\\")
_ESCAPES = r"(?s)\\(?:(?<![^{0}]\\)(N)(?![^{0}])|(?![{1}])(\r\n|.|\Z))|[\r\n]"
_SIGNS = {"\r\n": "\r\\\n"} | dict(zip("nrtbfv\r\n'" + DELIMITERS, "\n\r\t\b\f\v\r\n'" + DELIMITERS, strict=True))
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
    text: str | None = None  # the name of the column with the text
    escaped: bool = False  # whether a backslash also escapes delimiters and line ends, and makes \n and \N

    @property
    def quote(self) -> str:
        """In regular rows."""
        return '"' if self.escape or self.escaped else ""

    def regular(self, cells: list[str]) -> str:
        written = ('"' + cell.replace('"', '""') + '"' for cell in cells) if self.quote else cells
        return self.delimiter.join(written) + "\n"


class RowScanner:
    """Regular rows pass as they are. Python's `csv` reads the others, which are then written as regular ones."""

    def __init__(self, cursor: Cursor, dialect: Dialect) -> None:
        self._cursor, self._dialect = cursor, dialect
        quoted, delimiter = _QUOTED[dialect.escape], re.escape(dialect.delimiter.encode())
        known = '"' + dialect.delimiter * dialect.escaped  # to Python's `csv` as they are
        self._escapes = re.compile(_ESCAPES.format(dialect.delimiter, known))
        self._signs = {'"': '"', "\\": "\\"} | (_SIGNS if dialect.escaped else {})
        self._unescapes = dialect.escaped or dialect.escape == "\\"
        bare, blank = rb"[^%s\r\n]*+" % delimiter, rb"[%s \t]*+" % delimiter
        if dialect.escaped:
            end = dialect.line_end  # MySQL leaves other line ends as they are
            bare = rb"(?:[^\\%s\r\n]++|\\(?:%s|[\s\S])?|(?!%s)[\r\n])*+" % (delimiter, end, end)
            quoted = rb'"(?:[^"\\]++|""|\\[\s\S]?)*+' if dialect.escape else quoted
        cell = rb'(?:%s"|(?! *+")%s)' % (quoted, bare) if dialect.escape else bare
        regular = rb"(?!%s[\r\n])%s(?:%s%s){%d}(?:\r\n?|\n)" % (blank, cell, delimiter, cell, len(dialect.names) - 1)
        self._regular = re.compile(rb"(?!)" if dialect.spaced or self._unescapes else regular)
        cell = rb'(?: *+%s"?)?+%s' % (quoted, bare)
        self._any = re.compile(rb"%s(?:%s%s)*+" % (cell, delimiter, cell))
        self._blank_rows = re.compile(rb"(?:%s(?:[\r\n]++|\Z))*+" % blank)
        self._paired_quotes = re.compile(rb'(?:[^"\r\n]++|%s")*+' % quoted if dialect.escape else rb"[^\r\n]*+")
        self._doubted = 0  # where the last row with broken quotes would have ended

    def rows(self, *, until_backslash: bool) -> Iterator[tuple[int, bytes | str]]:
        """Each row's offset, and its bytes or the reason why it is refused."""
        cursor = self._cursor
        while cursor.have(1):
            while found := self._regular.match(cursor.data, cursor.at):
                if until_backslash and _BACKSLASH in found[0]:
                    return
                yield cursor.passed + cursor.at, found[0]
                cursor.at = found.end()
            cursor.have(_LOOK_AHEAD)
            if size := _length(self._blank_rows, cursor.data, cursor.at):
                cursor.at += size
            elif until_backslash and (found := self._any.match(cursor.data, cursor.at)) and _BACKSLASH in found[0]:
                return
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
        if dialect.delimiter == "\t" and dialect.text in dialect.names[len(cells) :] and " " in cells[0].strip():
            return self._refuse(offset, "too few cells. Has the text above it a line break, and no quotes?")
        return dialect.regular([*cells, *[""] * count][:count]).encode("latin-1")

    def _cells(self, row: str) -> list[str]:
        dialect = self._dialect
        if not (dialect.escape or dialect.escaped):
            return row.split(dialect.delimiter)
        reader = csv.reader(
            [self._escapes.sub(self._for_python, row) + "\n" if self._unescapes else row],
            delimiter=dialect.delimiter,
            escapechar="\\" if self._unescapes else None,
            quoting=csv.QUOTE_MINIMAL if dialect.escape else csv.QUOTE_NONE,
            skipinitialspace=dialect.spaced,
            strict=True,
        )
        return next(reader)

    def _for_python(self, found: re.Match[str]) -> str:
        """Its `csv` knows neither \\n nor \\N, and would drop a backslash that escapes nothing."""
        if found[1] and self._dialect.escaped:
            return ""
        if sign := self._signs.get(found[2]):
            return "\\" + sign
        return "\\" + found[0]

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
