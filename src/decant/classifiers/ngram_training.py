"""Trains the `ngram` kind."""

from pathlib import Path

import numpy as np

from decant.classifiers.examples import Examples
from decant.classifiers.ngram import Bags, bags_of, save_ngram
from decant.classifiers.ngram_kernels import add_to_buckets
from decant.classifiers.regression import fit_head
from decant.text.column import Column

_FEW_BUCKETS, _MANY_BUCKETS = 1 << 19, 1 << 22
_MANY_EXAMPLES = 20_000


class NgramFeatures:
    """A sparse matrix with a row of unit length for each text."""

    def __init__(self, texts: Column) -> None:
        self.width = _MANY_BUCKETS if len(texts) > _MANY_EXAMPLES else _FEW_BUCKETS
        parts = [(bags.buckets.copy(), np.diff(bags.ends)) for bags in bags_of(texts, self.width)]
        buckets, sizes = map(np.concatenate, zip(*parts, strict=True))
        self._bags = Bags(buckets, np.concatenate([[0], sizes.cumsum()]))
        self.rarity = 1 + np.log((1 + len(texts)) / (1 + self._by_bucket(np.ones(len(texts)))))
        self.values = np.sqrt(self.rarity)
        self._lengths = self._bags.lengths(self.rarity)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        return self._bags.sums(weights * self.values) / self._lengths

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        return self._by_bucket(residuals / self._lengths) * self.values

    def _by_bucket(self, values: np.ndarray) -> np.ndarray:
        out = np.zeros(self.width, np.float32)
        add_to_buckets(self._bags.buckets, self._bags.ends, values, out)
        return out


def train_ngram(examples: Examples, threshold: int, folder: Path) -> np.ndarray:
    """Save the model, and return the held-out grades."""
    features = NgramFeatures(examples.texts)
    head = fit_head(features, examples.labels, examples.keys, threshold)
    save_ngram(folder, head.weights * features.values, features.rarity, head.bias)
    return head.held_out
