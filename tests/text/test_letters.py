import numpy as np
import pyarrow as pa
import pytest

from decant.text.letters import find_letters
from decant.text.spans import document_blocks
from decant.text.unicode import Flag, flags

CODES = np.r_[0x20:0xD800, 0xE000:0x10400]


@pytest.mark.parametrize("order", ["rising", "falling", "nearly rising"])
def test_the_bytes_of_letters_and_marks_are_found_whatever_alphabet_came_before(order):
    jitter = np.random.default_rng(0).integers(200, size=len(CODES))
    codes = {"rising": CODES, "falling": CODES[::-1], "nearly rising": CODES[np.argsort(CODES + jitter)]}[order]
    (block,) = document_blocks(pa.array(["".join(map(chr, codes))]))
    sizes = [len(chr(code).encode()) for code in codes]
    expected = np.repeat(flags()[codes] & (Flag.LETTER | Flag.MARK) != 0, sizes)
    found = np.unpackbits(find_letters(block.data), bitorder="little")
    assert np.array_equal(np.flatnonzero(found), np.flatnonzero(expected))
