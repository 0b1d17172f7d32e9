"""ASCII for kernels, where `ord` would compile Numba's string support."""

from decant.kernels import inline

TAB, NEWLINE, RETURN, ESCAPE, SPACE = b"\t\n\r\x1b "
BANG, QUOTE, HASH, DOLLAR, AMPERSAND, APOSTROPHE, DASH, DOT, SLASH = b"!\"#$&'-./"
ZERO, NINE, COLON, SEMICOLON, LESS, EQUALS, GREATER, QUESTION = b"09:;<=>?"
UPPER_A, UPPER_Z, UNDERSCORE, BACKTICK, LOWER_A, LOWER_X, LOWER_Z, BAR = b"AZ_`axz|"
CASE_BIT = 0x20


@inline
def is_lower(byte: int) -> bool:
    return LOWER_A <= byte <= LOWER_Z


@inline
def is_upper(byte: int) -> bool:
    return UPPER_A <= byte <= UPPER_Z


@inline
def is_letter(byte: int) -> bool:
    return LOWER_A <= byte | CASE_BIT <= LOWER_Z


@inline
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE
