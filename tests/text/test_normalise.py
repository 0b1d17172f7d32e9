import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from decant.text import unicode
from decant.text.normalise import folding_table, hash_units
from decant.text.unicode import Flag

FOLDS = ("case", "numbers", "punctuation", "accents")
ALPHABET = "aZeÉé \n\t\0\u00a0.,-’≠19٣٫１Σσςß\u0301\u0308中文か\u3099がก่각\u1100\u1161ொ😀"


@njit
def _call(data, table, out):
    return hash_units(data, 0, len(data), table, out)


def hashes(text, folds=FOLDS, by_character=False):
    data = np.frombuffer(text.encode(), np.uint8)
    out = np.empty(len(data), np.uint64)
    return out[: _call(data, folding_table(frozenset(folds), by_character), out)].tolist()


def plain_units(text, folds, by_character):
    def has(character, flag):
        return unicode.flags()[ord(character)] & flag

    if "case" in folds:
        text = text.lower().replace("ς", "σ")
    if "numbers" in folds:
        text = re.sub(r"\d+([.,،٫⎖⎗⎘]\d+)?", "0", text)
    if "accents" in folds:
        text = "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn")
    if "punctuation" in folds:
        text = "".join(" " if has(c, Flag.PUNCTUATION) else c for c in text)
    if by_character:
        return list("".join(text.split()) if "punctuation" in folds else text)
    return "".join(f" {c} " if has(c, Flag.UNSPACED) else c for c in text).split()


def plain_hash(unit):
    value = 0
    for character in unit:
        value = (value + ord(character) + 1) * 0x9E3779B97F4A7C15 % 2**64
    return value


@pytest.mark.parametrize("by_character", [False, True])
@pytest.mark.parametrize("folds", [FOLDS, (), ("case", "accents"), ("numbers",), ("punctuation",)])
@given(text=st.text(ALPHABET, max_size=30))
def test_units_follow_the_plain_rule(folds, by_character, text):
    assert hashes(text, folds, by_character) == list(map(plain_hash, plain_units(text, folds, by_character)))


def test_what_fineweb_ignores():
    assert hashes("The CAFÉ’s  price:\n3.50, or 1,000.5!") == hashes("the cafe s price 7 or 0 0")
    assert hashes("one two") != hashes("onetwo")


def test_every_character_fits_its_bytes_and_equals_its_decomposition():
    text = "".join(map(chr, unicode.decomposed()[:, 0]))
    parts = "".join(chr(code) for code in unicode.decomposed()[:, 1:].ravel() if code)
    assert hashes(text, ["accents"], by_character=True) == hashes(parts, ["accents"], by_character=True)
    for code, *decomposition in unicode.decomposed().tolist():
        kept = [part for part in decomposition if part and unicode.CATEGORIES[unicode.categories()[part]] != "Mn"]
        assert len(kept) <= len(chr(code).encode())
