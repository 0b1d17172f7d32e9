"""Parquet files as tables, a row group at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decant.formats.columns import INTERNAL, OFFSET, without
from decant.formats.damage import ReadReport
from decant.formats.inputs import InputFile, Piece

MAGIC = b"PAR1"

_STEP_BYTES = 1 << 20
_STEP_ROWS = 1024  # a row group's stated size says little about repeated values, which it counts once
_ERRORS = (pa.ArrowException, OSError, UnicodeDecodeError)


def schema(file: InputFile) -> pa.Schema | None:
    try:
        with _open(file) as parquet:
            return parquet.schema_arrow
    except _ERRORS:
        return None


def split(file: InputFile, target_bytes: int) -> list[Piece]:
    try:
        with _open(file) as parquet:
            groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
    except _ERRORS:
        groups = []
    sizes = [max(1, group.total_byte_size) for group in groups]
    stored_share = file.size / max(1, sum(sizes))
    pieces, start, size = [], 0, 0.0
    for stop, group_size in enumerate(sizes, 1):
        size += group_size * stored_share
        if size >= target_bytes or stop == len(sizes):
            pieces.append(Piece(file, start, stop, round(size)))
            start, size = stop, 0.0
    return pieces or [Piece(file, 0, 0, file.size)]


def tables(piece: Piece, report: ReadReport) -> Iterator[pa.Table]:
    try:
        with _open(piece.file) as parquet:
            first_row = sum(parquet.metadata.row_group(number).num_rows for number in range(piece.start))
            for number in range(piece.start, piece.stop):
                yield from _row_group(parquet, number, first_row, piece.file, report)
                first_row += parquet.metadata.row_group(number).num_rows
    except _ERRORS as error:
        report.damaged(piece.file, "footer", f"the file is cut or corrupt, and no row can be found ({_brief(error)})")


def _row_group(
    parquet: pq.ParquetFile, number: int, row: int, file: InputFile, report: ReadReport
) -> Iterator[pa.Table]:
    group = parquet.metadata.row_group(number)
    stop = row + group.num_rows
    step = min(_STEP_ROWS, max(1, _STEP_BYTES * group.num_rows // max(1, group.total_byte_size)))
    cause = "they are missing"
    try:
        for batch in parquet.iter_batches(step, [number], use_threads=False):
            table = without(pa.Table.from_batches([batch]), INTERNAL)
            yield table.append_column(OFFSET, pa.array(np.arange(row, row + len(batch))))
            row += len(batch)
    except _ERRORS as error:
        cause = _brief(error)
    if row < stop:
        report.damaged(file, f"rows {row:,} to {stop - 1:,}", f"the rows cannot be read ({cause})")


@contextmanager
def _open(file: InputFile) -> Iterator[pq.ParquetFile]:
    with file.open() as source:
        yield pq.ParquetFile(source, pre_buffer=False, buffer_size=_STEP_BYTES, page_checksum_verification=True)


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
