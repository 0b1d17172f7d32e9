"""py3langid's naive Bayes: an automaton finds byte n-grams, and each adds log(1 + its count) times its weights."""

import math
from typing import NamedTuple

import numpy as np

from decant.kernels import helper, inline, kernel
from decant.text.column import Bytes, Offsets

_LOG1P = np.log1p(np.arange(256, dtype=np.float32))
_MEMORY_BYTES = 8  # the automaton's state depends on no more of the text than its longest n-gram


class Automaton(NamedTuple):
    moves: np.ndarray  # uint32: the next state, by row and byte
    states: np.ndarray  # uint32: each state's row of `moves`, and the feature that it finds


class Tally(NamedTuple):
    counts: np.ndarray  # uint32 per feature; all zeros between texts
    met: np.ndarray  # uint32: the distinct features of a text
    walkers: np.ndarray  # uint32: a state for each of the parts that are read side by side


@inline
def _step(automaton: Automaton, state: int, byte: int) -> int:
    return automaton.moves[automaton.states[np.uint32(state), 0], byte]


@inline
def _advance(automaton: Automaton, tally: Tally, walker: int, byte: int, distinct: int) -> int:
    tally.walkers[walker] = _step(automaton, tally.walkers[walker], byte)
    feature = automaton.states[tally.walkers[walker], 1]
    tally.met[distinct] = feature
    is_new = tally.counts[feature] == 0
    tally.counts[feature] += 1
    return distinct + is_new


@helper
def _count_features(automaton: Automaton, tally: Tally, data: Bytes, start: int, stop: int) -> int:
    """Fill the tally, and count the distinct features. Each step waits on memory, so several walkers share the text."""
    walkers = len(tally.walkers)
    stretch = (stop - start) // walkers
    for walker in range(walkers):
        tally.walkers[walker] = 0
        first = start + walker * stretch
        for at in range(max(start, first - _MEMORY_BYTES), first):
            tally.walkers[walker] = _step(automaton, tally.walkers[walker], data[at])
    distinct = int(np.int64(0))
    for at in range(start, start + stretch):
        for walker in range(walkers):
            distinct = _advance(automaton, tally, walker, data[at + walker * stretch], distinct)
    for at in range(start + walkers * stretch, stop):
        distinct = _advance(automaton, tally, walkers - 1, data[at], distinct)
    return distinct


@kernel
def weigh_ngrams(
    automaton: Automaton, weights: np.ndarray, tally: Tally, data: Bytes, offsets: Offsets, out: np.ndarray
) -> None:
    """Add each text's weights to its row of `out`."""
    for row in range(len(out)):
        for index in range(_count_features(automaton, tally, data, offsets[row], offsets[row + 1])):
            feature = tally.met[index]
            count, tally.counts[feature] = tally.counts[feature], 0
            factor = _LOG1P[count] if count < len(_LOG1P) else np.float32(math.log1p(count))
            for label in range(out.shape[1]):
                out[row, label] += factor * np.float32(weights[feature, label])
