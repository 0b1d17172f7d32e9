"""Trains DCLM's classifier with the fastText library: word bigrams, and otherwise its defaults."""

import re
from pathlib import Path

import numpy as np

from decant.classifiers.calibration import assign_folds, best_cut
from decant.classifiers.examples import Examples
from decant.classifiers.fasttext_quality import NEGATIVE, POSITIVE, FastTextScorer, as_one_line, stretched
from decant.classifiers.saved import FASTTEXT_FILE
from decant.classifiers.scorer import int_scores
from decant.errors import missing_extra

_FOLDS = 10
_MOST_BUCKETS = 2_000_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 5, 100
_WANTED_UPDATES = 100_000  # five epochs suit DCLM's 400,000 examples, but leave a few thousand unlearnt
_LEAST_CUT = 1e-6
# In fastText's input these would label a text, or end it.
_MARKUP = re.compile(r"(?<![^\s\0])(__label__[^\s\0]*|</s>(?![^\s\0]))|\n", re.ASCII)


def train_fasttext(examples: Examples, threshold: int, seed: int, folder: Path) -> tuple[float, np.ndarray]:
    """Save the model; return its cut, and the grades of the held-out tenth with NaN for the rest."""
    try:
        import fasttext
    except ImportError:
        raise missing_extra("Training a fastText classifier", "fasttext") from None
    wanted = int_scores(examples.labels) >= threshold
    held_out = assign_folds(wanted, examples.keys, _FOLDS) == 0
    lines, words = folder / "examples.txt", 0
    with lines.open("w", encoding="utf-8", newline="\n") as file:
        for text, positive in zip(as_one_line(examples.texts.filter(~held_out)), wanted[~held_out], strict=True):
            line = _MARKUP.sub(" ", text.as_py())
            words += line.count(" ") + 1
            file.write(f"__label__{POSITIVE if positive else NEGATIVE} {line}\n")
    model = fasttext.train_supervised(
        str(lines),
        wordNgrams=2,
        epoch=int(np.clip(_WANTED_UPDATES // len(examples), _FEWEST_EPOCHS, _MOST_EPOCHS)),
        bucket=min(words, _MOST_BUCKETS),
        seed=seed,
        thread=1,  # with more, the result differs from run to run
        verbose=0,
    )
    lines.unlink()
    model.save_model(str(folder / FASTTEXT_FILE))
    scores = np.full(len(examples), np.nan)
    scores[held_out] = FastTextScorer(folder / FASTTEXT_FILE).score(examples.texts.filter(held_out))
    cut = float(np.clip(best_cut(scores[held_out], wanted[held_out])[0], _LEAST_CUT, 1 - _LEAST_CUT))
    return cut, stretched(scores, cut, threshold)
