"""Records sent back to the task that they concern, read in step with its documents or lines.

They are addressed by their column `item`: task << 32 | the item's number within the task.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from decant.dedup.shuffle import RunTasks, Shuffle
from decant.errors import DecantError

PARTITION_ITEMS = 1 << 20


def deliver_to_tasks(shuffle: Shuffle, sources: int, counts: Sequence[int], run: RunTasks) -> None:
    """`counts` says how many items each task has."""
    starts = [task << 32 | at for task, count in enumerate(counts) for at in range(0, count or 1, PARTITION_ITEMS)]
    shuffle.deliver(sources, starts, run)


class Inbox:
    def __init__(self, shuffle: Shuffle, task: int, schema: pa.Schema) -> None:
        self._shuffle, self._starts = shuffle, shuffle.starts()
        self._next = task << 32
        self._partition, self._last = self._starts.searchsorted(np.array([task, task + 1], np.uint64) << np.uint64(32))
        self._waiting = schema.empty_table()

    def take(self, count: int) -> tuple[np.ndarray, pa.Table]:
        """The records for the next `count` items, and which of those items each is for."""
        first, self._next = self._next, self._next + count
        while self._partition < self._last and self._starts[self._partition] < self._next:
            self._load()
        items = np.asarray(self._waiting["item"])
        due = items.searchsorted(np.uint64(self._next))
        records, self._waiting = self._waiting.slice(0, due), self._waiting.slice(due)
        return (items[:due] - np.uint64(first)).astype(np.int64), records

    def close(self) -> None:
        while self._partition < self._last:
            self._load()
        if len(self._waiting):
            raise stale_decisions()

    def _load(self) -> None:
        records = pa.concat_tables([self._waiting, *self._shuffle.read(int(self._partition))])
        self._waiting = records.take(np.argsort(np.asarray(records["item"]), kind="stable")).combine_chunks()
        self._partition += 1


def stale_decisions() -> DecantError:
    return DecantError(
        "The documents are no longer those that deduplication decided on. Add --overwrite to start the run afresh."
    )
