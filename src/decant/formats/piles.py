"""Joining small tables into ones worth a write."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

STEP_BYTES = 1 << 20  # enough that the cost of a call is lost in that of the data


class Pile:
    def __init__(self, capacity: int) -> None:
        self.tables: list[pa.Table] = []
        self._capacity, self._bytes = capacity, 0

    def add(self, table: pa.Table) -> bool:
        """Whether the pile is now full."""
        if len(table):
            self.tables.append(table)
            self._bytes += table.get_total_buffer_size()
        return self._bytes >= self._capacity

    def take(self) -> pa.Table:
        tables, self.tables, self._bytes = self.tables, [], 0
        return pa.concat_tables(tables).combine_chunks()


def in_steps(table: pa.Table) -> Iterator[pa.Table]:
    """Slices for work that makes several copies."""
    rows = len(table) * STEP_BYTES // (table.nbytes + 1) + 1
    return (table[start : start + rows] for start in range(0, len(table), rows))


def gathered(tables: Iterable[pa.Table], capacity: int) -> Iterator[pa.Table]:
    """Small tables joined into ones of about `capacity` bytes."""
    pile = Pile(capacity)
    for table in tables:
        if pile.add(table):
            yield pile.take()
    if pile.tables:
        yield pile.take()
