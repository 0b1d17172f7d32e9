"""Runs a plan's stages and phases in order, skipping the tasks that an earlier attempt finished."""

import base64
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from decant.engine.outcomes import LEDGER_SCHEMA
from decant.engine.plan import Stage, plan_stages
from decant.engine.pool import LocalPool
from decant.engine.summary import WRITE, StepSummary, Summary
from decant.engine.task import StageTask
from decant.engine.workspace import Workspace
from decant.errors import DecantError
from decant.formats.columns import FINEWEB_SCHEMA
from decant.formats.inputs import Piece
from decant.formats.output import rewrite_parquet, write_parquet
from decant.formats.schemas import unify
from decant.recipes.recipe import READ, Recipe
from decant.steps.base import Phase


class Progress:
    """Hears how a run advances. This one says nothing."""

    def start(self, title: str, total: int, done: int, unit: str) -> None:
        """A stage or phase begins, of which an earlier attempt has `done` some. `unit` is "bytes" or "tasks"."""

    def advance(self, amount: int) -> None:
        """A task has ended."""


class Driver:
    def __init__(
        self,
        recipe: Recipe,
        tasks: Sequence[tuple[Piece, ...]],
        workspace: Workspace,
        keep_removed: frozenset[str],
        pool: LocalPool,
        progress: Progress,
    ) -> None:
        self._recipe, self._tasks, self._workspace = recipe, tasks, workspace
        self._keep_removed, self._pool, self._progress = keep_removed, pool, progress
        self._summary = Summary(steps={name: StepSummary() for name in (READ, *recipe.steps, WRITE)})
        self._schemas: dict[Path, pa.Schema] = {}

    def run(self) -> Summary:
        for stage in plan_stages(self._recipe.steps):
            dumps = self._run_stage(stage)
            if stage.emits:
                name, step = stage.emits
                step.decide(self._workspace.job(name), dumps, partial(self._run_phase, name))
        summary = self._summary
        if summary.steps[READ].documents + summary.added != summary.kept + summary.removed:
            raise DecantError(
                f"The counts do not add up: {summary.steps[READ].documents} documents were read and "
                f"{summary.added} added, but {summary.kept} kept and {summary.removed} removed. This is a bug."
            )
        self._bring_to_one_schema()
        return summary

    def _run_stage(self, stage: Stage) -> Counter[str]:
        def task(number: int) -> StageTask:
            return StageTask(
                recipe=self._recipe,
                stage=stage,
                workspace=self._workspace,
                keep_removed=self._keep_removed,
                number=number,
                pieces=self._tasks[number],
            )

        sizes = [sum(piece.size for piece in pieces) for pieces in self._tasks]
        dumps: Counter[str] = Counter()
        for result in self._run_journaled(f"{stage.number}", stage.title, task, sizes, "bytes"):
            self._summary.add(result["summary"])
            dumps.update(result["dumps"])
            self._schemas |= {Path(path): _decode_schema(schema) for path, schema in result["schemas"].items()}
        return dumps

    def _run_phase(self, step: str, phase: Phase) -> list[Any]:
        def task(number: int) -> Callable[[], Any]:
            return partial(_timed, phase.run, number)

        results = []
        for entry in self._run_journaled(f"{step}/{phase.name}", f"{step}: {phase.name}", task, [1] * phase.tasks):
            self._summary.steps[step].cpu_seconds += entry["cpu_seconds"]
            results.append(entry["result"])
        return results

    def _run_journaled(
        self, key: str, title: str, task: Callable[[int], Callable[[], Any]], sizes: list[int], unit: str = "tasks"
    ) -> Iterator[Any]:
        entries = [self._workspace.entry(key, number) for number in range(len(sizes))]
        left = {n: partial(entry.record, task(n)) for n, entry in enumerate(entries) if not entry.is_done()}
        self._progress.start(title, sum(sizes), sum(sizes) - sum(sizes[number] for number in left), unit)
        for number in self._pool.run(left):
            self._progress.advance(sizes[number])
        return (entry.result() for entry in entries)

    def _bring_to_one_schema(self) -> None:
        schema = unify(dict.fromkeys([FINEWEB_SCHEMA, *self._schemas.values()]))
        if stale := [path for path, own in self._schemas.items() if own != schema]:
            self._progress.start("one schema", len(stale), 0, "tasks")
            for _ in self._pool.run({n: partial(rewrite_parquet, path, schema) for n, path in enumerate(stale)}):
                self._progress.advance(1)
        # Readers fail on a folder with no file, so an empty table gets one.
        ledger_schema = LEDGER_SCHEMA.append(FINEWEB_SCHEMA.field("text")) if self._keep_removed else LEDGER_SCHEMA
        for name, rows, empty in (
            ("data", self._summary.kept, schema),
            ("removed", self._summary.removed, ledger_schema),
        ):
            if not rows:
                write_parquet(empty.empty_table(), self._workspace.staging / name / "default" / "00000_00000.parquet")


def _timed(run: Callable[[int], Any], number: int) -> dict[str, Any]:
    clock = StepSummary()
    with clock.timed():
        result = run(number)
    return {"result": result, "cpu_seconds": clock.cpu_seconds}


@cache
def _decode_schema(encoded: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
