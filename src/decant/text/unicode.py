"""Character tables of one pinned Unicode version, so that results do not depend on the interpreter's.

Tables are indexed by code point, and passed to kernels as arguments.
"""

from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

UNICODE_VERSION = "18.0.0"
TABLES_FILE = Path(__file__).with_suffix(".npz")
CATEGORIES = (
    *("Cn", "Cc", "Cf", "Co", "Cs", "Ll", "Lm", "Lo", "Lt", "Lu", "Mc", "Me", "Mn", "Nd", "Nl", "No"),
    *("Pc", "Pd", "Pe", "Pf", "Pi", "Po", "Ps", "Sc", "Sk", "Sm", "So", "Zl", "Zp", "Zs"),
)


class Flag(IntEnum):
    SPACE = 1  # as str.isspace
    LINE_BREAK = 2  # as str.splitlines
    LETTER = 4  # as str.isalpha
    UPPER = 8
    LOWER = 16
    DIGIT = 32  # as \d
    MARK = 64
    PUNCTUATION = 128  # FineWeb's set: ASCII punctuation, control characters and some wide marks
    SENTENCE_END = 256
    UNSPACED = 512  # of a script written without spaces between words


@cache
def _table(name: str) -> np.ndarray:
    with np.load(TABLES_FILE) as tables:
        return tables[name]


def flags() -> NDArray[np.uint16]:
    """Each character's `Flag` bits."""
    return _table("flags")


def categories() -> NDArray[np.uint8]:
    """Each character's general category, as an index into `CATEGORIES`."""
    return _table("categories")


def lowered() -> NDArray[np.int32]:
    """Rows of (character, its lower case), for the characters that have one."""
    return _table("lowered")


def decomposed() -> NDArray[np.int32]:
    """Rows of (character, its NFD as four characters padded with 0), for the characters that NFD changes."""
    return _table("decomposed")
