"""Reading and writing characters of valid UTF-8, inside kernels."""

import numpy as np

from decant.kernels import inline
from decant.text.column import Bytes


@inline
def read_char(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at `at`, and its length in bytes."""
    lead = int(np.int64(data[at]))
    if lead < 0x80:
        return lead, 1
    second = int(np.int64(data[at + 1])) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    third = int(np.int64(data[at + 2])) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | int(np.int64(data[at + 3])) & 0x3F, 4


@inline
def char_before(data: Bytes, at: int) -> int:
    """Where the character that ends at `at` starts."""
    at -= 1
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return at


@inline
def write_char(out: Bytes, at: int, code: int) -> int:
    """Write a code point at `at`, and return the position after it."""
    if code < 0x80:
        out[at] = code
        return at + 1
    trailing = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    out[at] = (0xFF80 >> trailing) & 0xFF | code >> 6 * trailing
    for index in range(1, trailing + 1):
        out[at + index] = 0x80 | (code >> 6 * (trailing - index)) & 0x3F
    return at + trailing + 1
