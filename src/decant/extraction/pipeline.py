"""Pages to plain text in one kernel, since a call from Python costs as much as a small page."""

from typing import NamedTuple

import numpy as np

from decant.extraction.choose import Mask, is_hidden
from decant.extraction.model import Model, main_blocks
from decant.extraction.page import PAGES_AT_ONCE, Page, blank_page, in_room, room_after
from decant.extraction.render import write_lines
from decant.extraction.scan import scan
from decant.kernels import kernel
from decant.text.column import Bytes, Offsets

_MOST_GROWTH = 4  # a bad byte becomes three, and a table's cell gets a border
_SHARED_BYTES = 16 << 10  # pages are judged together up to this size, far below the limits of their room


class Settings(NamedTuple):
    model: Model
    threshold: float
    markdown: bool  # which also wants the headline


class Texts(NamedTuple):
    data: Bytes
    offsets: Offsets
    legacy: Mask  # pages that must be decoded first, and so have no text yet
    page: Page  # if there was only one; valid until this thread scans another
    keep: Mask


def plain_texts(data: Bytes, offsets: Offsets, settings: Settings, decoded: bool = False) -> Texts:
    page = blank_page(data[offsets[0] : offsets[1]], room_for=int(np.diff(offsets).max()))
    out = np.empty(_MOST_GROWTH * len(data), np.uint8)
    sizes, legacy = np.zeros_like(offsets), np.zeros(len(offsets) - 1, np.bool_)
    keep = _plain_texts(data, offsets, page, settings, decoded, out, sizes, legacy)
    ends = sizes.cumsum()
    return Texts(out[: ends[-1]].copy(), ends, legacy, page, keep)


@kernel
def _plain_texts(
    data: Bytes,
    offsets: Offsets,
    room: Page,
    settings: Settings,
    decoded: bool,
    out: Bytes,
    sizes: Offsets,
    legacy: Mask,
) -> Mask:
    keep, bounds, row = np.empty(0, np.bool_), np.zeros(PAGES_AT_ONCE + 1, np.int64), 0
    written = 0
    while row < len(legacy):
        pages: list[Page] = []
        rows = []
        free, start = room, offsets[row]
        while True:
            page = in_room(data[offsets[row] : offsets[row + 1]], free)
            blocks, state = scan(page), page.state[0]
            # Otherwise it is UTF-8 with a few bad bytes.
            legacy[row] = state.bad_bytes > 2 * state.good_sequences and not decoded
            if blocks and not legacy[row]:
                bounds[len(pages) + 1], free = bounds[len(pages)] + blocks, room_after(page)
                pages.append(page)
                rows.append(row)
            row += 1
            if row == len(legacy) or len(pages) == PAGES_AT_ONCE or offsets[row + 1] - start > _SHARED_BYTES:
                break
        if settings.threshold:
            keep = main_blocks(pages, bounds, settings.model, settings.threshold, settings.markdown)
        else:
            keep = np.array([not is_hidden(page, index) for page in pages for index in range(page.state[0].blocks)])
        for number, page in enumerate(pages):
            sizes[rows[number] + 1] = size = write_lines(page, keep[bounds[number] : bounds[number + 1]], out[written:])
            written += size
    return keep
