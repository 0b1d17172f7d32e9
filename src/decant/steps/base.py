"""What a step is: frozen options, and either a function of one batch or phases over the whole corpus."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

# For each model or list, where it came from and its digest: {"model": {"source": ..., "sha256": ...}}.
Provenance = dict[str, dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A step's answer. Every array has one entry per row of the batch it was given, in the same order."""

    batch: pa.Table  # with the step's edits and added columns; no row is dropped here
    reason: pa.Array | None = None  # why the row is removed, or null to keep it
    value: np.ndarray | None = None  # what was measured, NaN if nothing
    limit: np.ndarray | None = None  # what it was compared with, NaN if nothing
    duplicate_of: pa.Array | None = None  # the survivor's id
    copies: np.ndarray | None = None  # how many times a kept row is written, 1 or more
    counts: Mapping[str, int] = field(default_factory=dict)  # summed into the run's summary, as {"emails masked": 3}
    # For the report, from what the step has already computed:
    measures: Mapping[str, tuple[np.ndarray, Any]] = field(default_factory=dict)  # by reason: values, and the limit(s)
    cluster_size: np.ndarray | None = None  # of the cluster of duplicates that the row survives, else 0


def reasons(names: Sequence[str], codes: np.ndarray) -> pa.Array:
    """A `reason` column from indexes into `names`, where a negative one keeps the row."""
    return _null_and(*names).take(pa.array(np.maximum(codes, -1) + 1))


@lru_cache(maxsize=1 << 8)
def _null_and(*names: str) -> pa.Array:
    return pa.array([None, *names], pa.string())


class Step(BaseModel):
    """Fields are the step's options, and their docstrings its help. Steps are pickled to reach the workers."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    needs_text: ClassVar[bool] = True

    def embedded(self) -> Self:
        """This step with what ships in the package in place of published defaults. The user's own paths stay."""
        return self

    def expand(self, name: str) -> dict[str, "Step"]:
        """What runs for this step, by name: itself, or several steps, as when it scores and then selects."""
        return {name: self}

    def columns_set(self) -> dict[str, pa.DataType]:
        """The columns that the step adds or fills, so that a `--where` on one of them comes after it."""
        return {}

    def slowness(self) -> int:
        """Roughly how many times slower than an ordinary recipe the step is. Tasks shrink by it, to fill the cores."""
        return 1

    def prepare(self) -> Provenance:
        """Download, compile and check what the step needs. Called once, before any work; workers only load."""
        return {}


class LocalStep(Step):
    """Decides on each document from that document alone."""

    def gpus(self) -> int:
        """How many GPUs the step would use here. If any, it gets a stage whose workers each see exactly one."""
        return 0

    def apply(self, batch: pa.Table) -> Outcome:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Job:
    """Where a global step works."""

    scratch: Path  # the step's own folder, deleted when the run ends
    artifacts: Path  # the step's own folder in the output, for what outlives the run; the step creates it if needed
    tasks: int  # documents reach the step in this many tasks, numbered in the order of the input


@dataclass(frozen=True, kw_only=True)
class Phase:
    """Tasks that may run in parallel. Each is idempotent, commits its files atomically and returns small JSON."""

    name: str  # unique within the step; shown in the progress bar
    tasks: int
    run: Callable[[int], Any]  # pickled


# Runs a phase, or skips what an interrupted run has done of it, and returns each task's result.
RunPhase = Callable[[Phase], list[Any]]


class GlobalStep(Step):
    """Decides after seeing every document. `emit` and `apply` get the same batches, with the `DOC` column."""

    def emit(self, job: Job, task: int) -> AbstractContextManager[Callable[[pa.Table], None]]:
        """A function that takes a task's batches in order; leaving the context commits their records."""
        raise NotImplementedError

    def decide(self, job: Job, documents: Mapping[str, int], run: RunPhase) -> None:
        """Run the phases between `emit` and `apply`, from the driver. `documents` counts those of each dump."""
        raise NotImplementedError

    def apply(self, job: Job, task: int, batches: Iterator[pa.Table]) -> Iterator[Outcome]:
        """One outcome for each of a task's batches, yielded before the next batch is taken."""
        raise NotImplementedError
