"""Beside each Parquet file of an output, an index from ids and URLs to rows, of which a search reads one block.

Its blocks: for `data/`, each row's place in the input; then the buckets, by the first bits of the hash, each entry a
hash with the row's number in its last bits; then a header.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from decant.formats.blocks import BlockReader, BlockWriter
from decant.formats.columns import INTERNAL
from decant.formats.piles import Pile

FORMAT_VERSION = 1
FOLDER = "_inspect"  # of all that a run keeps for looking into it; no step can have this name
KEYS = ("id", "url")
SOURCE_FILE, SOURCE_OFFSET = INTERNAL + "source_file", INTERNAL + "source_offset"
_BUCKET_ENTRIES = 8192
_PLACES_BYTES = 1 << 20


def index_path(root: Path, part: str) -> Path:
    """`part` is relative to the root, as in `data/default/part-00000.parquet`."""
    return root / FOLDER / "index" / str(PurePosixPath(part).with_suffix(".index"))


def loosened(names: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """Without what people leave out or add when they type a URL or an id."""
    names = pc.ascii_lower(names)
    for start in ("https://", "http://", "www."):  # several times as fast as one regular expression
        names = pc.replace_substring(names, start, "")
    return pc.ascii_trim(names, "<>/ ")


def indexing(tables: Iterable[pa.Table], blocks: BlockWriter) -> Iterator[pa.Table]:
    """Hands the tables on, and writes their index."""
    hashes: list[np.ndarray] = []
    rows: list[np.ndarray] = []
    places, count = Pile(_PLACES_BYTES), 0
    for table in tables:
        for key in KEYS:
            names = table[key].cast(pa.string())
            hashes.append(_hashes(names.drop_null()))
            rows.append(count + np.flatnonzero(np.asarray(names.is_valid())).astype(np.uint32))
        count += len(table)
        if SOURCE_FILE in table.column_names and places.add(table.select([SOURCE_FILE, SOURCE_OFFSET])):
            blocks.write(places.take())
        yield table
    if places.tables:
        blocks.write(places.take())
    _write_buckets(blocks, hashes, rows, count.bit_length())


def find_rows(path: Path, name: str) -> np.ndarray | None:
    """The rows that may have this id or URL, ascending; None if the index is of another format."""
    with BlockReader(path) as blocks:
        header = blocks[len(blocks) - 1].to_pylist()[0]
        if header["format_version"] != FORMAT_VERSION:
            return None
        wanted, row_bits = int(_hashes(pa.array([name]))[0]), header["row_bits"]
        entries = np.asarray(blocks[header["first_bucket"] + (wanted >> (64 - header["bucket_bits"]))]["entry"])
    return np.unique(entries[entries >> row_bits == wanted >> row_bits] & ((1 << row_bits) - 1)).astype(np.int64)


def find_place(path: Path, row: int) -> tuple[str, int]:
    """The input file and the offset of a row of `data/`."""
    with BlockReader(path) as blocks:
        ends = blocks.rows.cumsum()
        number = int(np.searchsorted(ends, row, "right"))
        block, at = blocks[number], int(row - ends[number] + blocks.rows[number])
    return block[SOURCE_FILE][at].as_py(), block[SOURCE_OFFSET][at].as_py()


def _hashes(names: pa.ChunkedArray | pa.Array) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, loosened(names).cast(pa.binary()).to_pylist()), np.uint64, len(names))


def _write_buckets(blocks: BlockWriter, hashes: list[np.ndarray], rows: list[np.ndarray], row_bits: int) -> None:
    for part, numbers in zip(hashes, rows, strict=True):
        part[:] = part >> row_bits << row_bits | numbers
    entries = np.concatenate([np.zeros(0, np.uint64), *hashes])
    entries.sort()
    first, bucket_bits = len(blocks.index), (len(entries) // _BUCKET_ENTRIES).bit_length()
    starts = np.array([bucket << (64 - bucket_bits) for bucket in range(1, 1 << bucket_bits)], np.uint64)
    for bucket in np.split(entries, np.searchsorted(entries, starts)):
        blocks.write(pa.table({"entry": bucket}))
    header = {"format_version": FORMAT_VERSION, "first_bucket": first, "bucket_bits": bucket_bits, "row_bits": row_bits}
    blocks.write(pa.Table.from_pylist([header]))
