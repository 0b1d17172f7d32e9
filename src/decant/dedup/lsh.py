"""The arithmetic of bands and rows."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

_GRID = (np.arange(1000) + 0.5) / 1000


def match_chance(similarity: ArrayLike, bands: int, rows: int) -> np.ndarray:
    """How likely two documents of this Jaccard similarity are to share a band."""
    return 1 - (1 - np.asarray(similarity, np.float64) ** rows) ** bands


@cache
def bands_and_rows(threshold: float, hashes: int = 128) -> tuple[int, int]:
    """The choice, within that many hashes, whose curve is nearest to a step at the threshold."""
    choices = [(bands, rows) for rows in range(1, hashes + 1) for bands in range(1, hashes // rows + 1)]
    return min(choices, key=lambda choice: np.abs(match_chance(_GRID, *choice) - (threshold <= _GRID)).sum())
