"""A run from end to end: check everything that can be checked, claim the folder, work, publish."""

import errno
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from decant import __version__
from decant.engine.card import render_card
from decant.engine.driver import Account, Driver
from decant.engine.executors.base import Executor
from decant.engine.folder import FORMAT_VERSION, Manifest, OutputFolder
from decant.engine.lock import locked
from decant.engine.outcomes import needs_text_error
from decant.engine.plan import choose_files
from decant.engine.progress import Progress
from decant.engine.runner import Runner
from decant.errors import DecantError, UsageError
from decant.formats.inputs import InputFile
from decant.formats.reading import check
from decant.formats.storage import location, protocol, real_paths, without_secrets
from decant.recipes.recipe import READ, Recipe
from decant.steps.extract import Extract

MAX_FILES_CHECKED = 64
_SECRET_OPTION = re.compile(
    r"((api|access|secret|private|account)[_-]?key|secret|passw(or)?d|credentials?|authorization|(\b|_|access|auth)token)$",
    re.IGNORECASE,
)


def run_recipe(
    recipe: Recipe,
    inputs: Sequence[InputFile],
    folder: OutputFolder,
    *,
    keep_removed: frozenset[str],
    overwrite: bool,
    executor: Executor,
    progress: Progress,
    write_report: Callable[[Path, Manifest], None],
) -> Manifest:
    started = time.monotonic()
    files, wanted = _checked(recipe, inputs, folder, keep_removed)
    resources = recipe.prepare()
    sources = [resource["source"] for step in resources.values() for resource in step.values()]
    refuse_overlap(folder.path, [source for source in sources if protocol(source) or Path(source).exists()])
    wanted["resources"] = _redacted(resources)
    driver = Driver(
        recipe=recipe,
        resources=resources,
        keep_removed=keep_removed,
        staging=folder.staging,
        runner=Runner(folder.work, executor, progress),
    )
    with disk_may_fill(), locked(folder.path):
        executor.begin(folder.work)
        manifest = folder.claim(wanted, overwrite)
        if "counts" not in manifest:
            manifest |= _describe(driver.run(files)) | {
                "artifacts": folder.artifacts(list(recipe.steps)),
                "executor": executor.name,
                "workers": executor.workers,
                "seconds": round(time.monotonic() - started, 3),
                "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            }
            write_report(folder.staging, manifest)
            folder.save(manifest)
        return manifest if manifest["complete"] else folder.publish(manifest, render_card(manifest))


@contextmanager
def disk_may_fill() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DecantError("The disk is full. Free some space; the same command resumes.") from error
        raise


def outline_run(
    recipe: Recipe,
    inputs: Sequence[InputFile],
    folder: OutputFolder | None,
    keep_removed: frozenset[str],
    overwrite: bool,
) -> dict[str, Any]:
    files, wanted = _checked(recipe, inputs, folder, keep_removed)
    if folder:
        folder.check(wanted, overwrite)
    return {"files": len(files), "bytes": sum(file.size for file in files), **wanted["recipe"]}


def _checked(
    recipe: Recipe, inputs: Sequence[InputFile], folder: OutputFolder | None, keep_removed: frozenset[str]
) -> tuple[list[InputFile], Manifest]:
    """The files to read, and the run's manifest as far as it is known before any download."""
    files = choose_files(inputs, recipe.input)
    if folder:
        refuse_overlap(folder.path, [file.path for file in files])
    check_inputs(recipe, files)
    return files, {
        "format_version": FORMAT_VERSION,
        "decant_version": __version__,
        "complete": False,
        "recipe_name": recipe.name,
        "embedded": recipe.embedded,
        "recipe": _redacted(recipe.as_document()),
        "keep_removed": sorted(keep_removed),
        "inputs_digest": hashlib.sha256(json.dumps([file.public() for file in files]).encode()).hexdigest(),
    }


def refuse_overlap(out: Path, inputs: Iterable[str | Path]) -> None:
    def as_prefix(path: str) -> str:
        return without_secrets(path.replace(os.sep, "/")).rstrip("/") + "/"

    ours, our_protocol, real_path = as_prefix(str(out)), protocol(out), real_paths()
    for given in inputs:
        if protocol(given) in (our_protocol, "file"):
            theirs = as_prefix(str(location(given)) if protocol(given) else real_path(str(given)))
            if theirs.startswith(ours) or ours.startswith(theirs):
                raise UsageError(f"The output {ours} overlaps the input {theirs[:-1]}. Choose a folder outside it.")


def check_inputs(recipe: Recipe, files: Sequence[InputFile]) -> None:
    """Fail now on input that no task could read. Of many files, a spread is enough to find a wrong call."""
    remote = [file for file in files if protocol(file.path)]
    local = [file for file in files if not protocol(file.path)]
    sample = remote[:1] + local[:: 1 + len(local) // MAX_FILES_CHECKED]
    holds_pages = [check(file, recipe.input.reading()) for file in sample]
    for name, step in recipe.steps.items() if any(holds_pages) else ():
        if isinstance(step, Extract):
            return
        if step.needs_text:
            raise needs_text_error(name)


def _redacted(value: Any) -> Any:
    """Options as they may be published. A user's own step may take a key."""
    if isinstance(value, dict):
        secret = {key for key, item in value.items() if _SECRET_OPTION.search(key) and type(item) in (str, int)}
        shown = {key: "(hidden)" if key in secret else _redacted(item) for key, item in value.items()}
        # The addresses in a --where are data to compare with, and tell one run from another.
        return shown | {key: value[key] for key in value.keys() & {"condition"}}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return without_secrets(value) if isinstance(value, str) else value


def _describe(account: Account) -> Manifest:
    summary = account.summary
    totals = {"documents": summary.steps[READ].documents, "kept": summary.kept, "removed": summary.removed}
    return {
        "inputs": [file.public() for file in account.files],
        "counts": totals | {"tokens": account.tokens} | summary.as_json(),
        "folders": sorted({folder.split("/")[1] for folder in account.sinks if folder.startswith("data/")}),
    }
