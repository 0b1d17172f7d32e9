"""Training and evaluating a classifier: what `decant classifier` and Python users call."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from decant.classifiers.evaluation import Evaluation
from decant.classifiers.examples import MAX_EXAMPLES, ExampleReader, Inputs
from decant.classifiers.fasttext_training import train_fasttext
from decant.classifiers.saved import Kind, Manifest, new_classifier, write_manifest
from decant.classifiers.scorer import TOP_GRADE

Paths = str | Path | Inputs

DEFAULT_THRESHOLD = 3
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, kw_only=True)
class Trained:
    folder: Path
    examples: int
    skipped: int  # rows with no text or no label
    threshold: int
    validation: Evaluation  # on examples that the scoring model had not seen


def train_classifier(
    labels: Paths = (),
    *,
    out: str | Path,
    kind: Kind = "ngram",
    positive: Paths = (),
    negative: Paths = (),
    threshold: int = DEFAULT_THRESHOLD,
    text_column: str | None = None,
    label_column: str | None = None,
    max_examples: int = MAX_EXAMPLES,
    seed: int = 0,
    overwrite: bool = False,
) -> Trained:
    """The arguments are those of `decant classifier train`."""
    reader = ExampleReader(text_column=text_column, label_column=label_column, limit=max_examples, seed=seed)
    folder = Path(out).expanduser().resolve()
    with new_classifier(folder, overwrite) as partial:
        examples = reader.read(positive, TOP_GRADE) + reader.read(negative, 0) if positive else reader.read(labels)
        cut, grades = train_fasttext(examples, threshold, seed, partial)
        held_out = ~np.isnan(grades)
        validation = Evaluation.of(examples.labels[held_out], grades[held_out])
        write_manifest(partial, Manifest(kind=kind, cut=cut, threshold=threshold))
    return Trained(
        folder=folder, examples=len(examples), skipped=examples.skipped, threshold=threshold, validation=validation
    )
