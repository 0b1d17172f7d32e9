"""Work files: numbered Arrow tables, each with a checksum, and an index at the end to reach any one of them.

Layout: the blocks; a row of (start, length, rows, checksum) per block; the count of blocks and the index's checksum.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from decant.errors import DecantError
from decant.formats.atomic import committed
from decant.formats.storage import is_local, without_secrets

_WORD = np.dtype("<u8")
_ENTRY_BYTES = 4 * _WORD.itemsize
_TRAILER_BYTES = 2 * _WORD.itemsize
_REQUEST_BYTES = 1 << 20


class DamagedFileError(DecantError):
    """A file that Decant wrote is missing or no longer what was written."""

    def __str__(self) -> str:
        return f"{without_secrets(str(self.args[0]))} is damaged or missing."


class BlockWriter:
    def __init__(self, file: BinaryIO, compression: str | None) -> None:
        self._file = file
        self._options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
        self.index: list[tuple[int, int, int, int]] = []

    def write(self, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=self._options) as stream:
            stream.write_table(table)
        block = sink.getvalue()
        self.index.append((self._file.tell(), block.size, table.num_rows, xxh3_64_intdigest(block)))
        self._file.write(block)


@contextmanager
def write_blocks(path: Path, compression: str | None = None) -> Iterator[BlockWriter]:
    """Write a file of blocks atomically. `compression` is "lz4", "zstd" or None."""
    with committed(path) as partial, partial.open("wb") as file:
        writer = BlockWriter(file, compression)
        yield writer
        index = np.array(writer.index, _WORD).tobytes()
        file.write(index + np.array([len(writer.index), xxh3_64_intdigest(index)], _WORD).tobytes())


def _open_remote(path: Any) -> pa.NativeFile:
    """Small blocks that lie together come in one request."""
    return pa.PythonFile(path.fs.open(path.path, "rb", block_size=_REQUEST_BYTES, cache_type="bytes"), "r")


class BlockReader:
    """The blocks of one file, by number or in order. Use it in a `with`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._file = pa.OSFile(str(path)) if is_local(path) else _open_remote(path)
        except FileNotFoundError:
            raise DamagedFileError(path) from None
        if (size := self._file.size()) < _TRAILER_BYTES:
            raise DamagedFileError(path)
        count, checksum = np.frombuffer(self._file.read_at(_TRAILER_BYTES, size - _TRAILER_BYTES), _WORD).tolist()
        length = count * _ENTRY_BYTES
        index = self._read(size - _TRAILER_BYTES - length, length, checksum)
        self._index = np.frombuffer(index, _WORD).reshape(count, 4)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Iterator[pa.Table]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> pa.Table:
        start, length, _, checksum = self._index[number].tolist()
        options = pa.ipc.IpcReadOptions(use_threads=False)
        return pa.ipc.open_stream(self._read(start, length, checksum), options=options).read_all()

    @property
    def rows(self) -> np.ndarray:
        """How many rows each block has."""
        return self._index[:, 2].astype(np.int64)

    def _read(self, start: int, length: int, checksum: int) -> pa.Buffer:
        if start >= 0:
            self._file.seek(start)
            if xxh3_64_intdigest(data := self._file.read_buffer(length)) == checksum:
                return data
        self._file.close()
        raise DamagedFileError(self._path)
