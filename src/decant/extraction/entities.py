"""Character references, as the HTML standard reads them in text."""

from html.entities import html5

import numpy as np

from decant.extraction.chars import AMPERSAND, CASE_BIT, HASH, LOWER_A, LOWER_X, SEMICOLON, ZERO, is_digit, is_letter
from decant.extraction.names import extend_hash, look_up, name_table
from decant.kernels import helper, inline
from decant.text.column import Bytes

REPLACEMENT = 0xFFFD

_CODE_BITS = 21
_LONGEST_NAME = max(map(len, html5))
_NAMED = name_table(
    {name: ord(text[0]) | (ord(text[1]) << _CODE_BITS if text[1:] else 0) for name, text in html5.items()}
)
# The standard reads the numbers 128 to 159 as windows-1252.
_WINDOWS = np.array([ord(bytes([code]).decode("cp1252", "ignore") or chr(code)) for code in range(128, 160)])


@helper
def read_entity(html: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """What the ampersand at `at` stands for: a character, a second one or 0, and the position after it."""
    if at + 2 < end and html[at + 1] == HASH:
        return _read_number(html, at, end)
    codes, after, name = AMPERSAND, at + 1, 0
    for index in range(at + 1, min(end, at + 1 + _LONGEST_NAME)):
        byte = html[index]
        if not (_digit(byte) < 36 or byte == SEMICOLON):
            break
        name = extend_hash(name, byte)
        found = look_up(_NAMED, name)
        if found:
            codes, after = found, index + 1
        if byte == SEMICOLON:
            break
    return codes & ((1 << _CODE_BITS) - 1), codes >> _CODE_BITS, after


@inline
def _read_number(html: Bytes, at: int, end: int) -> tuple[int, int, int]:
    base, start = (16, at + 3) if html[at + 2] | CASE_BIT == LOWER_X else (10, at + 2)
    code, after = 0, start
    while after < end and _digit(html[after]) < base:
        code = min(code * base + _digit(html[after]), 0x110000)
        after += 1
    if after == start:
        return AMPERSAND, 0, at + 1
    if code == 0 or code > 0x10FFFF or 0xD800 <= code < 0xE000:
        code = REPLACEMENT
    elif 128 <= code < 160:
        code = _WINDOWS[code - 128]
    return code, 0, after + (after < end and html[after] == SEMICOLON)


@inline
def _digit(byte: int) -> int:
    """The byte's value in base 36, or 36."""
    if is_digit(byte):
        return byte - ZERO
    return (byte | CASE_BIT) - LOWER_A + 10 if is_letter(byte) else 36
