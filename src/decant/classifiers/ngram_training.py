"""Trains the `ngram` kind.

A few thousand labels show most words once or never. So besides its n-grams, a text has the mean of its words' vectors,
through which a word learns from words of like meaning. The head is linear, so this folds into one weight for each word.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

from decant.classifiers.examples import Examples
from decant.classifiers.ngram import Bags, Rows, bags_of, save_ngram
from decant.classifiers.regression import fit_head
from decant.classifiers.sparse_kernels import WIDTHS, add_from_buckets, add_to_buckets
from decant.text.column import Column
from decant.text.spans import scratch

WORD_VECTORS = Path(__file__).with_name("word_vectors.npz")  # from training/word_vectors.py

_FEW_BUCKETS, _MANY_BUCKETS = 1 << 19, 1 << 22
_MANY_EXAMPLES = 20_000
_STRETCH = 1 << 23  # entries that NumPy widens to 64 bits at a time
_VECTOR_LENGTH = 3.0  # at which the means of English texts have about a quarter of the variance of their n-grams


class WordVectors:
    """Row 0 is zeros, for every bucket that no known word falls in. Of words that share one, the commonest has it."""

    def __init__(self, rarity: np.ndarray) -> None:
        with np.load(WORD_VECTORS) as arrays:
            words, signs = (
                pa.array(arrays["words"].astype(str)),
                np.unpackbits(arrays["bits"], axis=1) - np.float32(0.5),
            )
        hashed = np.concatenate([bags.tokens.buckets for bags in bags_of(words, len(rarity))])
        buckets, first = np.unique(hashed, return_index=True)
        self.row_of = np.zeros(len(rarity), np.uint32)
        self.row_of[buckets] = 1 + np.arange(len(buckets))
        self.rows = np.zeros((1 + len(buckets), signs.shape[1]), np.float32)
        self.rows[1:] = signs[first] * (_VECTOR_LENGTH / np.linalg.norm(signs[0]) * np.sqrt(rarity[buckets, None]))

    def means(self, bags: Bags) -> np.ndarray:
        return Rows(self.row_of[bags.tokens.buckets], bags.tokens.ends).leading_means(self.rows)


class NgramFeatures:
    """For each text, a sparse row of unit length, and then its mean word vector."""

    def __init__(self, texts: Column) -> None:
        self._buckets = _MANY_BUCKETS if len(texts) > _MANY_EXAMPLES else _FEW_BUCKETS
        parts = [(bags.ngrams.buckets.copy(), np.diff(bags.ngrams.ends)) for bags in bags_of(texts, self._buckets)]
        buckets, sizes = map(np.concatenate, zip(*parts, strict=True))
        del parts
        ends, counts = np.append(0, sizes.cumsum()), np.zeros(self._buckets, np.int64)
        stretches = np.array_split(buckets, 1 + len(buckets) // _STRETCH)
        for stretch in stretches:
            counts += np.bincount(stretch, minlength=self._buckets)
        self.rarity = 1 + np.log((1 + len(texts)) / (1 + counts)).astype(np.float32)
        self._lengths = Rows(buckets, ends).lengths(self.rarity)[:, None]
        # Numbered by frequency, the common buckets lie together and stay in the processor's cache.
        order = np.argsort(-counts, kind="stable")
        ranks, self._in_use = np.argsort(order).astype(np.uint32), order[: np.count_nonzero(counts)]
        for stretch in stretches:
            stretch[:] = ranks[stretch]
        self._ngrams, self._ranked_rarity = (buckets, ends), self.rarity[self._in_use, None]
        self._vectors = WordVectors(self.rarity)
        self._means = np.concatenate([self._vectors.means(bags) for bags in bags_of(texts, self._buckets)])

    def correlate(self, values: np.ndarray) -> np.ndarray:
        sparse = np.zeros(self._buckets, np.float32)
        sparse[self._in_use] = self._by_rank(values[:, None])[:, 0]
        return np.concatenate([sparse * np.sqrt(self.rarity), values.astype(np.float32) @ self._means])

    def gram(self, columns: np.ndarray) -> np.ndarray:
        weights, sums = self._by_rank(columns), _zero_rows(*columns.shape)
        weights *= self._ranked_rarity
        add_from_buckets(*self._ngrams, weights, sums)
        return sums[:, : columns.shape[1]] / self._lengths + self._means @ (self._means.T @ columns.astype(np.float32))

    def folded(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bucket's weight as an n-gram, and as a word."""
        sparse, dense = np.split(weights, [self._buckets])
        return sparse * np.sqrt(self.rarity), (self._vectors.rows @ dense)[self._vectors.row_of]

    def _by_rank(self, columns: np.ndarray) -> np.ndarray:
        values, out = _zero_rows(*columns.shape), _zero_rows(len(self._in_use), columns.shape[1])
        values[:, : columns.shape[1]] = columns / self._lengths
        add_to_buckets(*self._ngrams, values, out)
        return out


def _zero_rows(count: int, columns: int) -> np.ndarray:
    """From Arrow's pool, where no row straddles two cache lines."""
    width = min(width for width in WIDTHS if width >= columns)
    rows = scratch(count * width, np.float32).reshape(count, width)
    rows.fill(0)
    return rows


def train_ngram(examples: Examples, threshold: int, folder: Path) -> np.ndarray:
    """Save the model, and return the held-out grades."""
    features = NgramFeatures(examples.texts)
    head = fit_head(features, examples.labels, examples.keys, threshold)
    save_ngram(folder, *features.folded(head.weights), features.rarity, head.bias)
    return head.held_out
