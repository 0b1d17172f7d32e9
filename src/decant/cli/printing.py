"""What commands print while they work and when they end. Rich loads only when it is used."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer

from decant.engine.progress import Progress
from decant.errors import DecantError
from decant.formats.storage import without_secrets
from decant.text.printable import printable

DAMAGED_INPUT_STATUS = 3
MAX_LISTED = 8


@contextmanager
def interruptible(*, resumes: bool, overwrite: bool = False) -> Iterator[Progress]:
    """Shows progress, and says how to go on if the work stops."""
    from decant.cli.display import progress_display

    again = f"same command{', without --overwrite,' if overwrite else ''} {'resumes' if resumes else 'starts afresh'}"
    try:
        with progress_display() as progress:
            yield progress
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. The {again}.", err=True)
        raise
    except DecantError as error:
        error.args = (str(error).replace("same command resumes", again),)
        raise


def print_table(header: Sequence[str], rows: Sequence[Iterable[str]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(printable(name), justify="right", overflow="fold") for name in header]
    columns[0].justify = "left"
    table = Table(*columns, title=title, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    if rows:
        Console(markup=False, highlight=False, emoji=False).print(table)


def finish(damage: Sequence[str], *lines: str) -> None:
    for line in (*damage_lines(damage), *lines):
        print(printable(without_secrets(line)))
    if damage:
        raise typer.Exit(DAMAGED_INPUT_STATUS)


def damage_lines(damage: Sequence[str], more: str = "There is more.") -> list[str]:
    listed = [*damage[:MAX_LISTED], *([more] if len(damage) > MAX_LISTED else [])]
    return ["Some input was damaged:", *(f"  {line}" for line in listed)] if damage else []
