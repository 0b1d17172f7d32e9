"""What Python users and the command call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from decant.engine.driver import Progress
from decant.engine.pool import usable_cores
from decant.engine.run import run_recipe
from decant.engine.standalone import TableStep
from decant.errors import UsageError
from decant.formats.inputs import find_inputs
from decant.recipes.loader import Names, RecipeSource, load_recipe, step_names
from decant.recipes.options import build_step
from decant.recipes.recipe import READ
from decant.recipes.where import restricted
from decant.steps.base import LocalStep, Provenance


@dataclass(frozen=True, kw_only=True)
class Result:
    """A finished run."""

    out: Path
    documents: int
    kept: int
    removed: int
    damage: list[str]  # what could not be read of the input; the command then exits with 3
    manifest: dict[str, Any] = field(repr=False)  # the content of run.json


def run(
    recipe: RecipeSource,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    only: Names = None,
    skip: Names = None,
    until: str | None = None,
    settings: Mapping[str, Any] | None = None,
    where: str | Iterable[str] | None = None,
    keep_removed: Names = None,
    workers: int | None = None,
    work_dir: str | Path | None = None,
    embedded: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Run a recipe over files, folders or globs, or resume that run. The arguments are those of `decant run`."""
    if workers is not None and workers < 1:
        raise UsageError(f"The number of workers must be at least 1, not {workers}.")
    loaded = load_recipe(recipe, only=only, skip=skip, until=until, settings=settings, embedded=embedded)
    sources = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    loaded = restricted(loaded, where, lambda: find_inputs(sources))
    with_text = step_names(keep_removed, [*loaded.steps, "all"])
    folder = _local_folder(out)
    manifest = run_recipe(
        loaded,
        sources,
        folder,
        keep_removed=frozenset([READ, *loaded.steps] if "all" in with_text else with_text),
        workers=workers or usable_cores(),
        work_dir=None if work_dir is None else _local_folder(work_dir),
        overwrite=overwrite,
        progress=progress or Progress(),
    )
    counts = {name: manifest["counts"][name] for name in ("documents", "kept", "removed", "damage")}
    return Result(out=folder, manifest=manifest, **counts)


def step(name: str, /, *, embedded: bool = False, **options: Any) -> TableStep:
    """A local step as a callable on a `pyarrow.Table`: `decant.step("c4")(table)` gives the kept rows."""
    built = build_step(name, options)
    if not isinstance(built, LocalStep) or len(built.expand(name)) > 1:
        raise UsageError(f"Step '{name}' needs the whole corpus, not one table. Use decant.run for it.")
    return TableStep(name, built.embedded() if embedded else built)


def fetch(recipe: RecipeSource, **choices: Any) -> dict[str, Provenance]:
    """Download a recipe's models and lists into the cache. It takes `run`'s choices of steps and settings."""
    return load_recipe(recipe, **choices).prepare()


def _local_folder(given: str | Path) -> Path:
    if "://" in str(given) or not str(given):
        raise UsageError(f"'{given}' is not a folder of this machine's file system.")
    return Path(given).expanduser().resolve()
