"""The table of formats: how each is told, mostly by its bytes and not its name, and what reads it."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from decant.errors import UsageError
from decant.formats import arrow, json_tables, jsonl, loose, parquet, sheets, warc, warc_records
from decant.formats.arc import ArcScanner
from decant.formats.cursor import text_chunks
from decant.formats.damage import ReadReport
from decant.formats.documents import Layout, find_layout, is_text_column
from decant.formats.files import Piece, Source, whole
from decant.formats.listing import FORMATS, PAGE_NAME, TEXT_NAME, is_loose, named
from decant.formats.schemas import unify
from decant.formats.sheet_or_text import HEADINGS, is_sheet

Batches = Callable[[Source, Piece, ReadReport], Iterator[pa.Table]]

_HEAD_BYTES = 64 << 10
_BESIDE_DATA = "If it only lies beside the data, name that by a glob, such as 'FOLDER/**/*.parquet'."


@dataclass(frozen=True, eq=False)
class Reader:
    batches: Batches
    layout: Callable[[Source, str | None], Layout] = lambda *_: Layout()
    split: Callable[[Source, int], list[Piece]] = lambda source, _: [whole(source.file)]
    holds_pages: Callable[[Source], bool] = lambda _: False  # other than in a column
    gives_documents: bool = False  # in batches of the right size, and not rows with anybody's columns
    is_sheet: bool = False


def _by_schema(schema_of: Callable[[Source], pa.Schema | None], source: Source, text_column: str | None) -> Layout:
    schema = schema_of(source)
    return find_layout(schema, text_column, source.file.path) if schema else Layout()


def _by_first_rows(batches: Batches, source: Source, text_column: str | None) -> Layout:
    """The first block nearly always shows it."""
    seen, refusal = [], None
    for schema in jsonl.schemas(batches(source, whole(source.file), ReadReport())):
        seen.append(schema)
        try:
            return find_layout(unify(seen), text_column, source.file.path)
        except UsageError as error:
            refusal = error
    if refusal:
        raise refusal
    return Layout(text_column or "text")


def _one_document(is_page: bool) -> Reader:
    def batches(source: Source, _: Piece, report: ReadReport) -> Iterator[pa.Table]:
        yield loose.table([loose.row(source, report, is_page=is_page)])

    return Reader(batches, holds_pages=lambda _: is_page, gives_documents=True)


def _sheet(text_column: str | None, escapes: bool | None) -> Reader:
    """The name of the text's column tells the header from a title."""
    header = partial(sheets.text_header, text_column)
    return Reader(
        lambda source, _, report: sheets.tables(source, report, header, escapes),
        partial(_by_schema, partial(sheets.schema, header=header, escapes=escapes)),
        is_sheet=True,
    )


def _parsed(rows: list[dict[str, Any]]) -> Reader:
    batches = partial(jsonl.row_tables, rows)
    return Reader(batches, partial(_by_first_rows, batches))


PAGE, TEXT = _one_document(is_page=True), _one_document(is_page=False)
_WARC = Reader(warc.tables, split=warc_records.split, holds_pages=warc.holds_pages, gives_documents=True)
_ARC = Reader(partial(warc.tables, scanner=ArcScanner), holds_pages=lambda _: True, gives_documents=True)
_PARQUET = Reader(parquet.tables, partial(_by_schema, parquet.schema), parquet.split)
_ARROW = Reader(arrow.tables, partial(_by_schema, arrow.schema))
_JSONL = Reader(jsonl.tables, partial(_by_first_rows, jsonl.tables), jsonl.split)
_JSON = Reader(jsonl.array_tables, partial(_by_first_rows, jsonl.array_tables))

