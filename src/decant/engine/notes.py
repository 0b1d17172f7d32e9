"""What tasks note down for the report: sums and bounded samples that merge to the same in any order and grouping."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.engine.sink import Sink, attachments
from decant.formats.blocks import write_blocks

MIN_SAMPLE, MAX_SAMPLE = 500, 5000
INPUT_BYTES_PER_SAMPLED = 1 << 20  # between those two, so that sampling stays a small share of the work
MAX_SAMPLE_BYTES = 64 << 20
FATES_PER_SAMPLED = 10
EXAMPLES_PER_GROUP = 3
LARGEST_CLUSTERS = 10
MERGED_AT_ONCE = 256

# A `key` names a group, as its parts joined by tabs. Within one, rows are ranked by `distance`, then by `lot`, the
# hash of the document's place. A row with `cut` stands where a task or a merge left rows out.
_RANKED = {"key": pa.string(), "distance": pa.float64(), "lot": pa.uint64(), "cut": pa.bool_()}
_DOCUMENT = {"id": pa.string(), "url": pa.string(), "text": pa.string()}
SCHEMAS = {
    "sums": pa.schema({"key": pa.string(), "bin": pa.int64(), "count": pa.int64()}),
    "examples": pa.schema(_RANKED | _DOCUMENT | {"value": pa.float64(), "limit": pa.float64()}),
    "clusters": pa.schema(_RANKED | _DOCUMENT | {"value": pa.float64(), "limit": pa.float64()}),
    "texts": pa.schema(_RANKED | _DOCUMENT),
    "scores": pa.schema(_RANKED | {"value": pa.float64()}),
    "fates": pa.schema(_RANKED | dict.fromkeys(("step", "reason", "url", "language"), pa.string())),
}
_WAITING_TABLES = 256
_WAITING_BYTES = 32 << 20


@dataclass(frozen=True)
class Quota:
    """How many documents the run's sample has, and what share of the input a part is."""

    size: int
    share: float = 1.0

    @classmethod
    def for_input(cls, stored_bytes: int, part: int | None = None) -> Self:
        size = min(max(stored_bytes // INPUT_BYTES_PER_SAMPLED, MIN_SAMPLE), MAX_SAMPLE)
        return cls(size, 1.0 if part is None or not stored_bytes else part / stored_bytes)

    def rows(self, kind: str) -> int:
        """Of each group. A part keeps more than its due; if that is still too few, the sample is smaller but even."""
        if fixed := {"examples": EXAMPLES_PER_GROUP, "clusters": LARGEST_CLUSTERS}.get(kind):
            return fixed
        wanted = self.size * (FATES_PER_SAMPLED if kind == "fates" else 1)
        return min(wanted, math.ceil(1.5 * wanted * self.share) + 16)


class Notes:
    """A table of each kind in `SCHEMAS`."""

    def __init__(self, quota: Quota) -> None:
        self.quota = quota
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._waiting_bytes: dict[str, int] = defaultdict(int)

    @classmethod
    def merged(cls, quota: Quota, sinks: Iterable[Path]) -> Self:
        notes = cls(quota)
        for sink in sinks:
            for kind, table in attachments(sink, SCHEMAS):
                notes.add(kind, table)
        return notes

    def add(self, kind: str, table: pa.Table) -> None:
        self._waiting[kind].append(table)
        self._waiting_bytes[kind] += table.get_total_buffer_size()
        if len(self._waiting[kind]) > _WAITING_TABLES or self._waiting_bytes[kind] > _WAITING_BYTES:
            self._waiting[kind], self._waiting_bytes[kind] = [self.table(kind)], 0

    def table(self, kind: str) -> pa.Table:
        table = pa.concat_tables(self._waiting[kind] or [SCHEMAS[kind].empty_table()])
        if not len(table):
            return table
        return _summed(table) if kind == "sums" else _foremost(table, self.quota.rows(kind))

    def attach_to(self, sink: Sink) -> None:
        for kind in list(self._waiting):
            sink.attach(kind, self.table(kind))


def merge_notes(quota: Quota, sinks: list[Path], merged: Path) -> None:
    with write_blocks(merged, "lz4") as blocks:
        sink = Sink(blocks)
        Notes.merged(quota, sinks).attach_to(sink)
        sink.close()


def groups(table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """Of a table that `Notes.table` gave, in the order of their keys."""
    keys, codes = _coded(table)
    starts = np.searchsorted(codes, np.arange(len(keys) + 1)).tolist()
    for key, code in sorted(zip(keys.tolist(), range(len(keys)), strict=True)):
        yield key, table[starts[code] : starts[code + 1]]


def _coded(table: pa.Table) -> tuple[pa.Array, np.ndarray]:
    encoded = table["key"].combine_chunks().dictionary_encode()
    return encoded.dictionary, np.asarray(encoded.indices, np.int64)


def _summed(table: pa.Table) -> pa.Table:
    keys, codes = _coded(table)
    cells, cell_of_row = np.unique(codes << 32 | np.asarray(table["bin"]), return_inverse=True)
    counts = np.zeros(len(cells), np.int64)
    np.add.at(counts, cell_of_row, np.asarray(table["count"]))
    return pa.table([keys.take(cells >> 32), cells & 0xFFFFFFFF, counts], schema=table.schema)


def _foremost(table: pa.Table, quota: int) -> pa.Table:
    """The first rows of each group, and after them one that is marked as the cut."""
    codes, lots, cut = _coded(table)[1], np.asarray(table["lot"]), np.asarray(table["cut"])
    order = np.lexsort((~cut, lots, np.asarray(table["distance"]), codes))
    # A step may have made copies of a document.
    order = order[np.append(True, (np.diff(lots[order]) != 0) | (np.diff(codes[order]) != 0))]
    rank = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    if "text" in table.column_names:
        sizes = np.asarray(pc.binary_length(table["text"]).fill_null(0), np.int64)[order]
        quota = min(quota, int(np.searchsorted(sizes.cumsum(), MAX_SAMPLE_BYTES)))
    order, rank = order[rank <= quota], rank[rank <= quota]
    marks = pa.array(cut[order] | (rank == quota))
    return table.take(order).set_column(table.schema.get_field_index("cut"), "cut", marks)
