"""`decant simulate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decant.cli.layout import Command, group
from decant.cli.printing import print_table
from decant.errors import UsageError

if TYPE_CHECKING:
    from decant.analysis.simulate import Shares

app = group("See what deduplication settings and sample sizes lead to.")

Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")]

_PUBLISHED_SHAPES = ("14x8", "8x16", "450x20")  # FineWeb, Zyphra, RefinedWeb
_FINEWEB_SAMPLES = ("1B", "10B", "100B", "350B", "1T")
_TABLE_POINTS, _PLOT_POINTS = 21, 401


@app.command(cls=Command)
def lsh(
    settings: Annotated[
        list[str] | None,
        typer.Argument(help="BANDSxROWS such as 14x8, or a threshold such as 0.8. By default, three published ones."),
    ] = None,
    plot: Plot = None,
) -> None:
    """How likely two documents are to match, by their similarity."""
    from decant.analysis.simulate import match_curves, save_plot

    shapes = [_shape(setting) for setting in settings or _PUBLISHED_SHAPES]
    if plot:
        save_plot(match_curves(shapes, _PLOT_POINTS), plot, stacked=False)
    _print(match_curves(shapes, _TABLE_POINTS))


@app.command(cls=Command)
def sampling(
    samples: Annotated[
        list[str] | None, typer.Argument(help="Sample sizes in tokens, such as 10B. By default, FineWeb's five.")
    ] = None,
    documents: Annotated[str, typer.Option(metavar="N", help="Distinct documents in the corpus.")] = "200M",
    copies: Annotated[int, typer.Option(min=1, max=10**6, help="Copies of each.")] = 100,
    document_tokens: Annotated[int, typer.Option(min=1, help="Tokens in a document.")] = 1000,
    plot: Plot = None,
) -> None:
    """How often a document repeats in a sample of a corpus full of copies."""
    from decant.analysis.simulate import sample_repeats, save_plot

    sizes = {name: _count(name) for name in samples or _FINEWEB_SAMPLES}
    shares = sample_repeats(sizes, _count(documents), copies, document_tokens)
    if plot:
        save_plot(shares, plot, stacked=True)
    _print(shares)


def _shape(setting: str) -> tuple[int, int]:
    from decant.dedup.lsh import nearest_shape

    if parts := re.fullmatch(r"([1-9]\d{0,5})[xX×]([1-9]\d{0,5})", setting):
        return int(parts[1]), int(parts[2])
    if re.fullmatch(r"0?\.\d*[1-9]\d*|1(\.0*)?", setting):
        return nearest_shape(float(setting))
    raise UsageError(f"'{setting}' is neither BANDSxROWS, such as 14x8, nor a threshold between 0 and 1.")


def _count(text: str) -> int:
    from decant.recipes.recipe import parse_tokens

    try:
        return parse_tokens(text)
    except ValueError:
        raise UsageError(f"'{text}' is not a count such as 5000, 200M or 1.5T.") from None


def _print(shares: "Shares") -> None:
    rows = [
        (row if isinstance(row, str) else f"{row:.2f}", *(f"{value:.1%}" for value in values))
        for row, values in zip(shares.rows, shares.values, strict=True)
    ]
    print_table((shares.row_title, *shares.columns), rows, shares.value_title)
