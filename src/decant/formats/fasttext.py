"""A supervised fastText model, plain (.bin) or quantised (.ftz), read into arrays."""

import mmap
import struct
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from decant.errors import UsageError

LABEL_PREFIX = b"__label__"
_MAGIC = 793712314
_SUPERVISED = 3
_CENTROIDS = 256


class Loss(IntEnum):
    HIERARCHICAL = 1
    NEGATIVE_SAMPLING = 2
    SOFTMAX = 3
    ONE_VERSUS_ALL = 4


class FastTextFile:
    """Rows of `inputs` are the words', then the n-gram buckets'. Pruning keeps only the buckets in `kept_buckets`."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._at = 0
            self._read_settings()
            self._read_dictionary()
            self._read_matrices()
        except (OSError, ValueError, IndexError, OverflowError, struct.error) as error:
            cause = "it is cut short" if isinstance(error, struct.error) else error
            raise UsageError(f"{path} is not a fastText classifier: {cause}.") from None

    def _read_settings(self) -> None:
        magic, version = self._numbers("2i")
        if magic != _MAGIC or version not in (11, 12):
            raise ValueError("it does not start like one")
        self.dimension, *_, self.word_ngrams, loss, model, self.buckets, self.shortest, longest = self._numbers("11i")
        self._numbers("id")
        if model != _SUPERVISED:
            raise ValueError("it holds word vectors")
        self.loss = Loss(loss)
        self.longest = longest if version == 12 else 0  # older classifiers had no character n-grams

    def _read_dictionary(self) -> None:
        size, word_count, _, _, kept = self._numbers("3i2q")
        entries, counts = [], []
        for _ in range(size):
            if (end := self._data.find(b"\0", self._at)) < 0:
                raise struct.error
            entries.append(self._data[self._at : end])
            self._at = end + 1
            counts.append(self._numbers("qb")[0])
        self.words: list[bytes] = entries[:word_count]
        self.labels: list[bytes] = entries[word_count:]
        self.label_counts: list[int] = counts[word_count:]
        # Pairs of (bucket, its row after the words').
        self.kept_buckets = self._array("<i4", kept, 2) if kept >= 0 else None

    def _read_matrices(self) -> None:
        (quantised,) = self._numbers("?")
        self.inputs = self._matrix(quantised)
        (output_too,) = self._numbers("?")
        self.outputs = self._matrix(quantised and output_too)
        kept = self.kept_buckets
        rows = len(self.words) + (self.buckets if kept is None else len(kept))
        if (
            not self.labels
            or self.inputs.shape != (rows, self.dimension)
            or self.outputs.shape != (len(self.labels), self.dimension)
            or (kept is not None and ((kept < 0) | (kept >= (self.buckets, len(kept)))).any())
        ):
            raise ValueError("its parts do not fit together")

    def _matrix(self, quantised: bool) -> np.ndarray:
        if not quantised:
            return self._array("<f4", *self._numbers("2q"))
        has_norms, rows, _, code_count = self._numbers("?2qi")
        matrix = self._decoded(self._array("u1", rows, code_count // max(rows, 1)))
        if has_norms:
            matrix *= self._decoded(self._array("u1", rows, 1))
        return matrix

    def _decoded(self, codes: np.ndarray) -> np.ndarray:
        """Product quantisation: each code picks a centroid for a few columns."""
        _, parts, width, last_width = self._numbers("4i")
        widths = (last_width if part == parts - 1 else width for part in range(parts))
        return np.hstack([self._array("<f4", _CENTROIDS, each)[codes[:, part]] for part, each in enumerate(widths)])

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        numbers = struct.unpack_from("<" + layout, self._data, self._at)
        self._at += struct.calcsize("<" + layout)
        return numbers

    def _array(self, dtype: str, rows: int, columns: int) -> np.ndarray:
        start, self._at = self._at, self._at + rows * columns * np.dtype(dtype).itemsize
        if not start <= self._at <= len(self._data):
            raise struct.error
        return np.frombuffer(self._data, dtype, rows * columns, start).reshape(rows, columns)
