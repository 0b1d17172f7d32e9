"""The arithmetic of bands and rows."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

HASHES = 128
WANTED_CHANCE = 0.98
_GRID = (np.arange(1000) + 0.5) / 1000


def match_chance(similarity: ArrayLike, bands: int, rows: int) -> np.ndarray:
    """How likely two documents of this Jaccard similarity are to share a band."""
    return 1 - (1 - np.asarray(similarity, np.float64) ** rows) ** bands


@cache
def nearest_shape(threshold: float) -> tuple[int, int]:
    """The bands and rows whose curve is nearest to a step at the threshold."""
    shapes = [(bands, rows) for rows in range(1, HASHES + 1) for bands in range(1, HASHES // rows + 1)]
    return min(shapes, key=lambda shape: np.abs(match_chance(_GRID, *shape) - (threshold <= _GRID)).sum())


@cache
def generous_shape(threshold: float) -> tuple[int, int]:
    """The strictest bands and rows that still find nearly every pair at the threshold, for matches that are checked."""
    shapes = [(HASHES // rows, rows) for rows in range(HASHES, 0, -1)]
    return next((shape for shape in shapes if match_chance(threshold, *shape) >= WANTED_CHANCE), shapes[-1])
