"""`decant report`, `explain`, `what-if` and `status`."""

import json
import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from decant.cli.options import OUT, STEPS, AsJson, Embedded, Only, Settings, Skip, Until, option, parse_settings
from decant.engine.warm_up import skip_needless_imports
from decant.errors import DecantError, UsageError
from decant.text.printable import printable

if TYPE_CHECKING:
    from decant.analysis.explain import Explanation, Verdict
    from decant.analysis.what_if import Change, WhatIf

Out = Annotated[str, typer.Argument(help="The output folder of a run.")]

_SHOWN_CHARACTERS = 2000
_STYLES = {"passes": "", "removes": "bold red", "not tried": "dim"}


def report(
    out: Out,
    to: Annotated[str | None, typer.Option("--to", *OUT, metavar="FILE", help="Default: OUT/report.html.")] = None,
) -> None:
    """Write a run's report.html again."""
    from decant.analysis.report import report as write

    _say(str(write(out, to)))


def explain(
    out: Annotated[
        str, typer.Argument(metavar="OUT|FILE", help="A run's output; with --recipe, an HTML or text file.")
    ],
    name: Annotated[str | None, typer.Argument(metavar="URL_OR_ID", help="The document to look for.")] = None,
    limit: Annotated[
        int, typer.Option("--limit", "--show", min=1, help="Show at most this many documents with that URL or id.")
    ] = 10,
    source: Annotated[bool, typer.Option(help="Read the text again from the input.")] = True,
    recipe: Annotated[str | None, option(STEPS, "Try this recipe on FILE.", "--recipe", metavar="RECIPE")] = None,
    url: Annotated[str | None, option(STEPS, "FILE's address, for the URL filter.", metavar="ADDRESS")] = None,
    only: Only = None,
    skip: Skip = None,
    until: Until = None,
    settings: Settings = None,
    embedded: Embedded = False,
    full: Annotated[bool, typer.Option("--full", help="Show all of a long text.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tell why a document was kept or removed, rule by rule.

    With --recipe, tell what would happen to one file. The exit status is 1 if no document is found.
    """
    if bool(recipe) == (name is not None) or (not recipe and any((url, only, skip, until, settings, embedded))):
        raise UsageError("Use: decant explain OUT URL_OR_ID, or: decant explain --recipe RECIPE FILE [--url, --set...]")
    # Someone is waiting, and a source that cannot be reached only costs them its text.
    os.environ.setdefault("DECANT_RETRY_SECONDS", "5")
    if source:
        skip_needless_imports()
    from decant.analysis import explain as explaining

    if recipe:
        choices = {"settings": parse_settings(settings), "only": only, "skip": skip, "until": until}
        found = [explaining.explain_file(recipe, out, url=url, embedded=embedded, **choices)]
    elif not (found := explaining.explain(out, name or "", limit=limit + 1, source=source)):
        raise DecantError(f"No document has the URL or id {name!a}. It was not in the input, or not a page or a text.")
    if as_json:
        print(json.dumps(list(map(asdict, found[:limit]))))
        return
    for explanation in found[:limit]:
        _print_explanation(explanation, full)
    if len(found) > limit:
        _say(f"More documents have this URL or id. --limit {limit * 10} shows more.")


def what_if(
    out: Out,
    settings: Settings = None,
    skip: Skip = None,
    show: Annotated[
        int, typer.Option("--show", "--limit", min=0, help="How many documents to list that change sides, each way.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Estimate what other limits would keep, from a run's own sample."""
    skip_needless_imports()
    from decant.analysis.what_if import what_if as estimate

    answer = estimate(out, parse_settings(settings), skip=skip)
    if as_json:
        print(json.dumps(asdict(answer)))
        return
    _print_estimate(answer)
    _print_changes(answer.gained, "would be kept; now removed by", show)
    _print_changes(answer.lost, "would be removed, by", show)


def status(out: Out, as_json: AsJson = False) -> None:
    """Tell whether a run has finished, and how far each stage is."""
    from decant.analysis.status import status as look
    from decant.cli.display import print_summary

    found = look(out)
    if as_json:
        print(json.dumps(vars(found) | {"out": str(found.out), "stages": [stage._asdict() for stage in found.stages]}))
        return
    if found.finished:
        _say(f"Finished at {found.manifest['finished']}.", "bold")
        print_summary(found.out, found.manifest)
        return
    state = "It is running, or was killed." if found.locked else "It has stopped; the same command resumes."
    _say(f"Not finished. {state}", "bold")
    for title, done, tasks in found.stages:
        _say(f"  {title:40} {f'{done:,} of {tasks:,} tasks done' if tasks else 'not begun'}")


def _print_explanation(explanation: "Explanation", full: bool) -> None:
    removal = explanation.removal
    headline = f"Removed by {removal.step}: {removal.reason}" if removal else "Kept"
    _say(headline + (f" ({_against(removal)})" if removal and removal.value is not None else ""), "bold")
    place = explanation.source_file and f"{explanation.source_file}, offset {explanation.source_offset}"
    facts = {"id": explanation.id, "url": explanation.url, "dump": explanation.dump, "source": place}
    facts["copy of"] = explanation.duplicate_of and f"{explanation.duplicate_of} {explanation.survivor_url or ''}"
    for label, fact in facts.items():
        if fact:
            _say(f"  {label:8} {fact}")
    if explanation.verdicts:
        _print_verdicts(explanation.verdicts)
    for note in explanation.notes:
        _say(note, "yellow")
    text = explanation.text or ""
    for line in (text if full else text[:_SHOWN_CHARACTERS]).splitlines():
        _say(f"│ {line.expandtabs()}")
    if len(text) > _SHOWN_CHARACTERS and not full:
        _say(f"… and {len(text) - _SHOWN_CHARACTERS:,} more characters, which --full shows.", "dim")
    _say("")


def _print_verdicts(verdicts: "list[Verdict]") -> None:
    width, step = max(len(verdict.reason or "") + 2 for verdict in verdicts), None
    width = max(width, *(len(verdict.step) for verdict in verdicts))
    _say("")
    for verdict in verdicts:
        if verdict.rule and verdict.step != step:
            _say(verdict.step)
        step = verdict.step
        label = f"  {verdict.reason}" if verdict.rule else step
        details = [None if verdict.rule else verdict.reason, _against(verdict), verdict.note]
        _say(
            f"{label:{width}}  {verdict.result:9} {', '.join(filter(None, details))}".rstrip(), _STYLES[verdict.result]
        )
    _say("")


def _against(verdict: "Verdict") -> str:
    if verdict.value is None:
        return ""
    if verdict.rule:
        metric, _, condition = verdict.rule.partition(" ")
        return f"{metric} is {verdict.value:.6g}; removed if {condition}"
    return f"{verdict.value:.6g}" + ("" if verdict.limit is None else f", limit {verdict.limit:.6g}")


def _print_estimate(answer: "WhatIf") -> None:
    def moved(old: int, new: int) -> str:
        return f"{old:,} → {new:,}" + (f" ({new / old - 1:+.1%})" if old else "")

    _say(f"Documents  {moved(answer.kept, answer.would_keep)}" + f" ± {answer.margin:,}" * bool(answer.margin), "bold")
    _say(f"Tokens     {moved(answer.tokens, answer.would_keep_tokens)}, estimated from the size of the text", "bold")
    _say(f"From a sample of {answer.sampled:,} of {answer.population:,} documents.")
    for note in answer.notes:
        _say(note)
    if not answer.gained and not answer.lost:
        _say("No sampled document changes sides.")


def _print_changes(changes: "list[Change]", what: str, show: int) -> None:
    if changes:
        _say("")
        _say(f"{len(changes):,} of the sample {what}:", "bold")
    for change in changes[:show]:
        value = "" if change.value is None else f" {change.value:.4g}"
        _say(f"  {change.step}: {change.reason}{value}  {change.url or change.id}")
        _say(f"    {' '.join(change.excerpt.split())[:160]}", "dim")


def _say(line: str, style: str = "") -> None:
    """Web text is neither markup nor a command to the terminal."""
    from rich import get_console
    from rich.text import Text

    get_console().print(Text(printable(line), style), soft_wrap=True)
