"""The progress bar and the closing summary."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import rich.progress
from rich import box, filesize
from rich.console import Console
from rich.table import Table
from rich.text import Text

from decant.cli.printing import MAX_LISTED, damage_lines
from decant.engine.progress import Progress
from decant.formats.storage import without_secrets
from decant.text.printable import printable

LOG_EVERY_SECONDS = 30


class _Meter(Progress):
    """A bar on a terminal; in a log, a line now and then."""

    def __init__(self, bar: rich.progress.Progress) -> None:
        self._bar = bar
        self._row = bar.add_task("", total=None, pace="", visible=False)
        self._logged = time.monotonic()

    def start(self, title: str, total: int, done: int, unit: str) -> None:
        self._title, self._left, self._unit = title, float(total - done), unit
        self._total, self._advanced, self._started = total, 0.0, time.monotonic()
        self._bar.reset(self._row, total=total, completed=done, description=title, pace="", visible=True)

    def advance(self, amount: float) -> None:
        self._left -= amount
        self._advanced += amount
        now = time.monotonic()
        rate = self._advanced / (now - self._started)
        speed = f"{filesize.decimal(int(rate))}/s of input" if self._unit == "bytes" else f"{rate * 60:,.0f} a minute"
        pace = f"{speed}, {timedelta(seconds=round(self._left / rate if rate else 0))} left"
        self._bar.update(self._row, advance=amount, pace=pace)
        if self._bar.disable and now - self._logged > LOG_EVERY_SECONDS:
            self._logged = now
            print(f"{self._title}: {1 - self._left / max(self._total, 1):.0%}, {pace}", file=sys.stderr)


@contextmanager
def progress_display() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (
        rich.progress.SpinnerColumn(),
        "{task.description}",
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        "{task.fields[pace]}",
    )
    with rich.progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield _Meter(bar)


def print_summary(out: Path, manifest: Mapping[str, Any]) -> None:
    counts = manifest["counts"]
    kept, documents = counts["kept"], counts["documents"]
    # Reasons, kinds of record and file names come from the input, so nothing here is markup.
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_funnel(counts["steps"]))
    lines = resource_lines(manifest["resources"])
    if manifest["embedded"]:
        lines.append("--embedded: Decant's own stand-ins replaced the published models and lists.")
    if counts["skipped"]:
        lines.append(f"Records that are not documents: {_listed(counts['skipped'], ', ')}")
    lines += damage_lines(counts["damage"], "run.json lists more.")
    if counts["tokens"] < (budget := manifest["recipe"]["input"]["tokens"] or 0):
        if kept and not counts["tokens"]:
            lines.append("--tokens had no effect: it needs the step token_count.")
        else:
            lines.append(f"The input ran out at {counts['tokens']:,} of the {budget:,} tokens asked for.")
    if not kept:
        lines.append("No document was kept." if documents else "The input holds no documents.")
    lines.append(f"Kept {kept:,} of {documents:,} documents in {manifest['seconds']:.1f} s: {out}")
    for line in lines:
        console.print(printable(without_secrets(line)), soft_wrap=True)


def resource_lines(resources: Mapping[str, Any]) -> list[str]:
    return [f"{step}.{name}: {used['source']}" for step, uses in resources.items() for name, used in uses.items()]


def _funnel(steps: Mapping[str, Any]) -> Table:
    table = Table("Step", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Documents", "Removed", "CPU s"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Why", overflow="fold")
    for name, step in steps.items():
        removed = sum(step["removed"].values())
        notes = step["counts"] | {"copies added": step["added"]}
        why = Text(_listed(step["removed"], "\n"))
        if noted := _listed({note: count for note, count in notes.items() if count}, "\n"):
            why.append(f"\n{noted}" if why else noted, style="dim")
        table.add_row(
            name, f"{step['documents']:,}", f"{removed:,}" if removed else "", f"{step['cpu_seconds']:.2f}", why
        )
    return table


def _listed(counts: Mapping[str, int], separator: str) -> str:
    entries = [f"{count:,} {printable(name)}" for name, count in counts.items()]
    rest = sum(list(counts.values())[MAX_LISTED:])
    return separator.join(entries[:MAX_LISTED] + ([f"{rest:,} others"] if rest else []))
