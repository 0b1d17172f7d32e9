"""A calibrated linear head on fixed features, by squared error.

Each of several ridge penalties gives a checkpoint, and the one with the best held-out F1 wins. A pass over the features
is what costs, so one run of conjugate gradients serves all folds and all penalties.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from decant.classifiers.calibration import FOLDS, assign_folds, best_cut, grade_line
from decant.classifiers.scorer import int_scores

PENALTIES = (30, 10, 3, 1, 0.3)  # for rows of about unit length
_ITERATIONS = 200
_TOLERANCE = 3e-3
_CHECK_EVERY, _CHECKS_AHEAD = 10, 5
_LEAST_GAIN = 2e-3  # of the held-out error
_ENOUGH_HELD_OUT = 10_000


class Features(Protocol):
    """A matrix with a row for each example."""

    def correlate(self, values: np.ndarray) -> np.ndarray:
        """Its transpose times a vector."""

    def gram(self, columns: np.ndarray) -> np.ndarray:
        """The matrix times its transpose, times up to `FOLDS + 1` columns."""


@dataclass(frozen=True, kw_only=True)
class Head:
    weights: np.ndarray
    bias: float
    error: float  # the least mean squared error of any checkpoint on held-out examples
    held_out: np.ndarray  # each example's grade from a head that had not seen it; NaN if it was never held out


def fit_head(features: Features, labels: np.ndarray, keys: np.ndarray, threshold: int) -> Head:
    """Folds choose the checkpoint and the calibration. The head itself learns from every example."""
    folds, wanted = assign_folds(int_scores(labels), keys), int_scores(labels) >= threshold
    for count in range(1, FOLDS + 1):
        held_out = folds < count
        if min(wanted[held_out].sum(), (~wanted[held_out]).sum()) * FOLDS >= _ENOUGH_HELD_OUT:
            break
    used = folds[:, None] != np.append(np.arange(count), -1)
    duals, biases = _checkpoints(features, labels, used), []
    scores = np.full((len(PENALTIES), len(labels)), np.nan)
    for row, dual in zip(scores, duals, strict=True):
        fitted = features.gram(dual)
        biases.append(_mean(labels[:, None] - fitted, used))
        row[held_out] = (fitted + biases[-1])[held_out, folds[held_out]]
    best = int(np.argmax([best_cut(row[held_out], wanted[held_out])[1] for row in scores]))
    slope, shift = grade_line(scores[best, held_out], labels[held_out], threshold)
    return Head(
        weights=slope * features.correlate(duals[best, :, -1]),
        bias=slope * float(biases[best][-1]) + shift,
        error=float(np.square(scores - labels)[:, held_out].mean(axis=1).min()),
        held_out=slope * scores[best] + shift,
    )


def _checkpoints(features: Features, labels: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Each example's part in the weights, by penalty, example and column of `used`.

    It solves for the least penalty. The others' residuals are multiples of that one's. Single iterates swing widely,
    so the answer is their mean, weighted by 1 / squared residual, whose own residual only ever falls. More examples
    need more iterations, so a large set stops once no penalty, at its present pace, would soon lower the first
    column's best held-out error.
    """

    def centred(columns: np.ndarray) -> np.ndarray:
        return (columns - _mean(columns, used)) * used  # as the bias has no penalty

    least = PENALTIES[-1]
    shifts = np.reshape(PENALTIES, (-1, 1, 1)) - least
    residual = centred(labels[:, None])
    directions = np.stack([residual] * len(PENALTIES))
    duals, size = np.zeros_like(directions), np.square(residual).sum(axis=0)
    good_enough = _TOLERANCE**2 * size
    multiples = ratios = np.ones((len(PENALTIES), 1, len(size)))
    means, mean_sizes, momentum = np.zeros_like(duals), multiples * size, np.zeros_like(size)
    can_check, errors = (~used[:, 0]).sum() * FOLDS >= _ENOUGH_HELD_OUT, np.full(len(PENALTIES), np.inf)
    for iteration in range(1, _ITERATIONS + 1):
        if not (going := mean_sizes[-1, 0] > good_enough).any():
            break
        moved = centred(features.gram(directions[-1])) + least * directions[-1]
        step = _quotient(size, (directions[-1] * moved).sum(axis=0), going)
        ratios = 1 / (1 + step * (shifts + momentum * (1 - ratios)))
        duals += step * ratios * directions
        residual = residual - step * moved
        size, size_before = np.square(residual).sum(axis=0), size
        turn, multiples = _quotient(size, size_before, going), multiples * ratios
        directions = multiples * residual + turn * ratios**2 * directions
        momentum = _quotient(turn, step, going)
        sizes = mean_sizes + multiples**2 * size
        share = _quotient(mean_sizes, sizes, sizes > 0)
        means, mean_sizes = means + share * (duals - means), mean_sizes * (1 - share)
        if can_check and iteration % _CHECK_EVERY == 0:
            misses = labels[:, None] - features.gram(means[:, :, 0].T)
            errors, before = np.square(misses - _mean(misses, used[:, :1]))[~used[:, 0]].mean(axis=0), errors
            if (errors - _CHECKS_AHEAD * abs(before - errors)).min() > (1 - _LEAST_GAIN) * errors.min():
                break
    return means


def _mean(columns: np.ndarray, used: np.ndarray) -> np.ndarray:
    return (columns * used).sum(axis=0) / used.sum(axis=0)


def _quotient(top: np.ndarray, bottom: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=where)
