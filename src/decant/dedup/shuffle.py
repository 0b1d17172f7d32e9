"""The one shuffle: records leave many sources and arrive in partitions, which are ranges of a uint64 column.

A source writes one file of sorted runs, cut into small blocks whose ranges it lists last. So the partitions can be
chosen afterwards, and a reader takes only the blocks of its range. Where both runs and partitions are many, the files
are merged a level up first, so that no task reads from more than `FAN` runs unless there are fewer than `FAN` tasks.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from decant.formats.blocks import BlockReader, DamagedFileError, write_blocks
from decant.formats.piles import Pile
from decant.formats.storage import is_local

# Runs the tasks of a phase, given its name, their number and their function, and returns their results.
RunTasks = Callable[[str, int, Callable[[int], Any]], list[Any]]

FAN = 128
RUN_BYTES = 8 << 20
BLOCK_BYTES = 64 << 10
PARTITION_BYTES = 8 << 20
KERNEL_ROWS = 1 << 16  # fewer do not repay the loading of Numba
_REMOTE_SCALE = 4  # of runs and partitions, since each pair of them costs a request


@dataclass(frozen=True)
class Shuffle:
    folder: Path
    column: str

    def writer(self, source: int) -> AbstractContextManager[Callable[[pa.Table], None]]:
        """A context that gives a function to send tables with. Every source must commit one, even if empty."""
        return self._writer(self._file(0, 0, source))

    def deliver(self, sources: int, starts: Sequence[int], run: RunTasks) -> None:
        """Make partition i readable: the records from `starts[i]` up to the next start. Called from the driver."""
        runs = max(sources, self._size(sources) // (RUN_BYTES * self._scale)) if len(starts) > FAN else sources
        layout = _Layout(np.array(starts, np.uint64), sources, runs, FAN)
        with write_blocks(self.folder / "layout") as blocks:
            numbers = np.array([sources, runs, FAN, *starts], np.uint64)
            # By way of `pa.array`, the driver would import pandas if that is installed.
            column = pa.Array.from_buffers(pa.uint64(), len(numbers), [None, pa.py_buffer(numbers)])
            blocks.write(pa.Table.from_arrays([column], ["numbers"]))
        for level in range(1, layout.depth + 1):
            tasks = layout.ranges(level) * layout.files(level)
            run(f"merge {self.folder.name} {level}", tasks, partial(self._merge, level))

    def deliver_hashed(self, sources: int, run: RunTasks) -> int:
        """Deliver records whose column is a hash, in partitions of a size that fits in memory. Returns how many."""
        partitions = self._size(sources) // (PARTITION_BYTES * self._scale) + 1
        self.deliver(sources, [(number << 64) // partitions for number in range(partitions)], run)
        return partitions

    def starts(self) -> np.ndarray:
        return self._layout().starts

    def read(self, partition: int) -> Iterator[pa.Table]:
        """A partition's records, in no useful order."""
        layout = self._layout()
        level = layout.depth
        files = [self._file(level, partition // layout.width(level), n) for n in range(layout.files(level))]
        return self._read(files, *layout.bounds(partition, 1))

    def _merge(self, level: int, task: int) -> None:
        layout = self._layout()
        span, number = divmod(task, layout.files(level))
        group = range(layout.files(level - 1))[number * layout.fan : (number + 1) * layout.fan]
        first = span * layout.width(level)
        files = [self._file(level - 1, first // layout.width(level - 1), source) for source in group]
        with self._writer(self._file(level, span, number)) as send:
            for records in self._read(files, *layout.bounds(first, layout.width(level))):
                send(records)

    def _read(self, files: Sequence[Path], low: np.uint64, high: np.uint64) -> Iterator[pa.Table]:
        for file in files:
            with BlockReader(file) as blocks:
                ranges = blocks[len(blocks) - 1]
                wanted = (np.asarray(ranges["high"]) >= low) & (np.asarray(ranges["low"]) <= high)
                for number in np.flatnonzero(wanted).tolist():
                    block = blocks[number]
                    values = np.asarray(block[self.column])
                    start, stop = values.searchsorted(low), values.searchsorted(high, "right")
                    if start < stop:
                        yield block.slice(start, stop - start)

    @contextmanager
    def _writer(self, path: Path) -> Iterator[Callable[[pa.Table], None]]:
        ranges: list[tuple[int, int]] = []

        def write_run(records: pa.Table) -> None:
            records = records.take(_sorting(np.asarray(records[self.column])))
            values, rows = np.asarray(records[self.column]), max(1, BLOCK_BYTES * len(records) // records.nbytes)
            for start in range(0, len(records), rows):
                blocks.write(records[start : start + rows])
                ranges.append((values[start], values[start : start + rows][-1]))

        with write_blocks(path) as blocks:
            waiting = Pile(RUN_BYTES * self._scale)

            def send(records: pa.Table) -> None:
                if waiting.add(records):
                    write_run(waiting.take())

            yield send
            if waiting.tables:
                write_run(waiting.take())
            low, high = np.array(ranges, np.uint64).reshape(-1, 2).T
            blocks.write(pa.table({"low": low, "high": high}))

    @property
    def _scale(self) -> int:
        return 1 if is_local(self.folder) else _REMOTE_SCALE

    def _size(self, sources: int) -> int:
        return sum(_stored_bytes(self._file(0, 0, source)) for source in range(sources))

    def _layout(self) -> "_Layout":
        with BlockReader(self.folder / "layout") as blocks:
            numbers = np.asarray(blocks[0]["numbers"])
        return _Layout(numbers[3:], *numbers[:3].tolist())

    def _file(self, level: int, span: int, number: int) -> Path:
        return self.folder / f"{level}-{span}-{number}"


@dataclass(frozen=True)
class _Layout:
    """Each level cuts every range of partitions in `fan`, and merges `fan` files into one for each new range."""

    starts: np.ndarray
    sources: int
    runs: int
    fan: int

    @property
    def depth(self) -> int:
        depth = 0
        while min(self.runs, len(self.starts)) > self.fan ** (depth + 1):
            depth += 1
        return depth

    def width(self, level: int) -> int:
        """Partitions in a range."""
        return -(-len(self.starts) // self.fan**self.depth) * self.fan ** (self.depth - level)

    def ranges(self, level: int) -> int:
        return -(-len(self.starts) // self.width(level))

    def files(self, level: int) -> int:
        """Files for a range."""
        return -(-self.sources // self.fan**level)

    def bounds(self, first: int, count: int) -> tuple[np.uint64, np.uint64]:
        """The least and the greatest value of some partitions."""
        stop = int(self.starts[first + count]) if first + count < len(self.starts) else 1 << 64
        return self.starts[first], np.uint64(stop - 1)


def _sorting(values: np.ndarray) -> np.ndarray:
    if len(values) < KERNEL_ROWS:
        return np.argsort(values)
    from decant.dedup.sorting import sorting_order

    return sorting_order(values)


def _stored_bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        raise DamagedFileError(path) from None
