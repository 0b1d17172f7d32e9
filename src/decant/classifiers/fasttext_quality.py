"""DCLM's kind of classifier: a fastText model that tells two sets of texts apart (Li et al. 2024, arXiv:2406.11794)."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.classifiers.fasttext import FastText
from decant.classifiers.scorer import TOP_GRADE, Scorer, positive_label
from decant.errors import UsageError
from decant.text.column import Column

POSITIVE, NEGATIVE = "hq", "cc"
_WIDE_LINE_BREAKS = r"[\x1c-\x1e\x{85}\x{2028}\x{2029}]"  # those that fastText does not take for spaces


class FastTextScorer(Scorer):
    """Its grade crosses `threshold` where the probability crosses `cut`."""

    def __init__(self, path: Path, label: str | None = None, cut: float = 0.5, threshold: int = 3) -> None:
        self._model = FastText(path)
        if (labels := len(self._model.labels)) != 2:
            raise UsageError(f"{path} has {labels} labels. A fastText quality classifier has two.")
        self._positive = positive_label(path, self._model.labels, label)
        self._cut, self._threshold = cut, threshold

    def score(self, texts: Column) -> np.ndarray:
        """The likelier label's probability, or one minus it if that is not the positive label."""
        labels, probabilities = self._model.classify(as_one_line(texts))
        return np.where(labels == self._positive, probabilities, 1 - probabilities)

    def as_grades(self, scores: np.ndarray) -> np.ndarray:
        return stretched(scores, self._cut, self._threshold)


def stretched(probabilities: np.ndarray, cut: float, threshold: int) -> np.ndarray:
    return np.interp(probabilities, (0, cut, 1), (0, threshold - 0.5, TOP_GRADE))


def as_one_line(texts: Column) -> Column:
    return pc.replace_substring_regex(pc.utf8_trim_whitespace(texts.cast(pa.large_string())), _WIDE_LINE_BREAKS, " ")
