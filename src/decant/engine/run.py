"""A run from end to end: check everything that can be checked, claim the folder, work, publish."""

import glob
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from decant import __version__
from decant.engine.card import render_card
from decant.engine.driver import Driver, Progress
from decant.engine.folder import FORMAT_VERSION, Manifest, OutputFolder
from decant.engine.outcomes import needs_text_error
from decant.engine.plan import plan_tasks
from decant.engine.pool import LocalPool
from decant.engine.summary import Summary
from decant.engine.workspace import Workspace
from decant.errors import DecantError, UsageError
from decant.formats.blocks import DamagedFileError
from decant.formats.inputs import InputFile, find_inputs
from decant.formats.reading import ReadOptions, check
from decant.recipes.recipe import READ, Recipe
from decant.steps.extract import Extract

MAX_FILES_CHECKED = 64


def run_recipe(
    recipe: Recipe,
    inputs: Sequence[str | Path],
    out: Path,
    *,
    keep_removed: frozenset[str],
    workers: int,
    work_dir: Path | None,
    overwrite: bool,
    progress: Progress,
) -> Manifest:
    started = time.monotonic()
    folder = OutputFolder(out)
    work = folder.work_folder(work_dir)
    _refuse_overlap(out, [Path(given).expanduser() for given in inputs if not glob.has_magic(str(given))])
    files = find_inputs(inputs)
    _refuse_overlap(out, [Path(file.path) for file in files])
    _check_inputs(recipe, files)
    resources = recipe.prepare()
    sources = [Path(resource["source"]) for step in resources.values() for resource in step.values()]
    _refuse_overlap(out, [source for source in sources if source.is_absolute()])
    tasks = plan_tasks(files)
    wanted: Manifest = {
        "format_version": FORMAT_VERSION,
        "decant_version": __version__,
        "complete": False,
        "recipe_name": recipe.name,
        "embedded": recipe.embedded,
        "recipe": recipe.as_document(),
        "keep_removed": sorted(keep_removed),
        "resources": resources,
        "inputs": [asdict(file) for file in files],
    }
    with folder.locked():
        manifest = folder.claim(wanted, work, overwrite)
        if manifest["complete"]:
            return manifest
        if "counts" not in manifest:
            workers = min(workers, len(tasks))
            workspace = Workspace(work=work, staging=folder.staging, tasks=len(tasks))
            try:
                with LocalPool(workers) as pool:
                    summary = Driver(recipe, tasks, workspace, keep_removed, pool, progress).run()
            except DamagedFileError as error:
                raise DecantError(f"{error} Add --overwrite to start the run afresh.") from None
            manifest |= _account(summary, folder.staging) | {
                "workers": workers,
                "seconds": round(time.monotonic() - started, 3),
                "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            }
            folder.save(manifest)
        return folder.publish(manifest, render_card(manifest))


def _refuse_overlap(out: Path, inputs: Sequence[Path]) -> None:
    for given in inputs:
        path = given.resolve()
        if path.is_relative_to(out) or out.is_relative_to(path):
            raise UsageError(f"The output {out} overlaps the input {given}. Choose an output folder outside it.")


def _check_inputs(recipe: Recipe, files: Sequence[InputFile]) -> None:
    """Fail now on input that no task could read. Of many files, a spread is enough to find a wrong call."""
    options = ReadOptions(**dict(recipe.input))
    holds_pages = [check(file, options) for file in files[:: 1 + len(files) // MAX_FILES_CHECKED]]
    for name, step in recipe.steps.items() if any(holds_pages) else ():
        if isinstance(step, Extract):
            return
        if step.needs_text:
            raise needs_text_error(name)


def _account(summary: Summary, staging: Path) -> Manifest:
    totals = {"documents": summary.steps[READ].documents, "kept": summary.kept, "removed": summary.removed}
    artifacts = [folder for folder in staging.iterdir() if folder.name not in ("data", "removed")]
    files = [path for folder in artifacts for path in folder.rglob("[!.]*") if path.is_file()]
    return {
        "counts": totals | summary.as_json(),
        "folders": sorted(path.name for path in (staging / "data").iterdir() if path.is_dir()),
        "artifacts": sorted(path.relative_to(staging).as_posix() for path in files),
    }
