"""Find whole words and phrases in any case, with Arrow's RE2, whose time is linear in the text."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from decant.text.column import Column
from decant.text.unicode import Flag, flags

BAD_WORDS_FILE = Path(__file__).with_name("bad_words.txt")

_NO_WORD_CHARACTER = r"[^\pL\pM\pN_]"
_BYTES_PER_PATTERN = 4000  # RE2 turns many times slower once its automaton outgrows its memory


class Phrases:
    def __init__(self, entries: Iterable[str]) -> None:
        self._patterns = []
        for (spaced_start, spaced_end), group in groupby(sorted(set(entries), key=_order), _spaced_edges):
            before = f"(?:^|{_NO_WORD_CHARACTER})" * spaced_start
            after = f"(?:$|{_NO_WORD_CHARACTER})" * spaced_end
            choices = np.array(list(map(_pattern, group)), object)
            parts = sum(len(choice.encode()) for choice in choices) // _BYTES_PER_PATTERN + 1
            self._patterns += [f"{before}(?:{'|'.join(part)}){after}" for part in np.array_split(choices, parts)]

    def found_in(self, texts: Column) -> np.ndarray:
        import pyarrow.compute as pc

        lowered = pc.utf8_lower(texts.cast(pa.large_string()).fill_null(""))
        return np.logical_or.reduce([np.asarray(pc.match_substring_regex(lowered, each)) for each in self._patterns])


def _pattern(entry: str) -> str:
    """Python and Arrow lower two letters differently: the dotted İ and a final Σ."""
    return re.escape(entry.lower().replace("i\u0307", "i")).replace("ς", "[ςσ]")


def _spaced_edges(entry: str) -> tuple[bool, bool]:
    """A script without spaces has no word boundaries to demand."""
    return not flags()[ord(entry[0])] & Flag.UNSPACED, not flags()[ord(entry[-1])] & Flag.UNSPACED


def _order(entry: str) -> tuple[tuple[bool, bool], str]:
    return _spaced_edges(entry), entry
