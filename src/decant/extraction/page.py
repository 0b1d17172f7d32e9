"""A scanned page: its text, cut into blocks, and the elements that enclose them."""

import threading
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decant.errors import UsageError
from decant.extraction.native import stage
from decant.extraction.options import MAX_PAGE_BYTES
from decant.extraction.tags import ATTRIBUTE_COUNT, TAG_COUNT
from decant.text.column import Bytes
from decant.text.vectors import WIDTH

Records = NDArray[Any]
Record = Any

# Past these, the rest of a page joins its last block, line by line: no text is lost, and memory stays bounded.
MAX_BLOCKS = 1 << 16
MAX_ELEMENTS = 1 << 18

PAGES_AT_ONCE = 64

_KEPT_TEXT_BYTES = 16 << 20


class Within(IntEnum):
    """What holds for an element and all inside it."""

    MUTE = 1  # never shown
    HIDDEN = 2  # a hidden box; its text is kept, in case a script reveals the page
    HIDDEN_INLINE = 4
    DECORATION = 8  # an inline element that screen readers skip, such as an icon
    PRE = 16
    FOREIGN = 32  # SVG or MathML, where a tag can close itself
    COLLAPSED = 64  # a hidden box that a click opens, such as a tab
    STRONG = 128  # this and the next two, as in `Trait`
    EMPHASIS = 256
    CONTROL = 512
    DIALOG = 1024  # a box laid over the page


def record_type(fields: str) -> np.dtype:
    return np.dtype([(name, np.int32) for name in fields.split()], align=True)


# Element 0 is the body. A parent's number is lower than its children's.
ELEMENT = record_type(
    "tag parent within "
    "box scope "  # the nearest of itself and its ancestors with that trait
    "outer "  # the nearest ancestor with the same tag, or 0
    "column children "  # how many siblings came before it, and how many children it has had
    "first end"  # its range of blocks
)

# A line of text. The counts from `links` on include the markup since the block before.
BLOCK = record_type(
    "start end "  # in `Page.text`
    "element lead "  # the innermost elements around all of its text, and around its first word
    "link_bytes strong_bytes emphasis_bytes control_bytes "
    "ends_in_link "
    "links local_links images controls tags breaks rules"
)

STATE = record_type(
    "elements blocks text_end "  # how much of each is in use
    "current link "  # the innermost open element, and the open link or 0
    "writing "  # whether the last block is still open
    "floor "  # the outermost element that was current since the last text
    "seam "  # 1 after an inline element ends, 2 if another then starts
    "math_end "  # how far the last formula's end has been searched for
    "title_start title_end summary_start summary_end "  # in the HTML
    "good_sequences bad_bytes"  # of UTF-8 beyond ASCII, in the text
)


class Page(NamedTuple):
    html: Bytes
    text: Bytes
    state: Records  # one `STATE`
    elements: Records
    attributes: NDArray[np.int32]  # [element, attribute] is the value's start and end in the HTML, or zeros
    blocks: Records
    innermost: NDArray[np.int32]  # each tag's innermost open element, or 0


class _Scratch(threading.local):
    """Fresh memory costs a page fault every 4 kB, so each thread reuses its own."""

    def __init__(self) -> None:
        self.text = np.empty(_KEPT_TEXT_BYTES, np.uint8)
        self.tables = (
            np.empty(PAGES_AT_ONCE + 1, STATE),
            np.empty(MAX_ELEMENTS + 1, ELEMENT),
            np.empty((MAX_ELEMENTS + 1, ATTRIBUTE_COUNT, 2), np.int32),
            np.empty(MAX_BLOCKS + 1, BLOCK),
            np.empty(TAG_COUNT, np.int32),
        )


_scratch = _Scratch()


def blank_page(html: Bytes, room_for: int) -> Page:
    """Room for scanning a page of up to `room_for` bytes, valid until this thread asks again."""
    if room_for > MAX_PAGE_BYTES:
        raise UsageError(f"The page has {room_for:,} bytes, and the extractor takes at most {MAX_PAGE_BYTES:,}.")
    text_bytes = 3 * room_for + 2 * WIDTH  # a bad byte becomes U+FFFD, and a copy writes a whole vector
    text = _scratch.text if text_bytes <= _KEPT_TEXT_BYTES else np.empty(text_bytes, np.uint8)
    return Page(html, text, *_scratch.tables)


@stage
def in_room(html: Bytes, room: Page) -> Page:
    return Page(html, room.text, room.state, room.elements, room.attributes, room.blocks, room.innermost)


@stage
def room_after(page: Page) -> Page:
    """What a small page has left, for another small one."""
    used = page.state[0]
    elements, attributes = page.elements[used.elements :], page.attributes[used.elements :]
    text, blocks = page.text[used.text_end + 1 :], page.blocks[used.blocks + 1 :]
    return Page(page.html, text, page.state[1:], elements, attributes, blocks, page.innermost)
