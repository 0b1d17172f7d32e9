"""CSV and TSV as tables of strings. DuckDB sniffs how cells are quoted, and Arrow parses them."""

import codecs
import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from decant.errors import UsageError
from decant.formats.columns import INTERNAL, OFFSET, UNREADABLE, without
from decant.formats.cursor import Cursor, text_chunks
from decant.formats.damage import MAX_RECORD_BYTES, NOT_UTF8, ReadReport
from decant.formats.documents import find_layout
from decant.formats.files import Source
from decant.formats.schemas import MAX_FIELDS
from decant.formats.sheet_escapes import with_escapes
from decant.formats.sheet_rows import DELIMITERS, ONE_COLUMN, Dialect, RowScanner
from decant.formats.streams import CHUNK_BYTES

COLUMN_NAME = re.compile(r"(?!\d)[\w#./()-]{1,40}(:? [\w#./()-]{1,20}){0,2}")

_HEAD_BYTES = 256 << 10
_MAX_TITLE_LINES = 20
_BLOCK_ROWS = 8192
_MAX_SPARE_COLUMNS = 64
# A quote opens a cell after a delimiter, a line end or a byte order mark. On Windows, `csv` may end rows with two CRs.
_ROW = re.compile(rb'((?:(?<![^,;\t|\r\n\xbf])(?:"[^"]*+")++(?![^,;\t|\r\n])|[^\r\n])*+)(?:\r(?=\r\n))?(\r\n?|\n|\Z)')
_QUOTED = re.compile(r'"[^"]*"')
_SNIFF = """SELECT Quote, Escape FROM sniff_csv(?, delim = ?, header = true, all_varchar = true, comment = '',
    strict_mode = true, ignore_errors = true)"""


# Finds the names of the columns, and where the rows start, in the head of the file at a path.
Header = Callable[[bytes, str], Dialect]


def schema(source: Source, header: Header, escapes: bool | None) -> pa.Schema | None:
    cursor = _at_start(source, ReadReport())
    if not (dialect := _dialect(cursor, header)):
        return None
    cursor.skip(dialect.start)
    with_escapes(dialect, _sample(cursor), 0, source.file.path, escapes)  # to refuse a doubtful file before any work
    return _strings(dialect.names)


def tables(source: Source, report: ReadReport, header: Header, escapes: bool | None = False) -> Iterator[pa.Table]:
    """Of the whole file, without blank rows or a title. A row's offset is where it starts, once decompressed."""
    cursor = _at_start(source, report)
    if not (dialect := _dialect(cursor, header)):
        return
    top = cursor.data[: dialect.start]
    cursor.skip(dialect.start)
    if not escapes and b"\\" not in (sample := _sample(cursor)):  # The first backslash may yet change the dialect.
        dialect = _with_quoting(dialect, sample)
        yield from _tables(cursor, dialect, top, until_backslash=True)
    sample, offset = _sample(cursor), cursor.passed + cursor.at - dialect.start
    dialect = with_escapes(dialect, sample, offset, source.file.path, escapes) or _with_quoting(dialect, sample)
    yield from _tables(cursor, dialect, top)


def _tables(cursor: Cursor, dialect: Dialect, top: bytes, *, until_backslash: bool = False) -> Iterator[pa.Table]:
    spare = [f"column_{len(dialect.names) + number + 1}" for number in range(dialect.spare)]
    dialect = replace(dialect, names=[*dialect.names, *spare])
    headers = [*_header_rows(top), dialect.regular(dialect.names).encode()] if len(dialect.names) > 1 else []
    rows: dict[int, bytes | str] = {}
    first = cursor.passed + cursor.at
    for offset, row in RowScanner(cursor, dialect).rows(until_backslash=until_backslash):
        if row in headers:
            continue
        if rows and (offset - first > CHUNK_BYTES or len(rows) == _BLOCK_ROWS):
            yield _parsed(rows, dialect, cursor)
            rows, first = {}, offset
        rows[offset] = row
    if rows:
        yield _parsed(rows, dialect, cursor)


def _sample(cursor: Cursor) -> bytes:
    cursor.have(_HEAD_BYTES)
    return cursor.data[cursor.at : cursor.at + _HEAD_BYTES]


def _header_rows(top: bytes) -> list[bytes]:
    """As `cat` leaves them where it joins files."""
    lines = top.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    return [mark + line for line in lines[-1:] for mark in (b"", codecs.BOM_UTF8)]


def _at_start(source: Source, report: ReadReport) -> Cursor:
    cursor = Cursor(text_chunks(source), source.file, report)
    cursor.have(_HEAD_BYTES)
    return cursor


def _dialect(cursor: Cursor, header: Header) -> Dialect | None:
    """None if the compression breaks off before a header."""
    head, path = cursor.data[:_HEAD_BYTES], cursor.file.path
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    bad_bytes = text.count("\ufffd") - head.count("\ufffd".encode())
    if 2 * bad_bytes > len(text) - len(text.encode("ascii", "ignore")) and not cursor.damage:
        raise UsageError(f'{path} is not UTF-8. Save it as "CSV UTF-8".')
    with suppress(*[UsageError] if cursor.damage else []):
        return _with_row_names(header(head, path), head)
    return None


def _with_row_names(dialect: Dialect, head: bytes) -> Dialect:
    """R's `write.table` gives them no heading. Between commas, one more bare cell is rather part of a text."""
    if dialect.spare or not (dialect.delimiter == "\t" or head.startswith(b'"', dialect.start)):
        return dialect
    rows = list(islice(rough_rows(dialect, head, escapechar="\\"), _MAX_TITLE_LINES))
    is_numbered = all(len(row) == len(dialect.names) + 1 and row[0].isdigit() for row in rows[:-1] or rows)
    if is_numbered and any(row[-1] for row in rows) and len(next(rough_rows(dialect, head))) != len(dialect.names):
        return replace(dialect, names=["column_1", *dialect.names])
    return dialect


