"""Finding a document in an output by its id or URL, and in the input by its place."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from decant.analysis.saved_run import SavedRun
from decant.engine.folder import TABLES
from decant.engine.row_index import KEYS, find_place, find_rows, index_path, loosened
from decant.errors import DecantError
from decant.formats import jsonl, parquet, warc_records
from decant.formats.blocks import DamagedFileError
from decant.formats.columns import OFFSET, UNREADABLE
from decant.formats.files import InputFile, Piece, whole
from decant.formats.output import PART_NAME
from decant.formats.readers import reader_of
from decant.formats.reading import ReadOptions, ReadReport, read
from decant.formats.storage import files_under, is_local, without_secrets
from decant.formats.streams import codec_of

_MOST_LOOSE_MATCHES = 200
_USUAL_RECORD_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Found:
    kept: bool
    row: dict[str, Any]  # of `data/` or of the ledger
    place: tuple[str, int] | None  # the input file's name and the offset


def find(run: SavedRun, name: str, most: int) -> list[Found]:
    """Rows with this id or URL, kept ones first. Failing that, those that differ only in case, scheme and the like."""
    exact: list[Found] = []
    loose: list[Found] = []
    for found in _loose_matches(run, name):
        (exact if name in (found.row[key] for key in KEYS) else loose).append(found)
        if len(exact) == most or len(loose) == _MOST_LOOSE_MATCHES:
            break
    return exact or loose[:most]


def _loose_matches(run: SavedRun, name: str) -> Iterator[Found]:
    files = (path for table in TABLES for path in files_under(run.path / table) if PART_NAME.fullmatch(path.name))
    parts = ["/".join(path.parts[len(run.path.parts) :]) for path in files]

    def candidates(part: str) -> np.ndarray | None:
        with suppress(DamagedFileError):
            return find_rows(index_path(run.path, part), name)
        return None

    with ThreadPoolExecutor(32) as threads:
        searched = list((map if is_local(run.path) else threads.map)(candidates, parts))
    for part, rows in zip(parts, searched, strict=True):
        kept = part.startswith("data/")
        for number, row in _matching_rows(run.path / part, name, rows) if rows is None or len(rows) else ():
            place = None if kept else (row["source_file"], row["source_offset"])
            with suppress(DamagedFileError):
                place = find_place(index_path(run.path, part), number) if kept and rows is not None else place
            yield Found(kept=kept, row=row, place=place)


def _matching_rows(path: Path, name: str, candidates: np.ndarray | None) -> Iterator[tuple[int, dict[str, Any]]]:
    """With no candidates from an index, the ids and URLs of the whole file are read."""
    wanted, stop = loosened(pa.array([name]))[0], 0
    try:
        with path.open("rb") as stream, pq.ParquetFile(stream, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                start, stop = stop, stop + file.metadata.row_group(group).num_rows
                rows = np.arange(start, stop) if candidates is None else candidates
                if not len(rows := rows[(start <= rows) & (rows < stop)] - start):
                    continue
                names = file.read_row_group(group, KEYS, use_threads=False).take(rows)
                same = (pc.equal(loosened(names[key]), wanted).fill_null(False) for key in KEYS)
                if len(rows := rows[np.asarray(pc.or_(*same))]):
                    columns = [column for column in file.schema_arrow if _is_plain(column.type)]
                    table = file.read_row_group(group, [column.name for column in columns], use_threads=False)
                    yield from ((start + row, table.slice(row, 1).to_pylist()[0]) for row in rows.tolist())
    except pa.ArrowException:
        raise DamagedFileError(path) from None


def _is_plain(kind: pa.DataType) -> bool:
    return kind == pa.string() or pa.types.is_integer(kind) or pa.types.is_floating(kind)


def read_again(run: SavedRun, name: str, offset: int) -> pa.Table:
    """The document as the run read it. A DecantError says why it cannot be had."""
    record = next((file for file in run.manifest["inputs"] if file["name"] == name), None)
    if record is None:
        raise DecantError(f"run.json lists no input named {name}.")
    known = {key: record[key] for key in ("modified", "version") if key in record} | {"address": record["path"]}
    file = InputFile(record["path"], name, record.get("size", 1 << 30), size_known="size" in record, **known)
    shown, options = without_secrets(file.path), run.manifest["recipe"]["input"]
    if not file.remote and not os.path.isfile(file.path):  # noqa: PTH113 (it never raises)
        raise DecantError(f"The source {shown} is no longer there.")
    try:
        file.check_unchanged()
        for piece in _pieces_with(file, offset):
            for batch in read(
                piece, ReadOptions(options["dump"], options["text_column"], options.get("escapes")), ReadReport()
            ):
                offsets = np.asarray(batch[OFFSET])
                row = batch.take(np.flatnonzero(offsets == offset))
                if len(row) and (UNREADABLE not in row.column_names or row[UNREADABLE].null_count):
                    return row
                if len(offsets) and offsets[-1] >= offset:
                    break
    except DecantError as error:
        if str(error) == str(file.changed()):
            raise DecantError(f"The source {shown} has changed since the run.") from None
        raise
    raise DecantError(f"The source {shown} has no readable document at {offset:,}.")


def _pieces_with(file: InputFile, offset: int) -> Iterator[Piece]:
    """Where to look, from the least to read. What cannot be cut into pieces can only be read from its start."""
    with file.open() as source:
        source.expect(0, 0)
        split, compressed = reader_of(source).split, codec_of(source) is not None
    if split is parquet.split:
        yield Piece(file, offset, offset + 1, file.size)
        return
    if file.ranges and (split is warc_records.split or (split is jsonl.split and not compressed)):
        yield Piece(file, offset, offset + _USUAL_RECORD_BYTES, file.size)
    yield whole(file)
