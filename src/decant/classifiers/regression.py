"""A calibrated linear head on fixed features, by squared error.

Training relaxes a ridge penalty step by step. Each step is a checkpoint, and the one with the best held-out F1 wins.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from decant.classifiers.calibration import FOLDS, assign_folds, best_cut, grade_line
from decant.classifiers.scorer import int_scores

PENALTIES = (30, 10, 3, 1, 0.3)  # for rows of about unit length
_ITERATIONS = 100
_TOLERANCE = 1e-3
_ENOUGH_HELD_OUT = 10_000


class Features(Protocol):
    """A matrix with a row for each example."""

    width: int

    def predict(self, weights: np.ndarray) -> np.ndarray:
        """The matrix times a vector."""

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        """Its transpose times a vector."""


@dataclass(frozen=True, kw_only=True)
class Head:
    weights: np.ndarray
    bias: float
    error: float  # the least mean squared error of any checkpoint on held-out examples
    held_out: np.ndarray  # each example's grade from a head that had not seen it; NaN if it was never held out


def fit_head(features: Features, labels: np.ndarray, keys: np.ndarray, threshold: int) -> Head:
    """Folds choose the checkpoint and the calibration. The head itself then learns from every example."""
    folds = assign_folds(int_scores(labels), keys)
    scores = np.full((len(PENALTIES), len(labels)), np.nan)
    for fold in range(FOLDS):
        for row, (weights, bias) in zip(scores, _checkpoints(features, labels, folds != fold), strict=True):
            row[folds == fold] = features.predict(weights)[folds == fold] + bias
        held_out = folds <= fold
        wanted = int_scores(labels[held_out]) >= threshold
        if min(wanted.sum(), (~wanted).sum()) * FOLDS >= _ENOUGH_HELD_OUT:
            break
    best = int(np.argmax([best_cut(row[held_out], wanted)[1] for row in scores]))
    slope, shift = grade_line(scores[best, held_out], labels[held_out], threshold)
    weights, bias = next(islice(_checkpoints(features, labels, np.ones(len(labels), bool)), best, None))
    error = float(np.square(scores - labels)[:, held_out].mean(axis=1).min())
    return Head(weights=slope * weights, bias=slope * bias + shift, error=error, held_out=slope * scores[best] + shift)


def _checkpoints(features: Features, labels: np.ndarray, used: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Weights and bias for each penalty, by conjugate gradients from the checkpoint before."""

    def gradient(errors: np.ndarray) -> np.ndarray:
        return features.correlate((errors - errors[used].mean()) * used)  # centred, as the bias has no penalty

    weights = np.zeros(features.width, np.float32)
    good_enough = _TOLERANCE**2 * np.square(gradient(labels)).sum()
    for penalty in PENALTIES:
        direction = residual = gradient(labels - features.predict(weights)) - penalty * weights
        size = residual @ residual
        for _ in range(_ITERATIONS):
            if size <= good_enough:
                break
            moved = gradient(features.predict(direction)) + penalty * direction
            step = size / (direction @ moved)
            weights, residual = weights + step * direction, residual - step * moved
            size, size_before = residual @ residual, size
            direction = residual + size / size_before * direction
        yield weights, float((labels - features.predict(weights))[used].mean())
