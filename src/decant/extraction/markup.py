"""Finds where names, attributes, comments and raw text end, by the HTML standard's tokenizer rules."""

import numpy as np
from numpy.typing import NDArray

from decant.extraction.chars import APOSTROPHE, BANG, DASH, EQUALS, GREATER, LESS, QUOTE, SLASH, SPACE
from decant.extraction.names import ascii_word, extend_hash, find_word, look_up, short_key, starts_with
from decant.extraction.native import find_byte
from decant.extraction.tags import ATTRIBUTE_COUNT, ATTRIBUTES, FIRST_UNKNOWN_TAG, TAGS
from decant.kernels import helper, inline
from decant.text.column import Bytes
from decant.text.vectors import WIDTH, bytes_between, lowest_bit

_SPACE, _ENDS_TAG_NAME, _ENDS_ATTRIBUTE_NAME = 1, 2, 4
_KINDS = np.zeros(256, np.uint8)
_KINDS[list(b"\t\n\f\r ")] |= _SPACE
_KINDS[list(b"\t\n\f\r />")] |= _ENDS_TAG_NAME
_KINDS[list(b"\t\n\f\r />=")] |= _ENDS_ATTRIBUTE_NAME
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_COMMENT, _COMMENT_END = ascii_word("<!--"), ascii_word("-->")


@inline
def read_tag_name(html: Bytes, at: int) -> tuple[int, int]:
    """The tag's number, and the position after its name."""
    end = _name_end(html, at, _ENDS_TAG_NAME)
    return look_up(TAGS, short_key(html, at, end)) or _unknown_tag(html, at, end), end


@inline
def _unknown_tag(html: Bytes, start: int, end: int) -> int:
    name = 0
    for at in range(start, end):
        name = extend_hash(name, _LOWER[html[at]])
    return FIRST_UNKNOWN_TAG + name % (FIRST_UNKNOWN_TAG - 1)


@inline
def _name_end(html: Bytes, at: int, kind: int) -> int:
    if at + WIDTH <= len(html):
        # A superset of the bytes that end a name. The loop then seldom runs, so its branch is foreseen.
        stops = bytes_between(html, at, 0, SPACE, 0) | bytes_between(html, at, EQUALS, GREATER, 0)
        at += lowest_bit(stops | bytes_between(html, at, SLASH, SLASH, 0) | 1 << WIDTH)
    while at < len(html) and not _KINDS[html[at]] & kind:
        at += 1
    return at


@inline
def read_attributes(html: Bytes, at: int, values: NDArray[np.int32]) -> int:
    """Note where each known attribute's value stands. Return the position of the tag's ">", or the page's end."""
    size = len(html)
    for attribute in range(ATTRIBUTE_COUNT):
        values[attribute, 0] = values[attribute, 1] = 0
    while at < size and html[at] != GREATER:
        if _KINDS[html[at]] & _ENDS_TAG_NAME:
            at += 1
            continue
        name_end = _name_end(html, at + 1, _ENDS_ATTRIBUTE_NAME)
        name = short_key(html, at, name_end)
        start = end = at = _skip_spaces(html, name_end)
        if at < size and html[at] == EQUALS:
            start, end, at = _read_value(html, _skip_spaces(html, at + 1))
        attribute = look_up(ATTRIBUTES, name)
        if not values[attribute, 0]:
            values[attribute, 0], values[attribute, 1] = start, end
    return min(at, size)


@inline
def _skip_spaces(html: Bytes, at: int) -> int:
    while at < len(html) and _KINDS[html[at]] & _SPACE:
        at += 1
    return at


@inline
def _read_value(html: Bytes, start: int) -> tuple[int, int, int]:
    if start < len(html) and (html[start] == QUOTE or html[start] == APOSTROPHE):
        end = find_byte(html, html[start], start + 1, len(html))
        return start + 1, end, end + 1
    end = start
    while end < len(html) and html[end] != GREATER and not _KINDS[html[end]] & _SPACE:
        end += 1
    return start, end, end


@helper
def skip_comment(html: Bytes, at: int) -> int:
    """The position after the comment, doctype or other declaration that starts at `at`."""
    size = len(html)
    end = find_byte(html, GREATER, at + 2, size)
    if starts_with(html, at, size, _COMMENT):
        while end < size and not _ends_comment(html, end - (html[end - 1] == BANG and end > at + 6)):
            end = find_byte(html, GREATER, end + 1, size)
    return end + 1


@inline
def _ends_comment(html: Bytes, end: int) -> bool:
    return html[end - 1] == DASH and html[end - 2] == DASH


@helper
def find_end_tag(html: Bytes, at: int, name: Bytes, is_script: bool) -> int:
    """Where the end tag with this name starts, or the page's end.

    Inside a comment in a script, a second script may open and close.
    """
    size, in_comment, nested = len(html), False, False
    while True:
        start, at = at, find_byte(html, LESS, at, size)
        if at + len(name) + 2 >= size:
            return size
        if in_comment and find_word(html, start, at, _COMMENT_END) < at:
            in_comment = nested = False
        if html[at + 1] == SLASH and _is_name(html, at + 2, name):
            if not nested:
                return at
            nested = False
        elif in_comment:
            nested = nested or _is_name(html, at + 1, name)
        elif is_script and html[at + 1] == BANG:
            in_comment = starts_with(html, at, size, _COMMENT)
        at += 1


@inline
def _is_name(html: Bytes, at: int, name: Bytes) -> bool:
    return _KINDS[html[at + len(name)]] & _ENDS_TAG_NAME != 0 and starts_with(html, at, len(html), name)