_BY_STORED_BYTES = {parquet.MAGIC: _PARQUET, arrow.FILE_MAGIC: _ARROW, arrow.STREAM_MAGIC: _ARROW}
_BINARY = re.compile(rb"[\0\x15\xff]")  # one of these is among the first eight bytes of each
_ANY = re.compile("")
_NO_TABLE = re.compile(r"(?i)(?!.*\.(w?arc|wet|jsonl?|ndjson|parquet|arrow|feather|[ct]sv|gz|zstd?|xz|bz2|lz4)(\W|$))")
_WIDE_CHARACTERS = rb"\0\0\xfe\xff|\0{0,3}(?:(?:[\n -~]|[\xc2-\xef][\x80-\xbf]{1,2})\0{1,3}){2}"
_JSON_NAME = named("json")
_ONE_TABLE = rb'(?s)(?!.*\}\s*\n\{)\{\s*"([^"]*":\s*\{\s*"0":|columns":\s*\[|schema":\s*\{\s*"fields"|data":\s*\[\s*\{)'
# The first row that fits a file's name and its decompressed head gives its reader, or what to tell the user.
_TABLE: list[tuple[re.Pattern[str], bytes, Reader | Callable[..., Reader] | str]] = [
    (TEXT_NAME, rb"WARC/(?![\d.]+\r?\n)", TEXT),
    (_ANY, rb"WARC/\d", _WARC),
    (_ANY, rb"filedesc://", _ARC),
    (PAGE_NAME, rb'(?s)(?![\[\s]*\{(?=\s*").*"text")', PAGE),
    (_JSON_NAME, _ONE_TABLE, "a table in one JSON object, damaged or too large. Save it as JSON Lines"),
    (_ANY, rb'\[\s*\{\s*["}]|\{[ \t]*\r?\n\s*"', _JSON),
    (_ANY, rb'\{[^\n]*\}\r+\{"', "JSONL with lone carriage returns between its rows. End its lines with line feeds"),
    (_ANY, rb'\{[ \t]*"', _JSONL),
    (_ANY, rb"version https://git-lfs", "a Git LFS pointer. Fetch the data with `git lfs pull`"),
    (_ANY, _WIDE_CHARACTERS, "UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8"),
    (TEXT_NAME, rb"", TEXT),
    (_ANY, rb"PK\x03\x04", "a ZIP archive, as WACZ and Excel files are. Unpack it, or save it as CSV"),
    (_ANY, rb"(?s).{257}ustar", "a tar archive. Unpack it first"),
    (_ANY, rb"PAR1|ARROW1|\xff{4}", "a Parquet or Arrow file inside a compressed one. Decompress it first"),
    (_ANY, rb"FEA1", "in the first version of Feather. Save it as version 2, or as Parquet"),
    (_ANY, rb"%PDF-", "a PDF file. Decant reads pages and text"),
    (_NO_TABLE, rb"(?is)(<[!?].{0,2048}?)?<(!doctype )?html", PAGE),
    (_ANY, rb"(?i)<(!doctype|html|\?xml)", "HTML or XML, as a failed download leaves. Name a saved page .html"),
    (_ANY, rb"\Z|\{", _JSONL),
    (named("csv|tsv|tab"), rb"", _sheet),
    (_ANY, rb"\[\s*([{\]]|\Z)", _JSON),
    (_ANY, rb'\[\s*["\[\d]', 'a JSON array of something else than objects. Save each text as {"text": ...}'),
    (_ANY, rb"W(AR?C?/?)?\Z|(?s:.*?)" + warc_records.RECORD_START.pattern, _WARC),  # cut, or after noise
    (_ANY, rb'(?m)(?s:.*?)^[ \t]*\{[ \t]*".*\}[ \t\r]*$', _JSONL),
    (_ANY, HEADINGS, _sheet),
]
_COMPILED = [(name, re.compile(head), reader) for name, head, reader in _TABLE]


def reader_of(
    source: Source,
    text_column: str | None = None,
    is_text: Callable[[str], bool] | None = None,
    escapes: bool | None = None,
) -> Reader:
    """`is_text` knows the columns of text by their names, where those are not a corpus's."""
    is_text = is_text or partial(is_text_column, text_column)
    file, stored = source.file, source.read(8)
    is_prose = TEXT_NAME.match(file.name) and not _BINARY.search(stored)  # PAR1 is also a protein
    for magic, reader in _BY_STORED_BYTES.items() if stored and not is_prose else ():
        if stored.startswith(magic) or magic.startswith(stored):
            return reader
    head, damaged = _head(source)
    if _JSON_NAME.match(file.name) and head.startswith(b"{") and (rows := json_tables.rows_in(source, is_text)):
        return _parsed(rows)
    if is_loose(file.name) and is_sheet(head, is_text):
        return _sheet(text_column, escapes)
    for name, opening, found in _COMPILED:
        if name.match(file.name) and opening.match(head):
            if isinstance(found, str):
                raise UsageError(f"{file.path} is {found}.")
            return found if isinstance(found, Reader) else found(text_column, escapes)
    if damaged:
        return _WARC  # which finds no records in noise, and reports the damage
    raise UsageError(f"{file.path} is not {FORMATS}. It starts with {head[:40]!r}. {_BESIDE_DATA}")


def _head(source: Source) -> tuple[bytes, bool]:
    """The first bytes that are not blank, once decompressed, and whether the compression is damaged there."""
    head, damaged = b"", False
    for chunk in text_chunks(source):
        head = (head + chunk.data).removeprefix(codecs.BOM_UTF8).lstrip()
        damaged = damaged or chunk.damage is not None
        if len(head) >= _HEAD_BYTES:
            break
    return head[:_HEAD_BYTES], damaged
