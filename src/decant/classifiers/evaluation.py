"""How well grades agree with labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from decant.classifiers.scorer import TOP_GRADE, int_scores


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """The result of keeping the documents whose `int_score` is at least `min_int_score`."""

    min_int_score: int
    wanted: float  # the share of documents whose label is that high
    kept: float
    precision: float
    recall: float
    f1: float
    macro_f1: float  # the mean of the F1 of what is kept and of what is removed


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    examples: int
    confusion: list[list[int]]  # a row for each label from 0 to 5, a column for each `int_score`
    thresholds: list[Threshold]
    notes: tuple[str, ...]  # what was assumed of the input, or left out of it

    @classmethod
    def of(cls, labels: np.ndarray, grades: np.ndarray, notes: tuple[str, ...] = ()) -> Self:
        confusion = np.zeros((TOP_GRADE + 1, TOP_GRADE + 1), np.int64)
        np.add.at(confusion, (int_scores(labels), int_scores(grades)), 1)
        thresholds = [_threshold(confusion, least) for least in range(1, TOP_GRADE + 1)]
        return cls(examples=len(labels), confusion=confusion.tolist(), thresholds=thresholds, notes=notes)

    def at(self, min_int_score: int) -> Threshold:
        return self.thresholds[min_int_score - 1]


def macro_f1(hits: np.ndarray, kept: np.ndarray, wanted: float, total: float) -> np.ndarray:
    """Of keeping `kept` of `total` documents, `hits` of them among the `wanted`."""
    rightly_removed = total - kept - wanted + hits
    return hits / np.maximum(kept + wanted, 1) + rightly_removed / np.maximum(2 * total - kept - wanted, 1)


def _threshold(confusion: np.ndarray, least: int) -> Threshold:
    total, hits = confusion.sum(), confusion[least:, least:].sum()
    wanted, kept = confusion[least:].sum(), confusion[:, least:].sum()
    return Threshold(
        min_int_score=least,
        wanted=float(wanted / total),
        kept=float(kept / total),
        precision=float(hits / max(kept, 1)),
        recall=float(hits / max(wanted, 1)),
        f1=float(2 * hits / max(kept + wanted, 1)),
        macro_f1=float(macro_f1(hits, kept, wanted, total)),
    )
