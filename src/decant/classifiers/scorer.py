"""What every kind of quality classifier does."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from decant.errors import UsageError, unknown_name
from decant.text.column import Column

TOP_GRADE = 5
_POSITIVE_NAMES = ("hq", "positive", "pos", "good", "high", "yes", "true", "1", "label_1")
CHUNK_TEXTS = 512

Advance = Callable[[int, int], None]  # hears how many texts are done, of how many
Device = Literal["auto", "cpu", "gpu"]
Pooling = Literal["auto", "first", "mean"]
Precision = Literal["auto", "bf16", "int8", "fp32"]


class Scorer:
    def score(self, texts: Column) -> np.ndarray:
        """What the model says of each text, as float64."""
        raise NotImplementedError

    def grade(self, texts: Column) -> np.ndarray:
        return self.as_grades(self.score(texts))

    def as_grades(self, scores: np.ndarray) -> np.ndarray:
        """On the scale of 0 to 5, which a regressor's scores are on already."""
        return scores


def int_scores(grades: np.ndarray) -> np.ndarray:
    """FineWeb-Edu's: clamped, and rounded half to even."""
    return np.rint(np.clip(grades, 0, TOP_GRADE)).astype(np.int64)


def in_chunks(compute: Callable[[Column], np.ndarray], texts: Column, advance: Advance | None) -> np.ndarray:
    parts = []
    for start in range(0, len(texts), CHUNK_TEXTS):
        parts.append(compute(texts.slice(start, CHUNK_TEXTS)))
        if advance:
            advance(start + len(parts[-1]), len(texts))
    return np.concatenate(parts)


def positive_label(model: Path, labels: list[str], wanted: str | None) -> int:
    """The index of the label whose probability is the score: the one asked for, or the plainly positive one of two."""
    if wanted is not None:
        if (name := wanted.removeprefix("__label__")) not in labels:
            raise unknown_name("label", name, labels)
        return labels.index(name)
    positive = [index for index, name in enumerate(labels) if name.lower() in _POSITIVE_NAMES]
    if len(positive) != 1 or len(labels) != 2:
        raise UsageError(f"Set the option 'label' to the one to score. {model} has: {', '.join(labels[:50])}.")
    return positive[0]
