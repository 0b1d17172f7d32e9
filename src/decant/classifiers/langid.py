"""The model inside the py3langid package, with its normalised probabilities, over a column of texts."""

import re
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decant.errors import DecantError
from decant.formats.compiled import Arrays, compiled_arrays
from decant.text.column import Column, buffers

# Kernels have no half floats. The model's lie between -16 and -2, where each is a whole number of 512ths.
_WEIGHT_UNIT = 1 / 512
# Python's NFC takes quadratic time on a long run of combining marks. Stretches end at a space where there is one.
_STRETCH = re.compile(r".{1,250}(?=\s|\Z)|.{1,250}", re.DOTALL)
_WALKERS = 8
_TEXTS_AT_ONCE = 256  # whose odds stay in the processor's cache
_LANES = 16  # rows of weights are padded to a multiple of this, for the vector unit


class LangId:
    def __init__(self, path: Path) -> None:
        self._arrays = compiled_arrays("py3langid-1", [path], lambda: _convert(path))
        # A language with two scripts has two classes.
        labels, firsts, self._label_of_class = np.unique(self._arrays["classes"], True, return_inverse=True)
        self._second_scripts = [(own, first) for own, first in enumerate(firsts[self._label_of_class]) if own != first]
        self.labels: list[str] = labels.tolist()

    def classify(self, texts: Column) -> tuple[np.ndarray, np.ndarray]:
        """Each text's likeliest label, as an index into `labels`, and its probability."""
        from decant.classifiers.langid_kernels import Automaton, Tally, weigh_ngrams

        data, offsets = buffers(_all_normalised(texts))
        moves, states, weights = (self._arrays[name] for name in ("moves", "states", "weights"))
        sums = np.zeros((len(texts), weights.shape[1]), np.float32)
        tally = Tally(*(np.zeros(size, np.uint32) for size in (len(weights), len(weights) + 1, _WALKERS)))
        weigh_ngrams(Automaton(moves, states), weights, tally, data, offsets, sums)

        labels, scores, sizes = np.empty(len(texts), np.int64), np.empty(len(texts)), np.diff(offsets)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            rows = slice(start, start + _TEXTS_AT_ONCE)
            odds = self._odds(sums[rows], sizes[rows])
            labels[rows], scores[rows] = self._label_of_class[odds.argmax(axis=1)], odds.max(axis=1) / odds.sum(axis=1)
        return labels, scores

    def _odds(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Of each class; a language's first class has those of all its scripts."""
        priors = self._arrays["priors"]
        logits = sums[:, : len(priors)] * _WEIGHT_UNIT + priors * (sums[:, :1] != 0)
        logits = logits / np.sqrt(sizes.clip(1))[:, None]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        for own, first in self._second_scripts:
            odds[:, first], odds[:, own] = odds[:, first] + odds[:, own], 0
        return odds


@cache
def model_file() -> Path:
    spec = find_spec("py3langid")
    if not spec or not spec.origin:
        raise DecantError("py3langid is not installed. Run: pip install py3langid")
    return Path(spec.origin).parent / "data" / "model.npz.xz"


def _all_normalised(texts: Column) -> Column:
    texts = texts.cast(pa.large_string()).fill_null("")
    may_change = np.asarray(pc.or_(pc.invert(pc.string_is_ascii(texts)), pc.ascii_is_upper(texts)))
    changed = pa.array(map(_normalised, texts.filter(may_change).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, pa.array(may_change), changed)


def _normalised(text: str) -> str:
    text = text.lower() if text.isupper() else text
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", stretch) for stretch in _STRETCH.findall(text))


def _convert(path: Path) -> Arrays:
    from py3langid.modelio import load_model

    weights, priors, classes, moves, move_rows, features = load_model(path)
    # One more feature, of no weight, for the states that find none.
    padded = np.zeros((len(weights) + 1, -(-len(classes) // _LANES) * _LANES), np.int16)
    padded[:-1, : len(classes)] = weights / np.float16(_WEIGHT_UNIT)
    return {
        "classes": np.array(classes),
        "priors": priors,
        "weights": padded,
        "moves": np.asarray(moves, np.uint32).reshape(-1, 256),
        "states": np.column_stack([move_rows, np.array(features) % len(padded)]).astype(np.uint32),
    }
