"""Metrics: named numbers measured on each document. To add one, add an entry to `METRICS`.

Importing this module compiles and loads nothing; `measure` does.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from decant.errors import unknown_name
from decant.text.column import Column
from decant.text.spelling import ENGLISH
from decant.text.unicode import Flag

if TYPE_CHECKING:
    from decant.text.documents import Documents
    from decant.text.spans import Parts

ENGLISH_STOP_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")

_SHORT_LINES = re.compile(r"lines_up_to_([0-9]{1,9})_chars")


class Metric(NamedTuple):
    description: str
    compute: Callable[["Documents"], np.ndarray]


def _share(parts: "Parts", chosen: np.ndarray) -> np.ndarray:
    return parts.total(chosen) / parts.number


def _repeated_chars(parts: "Parts") -> np.ndarray:
    return parts.total(parts.spans.chars * parts.repeated)


def _ngram_share(n: int, description: str) -> Metric:
    return Metric(description, lambda docs: docs.ngram_chars[n] / docs.text.chars)


def _short_lines(most: int) -> Metric:
    return Metric(
        f"share of text lines with at most {most} characters; any number may stand in the name",
        lambda docs: _share(docs.text_lines, docs.text_lines.spans.chars <= most),
    )


METRICS = {
    "chars": Metric("Unicode characters", lambda docs: docs.text.chars),
    "words": Metric("words, each punctuation mark being one", lambda docs: docs.word_count),
    "real_words": Metric("words that are not only punctuation", lambda docs: docs.word_totals.real),
    "sentences": Metric("sentences", lambda docs: docs.sentences()),
    "text_lines": Metric("lines that are not blank", lambda docs: docs.text_lines.number),
    "stop_words": Metric("how many different stop words occur", lambda docs: docs.distinct_stop_words()),
    "mean_word_length": Metric(
        "characters per real word", lambda docs: docs.word_totals.real_chars / docs.word_totals.real
    ),
    "alphabetic_words": Metric(
        "share of words that contain a letter", lambda docs: docs.word_totals.with_letters / docs.word_count
    ),
    "hashes_per_word": Metric("'#' per word", lambda docs: docs.text.count("#") / docs.word_count),
    "ellipses_per_word": Metric(
        "'...' and '…' per word", lambda docs: (docs.text.count("...") + docs.text.count("…")) / docs.word_count
    ),
    "newlines_per_word": Metric("newlines per word", lambda docs: docs.newlines / docs.word_count),
    "bullet_lines": Metric(
        "share of all lines that start with '•' or '-'",
        lambda docs: _share(docs.all_lines, docs.all_lines.spans.starts_with("•", "-")),
    ),
    "ellipsis_lines": Metric(
        "share of all lines that end with '...' or '…'",
        lambda docs: _share(docs.all_lines, docs.all_lines.spans.ends_with("...", "…")),
    ),
    "punctuated_lines": Metric(
        "share of text lines whose last character ends a sentence",
        lambda docs: _share(docs.text_lines, docs.text_lines.spans.ends_in(Flag.SENTENCE_END)),
    ),
    "lines_up_to_30_chars": _short_lines(30),
    "repeated_paragraphs": Metric(
        "share of paragraphs that repeat an earlier one", lambda docs: _share(docs.paragraphs, docs.paragraphs.repeated)
    ),
    "repeated_paragraph_chars": Metric(
        "share of characters in those paragraphs", lambda docs: _repeated_chars(docs.paragraphs) / docs.text.chars
    ),
    "repeated_lines": Metric(
        "share of lines that repeat an earlier one", lambda docs: _share(docs.lines, docs.lines.repeated)
    ),
    "repeated_line_chars": Metric(
        "share of characters in those lines", lambda docs: _repeated_chars(docs.lines) / docs.text.chars
    ),
    "repeated_text_line_chars": Metric(
        "share of characters, newlines aside, in those lines",
        lambda docs: _repeated_chars(docs.lines) / (docs.text.chars - docs.newlines),
    ),
    **{f"top_{n}gram_chars": _ngram_share(n, f"share of characters in the commonest word {n}-gram") for n in (2, 3, 4)},
    **{
        f"repeated_{n}gram_chars": _ngram_share(n, f"share of characters in word {n}-grams that repeat an earlier one")
        for n in range(5, 11)
    },
}


def find_metric(name: str) -> Metric:
    if name in METRICS:
        return METRICS[name]
    if short := _SHORT_LINES.fullmatch(name):
        return _short_lines(int(short[1]))
    from decant.text.dclm_metrics import DCLM_METRICS
    from decant.text.profile_metrics import PROFILE_METRICS

    known = METRICS | DCLM_METRICS | PROFILE_METRICS
    if name not in known:
        raise unknown_name("metric", name, known)
    return known[name]


def measure(
    column: Column, names: Iterable[str], stop_words: Sequence[str] = ENGLISH_STOP_WORDS, language: str = ENGLISH
) -> dict[str, np.ndarray]:
    """A float64 array for each name. A null is an empty text, and a share or mean of nothing is 0.

    `language`, a name such as `rus_Cyrl`, decides what a word is.
    """
    metrics = {name: find_metric(name) for name in names}
    if not metrics:
        return {}
    from decant.text.documents import Documents
    from decant.text.spans import document_blocks

    blocks = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for block in document_blocks(column):
            documents = Documents(block, tuple(stop_words), language)
            blocks.append([metric.compute(documents) for metric in metrics.values()])
    values = np.concatenate(blocks, axis=1, dtype=np.float64)
    values[~np.isfinite(values)] = 0
    return dict(zip(metrics, values, strict=True))


def measure_by_language(
    column: Column,
    names: Sequence[str],
    rows: Mapping[str, np.ndarray],
    stop_words: Callable[[str], Sequence[str]] = lambda _: ENGLISH_STOP_WORDS,
) -> dict[str, np.ndarray]:
    """As `measure`, with a mask of `rows` for each language. A row in none of them gets NaN."""
    for language, chosen in rows.items():
        if chosen.all():
            return measure(column, names, stop_words(language), language)
    values = {name: np.full(len(column), np.nan) for name in names}
    for language, chosen in rows.items():
        for name, found in measure(column.filter(chosen), names, stop_words(language), language).items():
            values[name][chosen] = found
    return values
