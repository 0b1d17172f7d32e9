"""py3langid's naive Bayes: an automaton finds byte n-grams, and each adds log(1 + its count) times its weights."""

import math

import numpy as np

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets

_LOG1P = np.log1p(np.arange(256, dtype=np.float32))


@inline
def _count_features(
    data: Bytes, start: int, stop: int, moves: np.ndarray, states: np.ndarray, counts: np.ndarray, met: np.ndarray
) -> int:
    """Count the features of a text, and list the distinct ones in `met`."""
    state, distinct = np.uint32(0), 0
    for at in range(start, stop):
        state = moves[states[state, 0], data[np.uint64(at)]]
        feature = states[state, 1]
        met[np.uint64(distinct)] = feature
        distinct += counts[feature] == 0
        counts[feature] += 1
    return distinct


@kernel
def weigh_ngrams(
    data: Bytes,
    offsets: Offsets,
    moves: np.ndarray,
    states: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    met: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each text's weights to its row of `out`. `counts` is all zeros before and after."""
    for row in range(len(out)):
        for index in range(_count_features(data, offsets[row], offsets[row + 1], moves, states, counts, met)):
            feature = met[index]
            count, counts[feature] = counts[feature], 0
            factor = _LOG1P[count] if count < len(_LOG1P) else np.float32(math.log1p(count))
            for label in range(out.shape[1]):
                out[row, label] += factor * np.float32(weights[feature, label])
