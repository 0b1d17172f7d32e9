"""How low a cheap model's cut must be to let through a stated share of the wanted documents."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from decant.classifiers.saved import read_validation
from decant.classifiers.sources import kind_of
from decant.errors import UsageError


def screen_cut(screen: Path, is_wanted: Callable[[np.ndarray], np.ndarray], recall: float) -> float:
    """From the screen's held-out grades of the examples whose labels are wanted.

    A new wanted document falls below the k-th lowest of n such grades with probability k / (n + 1).
    """
    if kind_of(screen) != "ngram":
        raise UsageError(f"A screen must be an ngram model, and {screen} is of the kind {kind_of(screen)}.")
    labels, grades = read_validation(screen)
    wanted = np.sort(grades[is_wanted(labels)])
    if (rank := math.floor(round((1 - recall) * (len(wanted) + 1), 9))) < 1:
        raise UsageError(
            f"{screen} was validated on {len(wanted)} examples that would be kept, and a recall of {recall} needs "
            f"{math.ceil(round(1 / (1 - recall), 9)) - 1}. Train it on more text, or lower screen_recall."
        )
    return float(wanted[min(rank, len(wanted)) - 1])
