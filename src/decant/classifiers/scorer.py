"""What every kind of quality classifier does."""

from typing import Literal

import numpy as np

from decant.text.column import Column

TOP_GRADE = 5

Precision = Literal["auto", "bf16", "fp32"]


class Scorer:
    def score(self, texts: Column) -> np.ndarray:
        """What the model says of each text, as float64."""
        raise NotImplementedError

    def grade(self, texts: Column) -> np.ndarray:
        """The same on the scale of 0 to 5, which a regressor's scores are on already."""
        return self.score(texts)


def int_scores(grades: np.ndarray) -> np.ndarray:
    """FineWeb-Edu's: clamped, and rounded half to even."""
    return np.rint(np.clip(grades, 0, TOP_GRADE)).astype(np.int64)
