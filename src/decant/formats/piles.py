"""Joining small tables into ones worth a write."""

from collections.abc import Iterable, Iterator

import pyarrow as pa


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


def gathered(tables: Iterable[pa.Table], capacity: int) -> Iterator[pa.Table]:
    """Small tables joined into ones of about `capacity` bytes."""
    pile = Pile(capacity)
    for table in tables:
        if pile.add(table):
            yield pile.take()
    if pile.tables:
        yield pile.take()
