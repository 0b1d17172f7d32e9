"""`decant classifier`: train and evaluate."""

from typing import Annotated

import typer

app = typer.Typer(help="Train and evaluate quality classifiers.", no_args_is_help=True)


@app.command()
def train(
    out: Annotated[str, typer.Option("--out", "--output", "-o", metavar="MODEL", help="The folder to write.")],
    kind: Annotated[str, typer.Option(help="fasttext")],
    positive: Annotated[list[str], typer.Option(metavar="INPUT", help="Texts to find more of. May be repeated.")],
    negative: Annotated[list[str], typer.Option(metavar="INPUT", help="Ordinary texts. May be repeated.")],
    overwrite: bool = False,
) -> None:
    """Train a classifier."""
    from decant.classifiers.training import train_classifier

    print(train_classifier(out=out, kind="fasttext", positive=positive, negative=negative, overwrite=overwrite).folder)
