"""Parquet files as tables, a row group at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decant.formats.columns import INTERNAL, OFFSET, without
from decant.formats.damage import ReadReport
from decant.formats.inputs import InputFile, Piece

MAGIC = b"PAR1"

_STEP_BYTES = 1 << 20
_STEP_ROWS = 1024  # a row group's stated size says little about repeated values, which it counts once
_MAX_PARTS = 8  # of one row group: each part decodes the rows before it too
_ERRORS = (pa.ArrowException, OSError, UnicodeDecodeError)


class _Group(NamedTuple):
    number: int
    rows: range
    size: int  # before compression


def schema(file: InputFile) -> pa.Schema | None:
    try:
        with _open(file) as parquet:
            return parquet.schema_arrow
    except _ERRORS:
        return None


def split(file: InputFile, target_bytes: int) -> list[Piece]:
    try:
        with _open(file) as parquet:
            groups = _groups(parquet)
    except _ERRORS:
        groups = []
    stored_share = file.size / max(1, sum(group.size for group in groups))
    pieces, start, size = [], 0, 0.0
    for group in groups:
        stored = group.size * stored_share
        parts = max(1, min(_MAX_PARTS, len(group.rows), int(stored // target_bytes)))
        for part in range(1, parts + 1):
            stop = group.rows.start + len(group.rows) * part // parts
            size += stored / parts
            if size >= target_bytes or stop == groups[-1].rows.stop:
                pieces.append(Piece(file, start, stop, round(size)))
                start, size = stop, 0.0
    return pieces or [Piece(file, 0, 0, file.size)]


def tables(piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    try:
        with _open(piece.file) as parquet:
            for group in _groups(parquet):
                if group.rows.start < piece.stop and piece.start < group.rows.stop:
                    yield from _rows(parquet, group, piece, report)
    except _ERRORS as error:
        report.damaged(piece.file, "footer", f"the file is cut or corrupt, and no row can be found ({_brief(error)})")


def _groups(parquet: pq.ParquetFile) -> list[_Group]:
    groups, row = [], 0
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        if group.num_rows > 0:
            groups.append(_Group(number, range(row, row + group.num_rows), max(1, group.total_byte_size)))
            row += group.num_rows
    return groups


def _rows(parquet: pq.ParquetFile, group: _Group, piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    row, stop = group.rows.start, min(piece.stop, group.rows.stop)
    step = min(_STEP_ROWS, max(1, _STEP_BYTES * len(group.rows) // group.size))
    cause = "they are missing"
    try:
        for batch in parquet.iter_batches(step, [group.number], use_threads=False):
            table = without(pa.Table.from_batches([batch]), INTERNAL)
            table = table.append_column(OFFSET, pa.array(np.arange(row, row + len(batch))))
            if len(wanted := table[max(0, piece.start - row) : stop - row]):
                yield wanted
            if (row := row + len(batch)) >= stop:
                return
    except _ERRORS as error:
        cause = _brief(error)
    report.damaged(piece.file, f"rows {max(row, piece.start):,} to {stop - 1:,}", f"the rows cannot be read ({cause})")


@contextmanager
def _open(file: InputFile) -> Iterator[pq.ParquetFile]:
    with file.open() as source:
        yield pq.ParquetFile(source, pre_buffer=False, buffer_size=_STEP_BYTES, page_checksum_verification=True)


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
