"""A corpus's drawn documents in shuffled order, read by the position of their first token, and mixed with others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from decant.dedup.shuffle import RunTasks, Shuffle
from decant.engine.plan import WANTED_TASKS
from decant.formats.token_files import Documents
from decant.text.column import buffers
from decant.tokenizing.drawing import KEY, TOKENS, Draw, token_lengths

TOKENS_AT_ONCE = 4 << 20  # in the partitions of all the streams of a mix together
_WINDOWS_PER_PARTITION = 8
_PARTITIONS_PER_TASK = 16
_LEAST_SHARE = 1 / 16  # smaller partitions would be mostly their neighbours' blocks
_START = "start"


@dataclass(frozen=True)
class Stream:
    shuffle: Shuffle
    dtype: np.dtype
    edges: np.ndarray  # the position at which each partition starts, and then the end

    @classmethod
    def deliver(cls, drawn: Draw, dtype: np.dtype, share: float, run: RunTasks) -> Self:
        """`share` is this stream's part of the mix, and so of the memory."""
        count = int(drawn.tokens / (TOKENS_AT_ONCE * max(share, _LEAST_SHARE))) + 1
        drawn.shuffle.deliver(drawn.writers, [drawn.bound * number // count for number in range(count)], run)
        tasks = min(count // _PARTITIONS_PER_TASK + 1, WANTED_TASKS)
        counted = run("count", tasks, partial(_count_tokens, drawn.shuffle, dtype, count, tasks))
        return cls(drawn.shuffle, dtype, np.cumsum([0, *(tokens for part in counted for tokens in part)]))

    @property
    def tokens(self) -> int:
        return int(self.edges[-1])

    def boundary(self, position: int) -> int:
        """The first place between two documents that is not before the position."""
        if not 0 < position < self.tokens:
            return min(position, self.tokens)
        partition = self._partition_at(position)
        starts = np.append(self._documents(partition)[-1], self.edges[partition + 1])
        return int(starts[starts.searchsorted(position)])

    def read(self, cuts: Sequence[int]) -> Iterator[list[pa.Table]]:
        """For each two neighbouring positions, the documents that start from the one to before the other."""
        held = -1
        for start, stop in pairwise(cuts):
            parts = []
            for partition in range(self._partition_at(start), self._partition_at(stop - 1) + 1) if start < stop else ():
                if self.edges[partition] == self.edges[partition + 1]:
                    continue
                if partition != held:
                    records = pa.table({})  # let go before the next are read
                    held, (records, order, starts) = partition, self._documents(partition)
                due = slice(*starts.searchsorted([start, stop]))
                if due.start < due.stop:
                    parts.append(records.take(order[due]).append_column(_START, pa.array(starts[due])))
            yield parts

    def _partition_at(self, position: int) -> int:
        return int(self.edges.searchsorted(position, "right")) - 1

    def _documents(self, partition: int) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """The records as they were read, their order by key, and the position at which each of that order starts."""
        records = pa.concat_tables(self.shuffle.read(partition)).combine_chunks()
        order = np.argsort(np.asarray(records[KEY]), kind="stable")
        lengths = token_lengths(records, self.dtype)[order]
        return records, order, self.edges[partition] + np.cumsum(lengths) - lengths


class Stretch(NamedTuple):
    """The documents of a stream that start from one position to before another."""

    stream: Stream
    start: int
    stop: int

    @property
    def tokens(self) -> int:
        return self.stop - self.start

    def cuts(self, parts: int) -> list[int]:
        return [self.start + self.tokens * part // parts for part in range(parts + 1)]

    def part(self, number: int, parts: int) -> "Stretch":
        return Stretch(self.stream, *self.cuts(parts)[number : number + 2])


def interleave(stretches: Sequence[Stretch]) -> Iterator[Documents]:
    """Each stretch's documents are spread evenly, so that any long run of tokens has the proportions of the whole."""
    dtype = stretches[0].stream.dtype
    windows = sum(stretch.tokens for stretch in stretches) * _WINDOWS_PER_PARTITION // TOKENS_AT_ONCE + 1
    for window in zip(*(stretch.stream.read(stretch.cuts(windows)) for stretch in stretches), strict=True):
        parts = [(stretch, part) for stretch, tables in zip(stretches, window, strict=True) for part in tables]
        documents = [part[TOKENS].chunk(0) for _, part in parts]
        if len(stretches) > 1 and parts:
            along = [(np.asarray(part[_START]) - stretch.start) / stretch.tokens for stretch, part in parts]
            documents = [pa.concat_arrays(documents).take(np.argsort(np.concatenate(along), kind="stable"))]
        for data, offsets in map(buffers, documents):
            yield data.view(dtype), np.diff(offsets) // dtype.itemsize


def _count_tokens(shuffle: Shuffle, dtype: np.dtype, partitions: int, tasks: int, task: int) -> list[int]:
    return [
        sum(int(token_lengths(records, dtype).sum()) for records in shuffle.read(partition))
        for partition in range(partitions * task // tasks, partitions * (task + 1) // tasks)
    ]
