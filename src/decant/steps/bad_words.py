"""C4's bad-word rule (Raffel et al. 2020, arXiv:1910.10683)."""

from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from decant.errors import UsageError
from decant.formats.compiled import once_per_file
from decant.formats.downloads import Source, fetch, locate, provenance
from decant.formats.lists import read_list
from decant.steps.base import LocalStep, Outcome, Provenance, reasons
from decant.text.phrases import BAD_WORDS_FILE, Phrases

LDNOOBW = "https://raw.githubusercontent.com/LDNOOBW/List-of-Dirty-Naughty-Obscene-and-Otherwise-Bad-Words/master/en"
BUILT_IN = "built-in"
MOST_ENTRIES = 20_000
LONGEST_ENTRY = 200
_OPTION = "bad_words.words"


class BadWords(LocalStep):
    """Remove a document that has a listed word or phrase, whole and in any case."""

    words: Source = LDNOOBW
    """A file or address with one word or phrase a line, or `built-in` for the short list in the package."""

    def embedded(self) -> Self:
        return self.model_copy(update={"words": BUILT_IN}) if self.words == LDNOOBW else self

    def prepare(self) -> Provenance:
        path = BAD_WORDS_FILE if self.words == BUILT_IN else fetch(self.words, _OPTION, check=_entries)
        _entries(path)
        return {"words": provenance(self.words, path)}

    def apply(self, batch: pa.Table) -> Outcome:
        path = BAD_WORDS_FILE if self.words == BUILT_IN else locate(self.words, _OPTION)
        found = _phrases(path).found_in(batch["text"])
        return Outcome(batch=batch, reason=reasons(["bad_words"], np.where(found, 0, -1)))


def _entries(path: Path) -> list[str]:
    entries = read_list(path)
    if not 0 < len(entries) <= MOST_ENTRIES:
        raise UsageError(f"{_OPTION}: {path} has {len(entries):,} entries; it needs 1 to {MOST_ENTRIES:,}.")
    if max(map(len, entries)) > LONGEST_ENTRY:
        raise UsageError(f"{_OPTION}: {path} has a line of over {LONGEST_ENTRY} characters. Put one entry on a line.")
    return entries


@once_per_file
def _phrases(path: Path) -> Phrases:
    return Phrases(_entries(path))
