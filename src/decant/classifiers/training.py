"""Training and evaluating a classifier: what `decant classifier` and Python users call."""

from dataclasses import asdict, dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa

from decant import __version__
from decant.classifiers.calibration import FEWEST_OF_A_CLASS
from decant.classifiers.evaluation import Evaluation
from decant.classifiers.examples import MAX_EXAMPLES, ExampleReader, Examples, Inputs
from decant.classifiers.loading import open_scorer
from decant.classifiers.saved import FORMAT_VERSIONS, Kind, Manifest, new_classifier, write_manifest, write_validation
from decant.classifiers.scorer import TOP_GRADE, Advance, Pooling, Scorer, in_chunks, int_scores
from decant.classifiers.sources import fetch_classifier, require_neural
from decant.errors import UsageError, unknown_name
from decant.formats.reading import ReadOptions
from decant.formats.storage import listed, local_output

Paths = str | Path | Inputs
_Set = tuple[Inputs, int | None]  # and the label of all its texts, if they bring none

DEFAULT_BASE = "Snowflake/snowflake-arctic-embed-m"


@dataclass(frozen=True, kw_only=True)
class Trained:
    folder: Path
    examples: int
    validation: Evaluation  # of held-out examples


def train_classifier(
    labels: Paths = (),
    *,
    out: str | Path,
    kind: Kind = "ngram",
    positive: Paths = (),
    negative: Paths = (),
    teacher: str | Path | None = None,
    base: str | Path | None = None,
    pooling: Pooling = "auto",
    threshold: int = 3,
    text_column: str | None = None,
    label_column: str | None = None,
    escapes: bool | None = None,
    max_examples: int = MAX_EXAMPLES,
    seed: int = 0,
    overwrite: bool = False,
    advance: Advance | None = None,
) -> Trained:
    """The arguments are those of `decant classifier train`."""
    _check_choices(kind, base, pooling, threshold)
    if kind == "encoder":
        require_neural()
    reader = ExampleReader(
        options=ReadOptions(text_column=text_column, escapes=escapes),
        label_column=label_column,
        limit=max_examples,
        seed=seed,
    )
    folder, base = local_output(out), str(base or DEFAULT_BASE)
    with new_classifier(folder, overwrite) as partial:
        sets, teachers = _sets(labels, positive, negative, teacher), _teachers(teacher)
        examples = _read(reader, sets)
        if teachers:
            examples = examples.with_labels(in_chunks(teachers[0].grade, examples.texts, advance))
        _check_classes(examples, threshold)
        pa.default_memory_pool().release_unused()  # of the rows that were not drawn
        cut = None
        if kind == "encoder":
            from decant.classifiers.encoder_training import train_encoder

            grades = train_encoder(examples, threshold, fetch_classifier(base, "--base"), pooling, partial, advance)
        elif kind == "ngram":
            from decant.classifiers.ngram_training import train_ngram

            grades = train_ngram(examples, threshold, partial)
        else:
            from decant.classifiers.fasttext_training import train_fasttext

            cut, grades = train_fasttext(examples, threshold, seed, partial)
        held_out = examples.labels[~np.isnan(grades)], grades[~np.isnan(grades)]
        validation = Evaluation.of(*held_out, examples.notes)
        facts = {"decant_version": __version__, "examples": len(examples), "seed": seed}
        facts |= {
            name: str(model) for name, model in (("base", kind == "encoder" and base), ("teacher", teacher)) if model
        }
        facts |= {"validation": asdict(validation.at(threshold))}
        write_validation(partial, *held_out)
        manifest = Manifest(
            format_version=FORMAT_VERSIONS[kind], kind=kind, cut=cut, threshold=threshold, training=facts
        )
        write_manifest(partial, manifest)
    return Trained(folder=folder, examples=len(examples), validation=validation)


def evaluate_classifier(
    model: str | Path,
    labels: Paths = (),
    *,
    positive: Paths = (),
    negative: Paths = (),
    teacher: str | Path | None = None,
    label: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    escapes: bool | None = None,
    max_examples: int = MAX_EXAMPLES,
    advance: Advance | None = None,
) -> Evaluation:
    """The arguments are those of `decant classifier evaluate`."""
    if Path(model).suffix.lower() in (".parquet", ".jsonl", ".csv", ".tsv"):
        raise UsageError("The model comes first: decant classifier evaluate MODEL LABELS")
    scorer = open_scorer(fetch_classifier(str(model), "MODEL"), label)
    sets, teachers = _sets(labels, positive, negative, teacher), _teachers(teacher)
    reader = ExampleReader(
        options=ReadOptions(text_column=text_column, escapes=escapes),
        label_column=label_column,
        limit=max_examples,
        keeps_text=False,
    )
    examples = _read(reader, sets)
    grades = reader.grades([inputs for inputs, _ in sets], examples.keys, [scorer, *teachers], advance)
    return Evaluation.of(grades[1] if teachers else examples.labels, grades[0], examples.notes)


def _sets(labels: Paths, positive: Paths, negative: Paths, teacher: str | Path | None) -> list[_Set]:
    tables, wanted, unwanted = map(listed, (labels, positive, negative))
    if bool(tables) == bool(wanted or unwanted) or bool(wanted) != bool(unwanted) or (teacher and not tables):
        raise UsageError("Give one of: a table of labels; --positive with --negative; or any text with a --teacher.")
    return [(wanted, TOP_GRADE), (unwanted, 0)] if wanted else [(tables, 0 if teacher else None)]


def _teachers(teacher: str | Path | None) -> list[Scorer]:
    return [open_scorer(fetch_classifier(str(teacher), "--teacher"))] if teacher else []


def _read(reader: ExampleReader, sets: list[_Set]) -> Examples:
    return reduce(add, (reader.read(*each) for each in sets)).on_the_scale()


def _check_choices(kind: str, base: object, pooling: str, threshold: int) -> None:
    if kind not in get_args(Kind):
        raise unknown_name("kind", kind, get_args(Kind))
    if pooling not in get_args(Pooling):
        raise unknown_name("pooling", pooling, get_args(Pooling))
    if (base or pooling != "auto") and kind != "encoder":
        raise UsageError("--base and --pooling go with --kind encoder.")
    if not 1 <= threshold <= TOP_GRADE:
        raise UsageError("--threshold must be 1 to 5.")


def _check_classes(examples: Examples, threshold: int) -> None:
    wanted = int_scores(examples.labels) >= threshold
    high, low = (len(np.setdiff1d(examples.keys[side], examples.keys[~side])) for side in (wanted, ~wanted))
    if min(high, low) < FEWEST_OF_A_CLASS:
        raise UsageError(
            f"Training needs at least {FEWEST_OF_A_CLASS} distinct texts on each side of a label of {threshold}, "
            f"and found {high:,} that reach it and {low:,} that do not. Label more, or choose another --threshold."
        )
