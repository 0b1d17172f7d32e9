"""One pass over any input's texts on all cores, with the engine's plan and executors, that writes no documents."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from decant.engine.executors.base import Executor
from decant.engine.executors.trail import Trail
from decant.engine.journal import Journal
from decant.engine.outcomes import apply_local, split_outcome
from decant.engine.plan import Task, choose_files
from decant.engine.progress import Progress
from decant.engine.runner import Runner
from decant.engine.source import read_task
from decant.engine.summary import Summary
from decant.errors import UsageError
from decant.formats.columns import UNREADABLE
from decant.formats.inputs import InputFile, find_inputs
from decant.formats.storage import Inputs, is_local, listed, location
from decant.recipes.loader import load_recipe
from decant.recipes.recipe import Recipe
from decant.recipes.where import restricted
from decant.steps.base import LocalStep
from decant.text.metrics import METRICS, find_metric
from decant.text.profile_metrics import PROFILE_METRICS

# Takes a task's batches, its share of the input's bytes and a path for its file, and returns small JSON.
Consumer = Callable[[Iterator[pa.Table], float, Path], Any]


@dataclass(frozen=True)
class Pass:
    files: list[Path]  # what the tasks wrote, in the order of the input
    results: list[Any]
    documents: int
    without_text: int  # rows that are unreadable, and pages with no main text
    damage: list[str]


@dataclass(frozen=True)
class Corpus:
    sources: list[str | Path]
    files: Sequence[InputFile]
    recipe: Recipe  # extraction, and any condition

    @classmethod
    def open(cls, inputs: Inputs, settings: Mapping[str, Any] | None, where: str | Iterable[str] | None) -> Self:
        sources = listed(inputs)
        recipe = load_recipe({"steps": ["extract"]}, settings=settings)
        if recipe.input.tokens:
            raise UsageError("input.tokens applies to runs only. Take a part of the input with --files.")
        found = cache(lambda: find_inputs(sources, cc_base=recipe.input.cc_base))
        recipe = restricted(recipe, where, found)
        recipe.prepare()
        return cls(sources, choose_files(found(), recipe.input), recipe)

    def scan(self, title: str, consume: Consumer, work: Path, executor: Executor, progress: Progress) -> Pass:
        runner, summary, journal = Runner(work, executor, progress), Summary(), Journal(work / "scan")
        tasks = runner.input_tasks(self.files, self.recipe, summary)
        sizes = [task.size for task in tasks]
        scan = partial(_scan_task, self.recipe, consume, journal, max(sum(sizes), 1))
        entries = list(runner.run(journal, title, scan, tasks, sizes))
        for entry in entries:
            summary.add(entry["summary"])
        return Pass(
            files=[journal.output(number) for number in range(len(tasks))],
            results=[entry["result"] for entry in entries],
            documents=sum(entry["documents"] for entry in entries),
            without_text=sum(entry["without_text"] for entry in entries),
            damage=summary.damage,
        )


def _scan_task(
    recipe: Recipe, consume: Consumer, journal: Journal, all_bytes: int, number: int, task: Task, trail: Trail
) -> dict[str, Any]:
    summary, counts = Summary(), {"documents": 0, "without_text": 0}

    def texts() -> Iterator[pa.Table]:
        for batch in read_task(task, recipe.input.reading(), summary, trail):
            if UNREADABLE in batch.column_names:
                counts["without_text"] += len(batch) - batch[UNREADABLE].null_count
                batch = batch.filter(batch[UNREADABLE].is_null())
            for name, step in recipe.steps.items():
                if len(batch) and isinstance(step, LocalStep):
                    batch, removed = split_outcome(name, batch, apply_local(name, step, batch), [])
                    counts["without_text"] += len(removed or ()) if name == "extract" else 0
            if len(batch):
                counts["documents"] += len(batch)
                yield batch

    result = consume(texts(), task.size / all_bytes, journal.output(number))
    return {"result": result, "summary": summary.as_json(), **counts}


def metric_names(wanted: str | Iterable[str] | None) -> list[str]:
    """As a list, with commas, or both. By default all but DCLM's, which are near twins of Gopher's."""
    parts = [wanted] if isinstance(wanted, str) else wanted or ()
    names = list(dict.fromkeys(name.strip() for part in parts for name in part.split(",") if name.strip()))
    for name in names:
        find_metric(name)
    return names or [*METRICS, *PROFILE_METRICS]


def local_output(out: str | Path) -> Path:
    if not str(out) or not is_local(path := location(out)):
        raise UsageError(f"The output must be a path on this machine, unlike '{out}'.")
    return path


@contextmanager
def work_folder(beside: Path) -> Iterator[Path]:
    """On the output's disk, since the system's temporary folder is often memory."""
    parent = next(folder for folder in (beside, *beside.parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".decant-", dir=parent) as folder:
        yield Path(folder)
