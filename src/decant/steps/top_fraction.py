"""Keep the documents with the highest values of a column."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import pyarrow as pa
from pydantic import Field

from decant.dedup.ranks import highest_first, shuffled
from decant.errors import UsageError
from decant.formats.atomic import committed
from decant.formats.blocks import BlockReader, write_blocks
from decant.formats.columns import DOC
from decant.steps.base import GlobalStep, Job, Outcome, Phase, RunPhase, reasons

REASONS = ("no_score", "below_top_fraction")
# A document's key is its value's rank, then a lot that breaks ties, in 16-bit digits. The cut is found digit by digit.
_VALUE_DIGITS, _KEY_DIGITS = 4, 8
_DIGIT_VALUES = 1 << 16
_MOST_READERS = 64


class TopFraction(GlobalStep):
    """Keep exactly this share of the whole input, rounded up. Ties at the cut are drawn by a fixed lot."""

    needs_text: ClassVar[bool] = False

    column: Annotated[str, Field(min_length=1)] = "score"
    """A column of numbers, from the input or from an earlier step."""
    fraction: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of documents to keep."""

    @contextmanager
    def emit(self, job: Job, task: int) -> Iterator[Callable[[pa.Table], None]]:
        with write_blocks(_values_file(job, task)) as file:
            yield lambda batch: file.write(pa.table({"value": self._values(batch), DOC: batch[DOC]}))

    def decide(self, job: Job, documents: Mapping[str, int], run: RunPhase) -> None:
        cut: list[int] = []
        left = math.ceil(Fraction(str(self.fraction)) * sum(documents.values()))
        while left and len(cut) < _KEY_DIGITS:
            counts = np.zeros(_DIGIT_VALUES, np.int64)
            count_digits = partial(_count_next_digits, job, tuple(cut))
            for digits, found in run(Phase(name=f"cut {len(cut) + 1}", tasks=_readers(job), run=count_digits)):
                counts[digits] += np.array(found, np.int64)
            if not cut and not counts[:-1].any():
                raise UsageError(f"No document has a number in the column '{self.column}', so none is at the top.")
            cut.append(int(np.searchsorted(counts.cumsum(), left)))
            left -= int(counts[: cut[-1]].sum())
            if len(cut) >= _VALUE_DIGITS and left == counts[cut[-1]]:
                break
        with committed(job.scratch / "cut.json") as path:
            path.write_text(json.dumps(cut + [_DIGIT_VALUES - 1] * (_KEY_DIGITS - len(cut))))

    def apply(self, job: Job, task: int, batches: Iterator[pa.Table]) -> Iterator[Outcome]:
        last_rank, last_lot = np.array(json.loads((job.scratch / "cut.json").read_text()), ">u2").view(">u8")
        for batch in batches:
            values = self._values(batch)
            ranks, lots = _keys(values, batch[DOC]).T
            below = (ranks > last_rank) | ((ranks == last_rank) & (lots > last_lot))
            yield Outcome(
                batch=batch,
                reason=reasons(REASONS, np.select([np.isnan(values), below], [0, 1], -1)),
                value=values,
                limit=np.full(len(batch), _value_of(last_rank)),
            )

    def _values(self, batch: pa.Table) -> np.ndarray:
        if self.column not in batch.column_names:
            return np.full(len(batch), np.nan)
        try:
            return np.asarray(batch[self.column].cast(pa.float64(), safe=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise UsageError(f"The column '{self.column}' holds {batch[self.column].type}, not numbers.") from None


def _values_file(job: Job, task: int) -> Path:
    return job.scratch / "values" / str(task)


def _readers(job: Job) -> int:
    return min(job.tasks, _MOST_READERS)


def _keys(values: np.ndarray, documents: pa.ChunkedArray) -> np.ndarray:
    return np.column_stack([highest_first(pa.array(values)), shuffled(documents, seed=0)])


def _value_of(rank: np.uint64) -> float:
    """The inverse of `highest_first`."""
    return float(np.uint64(rank if rank >> np.uint64(63) else rank ^ np.uint64(2**63 - 1)).view(np.float64))


def _count_next_digits(job: Job, prefix: tuple[int, ...], reader: int) -> tuple[list[int], list[int]]:
    """The digits that follow `prefix` in the keys that start with it, and how often each does."""
    counts = np.zeros(_DIGIT_VALUES, np.int64)
    for task in range(reader, job.tasks, _readers(job)):
        with BlockReader(_values_file(job, task)) as blocks:
            for block in blocks:
                digits = _keys(np.asarray(block["value"]), block[DOC]).astype(">u8").view(">u2")
                np.add.at(counts, digits[(digits[:, : len(prefix)] == prefix).all(axis=1), len(prefix)], 1)
    return np.flatnonzero(counts).tolist(), counts[counts > 0].tolist()
