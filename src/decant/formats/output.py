"""The Parquet files of an output: their columns, folders and encoding."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_hexdigest

from decant.formats.atomic import committed
from decant.formats.columns import CHARSET, FINEWEB_SCHEMA, HTML, INTERNAL, with_column, without
from decant.formats.piles import gathered
from decant.formats.schemas import conform

PART_NAME = re.compile(r"part-\d{5,}\.parquet")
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


def write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    """One file, in the memory of one row group."""
    options = {
        "compression": "zstd",
        "compression_level": 1,
        "use_dictionary": [name for name in _REPETITIVE_COLUMNS if name in schema.names],
        "write_statistics": [name for name in schema.names if name not in ("text", "html")],
    }
    with committed(path) as partial, pq.ParquetWriter(partial, schema, **options) as writer:
        for group in gathered((conform(table, schema) for table in tables), ROW_GROUP_BYTES):
            writer.write_table(group)
