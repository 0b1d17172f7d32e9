"""The metrics of DCLM's rules. They are kin to Gopher's, but split and count in their own way."""

from typing import TYPE_CHECKING

import numpy as np

from decant.text.metrics import Metric

if TYPE_CHECKING:
    from decant.text.documents import Documents

_ELLIPSES = ("...", ". . .", "…")
_BULLETS = "●•*-"


def _symbols_per_word(docs: "Documents") -> np.ndarray:
    return sum(map(docs.text.count, ("#", *_ELLIPSES))) / docs.dclm.tally.words


def _repeats(pieces: str) -> dict[str, Metric]:
    def share(docs: "Documents") -> np.ndarray:
        return (parts := getattr(docs.dclm, pieces)).share(parts.recurring)

    def share_of_chars(docs: "Documents") -> np.ndarray:
        return (parts := getattr(docs.dclm, pieces)).share_of_chars(parts.recurring)

    return {
        f"dclm_repeated_{pieces}": Metric(f"share of {pieces} that occur more than once", share),
        f"dclm_repeated_{pieces[:-1]}_chars": Metric(f"share of the {pieces}' characters in those", share_of_chars),
    }


def _ngram_share(n: int, where: str) -> Metric:
    return Metric(f"share of word characters in {where}", lambda docs: docs.dclm.ngram_shares[n])


DCLM_METRICS = {
    "dclm_words": Metric("words that start with a letter or a number", lambda docs: docs.dclm.tally.counted_words),
    "dclm_word_length": Metric("characters per word", lambda docs: docs.dclm.tally.word_chars / docs.dclm.tally.words),
    "dclm_symbols_per_word": Metric("'#' and ellipses per word", _symbols_per_word),
    "dclm_bullet_lines": Metric(
        "share of lines that start with a bullet",
        lambda docs: docs.dclm.lines.share(docs.dclm.lines.parts.spans.starts_with(*_BULLETS)),
    ),
    "dclm_ellipsis_lines": Metric(
        "share of lines that end with an ellipsis",
        lambda docs: docs.dclm.lines.share(docs.dclm.lines.parts.spans.ends_with(*_ELLIPSES)),
    ),
    "dclm_letterless_words": Metric(
        "share of words with no letter",
        lambda docs: (docs.dclm.tally.words - docs.dclm.tally.words_with_letters) / docs.dclm.tally.words,
    ),
    "dclm_stop_words": Metric("occurrences of eight English words", lambda docs: docs.dclm.tally.stop_words),
    **_repeats("lines"),
    **_repeats("paragraphs"),
    **{f"dclm_top_{n}grams": _ngram_share(n, f"the commonest {n}-gram, if it recurs") for n in (2, 3, 4)},
    **{f"dclm_repeated_{n}grams": _ngram_share(n, f"{n}-grams that recur") for n in range(5, 11)},
}
