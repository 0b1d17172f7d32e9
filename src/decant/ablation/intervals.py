"""Means over benchmarks, and intervals on their differences that count both the seeds and the items as samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

CONFIDENCE = 0.95


class Table(NamedTuple):
    """One benchmark's scores."""

    values: np.ndarray  # by arm, seed and item
    weights: np.ndarray  # by item
    least_variance: float = 0  # of a difference, had other items been drawn

    def means(self) -> np.ndarray:
        return np.average(self.values, axis=-1, weights=self.weights)


def run_means(tables: Sequence[Table]) -> np.ndarray:
    """By arm and seed. Each benchmark counts the same."""
    return np.mean([table.means() for table in tables], axis=0)


def margins(tables: Sequence[Table]) -> np.ndarray:
    """Half the interval on each later arm's difference from the first. They hold together (Bonferroni).

    The two variances each get their own t (Banerjee's interval). Pooling their degrees of freedom (Satterthwaite) would
    raise too many false alarms with as few as two seeds.
    """
    means = run_means(tables)
    arms, seeds = means.shape
    quantile = 1 - (1 - CONFIDENCE) / 2 / (arms - 1)
    of_seeds = 2 * means.var(axis=1, ddof=1).mean() / seeds
    of_items = (
        np.maximum(sum(map(_item_variance, tables)), sum(table.least_variance for table in tables)) / len(tables) ** 2
    )
    t_seeds = student.ppf(quantile, arms * (seeds - 1))
    t_items = student.ppf(quantile, min(len(table.weights) for table in tables) - 1)
    return np.sqrt(t_seeds**2 * of_seeds + t_items**2 * of_items)


def _item_variance(table: Table) -> np.ndarray:
    """Of each difference, had other items been drawn; less the part that the spread between seeds already holds."""
    _, seeds, items = table.values.shape
    influence = (table.values - table.means()[..., None]) * table.weights / table.weights.sum()
    paired = influence[1:].mean(axis=1) - influence[0].mean(axis=0)
    by_seed = (influence[1:] - influence[0]).var(axis=1, ddof=1) / seeds
    return (paired**2 - by_seed).sum(axis=-1) * items / (items - 1)
