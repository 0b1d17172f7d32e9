"""Language models, and scoring a long text by a sample of it."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from decant.classifiers.fasttext import FastText
from decant.classifiers.langid import LangId, model_file
from decant.errors import UsageError
from decant.formats.compiled import once_per_file
from decant.text.column import Column

WINDOWS = 8
WINDOW_BYTES = 128
_USUAL_MIN_SCORE = 0.65
_MOST_LISTED_LABELS = 200


class LanguageModel(Protocol):
    labels: list[str]
    window_doubt: float  # a sample that scores within this of 1 decides as the whole text would, 999 times in 1,000

    def classify(self, texts: Column) -> tuple[np.ndarray, np.ndarray]: ...


@once_per_file
def open_model(path: Path) -> LanguageModel:
    return LangId(path) if path == model_file() else FastText(path)


def chosen_labels(labels: list[str], codes: Iterable[str]) -> np.ndarray:
    """Which labels the codes name, in any case. `rus` names `rus_Cyrl` and `rus_Latn`."""
    names = [label.lower() for label in labels]
    chosen = np.zeros(len(labels), bool)
    for code in codes:
        named = [name == code.lower() or name.startswith(f"{code.lower()}_") for name in names]
        if not any(named):
            raise _unknown_language(code, dict(zip(names, labels, strict=True)))
        chosen |= named
    return chosen


def _unknown_language(code: str, labels: dict[str, str]) -> UsageError:
    # Codes of other standards and names of languages tend to start alike: en, eng_Latn, en-US, English.
    alike = [name for name in labels if name[:2] == code[:2].lower()]
    nearest = get_close_matches(code.lower(), alike or labels, n=1, cutoff=0 if alike else 0.6)
    hint = f" Did you mean '{labels[nearest[0]]}'?" if nearest else ""
    known = ", ".join(sorted(labels.values())[:_MOST_LISTED_LABELS])
    more = ", ..." if len(labels) > _MOST_LISTED_LABELS else ""
    return UsageError(f"language.languages: the model has no language '{code}'.{hint} It has: {known}{more}.")


def classify_by_windows(model: LanguageModel, texts: Column, min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """Score evenly spaced windows of each long text, and the whole text where they leave doubt."""
    whole = [text or b"" for text in texts.cast(pa.large_binary()).to_pylist()]
    samples = [_sample(text) for text in whole]
    labels, scores = model.classify(pa.array([sample.decode(errors="ignore") for sample in samples], pa.large_string()))
    sampled = np.array([sample is not text for sample, text in zip(samples, whole, strict=True)], bool)
    # The nearer the limit is to certainty, the surer a sample must be.
    doubt = model.window_doubt * min(1, (1 - min_score) / (1 - _USUAL_MIN_SCORE))
    doubtful = np.flatnonzero(sampled & (scores < 1 - doubt))
    labels[doubtful], scores[doubtful] = model.classify(texts.take(doubtful))
    return labels, scores


def _sample(text: bytes) -> bytes:
    if len(text) <= 2 * WINDOWS * WINDOW_BYTES:
        return text
    starts = ((2 * window + 1) * len(text) // (2 * WINDOWS) - WINDOW_BYTES // 2 for window in range(WINDOWS))
    return b" ".join(text[start : start + WINDOW_BYTES] for start in starts)
