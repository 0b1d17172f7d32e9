"""C4's rules (Raffel et al. 2020, arXiv:1910.10683): remove unfit lines, then documents with too little left."""

import sys
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from decant.formats.columns import with_text
from decant.steps.base import LocalStep, Outcome, reasons

if TYPE_CHECKING:
    from decant.text.spans import Parts, Spans

_Limit = Annotated[int, Field(ge=0, le=sys.maxsize)]
_Phrase = Annotated[str, Field(min_length=1, max_length=200)]

_REASONS = ("lorem_ipsum", "curly_bracket", "too_few_sentences")
_KEEP, _LOREM_IPSUM, _CURLY_BRACKET, _TOO_FEW_SENTENCES = range(-1, len(_REASONS))


class C4(LocalStep):
    """Remove lines that are no prose, and documents that are placeholders, code or too short."""

    min_sentences: _Limit = 5
    """Remove a document that is left with fewer sentences."""
    min_words_per_line: _Limit = 3
    """Remove a line with fewer words."""
    max_word_length: _Limit = 1000
    """Remove a line with a longer word; 0 for no limit."""
    citations: bool = True
    """Delete [1], [edit] and [citation needed]."""
    terminal_punctuation: bool = False
    """Remove a line that does not end in . ? ! " or ', or ends in an ellipsis. C4 did, FineWeb does not."""
    lorem_ipsum: bool = True
    """Remove a document that says "lorem ipsum"."""
    javascript: bool = True
    """Remove a line that says "javascript"."""
    curly_bracket: bool = True
    """Remove a document with a "{"."""
    policy: bool = True
    """Remove a line with one of `policy_phrases`."""
    policy_phrases: tuple[_Phrase, ...] = (
        *("terms of use", "privacy policy", "cookie policy"),
        *("uses cookies", "use of cookies", "use cookies"),
    )
    """Matched anywhere in a line, with ASCII letters in either case."""

    def apply(self, batch: pa.Table) -> Outcome:
        from decant.text.spans import document_blocks

        texts, *rest = zip(*map(self._clean, document_blocks(batch["text"])), strict=True)
        codes, sentences = map(np.concatenate, rest)
        too_few = codes == _TOO_FEW_SENTENCES
        return Outcome(
            batch=with_text(batch, pa.chunked_array(texts)),
            reason=reasons(_REASONS, codes),
            value=np.where(too_few, sentences, np.nan),
            limit=np.where(too_few, self.min_sentences, np.nan),
        )

    def _clean(self, documents: "Spans") -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """The new texts, the index of each reason, and the numbers of sentences."""
        from decant.text.c4 import join_lines, sentences_up_to

        lines = self._fit_lines(documents)
        script = lines.spans.contains(["javascript"] * self.javascript)
        codes = self._fatal_line_codes(lines, script)
        lines = lines.only(~script & ~lines.spans.contains(self.policy_phrases * self.policy))
        sentences = sentences_up_to(lines, self.min_sentences)
        codes[(codes == _KEEP) & (sentences < self.min_sentences)] = _TOO_FEW_SENTENCES
        return join_lines(lines), codes, sentences

    def _fit_lines(self, documents: "Spans") -> "Parts":
        from decant.text.c4 import delete_citations, have_fit_words
        from decant.text.lines import split_lines
        from decant.text.spans import Parts

        lines = split_lines(documents)
        lines = lines.only(have_fit_words(lines.spans, self.min_words_per_line, self.max_word_length or sys.maxsize))
        if self.citations:
            lines = Parts(delete_citations(lines.spans), lines.bounds)
        if self.terminal_punctuation:
            lines = lines.only(lines.spans.ends_with(*".?!\"'") & ~lines.spans.ends_with("..."))
        return lines

    def _fatal_line_codes(self, lines: "Parts", script: np.ndarray) -> np.ndarray:
        """A document's first line that is a placeholder or code gives its reason."""
        placeholder = lines.spans.contains(["lorem ipsum"] * self.lorem_ipsum)
        fatal = np.flatnonzero(placeholder | (lines.spans.contains(["{"] * self.curly_bracket) & ~script))
        documents, first = np.unique(np.searchsorted(lines.bounds, fatal, "right") - 1, return_index=True)
        codes = np.full(len(lines.number), _KEEP)
        codes[documents] = np.where(placeholder[fatal[first]], _LOREM_IPSUM, _CURLY_BRACKET)
        return codes
