"""Runs a plan's stages and phases in order, skipping the tasks that an earlier attempt finished."""

import base64
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import call
from pathlib import Path
from typing import Any

import pyarrow as pa

from decant.engine.board import Board
from decant.engine.executors.base import Assignment, Executor
from decant.engine.executors.trail import Trail
from decant.engine.findings import write_findings
from decant.engine.journal import Journal, forget_writer
from decant.engine.notes import MERGED_AT_ONCE, Quota, merge_notes
from decant.engine.observer import Sampling
from decant.engine.outcomes import LEDGER_SCHEMA
from decant.engine.plan import MIN_TASK_BYTES, Task, is_long_stream, plan_stages, plan_tasks, task_bytes
from decant.engine.progress import Progress
from decant.engine.sink import OutputFile, plan_files, write_files
from decant.engine.source import spool_stream
from decant.engine.summary import WRITE, StepSummary, Summary
from decant.engine.task import StageWork
from decant.errors import DecantError, UsageError
from decant.formats.blocks import DamagedFileError
from decant.formats.columns import FINEWEB_SCHEMA
from decant.formats.inputs import InputFile
from decant.formats.schemas import unify
from decant.recipes.recipe import READ, Recipe
from decant.steps.base import GlobalStep, Job, Phase, Provenance

# Toward a budget of tokens, a round reads at most this many times the files of the one before.
MAX_GROWTH = 64


@dataclass(kw_only=True)
class Account:
    """What a pass over some files has come to."""

    files: Sequence[InputFile]
    summary: Summary
    tokens: int = 0
    schemas: dict[str, None] = field(default_factory=dict)  # of the kept documents, encoded, each once
    sinks: dict[str, list[tuple[Path, int]]] = field(default_factory=lambda: defaultdict(list))  # by output folder
    notes: list[Path] = field(default_factory=list)  # the sinks of all tasks, for the notes attached to them


