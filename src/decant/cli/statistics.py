"""`decant stats` and `decant discover`, and the rates that follow a run with `decontaminate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from decant.cli.options import OUT, Files, Inputs, InputSettings, Out, Overwrite, Where, Workers, parse_settings
from decant.cli.printing import finish, interruptible, print_table

_ROWS_SHOWN = 10
_MOST_RATES = 60

Metrics = Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Only these metrics.")]


def stats(
    inputs: Inputs,
    out: Out = "decant-stats",
    by: Annotated[
        str | None, typer.Option(metavar="dump|domain|language", help="Group by this, or any column.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Groups to list; the rest become one. Default: 100, or 1000 dumps.")
    ] = None,
    metrics: Metrics = None,
    phrase: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Count this in place of the marker phrases. May be repeated."),
    ] = None,
    phrases: Annotated[Path | None, typer.Option(metavar="FILE", help="The same, with one phrase a line.")] = None,
    where: Where = None,
    files: Files = None,
    settings: InputSettings = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure a corpus: histograms of metrics, phrases and top domains."""
    from decant.analysis.overlays import number
    from decant.analysis.stats import stats
    from decant.formats.lists import read_list

    listed = [*(phrase or ()), *(read_list(phrases) if phrases else ())] if phrase or phrases else None
    shared = {"metrics": metrics, "where": where, "files": files, "workers": workers, "overwrite": overwrite}
    found = call(stats, inputs, out, settings=settings, by=by, top=top, phrases=listed, **shared)
    rows = found.summary.to_pylist()
    if by:
        words = [row for row in rows if row["metric"] == "real_words"][:_ROWS_SHOWN]
        cells = [(row["group"], f"{row['documents']:,}", number(row["median"])) for row in words]
        print_table((by, "Documents", "Median words"), cells)
    else:
        columns = ("mean", "p05", "median", "p95")
        print_table(("Metric", *columns), [(row["metric"], *(number(row[name]) for name in columns)) for row in rows])
    groups = f" in {found.groups:,} groups" if found.groups > 1 else ""
    left_out = f", leaving out {found.without_text:,} with no text" if found.without_text else ""
    finish(found.damage, f"Measured {found.documents:,} documents{groups}{left_out}: {found.out / 'stats.html'}")


def discover(
    good: Annotated[str, typer.Argument(help="Text like what you want: a file, folder, glob or address.")],
    bad: Annotated[str, typer.Argument(help="Text with more of what you do not want.")],
    out: Annotated[
        str, typer.Option(*OUT, metavar="PATH", help="A folder, or a .yaml file for the rules.")
    ] = "decant-discover",
    max_loss: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of GOOD that all the rules may remove.")
    ] = 0.04,
    min_effect: Annotated[
        float, typer.Option(metavar="SHARE", help="How much more of BAD than of GOOD a rule must remove.")
    ] = 0.02,
    max_rules: Annotated[int, typer.Option(help="Propose at most this many.")] = 5,
    sample: Annotated[
        int, typer.Option("--sample", "--samples", "-n", help="Documents to draw from each corpus.")
    ] = 50_000,
    metrics: Metrics = None,
    where: Where = None,
    files: Files = None,
    settings: InputSettings = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Find rules that tell a bad corpus from a good one, as a recipe."""
    from decant.analysis.discover import discover

    limits = {"max_loss": max_loss, "min_effect": min_effect, "max_rules": max_rules, "sample": sample}
    shared = {"metrics": metrics, "where": where, "files": files, "workers": workers, "overwrite": overwrite}
    found = call(discover, good, bad, out, settings=settings, **limits, **shared)

    def removes(proposal: Any) -> tuple[str, ...]:
        return str(proposal.rule), f"{proposal.bad_removed:.1%}", f"{proposal.good_removed:.1%}"

    ranking = []
    for ranked in found.ranking[:_ROWS_SHOWN]:
        rule, *shares = removes(ranked.proposal) if ranked.proposal else ("", "", "")
        ranking.append((ranked.metric, f"{ranked.distance:.3f}", rule.removeprefix(ranked.metric), *shares))
    print_table(("Metric", "Distance", "Remove if", "Of bad", "Of good"), ranking)
    print_table(("Proposed rules, in order", "Of bad", "Of good"), list(map(removes, found.rules)))
    verdict = f"Apply them with: decant run {found.recipe} INPUT -o OUT"
    nothing = f"No rule is proposed: none removes clearly more of BAD than of GOOD, and under {max_loss:.0%} of GOOD."
    compared = f"Compared {found.sampled[0]:,} good and {found.sampled[1]:,} bad documents: {found.page}"
    finish(found.damage, compared, verdict if found.rules else nothing)


def print_contamination(manifest: Mapping[str, Any]) -> None:
    """Nothing, unless a step of the run looked for benchmarks."""
    for name, step in manifest["counts"]["steps"].items():
        used = manifest["resources"].get(name, {})
        if not any("too_short" in source for source in used.values()):
            continue
        from decant.steps.decontaminate import ANY, rates

        found = [rate for rate in rates(step["counts"]) if rate.contaminated or rate.benchmark == ANY]
        cells = [(*rate[:2], f"{rate.contaminated:,}", f"{rate.contaminated / rate.documents:.3%}") for rate in found]
        print_table(("Dump", "Benchmark", "Contaminated", "Rate"), cells[:_MOST_RATES])
        if len(cells) > _MOST_RATES:
            print("run.json has the rest.")
        for benchmark, source in used.items():
            if int(source["too_short"]):
                print(f"{benchmark}: {source['too_short']} of {source['items']} items are too short to look for.")


def call(analysis: Any, *arguments: Any, settings: list[str] | None, **options: Any) -> Any:
    with interruptible(resumes=False) as progress:
        return analysis(*arguments, settings=parse_settings(settings), progress=progress, **options)
