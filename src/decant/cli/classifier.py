"""`decant classifier`: train and evaluate."""

import json
import sys
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from decant.cli.layout import Command, group
from decant.cli.options import OUT, AsJson, parse_settings
from decant.cli.printing import print_table
from decant.errors import unknown_name
from decant.text.printable import printable

if TYPE_CHECKING:
    from decant.classifiers.evaluation import Evaluation

_REPORT_EVERY_SECONDS = 10

app = group("Train and evaluate quality classifiers.")

Labels = Annotated[
    list[str] | None,
    typer.Argument(help="Tables with the columns text and label (0 to 5). With --teacher, any text or pages."),
]
Positive = Annotated[list[str] | None, typer.Option(metavar="INPUT", help="Texts of the wanted kind. May be repeated.")]
Negative = Annotated[list[str] | None, typer.Option(metavar="INPUT", help="Ordinary texts. May be repeated.")]
Teacher = Annotated[str | None, typer.Option(metavar="MODEL", help="Take this classifier's scores as the labels.")]
TextColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column with the text.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="input.OPTION=VALUE", help="input.escapes or input.text_column.")
]
LabelColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column with the label.")]
MaxExamples = Annotated[
    int,
    typer.Option(
        "--max-examples",
        "--samples",
        "--sample",
        "-n",
        min=1,
        help="Of a larger table or set, a seeded sample is read.",
    ),
]


@app.command(cls=Command)
def train(
    out: Annotated[str, typer.Option(*OUT, metavar="MODEL", help="The folder to write.")],
    labels: Labels = None,
    kind: Annotated[str, typer.Option(metavar="encoder|ngram|fasttext", help="What to train.")] = "ngram",
    positive: Positive = None,
    negative: Negative = None,
    teacher: Teacher = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The frozen encoder. Default: Snowflake/snowflake-arctic-embed-m."),
    ] = None,
    pooling: Annotated[
        str, typer.Option(metavar="auto|first|mean", help="What the encoder's head reads. FineWeb-Edu's is first.")
    ] = "auto",
    threshold: Annotated[int, typer.Option(min=1, max=5, help="The int_score, 1 to 5, to calibrate for.")] = 3,
    text_column: TextColumn = None,
    settings: Settings = None,
    label_column: LabelColumn = None,
    max_examples: MaxExamples = 500_000,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the sample and the folds.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the classifier in the folder.")] = False,
) -> None:
    """Train on labels, on two sets of texts, or on a teacher's scores."""
    from decant.classifiers.training import train_classifier

    trained = train_classifier(
        labels or (),
        out=out,
        kind=cast(Any, kind.lower()),
        positive=positive or (),
        negative=negative or (),
        teacher=teacher,
        base=base,
        pooling=cast(Any, pooling.lower()),
        threshold=threshold,
        **_reading(settings, text_column),
        label_column=label_column,
        max_examples=max_examples,
        seed=seed,
        overwrite=overwrite,
        advance=_Reporter(),
    )
    _print_evaluation(trained.validation, "held-out examples")
    print(f"Trained on {trained.examples:,} examples: {trained.folder}")


@app.command(cls=Command)
def evaluate(
    model: Annotated[str, typer.Argument(help="A folder, a fastText file, a name on the hub, or 'embedded'.")],
    labels: Labels = None,
    positive: Positive = None,
    negative: Negative = None,
    teacher: Teacher = None,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="The model's positive label, if in doubt.")] = None,
    text_column: TextColumn = None,
    settings: Settings = None,
    label_column: LabelColumn = None,
    max_examples: MaxExamples = 500_000,
    as_json: AsJson = False,
) -> None:
    """Print the confusion matrix, and each threshold's F1 and share kept."""
    from decant.classifiers.training import evaluate_classifier

    evaluation = evaluate_classifier(
        model,
        labels or (),
        positive=positive or (),
        negative=negative or (),
        teacher=teacher,
        label=label,
        **_reading(settings, text_column),
        label_column=label_column,
        max_examples=max_examples,
        advance=_Reporter(),
    )
    if as_json:
        print(json.dumps(asdict(evaluation)))
    else:
        _print_evaluation(evaluation, "examples")


def _reading(settings: list[str] | None, text_column: str | None) -> dict[str, Any]:
    from decant.recipes.loader import load_recipe

    given, known = parse_settings(settings), ["input.escapes", "input.text_column"]
    for name in given.keys() - known:
        raise unknown_name("setting", name, known)
    options = load_recipe({"steps": ["extract"]}, settings=given).input
    return {"text_column": options.text_column or text_column, "escapes": options.escapes}


class _Reporter:
    """A line now and then, while a model reads the texts."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if done < total and time.monotonic() - self._last > _REPORT_EVERY_SECONDS:
            self._last = time.monotonic()
            print(f"The model has read {done:,} of {total:,} texts.", file=sys.stderr)


def _print_evaluation(evaluation: "Evaluation", noun: str) -> None:
    heading = f"Confusion matrix of {evaluation.examples:,} {noun}, with a column for each int_score:"
    print(*map(printable, evaluation.notes), heading, sep="\n")
    confusion = [(str(label), *(f"{count:,}" for count in counts)) for label, counts in enumerate(evaluation.confusion)]
    print_table(("Label", *map(str, range(len(confusion)))), confusion)
    thresholds = []
    for row in evaluation.thresholds:
        figures = (f"{figure:.3f}" for figure in (row.precision, row.recall, row.f1, row.macro_f1))
        thresholds.append((str(row.min_int_score), f"{row.wanted:.1%}", f"{row.kept:.1%}", *figures))
    print_table(("min_int_score", "Wanted", "Kept", "Precision", "Recall", "F1", "Macro F1"), thresholds)