@dataclass(frozen=True, kw_only=True)
class Driver:
    recipe: Recipe
    resources: dict[str, Provenance]
    keep_removed: frozenset[str]
    work: Path  # deleted at the end: it holds text from before PII masking
    staging: Path  # becomes the output at the end
    executor: Executor
    progress: Progress

    @cached_property
    def _board(self) -> Board:
        return Board(self.work)

    def run(self, files: Sequence[InputFile]) -> Account:
        recomputed = set()
        while True:
            try:
                budget = self.recipe.input.tokens
                account = self._until_budget(files, budget) if budget else self._all_at_once(files)
                _check_nothing_vanished(account.summary)
                self._write(account)
                return account
            except DamagedFileError as error:
                if error.args[0] in recomputed or not forget_writer(error.args[0]):
                    raise DecantError(f"{error} Add --overwrite to start the run afresh.") from None
                recomputed.add(error.args[0])

    def _all_at_once(self, files: Sequence[InputFile]) -> Account:
        account, target = self._new_account(files), task_bytes(files)
        tasks = self._with_streams_spooled(plan_tasks(files, target), target, account.summary)
        return self._through_stages(tasks, self.work, account)

    def _until_budget(self, files: Sequence[InputFile], budget: int) -> Account:
        """Rounds over more and more files. Each keeps the first stage's work, and repeats what dedup makes stale."""
        tasks: list[Task] = []
        planned, count = 0, 1
        while True:
            tasks += [task for file in files[planned:count] for task in plan_tasks([file], MIN_TASK_BYTES)]
            account = self._through_stages(tasks, self.work / f"files-{count}", self._new_account(files[:count]))
            if account.tokens >= budget or count == len(files):
                return account
            if account.summary.kept and not account.tokens:
                raise UsageError("--tokens needs a token_count: let that step run, or give input with that column.")
            growth = min(budget / account.tokens, MAX_GROWTH) if account.tokens else 2
            planned, count = count, min(math.ceil(count * growth), len(files))

    def _new_account(self, files: Sequence[InputFile]) -> Account:
        steps = {name: StepSummary() for name in (READ, *self.recipe.steps, WRITE)}
        return Account(files=files, summary=Summary(steps=steps))

    def _with_streams_spooled(self, tasks: list[Task], target: int, summary: Summary) -> list[Task]:
        streams = [task for task in tasks if is_long_stream(task, target)]
        journal = Journal(self.work / "streams")
        spool = partial(spool_stream, self.recipe.input.reading(), journal, 2 * target)
        parts = {}
        results = self._run(journal, "decompress", spool, streams, [task.size for task in streams])
        for number, (task, result) in enumerate(zip(streams, results, strict=True)):
            summary.add(result["summary"])
            files = [journal.documents(number, part) for part in range(result["parts"])]
            parts[task] = [Task(task.pieces, task.size // len(files), file) for file in files]
        return [part for task in tasks for part in parts.get(task, [task])] or [Task((), 0)]

    def _through_stages(self, tasks: Sequence[Task], folder: Path, account: Account) -> Account:
        jobs = {
            name: Job(scratch=folder / "steps" / name, artifacts=self.staging / name, tasks=len(tasks))
            for name, step in self.recipe.steps.items()
            if isinstance(step, GlobalStep)
        }
        previous, sizes = None, [task.size for task in tasks]
        stages = plan_stages(self.recipe.steps, growing=bool(self.recipe.input.tokens))
        self._board.expected = [*(stage.title for stage in stages), WRITE]
        for stage in stages:
            journal = Journal((folder if stage.number else self.work) / f"stage-{stage.number}")
            work = StageWork(
                recipe=self.recipe,
                stage=stage,
                journal=journal,
                previous=previous,
                jobs=jobs,
                keep_removed=self.keep_removed,
                sampling=Sampling.of(self.recipe.steps),
                input_bytes=sum(sizes),
                resources=self.resources if self.executor.on_other_machines else None,
            )
            dumps: Counter[str] = Counter()
            for number, result in enumerate(self._run(journal, stage.title, work, tasks, sizes, stage.gpus)):
                account.summary.add(result["summary"])
                account.tokens += result["tokens"]
                account.schemas[result["schema"]] = None
                for output_folder, size in result["sizes"].items():
                    account.sinks[output_folder].append((journal.output(number), size))
                account.notes.append(journal.output(number))
                dumps.update(result["dumps"])
            if stage.emits:
                name, step = stage.emits
                step.decide(jobs[name], dumps, partial(self._run_phase, name, folder, account.summary.steps[name]))
            previous = journal
        return account

    def _run_phase(self, step: str, folder: Path, summary: StepSummary, phase: Phase) -> list[Any]:
        journal = Journal(folder / "phases" / step / phase.name)
        return self._run_timed(journal, f"{step}: {phase.name}", phase.run, range(phase.tasks), summary)

    def _write(self, account: Account) -> None:
        found = (pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded))) for encoded in account.schemas)
        ledger = LEDGER_SCHEMA.append(FINEWEB_SCHEMA.field("text")) if self.keep_removed else LEDGER_SCHEMA
        schemas = {"data": unify([FINEWEB_SCHEMA, *found]), "removed": ledger}
        tasks = plan_files(account.sinks) or [[]]
        # Readers fail on a folder with no file, so an empty table gets one.
        filled = {folder.partition("/")[0] for folder in account.sinks}
        tasks[-1] += [OutputFile(f"{table}/default", 0, []) for table in schemas if table not in filled]
        writes: list[list[Callable[[], None]]] = [[partial(write_files, self.staging, schemas, task)] for task in tasks]
        # As a task of its own, this would make the smallest run start a second worker.
        writes[0].append(self._findings_task(account))
        self._run_timed(Journal(self.work / WRITE), WRITE, _call_each, writes, account.summary.steps[WRITE])

    def _findings_task(self, account: Account) -> Callable[[], None]:
        """Workers merge the notes, level by level, until one task can take them all."""
        quota, sinks = Quota.for_input(sum(file.size for file in account.files)), account.notes
        while len(sinks) > MERGED_AT_ONCE:
            journal = Journal(self.work / f"notes-{len(sinks)}")
            parts = [sinks[start : start + MERGED_AT_ONCE] for start in range(0, len(sinks), MERGED_AT_ONCE)]
            merges = [partial(merge_notes, quota, part, journal.output(number)) for number, part in enumerate(parts)]
            self._run_timed(journal, f"merge {len(sinks):,} samples", call, merges, account.summary.steps[WRITE])
            sinks = list(map(journal.output, range(len(parts))))
        return partial(write_findings, self.staging, Sampling.of(self.recipe.steps), quota, sinks)

    def _run_timed(
        self, journal: Journal, title: str, function: Callable[[Any], Any], tasks: Sequence[Any], summary: StepSummary
    ) -> list[Any]:
        entries = list(self._run(journal, title, partial(_timed, function), tasks))
        summary.cpu_seconds += sum(entry["cpu_seconds"] for entry in entries)
        return [entry["result"] for entry in entries]

    def _run(
        self,
        journal: Journal,
        title: str,
        function: Callable[[int, Any, Trail], Any],
        tasks: Sequence[Any],
        sizes: Sequence[int] | None = None,
        gpus: int = 0,
    ) -> Iterator[Any]:
        """Run the tasks that are not done yet, and give the results of all."""
        weights, done = sizes or [1] * len(tasks), journal.done()
        if tasks:
            self._board.begin(title, journal, len(tasks))
        shares = {number: 0.0 for number in range(len(tasks)) if number not in done}

        def report(number: int, share: float) -> None:
            if share > shares[number]:
                self.progress.advance((share - shares[number]) * weights[number])
                shares[number] = share

        if shares:
            total = sum(weights)
            self.progress.start(title, total, total - sum(weights[n] for n in shares), "bytes" if sizes else "tasks")
            arguments = {number: (number, tasks[number]) for number in shares}
            record = partial(journal.record, function)
            self.executor.run(Assignment(function=record, arguments=arguments, gpus=gpus, done=journal.done), report)
        return journal.results(len(tasks))


def _call_each(functions: list[Callable[[], None]]) -> None:
    for function in functions:
        function()


def _timed(function: Callable[[Any], Any], _number: int, task: Any, _trail: Trail) -> dict[str, Any]:
    clock = StepSummary()
    with clock.timed():
        result = function(task)
    return {"result": result, "cpu_seconds": clock.cpu_seconds}


def _check_nothing_vanished(summary: Summary) -> None:
    if summary.steps[READ].documents + summary.added != summary.kept + summary.removed:
        raise DecantError(
            f"The counts do not add up: {summary.steps[READ].documents} documents were read and "
            f"{summary.added} added, but {summary.kept} kept and {summary.removed} removed. This is a bug."
        )
