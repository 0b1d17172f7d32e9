"""Where the letters of a block are, so that the word splitter reads only what lies between them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from decant.kernels import inline, kernel
from decant.text.column import Bytes, Offsets
from decant.text.english import Trait, Traits, traits
from decant.text.hashing import load_eight
from decant.text.spans import CASE_BIT
from decant.text.utf8 import char_before, read_char
from decant.text.vectors import WIDTH, bytes_between, lowest_bit, triples_between

WINDOW = 56  # `letters_at` sees at least this far

_SMALL_A, _SMALL_Z, _NEWLINE = b"az\n"
_IN_WORDS = Trait.LETTER | Trait.COMBINING
_PARTING = Trait.SPACE | Trait.ICON
_SHORTEST_ALPHABET = 16
_PAGE_BITS = 6


def find_letters(data: Bytes) -> Bytes:
    """A bit for each byte of a letter or a combining mark. The data must be padded."""
    bits = np.zeros(len(data) // WIDTH + 1, np.uint32)
    _find(data, traits(), _alphabets(), bits)
    return bits.view(np.uint8)


@kernel
def add_bare_newlines(data: Bytes, starts: Offsets, stops: Offsets, traits: Traits, letters: Bytes) -> None:
    """To the Indic NLP Library they part no words, and FineWeb-2's limits were set with that."""
    for text in range(len(starts)):
        stop = stops[text]
        for base in range(starts[text] + 1, stop, 2 * WIDTH):
            runs = _first_newlines(data, base) | _first_newlines(data, base + WIDTH) << WIDTH
            while runs:
                at = end = base + lowest_bit(runs)
                runs &= runs - 1
                while end < stop and data[end] == _NEWLINE:
                    end += 1
                beside = traits[read_char(data, char_before(data, at))[0]] | traits[read_char(data, end)[0]]
                is_bare = (end < stop) & (beside & _PARTING == 0)
                for place in range(at, end):
                    letters[place >> 3] |= is_bare << (place & 7)


@inline
def _first_newlines(data: Bytes, at: int) -> int:
    return bytes_between(data, at, _NEWLINE, _NEWLINE, 0) & ~bytes_between(data, at - 1, _NEWLINE, _NEWLINE, 0)


@inline
def letters_at(letters: Bytes, at: int) -> int:
    """How many bytes of letters follow in a row. Past `WINDOW` there may be more."""
    return lowest_bit(~(load_eight(letters, at >> 3) >> np.uint64(at & 7)))


@inline
def skip_letters(letters: Bytes, at: int) -> int:
    while letters_at(letters, at) > WINDOW:
        at += WINDOW
    return at + letters_at(letters, at)


@cache
def _alphabets() -> NDArray[np.int64]:
    """For each page of characters, the longest run of letters that touches it: its ends as triples, and their size."""
    table = np.zeros((len(traits()) >> _PAGE_BITS, 3), np.int64)
    for size, first, stop in ((2, 0x80, 0x800), (3, 0x800, 0x10000)):
        edges = np.flatnonzero(np.diff(traits()[first:stop] & _IN_WORDS != 0, prepend=False, append=False)) + first
        for low, end in sorted(edges.reshape(-1, 2).tolist(), key=lambda run: run[1] - run[0]):
            if end - low >= _SHORTEST_ALPHABET:
                ends = chr(low).encode().ljust(3, b"\0"), chr(end - 1).encode().ljust(3, b"\xff")
                table[low >> _PAGE_BITS : (end - 1 >> _PAGE_BITS) + 1] = *map(int.from_bytes, ends), size
    return table


@kernel
def _find(data: Bytes, traits: Traits, alphabets: np.ndarray, bits: NDArray[np.uint32]) -> None:
    letters = page = 0
    for index in range(len(data) // WIDTH - 1):
        base = index * WIDTH
        letters = letters >> WIDTH | bytes_between(data, base, _SMALL_A, _SMALL_Z, CASE_BIT)
        leads = bytes_between(data, base, 0xC0, 0xFF, 0)
        if leads and page:
            # Letters of the alphabet that was last seen need no decoding.
            known = triples_between(data, base, alphabets[page, 0], alphabets[page, 1])
            letters |= known * ((1 << alphabets[page, 2]) - 1)
            leads &= ~known
        while leads:
            code, size = read_char(data, base + lowest_bit(leads))
            if traits[code] & _IN_WORDS:
                letters |= (1 << size) - 1 << lowest_bit(leads)
                page = code >> _PAGE_BITS if alphabets[code >> _PAGE_BITS, 2] else page
            leads &= leads - 1
        bits[index] = letters
