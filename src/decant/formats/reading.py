"""Any piece of input as batches of documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.errors import DecantError
from decant.formats import loose
from decant.formats.columns import HTML, OFFSET, PIECE, with_column
from decant.formats.damage import ReadReport
from decant.formats.documents import Layout, as_documents, standardise, without_oversized
from decant.formats.files import InputFile, Piece, printable
from decant.formats.listing import is_loose
from decant.formats.readers import PAGE, TEXT, reader_of
from decant.formats.schemas import conform, unify

__all__ = ["BATCH_ROWS", "ReadOptions", "ReadReport", "as_documents", "check", "read", "read_together"]

_BATCH_BYTES = 4 << 20
BATCH_ROWS = 32768
_PARTITION = re.compile(r"(?<![^/])([^\W_]\w*)=([^/]*)/")
_DUMP_IN_PATH = re.compile(r"CC-MAIN-\d{4}-\d\d(?!\d)")


@dataclass(frozen=True)
class ReadOptions:
    dump: str | None = None  # of every document, whatever the input says
    text_column: str | None = None
    escapes: bool | None = None  # whether backslashes in sheets are; by default, as each file shows


def check(file: InputFile, options: ReadOptions) -> bool:
    """Refuse a file that cannot be read, judging by its head, and say whether it holds HTML pages."""
    with file.open() as source:
        reader = reader_of(source, options.text_column, escapes=options.escapes)
        return reader.holds_pages(source) or reader.layout(source, options.text_column).html


def read(piece: Piece, options: ReadOptions, report: ReadReport) -> Iterator[pa.Table]:
    """The piece's documents, in order. Damage goes into the report; failing storage raises a DecantError."""
    with piece.file.open() as source:
        source.expect(piece.start, piece.stop)
        reader = reader_of(source, options.text_column, escapes=options.escapes)
        layout, tables = reader.layout(source, options.text_column), reader.batches(source, piece, report)
        batches = (
            tables if reader.gives_documents else (_documents(rows, layout, piece.file) for rows in _regrouped(tables))
        )
        try:
            yield from (_with_defaults(batch, piece.file, options) for batch in batches)
        except MemoryError:
            raise DecantError(f"There is not enough memory to read {piece.file.path}. Try fewer --workers.") from None


def read_together(pieces: Sequence[Piece], options: ReadOptions, report: ReadReport) -> Iterator[pa.Table]:
    """As `read`, with each row's index in `pieces` as `PIECE`. Files of one document share their batches."""
    rows: list[loose.Row] = []
    size = 0
    for index, piece in enumerate(pieces):
        if row := _only_document(piece, options, report):
            rows.append(row | {PIECE: index})
            size += len(row.get("text") or row.get(HTML) or "")
        if rows and (not row or size >= _BATCH_BYTES or len(rows) == BATCH_ROWS or index == len(pieces) - 1):
            indices = pa.array([row[PIECE] for row in rows], pa.int32())
            yield loose.table(rows).append_column(PIECE, indices)
            rows, size = [], 0
        for batch in () if row else read(piece, options, report):
            yield batch.append_column(PIECE, pa.array(np.full(len(batch), index, np.int32)))


def _only_document(piece: Piece, options: ReadOptions, report: ReadReport) -> loose.Row | None:
    if not is_loose(piece.file.name):
        return None
    with piece.file.open() as source:
        source.expect(piece.start, piece.stop)
        if (reader := reader_of(source, options.text_column)) not in (PAGE, TEXT):
            return None
        return loose.row(source, report, is_page=reader is PAGE) | _defaults(piece.file, options)


def _documents(rows: pa.Table, layout: Layout, file: InputFile) -> pa.Table:
    """pandas, Spark and DuckDB move the columns by which they partition a table into folders named COLUMN=VALUE."""
    for name, value in _PARTITION.findall(printable(file.name)):
        if name not in rows.column_names:
            cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pa.string())
            rows = rows.append_column(name, pa.repeat(cell, len(rows)))
    return standardise(rows, layout)


def _defaults(file: InputFile, options: ReadOptions) -> dict[str, str]:
    dumps = ["default", *_DUMP_IN_PATH.findall(file.origin or file.path)]
    return {"dump": options.dump or dumps[-1], "file_path": printable(file.path)}


def _with_defaults(table: pa.Table, file: InputFile, options: ReadOptions) -> pa.Table:
    for name, value in _defaults(file, options).items():
        if table[name].null_count == len(table) or (name == "dump" and options.dump):
            table = with_column(table, name, pa.repeat(value, len(table)))
        elif table[name].null_count:
            table = with_column(table, name, table[name].fill_null(value))
    if table["id"].null_count:
        derived = pc.binary_join_element_wise(printable(file.name), table[OFFSET].cast(pa.string()), ":")
        table = with_column(table, "id", pc.coalesce(table["id"], derived))
    return table


def _regrouped(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Small tables joined, and large ones cut, into batches."""
    held: list[pa.Table] = []
    size = rows = 0
    for table in map(without_oversized, tables):
        held.append(table)
        size += table.get_total_buffer_size()
        rows += len(table)
        if size >= _BATCH_BYTES or rows >= BATCH_ROWS:
            yield from _batches(held, max(size // _BATCH_BYTES, rows // BATCH_ROWS))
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
