"""Held-out folds, and the cut that they show to be best.

A regressor shrinks rare high labels towards the mean, so rounding its output would lose most of them.
"""

import numpy as np

from decant.classifiers.evaluation import macro_f1
from decant.classifiers.scorer import int_scores

FOLDS = 5
FEWEST_OF_A_CLASS = 5
_CANDIDATES = 400
_NARROWEST_GRADE = 0.25  # in standard deviations of the scores
_ROUNDING = 1e-3  # scores that differ by less have learnt nothing, and stretching them would overflow the weights
_SMOOTHING = 0.3  # the width, in log(documents kept), over which F1 is averaged


def assign_folds(classes: np.ndarray, keys: np.ndarray, folds: int = FOLDS) -> np.ndarray:
    """Each fold gets its share of each class. Examples with equal keys are copies, and stay together."""
    _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    turn = np.argsort(np.argsort(classes[first], kind="stable"))
    return (turn % folds)[copy_of]


def best_cut(scores: np.ndarray, wanted: np.ndarray) -> tuple[float, float]:
    """The score above which to keep, and the macro F1 around it. F1 is smoothed, as its exact peak is mostly noise."""
    order = np.argsort(-scores, kind="stable")
    ranked, hits = scores[order], np.cumsum(wanted[order])
    possible = np.flatnonzero(ranked[:-1] > ranked[1:]) + 1
    if not len(possible):
        return float(ranked[0]), 0.0
    total, share = len(scores), wanted.mean()
    spread = _log_odds(share) + np.linspace(-3, 3, _CANDIDATES)
    kept = possible[np.searchsorted(possible, total / (1 + np.exp(-spread))).clip(max=len(possible) - 1)]
    f1 = macro_f1(hits[kept - 1], kept, wanted.sum(), total)
    weights = np.exp(-0.5 * (np.subtract.outer(spread, spread) / _SMOOTHING) ** 2)
    smoothed = weights @ f1 / weights.sum(axis=1)
    best = kept[smoothed.argmax()]
    return float(ranked[best - 1] + ranked[best]) / 2, float(smoothed.max())


def grade_line(scores: np.ndarray, labels: np.ndarray, threshold: int) -> tuple[float, float]:
    """The slope and shift after which plain rounding makes the best cuts for `threshold` and for a grade beside it.

    A line, unlike a table of cuts, folds into a model's last layer, so that any program gets calibrated scores.
    """
    classes, other = int_scores(labels), threshold - 1 or threshold + 1
    cut, slope = best_cut(scores, classes >= threshold)[0], 1.0
    if np.bincount(np.digitize(classes, sorted((threshold, other))), minlength=3).min() >= FEWEST_OF_A_CLASS:
        width = (cut - best_cut(scores, classes >= other)[0]) * (threshold - other)
        slope = 1 / max(width, _NARROWEST_GRADE * float(scores.std()), _ROUNDING)
    return slope, threshold - 0.5 - slope * cut


def _log_odds(share: float) -> float:
    return float(np.log(share / (1 - share)))
