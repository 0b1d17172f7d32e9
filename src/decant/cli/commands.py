"""The commands and their options."""

from typing import Annotated, Any

import typer

from decant import __version__
from decant.cli import ablate, annotate, calibrate, classifier, inspection, simulate, statistics, tokenize
from decant.cli.layout import Command, group
from decant.cli.options import (
    OUT,
    SAMPLE,
    Embedded,
    Executor,
    Files,
    Only,
    Out,
    Overwrite,
    Settings,
    Skip,
    Slurm,
    Until,
    Where,
    WorkDir,
    Workers,
    option,
    parse_settings,
    parse_slurm,
)
from decant.cli.printing import DAMAGED_INPUT_STATUS, interruptible
from decant.formats.storage import without_secrets
from decant.recipes import yaml_text

app = group(
    "Turn Common Crawl into LLM pre-training data. Try `decant demo`, or `decant COMMAND --help`.",
    epilog="Exit status: 0 done, 1 failed, 2 wrong call or recipe, 3 done but some input was damaged, 130 interrupted.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

RecipeName = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A built-in recipe (see `decant recipes`) or a YAML file.")
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"decant {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def run(
    recipe: RecipeName,
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            help="WARC, WET, ARC, Parquet, Arrow, JSONL, JSON, CSV, .html or .txt: "
            "files, folders, globs, s3://, hf://, https:// or cc://CRAWL.",
        ),
    ],
    out: Out,
    only: Only = None,
    skip: Skip = None,
    until: Until = None,
    settings: Settings = None,
    embedded: Embedded = False,
    where: Where = None,
    files: Files = None,
    tokens: Annotated[
        str | None, option(SAMPLE, "Take files in seeded order until this many tokens are kept.", metavar="1B")
    ] = None,
    keep_removed: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP,...", help="Keep the text that these steps (or 'all') remove, in the ledger."),
    ] = None,
    workers: Workers = None,
    executor: Executor = "local",
    slurm: Slurm = None,
    work_dir: WorkDir = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the call, print the recipe and input, and stop.")
    ] = False,
) -> None:
    """Run a recipe, such as fineweb, on a crawl or a corpus.

    The same command resumes an interrupted run.
    """
    choices = _choices(only, skip, until, settings, embedded)
    choices |= {"where": where, "files": files, "tokens": tokens, "keep_removed": keep_removed}
    choices |= {"workers": workers, "executor": executor, "slurm": parse_slurm(slurm)}
    choices |= {"work_dir": work_dir, "overwrite": overwrite}
    if dry_run:
        from decant import api

        print(yaml_text.render(api.dry_run(recipe, inputs, out, **choices)), end="")
    else:
        _run(recipe, inputs, out, **choices)


def demo(out: Out = "decant-demo", overwrite: Overwrite = False) -> None:
    """Run fineweb with --embedded on a small sample crawl."""
    from decant.demo import sample_crawl

    _run("fineweb", [sample_crawl()], out, embedded=True, keep_removed="all", overwrite=overwrite)


def recipes(
    name: Annotated[str | None, typer.Argument(metavar="RECIPE", help="The one to print, with every option.")] = None,
) -> None:
    """List the built-in recipes, or print one as YAML to copy and edit."""
    from decant.recipes.loader import built_in_recipes, load_recipe

    if name:
        # As bytes, because a recipe file is UTF-8 whatever the console's encoding.
        typer.echo(yaml_text.render(load_recipe(name).as_document()).encode(), nl=False)
        return
    built_in = built_in_recipes()
    for known, path in built_in.items():
        print(f"{known:{max(map(len, built_in))}}  {yaml_text.parse(path.read_bytes())['description']}")


def fetch(
    recipe: RecipeName,
    inputs: Annotated[list[str] | None, typer.Argument(metavar="INPUT", help="Remote input to download too.")] = None,
    to: Annotated[str | None, typer.Option("--to", *OUT, metavar="DIR", help="The folder for that input.")] = None,
    files: Files = None,
    only: Only = None,
    skip: Skip = None,
    until: Until = None,
    settings: Settings = None,
    embedded: Embedded = False,
) -> None:
    """Download a recipe's models, and any input, for use with no network."""
    from decant import api
    from decant.cache import cache_folder
    from decant.cli.display import resource_lines

    choices = _choices(only, skip, until, settings, embedded)
    with interruptible(resumes=True) as progress:
        resources = api.fetch(recipe, inputs or (), to, files=files, progress=progress, **choices)
    for line in resource_lines(resources):
        print(without_secrets(line))
    print(f"Models and lists are in {cache_folder()}. Elsewhere, set DECANT_CACHE to that folder or a copy of it.")


_SECTIONS: dict[str, list[Any]] = {
    "Make data": [demo, run, recipes, fetch, tokenize.tokenize],
    "Look into a run": [inspection.status, inspection.report, inspection.explain, inspection.what_if],
    "Find and test filters": [statistics.stats, statistics.discover, calibrate.calibrate, ablate.ablate],
    "Train a classifier": [annotate.annotate],
}
for section, commands in _SECTIONS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=section)(command)
app.add_typer(simulate.app, name="simulate", rich_help_panel="Find and test filters")
app.add_typer(classifier.app, name="classifier", rich_help_panel="Train a classifier")


def _choices(
    only: list[str] | None, skip: list[str] | None, until: str | None, settings: list[str] | None, embedded: bool
) -> dict[str, Any]:
    return {"only": only, "skip": skip, "until": until, "settings": parse_settings(settings), "embedded": embedded}


def _run(recipe: str, inputs: list[Any], out: str, **options: Any) -> None:
    from decant import api
    from decant.cli.display import print_summary

    with interruptible(resumes=True, overwrite=options["overwrite"]) as progress:
        result = api.run(recipe, inputs, out, progress=progress, **options)
    print_summary(result.out, result.manifest)
    statistics.print_contamination(result.manifest)
    if result.damage:
        raise typer.Exit(DAMAGED_INPUT_STATUS)
