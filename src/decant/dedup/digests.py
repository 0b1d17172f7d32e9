"""Hashes of whole strings."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from decant.text.column import Column, buffers

Selection = np.ndarray | slice

_ALL = slice(None)


def digests(column: Column) -> np.ndarray:
    """XXH3-128 of each string, as a row of its high and its low half."""
    return np.frombuffer(b"".join(map(xxh3_128_digest, _rows(column))), ">u8").astype(np.uint64).reshape(-1, 2)


def fingerprints(batch: pa.Table, rows: Selection = _ALL) -> np.ndarray:
    """What tells a document from any other that might have taken its row."""
    seeds = map(xxh3_64_intdigest, _rows(batch["id"], rows))
    return np.fromiter(map(xxh3_64_intdigest, _rows(batch["text"], rows), seeds), np.uint64)


def name_hashes(column: Column) -> np.ndarray:
    """A hash of each string of a column with few distinct ones."""
    encoded = (column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column).dictionary_encode()
    return digests(encoded.dictionary)[:, 0][np.asarray(encoded.indices)]


def _rows(column: Column, rows: Selection = _ALL) -> Iterator[memoryview]:
    data, offsets = buffers(column)
    return map(data.data.__getitem__, map(slice, offsets[:-1][rows].tolist(), offsets[1:][rows].tolist()))
