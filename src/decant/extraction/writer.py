"""Copies a page's visible text into blocks: valid UTF-8, with entities decoded and white space collapsed."""

import numpy as np

from decant.extraction.chars import (
    AMPERSAND,
    BANG,
    COLON,
    ESCAPE,
    NEWLINE,
    RETURN,
    SPACE,
    TAB,
    is_digit,
    is_lower,
    is_upper,
)
from decant.extraction.entities import REPLACEMENT, read_entity
from decant.extraction.native import as_int
from decant.extraction.page import MAX_BLOCKS, Page, Record, Within
from decant.kernels import helper, inline
from decant.text.column import Bytes
from decant.text.utf8 import read_char, write_char
from decant.text.vectors import WIDTH, bytes_between, copy_vector, lowest_bit

_UNSEEN = Within.MUTE | Within.HIDDEN_INLINE | Within.DECORATION
_TILDE = 0x7E
_ORDINARY = np.array([BANG <= byte <= _TILDE and byte != AMPERSAND for byte in range(256)])


@inline
def add_text(page: Page, start: int, end: int) -> None:
    """Take the text between two tags."""
    state = page.state[0]
    within = page.elements[state.current].within
    if within & _UNSEEN:
        return
    if not (state.writing or within & Within.PRE):
        if start + WIDTH <= len(page.html):
            blank = bytes_between(page.html, start, TAB, RETURN, 0) | bytes_between(page.html, start, SPACE, SPACE, 0)
            start += lowest_bit(~blank)
        while start < end and page.html[start] <= SPACE and page.html[start] != ESCAPE:
            start += 1
    if start < end:
        write_text(page, start, end, True)


@helper
def write_text(page: Page, start: int, end: int, has_entities: bool) -> None:
    state, text = page.state[0], page.text
    block = open_block(page)
    within = page.elements[state.current].within
    before = state.text_end
    if state.seam == 2 and not within & Within.PRE and _words_meet(text, before, page.html[start]):
        text[before] = SPACE
        before += 1
    after = _copy(page.html, start, end, text, before, state, within & Within.PRE != 0, has_entities)
    state.text_end, state.seam = after, 0
    written = after - before
    if written == 0 or (written == 1 and text[before] == SPACE):
        return
    block.element, state.floor = min(block.element, state.floor), state.current
    block.ends_in_link = state.link != 0
    block.link_bytes += written if state.link else 0
    block.strong_bytes += written if within & Within.STRONG else 0
    block.emphasis_bytes += written if within & Within.EMPHASIS else 0
    block.control_bytes += written if within & Within.CONTROL else 0


@inline
def write_byte(page: Page, byte: int) -> None:
    """Add to the open block."""
    state = page.state[0]
    page.text[state.text_end] = byte
    state.text_end += 1


@inline
def open_block(page: Page) -> Record:
    state = page.state[0]
    block = page.blocks[state.blocks]
    if not state.writing:
        state.writing, state.floor, state.seam = 1, state.current, 0
        block.start, block.element, block.lead = state.text_end, state.current, state.current
    return block


@inline
def end_line(page: Page) -> None:
    if page.state[0].writing:
        _end_line(page)


@helper
def _end_line(page: Page) -> None:
    state = page.state[0]
    if page.elements[state.current].within & Within.PRE or state.blocks == MAX_BLOCKS - 1:
        if page.text[state.text_end - 1] != NEWLINE:
            write_byte(page, NEWLINE)
    else:
        close_block(page)


@helper
def close_block(page: Page) -> None:
    """Trim the open block, and keep it unless it is blank. Its first line keeps its indentation."""
    state, text = page.state[0], page.text
    block = page.blocks[state.blocks]
    start, end = block.start, state.text_end
    while end > start and text[end - 1] <= SPACE:
        end -= 1
    state.writing, state.text_end = 0, end
    if end == start:
        return
    while text[start] <= SPACE:
        start += 1
        if text[start - 1] == NEWLINE:
            block.start = start
    block.end = end
    write_byte(page, NEWLINE)
    state.blocks += 1
    clear_counts(page.blocks[state.blocks])


@inline
def clear_counts(block: Record) -> None:
    block.link_bytes = block.strong_bytes = block.emphasis_bytes = block.control_bytes = block.ends_in_link = 0
    block.links = block.local_links = block.images = block.controls = block.tags = block.breaks = block.rules = 0


@inline
def _words_meet(text: Bytes, at: int, following: int) -> bool:
    """Whether two touching inline elements, which a style sheet probably sets apart, hold separate words."""
    last = text[at - 1]
    if is_upper(following):
        return is_lower(last) or is_digit(last) or last == COLON
    return is_digit(following) and is_lower(last)


@inline
def _copy(html: Bytes, at: int, end: int, text: Bytes, out: int, state: Record, pre: bool, entities: bool) -> int:
    while at < end:
        byte = html[at]
        if _ORDINARY[byte] | ((byte == SPACE) & (text[out - 1] > SPACE)):
            run = min(_copy_ordinary(html, at, text, out), end - at)
            at, out = at + run, out + run
            continue
        code, second, size = as_int(byte), 0, 1
        if byte == AMPERSAND and entities:
            code, second, after = read_entity(html, at, end)
            size = after - at
        elif byte >= 0x80 and _is_utf8(html, at, end):
            code, size = read_char(html, at)
            state.good_sequences += 1
        elif byte >= 0x80:
            code = REPLACEMENT
            state.bad_bytes += 1
        elif byte == ESCAPE or byte == 0:  # what gives ISO-2022 and UTF-16 away
            state.bad_bytes += 1
        elif byte == RETURN and not (at + 1 < end and html[at + 1] == NEWLINE):
            code = NEWLINE
        at += size
        out = _put(text, out, code, pre)
        if second:
            out = _put(text, out, second, pre)
    return out


@inline
def _copy_ordinary(html: Bytes, at: int, text: Bytes, out: int) -> int:
    """Copy one byte or more, and count those of them that are ordinary, or single spaces after such."""
    if at + WIDTH > len(html):
        text[out] = html[at]
        return 1
    copy_vector(html, at, text, out)
    ordinary = bytes_between(html, at, BANG, _TILDE, 0) & ~bytes_between(html, at, AMPERSAND, AMPERSAND, 0)
    return lowest_bit(~(ordinary | bytes_between(html, at, SPACE, SPACE, 0) & (ordinary << 1 | 1)))


@inline
def _put(text: Bytes, out: int, code: int, pre: bool) -> int:
    if _is_space(code):
        if pre and code != RETURN:
            text[out] = code if code in (NEWLINE, TAB) else SPACE
            return out + 1
        text[out] = SPACE
        return out + (not pre and text[out - 1] > SPACE)
    unprintable = code < SPACE or 0x7F <= code < 0xA0 or code == 0xAD or code == 0xFEFF
    # Zero-width marks matter only after a character.
    if unprintable or (0x200B <= code <= 0x200F and text[out - 1] <= SPACE):
        return out
    return write_char(text, out, code)


@inline
def _is_space(code: int) -> bool:
    if code < 0x2000:
        return code == SPACE or 9 <= code <= 13 or code == 0xA0
    return code <= 0x200A or code in (0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


@inline
def _is_utf8(html: Bytes, at: int, end: int) -> bool:
    """Whether a well-formed sequence of two to four bytes starts here."""
    lead = html[at]
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    if not 0xC2 <= lead <= 0xF4 or at + size > end:
        return False
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    last_two = html[at + size - 1] & 0xC0 == 0x80 and html[at + min(2, size - 1)] & 0xC0 == 0x80
    return low <= html[at + 1] <= high and last_two
