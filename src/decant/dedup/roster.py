"""A task's roster: a row for each of its documents, and at the end a summary of each dump."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from decant.formats.blocks import BlockReader, write_blocks

GROUP_DOCUMENTS = 1 << 19
_SUMMARY = pa.schema({"dump": pa.string(), "documents": pa.int64(), "digest": pa.uint64()})


@contextmanager
def write_roster(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    totals = _Totals()

    def add(rows: pa.Table) -> None:
        blocks.write(rows)
        dumps = rows["dump"].combine_chunks().dictionary_encode()
        digests = np.zeros(len(dumps.dictionary), np.uint64)
        np.add.at(digests, np.asarray(dumps.indices), np.asarray(rows["fingerprint"]))
        totals.add(zip(dumps.dictionary.tolist(), np.bincount(dumps.indices).tolist(), digests.tolist(), strict=True))

    with write_blocks(path) as blocks:
        yield add
        blocks.write(pa.Table.from_pylist([{"dump": dump} | sums for dump, sums in totals.dumps.items()], _SUMMARY))


def read_roster(path: Path) -> Iterator[pa.Table]:
    with BlockReader(path) as blocks:
        for number in range(len(blocks) - 1):
            yield blocks[number]


@dataclass(frozen=True)
class Census:
    """What the rosters of some tasks hold, for planning."""

    counts: list[int]  # of documents, for each task
    dumps: dict[str, dict[str, Any]]  # for each dump, its documents and the sum of their fingerprints
    fresh_starts: list[int]  # the tasks before which every dump seen so far has ended

    @classmethod
    def take(cls, paths: Iterable[Path]) -> "Census":
        totals, counts, task_dumps = _Totals(), [], []
        last_task: dict[str, int] = {}
        for task, path in enumerate(paths):
            with BlockReader(path) as blocks:
                summary = blocks[len(blocks) - 1].to_pydict()
            totals.add(zip(*summary.values(), strict=True))
            counts.append(sum(summary["documents"]))
            task_dumps.append(summary["dump"])
            last_task |= dict.fromkeys(summary["dump"], task)
        reach = accumulate((max(map(last_task.__getitem__, dumps), default=0) for dumps in task_dumps), max, initial=-1)
        starts = [
            task for task, furthest in zip(range(len(counts)), reach, strict=False) if furthest < task and counts[task]
        ]
        return cls(counts, dict(totals.dumps), starts)


def grouped(counts: Sequence[int], starts: Iterable[int]) -> list[range]:
    """Ranges of tasks that each hold enough documents for a phase's task, cut only at `starts`."""
    before, cuts = list(accumulate(counts, initial=0)), [0]
    for start in starts:
        if before[start] - before[cuts[-1]] >= GROUP_DOCUMENTS:
            cuts.append(start)
    return list(map(range, cuts, [*cuts[1:], len(counts)]))


class _Totals:
    def __init__(self) -> None:
        self.dumps: dict[str, dict[str, int]] = defaultdict(lambda: {"documents": 0, "digest": 0})

    def add(self, rows: Iterable[tuple[Any, ...]]) -> None:
        for dump, documents, digest in rows:
            self.dumps[dump]["documents"] += documents
            self.dumps[dump]["digest"] = (self.dumps[dump]["digest"] + digest) % 2**64
