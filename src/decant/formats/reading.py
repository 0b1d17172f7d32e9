"""Any piece of input as batches of documents. The format is told from the bytes, never from the name."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.errors import UsageError
from decant.formats import jsonl, parquet, warc, warc_records
from decant.formats.columns import OFFSET, with_column
from decant.formats.damage import ReadReport
from decant.formats.documents import Layout, as_documents, find_layout, standardise
from decant.formats.files import END, InputFile, Piece, Source
from decant.formats.schemas import conform, unify
from decant.formats.streams import chunks

__all__ = ["ReadOptions", "ReadReport", "as_documents", "check", "read"]

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 16384
_HEAD_BYTES = 64 << 10
_DUMP_IN_PATH = re.compile(r"CC-MAIN-\d{4}-\d\d(?!\d)")
_JSON_LINE = re.compile(rb'^[ \t]*\{[ \t]*".*\}[ \t\r]*$', re.MULTILINE)
_OTHER_FORMATS = {
    rb"filedesc://": "an ARC file. Convert it to WARC with `warcio recompress`",
    rb"PK\x03\x04": "a ZIP or WACZ archive. Unpack it first",
    rb"(?s).{257}ustar": "a tar archive. Unpack it first",
    rb"PAR1": "a compressed Parquet file. Decompress it first",
    rb"ARROW1|\xff\xff\xff\xff": "an Arrow file. Save it as Parquet",
    rb"\xff\xfe|\xfe\xff|\{\x00|\x00\{": "UTF-16 or UTF-32 text. Save it as UTF-8",
    rb"\[\s*[{\]]|\{[ \t]*\r?\n": "one JSON value, not an object on each line. Convert it with `jq -c`",
    rb"\{[^\n]*\}\r+\{": "JSONL with lone carriage returns between its rows. End its lines with line feeds",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
    rb"(?i)<(!doctype|html|\?xml)": "an HTML or XML page, as a failed download leaves. Decant reads pages from WARC",
}


@dataclass(frozen=True)
class ReadOptions:
    dump: str | None = None  # of every document, whatever the input says
    text_column: str | None = None


@dataclass(frozen=True)
class Reader:
    split: Callable[[Source, int], list[Piece]]
    layout: Callable[[Source, str | None], Layout]
    batches: Callable[[Source, Piece, ReadReport], Iterator[pa.Table]]


def check(file: InputFile, options: ReadOptions) -> bool:
    """Refuse a file that cannot be read, judging by its head, and say whether it holds HTML pages."""
    with file.open() as source:
        reader = reader_of(source)
        return warc.holds_pages(source) if reader is _WARC else reader.layout(source, options.text_column).html


def read(piece: Piece, options: ReadOptions, report: ReadReport) -> Iterator[pa.Table]:
    """The piece's documents, in order. Damage goes into the report; failing storage raises a DecantError."""
    with piece.file.open() as source:
        source.expect(piece.start, piece.stop)
        reader = reader_of(source)
        layout = reader.layout(source, options.text_column)
        for batch in reader.batches(source, piece, report):
            yield _with_defaults(standardise(batch, layout), piece.file, options)


def reader_of(source: Source) -> Reader:
    if (magic := source.read(len(parquet.MAGIC))) and parquet.MAGIC.startswith(magic):
        return _PARQUET
    file, (head, damaged) = source.file, _head(source)
    if warc_records.MAGIC.startswith(head[: len(warc_records.MAGIC)]):
        return _WARC if head else _JSONL
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, head):
            raise UsageError(f"{file.path} is {what}.")
    if head.startswith(b"{"):
        return _JSONL
    if warc_records.RECORD_START.search(head):
        return _WARC
    if _JSON_LINE.search(head):
        return _JSONL
    if damaged:
        return _WARC  # which finds no records in noise, and reports the damage
    raise UsageError(f"{file.path} is not WARC, WET, Parquet or JSONL. It starts with {head[:40]!r}.")


def _head(source: Source) -> tuple[bytes, bool]:
    """The first bytes that are not blank, once decompressed, and whether the compression is damaged there."""
    head, damaged = b"", False
    for chunk in chunks(source, 0, END):
        head = (head + chunk.data).removeprefix(codecs.BOM_UTF8).lstrip()
        damaged = damaged or chunk.damage is not None
        if len(head) >= _HEAD_BYTES:
            break
    return head[:_HEAD_BYTES], damaged


def _with_defaults(table: pa.Table, file: InputFile, options: ReadOptions) -> pa.Table:
    in_path = _DUMP_IN_PATH.findall(file.origin or file.path)
    if options.dump:
        table = with_column(table, "dump", pa.repeat(options.dump, len(table)))
    for name, value in (("dump", in_path[-1] if in_path else "default"), ("file_path", _printable(file.path))):
        if missing := table[name].null_count:
            filled = pa.repeat(value, missing) if missing == len(table) else table[name].fill_null(value)
            table = with_column(table, name, filled)
    if table["id"].null_count:
        derived = pc.binary_join_element_wise(_printable(file.name), table[OFFSET].cast(pa.string()), ":")
        table = with_column(table, "id", pc.coalesce(table["id"], derived))
    return table


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def _regrouped(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Small tables joined, and large ones cut, into batches."""
    held: list[pa.Table] = []
    size = rows = 0
    for table in tables:
        held.append(table)
        size += table.get_total_buffer_size()
        rows += len(table)
        if size >= _BATCH_BYTES or rows >= _BATCH_ROWS:
            yield from _batches(held, max(size // _BATCH_BYTES, rows // _BATCH_ROWS))
            held, size, rows = [], 0, 0
    if held:
        yield from _batches(held, 1)


def _batches(tables: list[pa.Table], count: int) -> Iterator[pa.Table]:
    if any(table.schema != tables[0].schema for table in tables):
        schema = unify(table.schema for table in tables)
        tables = [conform(table, schema) for table in tables]
    joined = pa.concat_tables(tables).combine_chunks()
    edges = np.unique(np.linspace(0, len(joined), count + 1).astype(int))
    return (joined[start:stop] for start, stop in pairwise(edges))


def _parquet_layout(source: Source, text_column: str | None) -> Layout:
    schema = parquet.schema(source)
    return find_layout(schema, text_column, source.file.path) if schema else Layout()


def _jsonl_layout(source: Source, text_column: str | None) -> Layout:
    """The first block nearly always shows it."""
    seen, refusal = [], None
    for schema in jsonl.schemas(source):
        seen.append(schema)
        try:
            return find_layout(unify(seen), text_column, source.file.path)
        except UsageError as error:
            refusal = error
    if refusal:
        raise refusal
    return Layout(text_column or "text")


_WARC = Reader(warc_records.split, lambda *_: Layout(), warc.tables)
_PARQUET = Reader(parquet.split, _parquet_layout, lambda *reading: _regrouped(parquet.tables(*reading)))
_JSONL = Reader(jsonl.split, _jsonl_layout, lambda *reading: _regrouped(jsonl.tables(*reading)))
