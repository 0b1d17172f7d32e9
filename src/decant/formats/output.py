"""Writes tables as numbered Parquet files in folders, in bounded memory and with one file open at a time."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_hexdigest

from decant.formats.atomic import committed
from decant.formats.columns import CHARSET, FINEWEB_SCHEMA, HTML, INTERNAL, with_column, without
from decant.formats.schemas import conform, unify

PART_NAME = re.compile(r"\d+(_\d+)+\.parquet")
BUFFER_BYTES = 64 << 20
ROW_GROUP_BYTES = 8 << 20
_REPETITIVE_COLUMNS = ("dump", "date", "file_path", "language", "step", "reason", "limit", "source_file")


def safe_folder(name: str) -> str:
    """One harmless path component for any string; different strings get different ones."""
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", name)[:80].strip("._-")
    return name if safe and safe == name else f"{safe or 'dump'}-{xxh3_64_hexdigest(name.encode())[:12]}"


def publishable(batch: pa.Table) -> pa.Table:
    """FineWeb's nine columns, then the others. Pages that were not extracted stay readable as input."""
    for internal, public in ((HTML, "html"), (CHARSET, "html_charset")):
        if internal in batch.column_names:
            batch = with_column(batch, public, batch[internal])
    batch = without(batch, INTERNAL)
    present = set(batch.column_names)
    nine = {
        field.name: batch[field.name].cast(field.type) if field.name in present else pa.nulls(len(batch), field.type)
        for field in FINEWEB_SCHEMA
    }
    return pa.table(nine | {name: batch[name] for name in batch.column_names if name not in nine})


def write_parquet(table: pa.Table, path: Path) -> None:
    repetitive = [name for name in _REPETITIVE_COLUMNS if name in table.column_names]
    with committed(path) as partial:
        pq.write_table(
            table,
            partial,
            row_group_size=max(1, table.num_rows * ROW_GROUP_BYTES // max(table.nbytes, ROW_GROUP_BYTES)),
            compression="zstd",
            compression_level=1,
            use_dictionary=repetitive,
            write_statistics=[name for name in table.column_names if name not in ("text", "html")],
        )


def rewrite_parquet(path: Path, schema: pa.Schema) -> None:
    with pq.ParquetFile(path) as file:
        table = file.read(use_threads=False)
    write_parquet(conform(table, schema), path)


class PartWriter:
    """Files are `root/<folder>/<stem>_<number>.parquet`, the same for the same rows, so a retry replaces them."""

    def __init__(self, root: Path, stem: str) -> None:
        self._root, self._stem = root, stem
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._waiting_bytes = 0
        self.written: dict[Path, pa.Schema] = {}

    def write(self, table: pa.Table, folders: list[str], folder_of_row: np.ndarray) -> None:
        if len(folders) > 1:
            table = table.take(np.argsort(folder_of_row, kind="stable"))
        start = 0
        for folder, count in zip(folders, np.bincount(folder_of_row, minlength=len(folders)).tolist(), strict=True):
            if count:
                self._waiting[folder].append(table.slice(start, count))
            start += count
        self._waiting_bytes += table.nbytes
        if self._waiting_bytes >= BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        for folder, tables in self._waiting.items():
            schema = unify(table.schema for table in tables)
            path = self._root / folder / f"{self._stem}_{len(self.written):05d}.parquet"
            write_parquet(pa.concat_tables(conform(table, schema) for table in tables), path)
            self.written[path] = schema
        self._waiting.clear()
        self._waiting_bytes = 0
