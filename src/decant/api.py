"""What Python users and the command call. Heavy imports wait until a run's first worker is starting beside them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decant.engine.executors import open_executor
from decant.engine.progress import Progress
from decant.errors import UsageError
from decant.formats.storage import Inputs, is_local, listed, location

if TYPE_CHECKING:
    from decant.engine.folder import Folder
    from decant.engine.standalone import TableStep
    from decant.formats.files import InputFile
    from decant.recipes.loader import Names, RecipeSource
    from decant.recipes.recipe import Recipe
    from decant.steps.base import Provenance

MAX_DOWNLOADS = 4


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
    recipe: "RecipeSource",
    inputs: Inputs,
    out: str | Path,
    *,
    only: "Names" = None,
    skip: "Names" = None,
    until: str | None = None,
    settings: Mapping[str, Any] | None = None,
    where: str | Iterable[str] | None = None,
    files: int | None = None,
    tokens: int | str | None = None,
    keep_removed: "Names" = None,
    workers: int | None = None,
    executor: str = "local",
    slurm: Mapping[str, Any] | None = None,
    work_dir: str | Path | None = None,
    embedded: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Run a recipe over files, folders, globs or addresses, or resume that run. The arguments are `decant run`'s."""
    with open_executor(executor, workers, slurm or {}) as running:
        from decant.analysis.report import write_report
        from decant.engine.folder import OutputFolder
        from decant.engine.run import run_recipe
        from decant.recipes.loader import load_recipe, with_input_options

        settings = with_input_options(settings, files=files, tokens=tokens)
        loaded = load_recipe(recipe, only=only, skip=skip, until=until, settings=settings, embedded=embedded)
        folder = OutputFolder.named(out, work_dir)
        loaded, found, with_text = _with_call(loaded, inputs, folder, where, keep_removed)
        manifest = run_recipe(
            loaded,
            found,
            folder,
            keep_removed=with_text,
            overwrite=overwrite,
            executor=running,
            progress=progress or Progress(),
            write_report=write_report,
        )
    counts = {name: manifest["counts"][name] for name in ("documents", "kept", "removed", "damage")}
    return Result(out=folder.path, manifest=manifest, **counts)


def dry_run(
    recipe: "RecipeSource",
    inputs: Inputs,
    out: str | Path | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    where: str | Iterable[str] | None = None,
    files: int | None = None,
    tokens: int | str | None = None,
    keep_removed: "Names" = None,
    workers: int | None = None,
    executor: str = "local",
    slurm: Mapping[str, Any] | None = None,
    work_dir: str | Path | None = None,
    overwrite: bool = False,
    **choices: Any,
) -> dict[str, Any]:
    """Check the arguments of `run`, and say what it would do. It fetches no model, starts no worker, writes nothing."""
    from decant.engine.folder import OutputFolder
    from decant.engine.run import outline_run
    from decant.recipes.loader import load_recipe, with_input_options

    open_executor(executor, workers, slurm or {})
    loaded = load_recipe(recipe, settings=with_input_options(settings, files=files, tokens=tokens), **choices)
    folder = None if out is None else OutputFolder.named(out, work_dir)
    loaded, found, with_text = _with_call(loaded, inputs, folder, where, keep_removed)
    return outline_run(loaded, found, folder, with_text, overwrite)


def _with_call(
    recipe: "Recipe", inputs: Inputs, folder: "Folder | None", where: str | Iterable[str] | None, keep_removed: "Names"
) -> tuple["Recipe", list["InputFile"], frozenset[str]]:
    """The recipe with its conditions, the input's files, and the steps whose removed text is kept."""
    from decant.engine.run import refuse_overlap
    from decant.recipes.loader import step_names
    from decant.recipes.recipe import READ
    from decant.recipes.where import with_input

    sources = listed(inputs)
    if folder:
        refuse_overlap(folder.path, sources)
    recipe, found = with_input(recipe, sources, where)
    with_text = step_names(keep_removed, [*recipe.steps, "all"])
    return recipe, found, frozenset([READ, *recipe.steps] if "all" in with_text else with_text)


def step(name: str, /, *, embedded: bool = False, **options: Any) -> "TableStep":
    """A local step as a callable on a `pyarrow.Table`: `decant.step("c4")(table)` gives the kept rows."""
    from decant.engine.standalone import TableStep
    from decant.recipes.options import build_step
    from decant.steps.base import LocalStep

    built = build_step(name, options)
    if not isinstance(built, LocalStep) or len(built.expand(name)) > 1:
        raise UsageError(f"Step '{name}' needs the whole corpus, not one table. Use decant.run for it.")
    return TableStep(name, built.embedded() if embedded else built)


def fetch(
    recipe: "RecipeSource",
    inputs: Inputs = (),
    to: str | Path | None = None,
    *,
    files: int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    **choices: Any,
) -> dict[str, "Provenance"]:
    """Download a recipe's models and lists into the cache, and any input into `to`. Other choices are `run`'s."""
    from decant.engine.plan import choose_files
    from decant.formats.fetching import download
    from decant.formats.inputs import find_inputs
    from decant.recipes.loader import load_recipe, with_input_options

    sources = listed(inputs)
    if bool(sources) != bool(to) or (to and not is_local(location(to))):
        raise UsageError("Input to download and a local folder for it go together: decant fetch RECIPE INPUT --to DIR")
    loaded = load_recipe(recipe, settings=with_input_options(settings, files=files), **choices)
    resources = loaded.prepare()
    if to:
        chosen = choose_files(find_inputs(sources, cc_base=loaded.input.cc_base), loaded.input)
        meter = progress or Progress()
        meter.start("download", sum(file.size for file in chosen), 0, "bytes")
        download(chosen, location(to), MAX_DOWNLOADS, lambda file: meter.advance(file.size))
    return resources
