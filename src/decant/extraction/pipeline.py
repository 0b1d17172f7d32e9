"""Pages to plain text in one kernel, since a call from Python costs as much as a small page."""

from typing import NamedTuple

import numpy as np

from decant.extraction.choose import Mask, is_foregone, is_hidden
from decant.extraction.model import Model, main_blocks
from decant.extraction.page import Page, blank_page
from decant.extraction.render import write_lines
from decant.extraction.scan import scan
from decant.kernels import kernel
from decant.text.column import Bytes, Offsets

_MOST_GROWTH = 4  # a bad byte becomes three, and a table's cell gets a border


class Settings(NamedTuple):
    model: Model
    threshold: float
    markdown: bool  # which also wants the headline


class Texts(NamedTuple):
    data: Bytes
    offsets: Offsets
    legacy: Mask  # pages that must be decoded first, and so have no text yet
    last_page: Page  # valid until this thread scans another
    last_keep: Mask


def plain_texts(data: Bytes, offsets: Offsets, settings: Settings, decoded: bool = False) -> Texts:
    page = blank_page(data[offsets[-2] :], room_for=int(np.diff(offsets).max()))
    out = np.empty(_MOST_GROWTH * len(data), np.uint8)
    ends, legacy = np.zeros_like(offsets), np.zeros(len(offsets) - 1, np.bool_)
    keep = _plain_texts(data, offsets, page, settings, decoded, out, ends, legacy)
    return Texts(out[: ends[-1]].copy(), ends, legacy, page, keep)


@kernel
def _plain_texts(
    data: Bytes,
    offsets: Offsets,
    room: Page,
    settings: Settings,
    decoded: bool,
    out: Bytes,
    ends: Offsets,
    legacy: Mask,
) -> Mask:
    keep = np.empty(0, np.bool_)
    for row in range(len(legacy)):
        html = data[offsets[row] : offsets[row + 1]]
        page = Page(html, room.text, room.state, room.elements, room.attributes, room.blocks, room.innermost)
        blocks, state = scan(page), page.state[0]
        # Otherwise it is UTF-8 with a few bad bytes.
        legacy[row] = state.bad_bytes > 2 * state.good_sequences and not decoded
        if blocks and settings.threshold and not legacy[row] and not is_foregone(page, blocks, settings.threshold):
            keep = main_blocks(page, blocks, settings.model, settings.threshold, settings.markdown)
        else:
            keep = np.empty(0 if legacy[row] else blocks, np.bool_)
            for index in range(len(keep)):
                keep[index] = not is_hidden(page, index)
        ends[row + 1] = ends[row] + write_lines(page, keep, out[ends[row] :])
    return keep
