"""The steps of DCLM-baseline that edit text (Li et al. 2024, arXiv:2406.11794, after Penedo et al. 2023)."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from decant.formats.columns import with_text
from decant.steps.base import LocalStep, Outcome, reasons

if TYPE_CHECKING:
    from decant.text.spans import Spans

_REASONS = ("too_many_words_removed", "empty")


class DclmClean(LocalStep):
    """Delete links from the text, and leave no more than one blank line in a row."""

    links: bool = True
    """Delete URLs and public IPv4 addresses."""

    def apply(self, batch: pa.Table) -> Outcome:
        from decant.text.dclm_edits import cap_newlines, delete_links

        return Outcome(
            batch=with_text(batch, cap_newlines(delete_links(batch["text"]) if self.links else batch["text"]))
        )


class DclmLines(LocalStep):
    """Remove lines that are left over from a site's furniture, and documents that had much of it."""

    max_capitals: float = Field(0.5, ge=0, le=1)
    """Remove a line in which a larger share of the characters are capitals."""
    numbers: bool = True
    """Remove a line that is only digits."""
    counters: bool = True
    """Remove a line such as "3K likes"."""
    min_words_per_line: int = Field(2, ge=0, lt=2**31)
    """Remove a line with fewer words. Blank lines stay."""
    max_words_to_edit: int = Field(10, ge=0, lt=2**31)
    """From a line of at most this many words, cut "items in cart", a last "Read more..." and a first "Sign-in"."""
    max_loss: float = Field(0.05, ge=0, le=1)
    """Remove a document that loses a larger share of its words."""

    def apply(self, batch: pa.Table) -> Outcome:
        from decant.text.spans import document_blocks

        texts, losses, removed = zip(*map(self._edit, document_blocks(batch["text"])), strict=True)
        text, loss = pa.chunked_array(texts), np.concatenate(losses)
        codes = np.select([loss > self.max_loss, np.asarray(pc.equal(pc.binary_length(text), 0))], [0, 1], -1)
        return Outcome(
            batch=with_text(batch, text),
            reason=reasons(_REASONS, codes),
            value=np.where(codes == 0, loss, np.nan),
            limit=np.where(codes == 0, self.max_loss, np.nan),
            counts={"lines removed": int(np.concatenate(removed)[codes < 0].sum())},
        )

    def _edit(self, documents: "Spans") -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """The new texts, the share of words that each lost, and the number of lines."""
        from decant.text.c4 import join_lines
        from decant.text.dclm_edits import are_counters, cut_prompts, every_line
        from decant.text.spans import Parts
        from decant.text.tallies import tally

        lines = every_line(documents)
        counts, chars = tally(lines.spans), lines.spans.chars
        unfit = (counts.capitals / np.maximum(chars, 1) > self.max_capitals) | (counts.words < self.min_words_per_line)
        unfit |= (counts.digits == chars) & self.numbers
        if self.counters:
            unfit |= are_counters(lines.spans, counts)
        unfit &= counts.words > 0
        edited, changed = cut_prompts(lines.spans, ~unfit & (counts.words <= self.max_words_to_edit))
        words_left, rest = np.where(unfit, 0, counts.counted_words), tally(edited[changed])
        words_left[changed], unfit[changed] = rest.counted_words, rest.words == 0
        before = lines.total(counts.counted_words)
        loss = (before - lines.total(words_left)) / np.maximum(before, 1)
        return join_lines(Parts(edited, lines.bounds).only(~unfit)), loss, lines.total(unfit)