def rough_rows(dialect: Dialect, head: bytes, **options: Any) -> Iterator[list[str]]:
    lines = io.StringIO(head[dialect.start :].decode(errors="replace"), newline="")
    return filter(any, csv.reader(lines, delimiter=dialect.delimiter, **options))


def _strings(names: list[str]) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in names])


def possible_headers(head: bytes, delimiters: str = DELIMITERS, *, every: bool = False) -> Iterator[Dialect]:
    """The first rows, each read as the header. Unless `every`, not those with values, below a row as wide."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    width = end = 0
    for line in islice((line for line in _ROW.finditer(head) if line[1].strip(b" \t,;")), _MAX_TITLE_LINES):
        text = line[1].decode("utf-8-sig", "replace")
        delimiter = max(ONE_COLUMN + delimiters, key=_QUOTED.sub("", text).count)
        headings = text.rstrip(f"{delimiter} ")
        reader = csv.reader(io.StringIO(headings, newline=""), delimiter=delimiter, skipinitialspace=True)
        cells = [cell.strip() for cell in next(reader, [])]
        width, end = width if line.start() == end else 0, line.end()  # a blank row ends a table
        if every or len(cells) > width or all(COLUMN_NAME.fullmatch(cell) for cell in cells if cell):
            names = [name or f"column_{number}" for number, name in enumerate(cells, 1)]
            spare = min(text.count(delimiter, len(headings)), _MAX_SPARE_COLUMNS)
            yield Dialect(names, delimiter, f"{delimiter} " in text, line[2] or b"\n", end, spare=spare)
        if len(cells) > 1 and all(cells[1:]) and not text.startswith("#"):
            width = max(width, len(cells))


def text_header(text_column: str | None, head: bytes, path: str) -> Dialect:
    """The first row that names a column of text, unless that is one word, such as Content, above such a row."""
    refusals = [(0, UsageError(f"{path} has no header."))]
    found: list[Dialect] = []
    for dialect in possible_headers(head, every=text_column is not None):
        try:
            layout = find_layout(_strings(dialect.names), text_column, path)
        except UsageError as refusal:
            refusals.append((min(len(dialect.names), 2), refusal))
            if found:
                break
            continue
        if len(dialect.names) > MAX_FIELDS:
            raise UsageError(f"{path} has over {MAX_FIELDS:,} columns.")
        if len(dialect.names) > 1:
            return replace(dialect, text=layout.text)
        found.append(dialect)
    if found:
        return found[0]
    raise max(refusals, key=lambda refusal: refusal[0])[1]


def _with_quoting(dialect: Dialect, rows: bytes) -> Dialect:
    """The standard's, unless the first rows show backslashes before quotes, or tabs with no quoting."""
    if b'\\"' not in rows and not (dialect.delimiter == "\t" and re.search(rb'(?<![^\t\r\n])"', rows)):
        return dialect
    import duckdb

    sample = dialect.delimiter.join("c" * len(dialect.names)).encode() + dialect.line_end + rows
    found = []
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        # The sniffer takes no sample that ends within quotes, as a cut file or the head of a long one may.
        for closing in ("", ' "') if len(rows) == _HEAD_BYTES or not rows.endswith(b"\n") else ("",):
            (path := Path(folder, "sample.csv")).write_bytes((sample.decode(errors="replace") + closing).encode())
            with suppress(duckdb.Error):
                found += database.execute(_SNIFF, [str(path), dialect.delimiter]).fetchall()
    escapes = {escape for quote, escape in found if quote == '"'}
    if found and not escapes and dialect.delimiter == "\t" and len(dialect.names) > 1:
        return replace(dialect, escape="")
    return replace(dialect, escape="\\") if escapes == {"\\"} else dialect


def _parsed(rows: dict[int, bytes | str], dialect: Dialect, cursor: Cursor) -> pa.Table:
    """An empty cell is null, and the file's kind of line end within a cell becomes a line feed."""
    sound = [row for row in rows.values() if isinstance(row, bytes)]
    # After an empty line, Arrow takes no byte order mark off the first cell, which could change its quoting.
    block = b"".join([b"\n", *sound]).replace(dialect.line_end, b"\n")
    cells = {"column_types": _strings(dialect.names), "null_values": [""], "strings_can_be_null": True}
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=dialect.names),
        arrow_csv.ParseOptions(delimiter=dialect.delimiter, quote_char=dialect.quote or False, newlines_in_values=True),
        arrow_csv.ConvertOptions(check_utf8=False, **cells),
    )
    try:
        table.validate(full=True)
    except pa.ArrowInvalid:
        cursor.report.damaged(cursor.file, f"rows from byte {next(iter(rows)):,}", NOT_UTF8)
    spare = range(len(dialect.names) - dialect.spare, len(dialect.names))
    table = table.select(
        [n for n, column in enumerate(table.columns) if n not in spare or column.null_count < len(table)]
    )
    table = without(table, INTERNAL)
    if len(sound) < len(rows):
        reasons = pa.array([row if isinstance(row, str) else None for row in rows.values()])
        refused = np.asarray(reasons.is_valid())
        table = table.take(pa.array(np.cumsum(~refused) - 1, mask=refused)).append_column(UNREADABLE, reasons)
    return table.append_column(OFFSET, pa.array(rows.keys(), pa.int64()))
