"""From each block's chance of being main text to the blocks that are kept."""

import numpy as np
from numpy.typing import NDArray

from decant.extraction.chars import SPACE
from decant.extraction.names import starts_with
from decant.extraction.native import stage
from decant.extraction.outline import Group, Ints, Measure, Outline, box_tag, total
from decant.extraction.page import Page, Within
from decant.extraction.tags import Tag
from decant.extraction.tokens import Floats
from decant.kernels import helper, inline

Mask = NDArray[np.bool_]

_SIZE, _LINKED = Measure.SIZE.value, Measure.LINKED.value
_LONG_PAGE = 12_000  # characters of likely text; a doubtful page this long would add more noise than text
_SURE_PAGE = 0.95  # the mean chance of a page's likely text, from which the threshold applies in full
_LEAST_CONFIDENCE = 0.3
_HEADLINE_BYTES = 24
_REPEAT_BYTES = 50
_GAP_DISCOUNT = 0.3


@stage
def choose(page: Page, outline: Outline, chances: Floats, threshold: float, keep: Mask) -> None:
    """It changes `chances`."""
    _drop_dialogs(page, outline, chances)
    _drop_hidden(page, outline, chances)
    _level_rows(page, outline, chances)
    bar = threshold * _confidence(outline, chances)
    for index in range(len(keep)):
        keep[index] = chances[index] > bar and not _is_pointer(page, outline, index)
    _fill_gaps(page, outline, chances, bar * _GAP_DISCOUNT, keep)
    _drop_repeats(page, outline, keep, np.empty(len(keep), np.int32))


@helper
def add_headline(page: Page, outline: Outline, headline: int, keep: Mask) -> None:
    """The model keeps an article's body. A structured document also wants its title, once."""
    texts, has_body = outline.groups[Group.TEXT.value], False
    for index in range(len(keep)):
        if keep[index] and texts[index] == texts[headline]:
            return
        has_body |= keep[index] and index > headline
    keep[headline] = has_body and Tag.H1.value <= box_tag(page, headline) <= Tag.H6.value


@helper
def _confidence(outline: Outline, chances: Floats) -> float:
    """Up to 1. Where the model is unsure of the whole page, its best blocks still beat nothing."""
    mass = sure = 0.0
    for index in range(len(chances)):
        size = total(outline.sums, index, index + 1, _SIZE)
        mass, sure = mass + size * chances[index], sure + size * chances[index] ** 2
    # A page with links may be nothing but menus.
    least = _LEAST_CONFIDENCE if outline.sums[len(chances), _LINKED] else 0.0
    doubt = 1 - min(max(sure / (mass + 1e-9) / _SURE_PAGE, least), 1.0)
    return 1 - doubt / (1 + (mass / _LONG_PAGE) ** 2)


@inline
def _is_pointer(page: Page, outline: Outline, index: int) -> bool:
    """A paragraph like "Read more: " and a linked headline."""
    block, colon = page.blocks[index], outline.lines[index].colon
    rest = block.end - block.start - colon
    linked = block.ends_in_link and block.link_bytes >= rest - 2 > _HEADLINE_BYTES
    labelled = linked and colon > 0 and page.text[block.start + colon + 1] == SPACE and block.link_bytes <= rest
    return labelled and box_tag(page, index) != Tag.LI


@helper
def _fill_gaps(page: Page, outline: Outline, chances: Floats, bar: float, keep: Mask) -> None:
    """Unlinked tables and code need less evidence after a kept sibling; lists and headings, between two."""
    before = -1
    for after in range(len(keep) + 1):
        if after < len(keep) and not keep[after]:
            continue
        end = page.elements[outline.nodes[page.blocks[before].element].group].end if before >= 0 else 0
        for index in range(before + 1, min(after, end)):
            block, tag = page.blocks[index], box_tag(page, index)
            between = after < end and (tag == Tag.LI or Tag.H2.value <= tag <= Tag.H6.value)
            fits = between or tag == Tag.PRE or data_row(page, index) != 0
            keep[index] = fits and chances[index] > bar and 2 * block.link_bytes < block.end - block.start
        before = after


@helper
def _drop_repeats(page: Page, outline: Outline, keep: Mask, copies: Ints) -> None:
    """Pages repeat paragraphs for other screen sizes, and in quotes. Code, cells and verse may repeat."""
    for index in range(len(keep)):
        block, group = page.blocks[index], outline.groups[Group.TEXT.value, index]
        copies[index] = -1
        may_repeat = page.elements[block.element].within & Within.PRE or block.breaks or data_row(page, index)
        if not keep[index] or may_repeat or block.end - block.start < _REPEAT_BYTES:
            continue
        if copies[group] < 0:
            copies[group] = index
        else:
            kept = page.text[page.blocks[copies[group]].start : page.blocks[copies[group]].end]
            same_size = len(kept) == block.end - block.start
            keep[index] = not (same_size and starts_with(page.text, block.start, block.end, kept))


@inline
def is_hidden(page: Page, index: int) -> bool:
    return page.elements[page.blocks[index].element].within & Within.HIDDEN != 0


@helper
def _drop_dialogs(page: Page, outline: Outline, chances: Floats) -> None:
    """Consent forms, terms and the like, unless the headline is in the same dialog."""
    for index in range(len(chances)):
        number = page.blocks[index].element
        with_headline = page.elements[outline.nodes[number].headline]
        if page.elements[number].within & ~with_headline.within & Within.DIALOG:
            chances[index] = 0


@helper
def _drop_hidden(page: Page, outline: Outline, chances: Floats) -> None:
    """Unless nearly all the main text is hidden, as on pages that a script reveals."""
    hidden = shown = 0.0
    for index in range(len(chances)):
        mass = chances[index] * total(outline.sums, index, index + 1, _SIZE)
        hidden, shown = (hidden + mass, shown) if is_hidden(page, index) else (hidden, shown + mass)
    if hidden < 3 * shown:
        for index in range(len(chances)):
            chances[index] *= not is_hidden(page, index)


@inline
def data_row(page: Page, index: int) -> int:
    """The table row of which this block is a whole cell, or 0."""
    cell = page.elements[page.elements[page.blocks[index].element].scope]
    is_cell = (cell.tag == Tag.TD or cell.tag == Tag.TH) and cell.end - cell.first == 1
    return cell.parent if is_cell and page.elements[cell.parent].tag == Tag.TR else 0


@helper
def _level_rows(page: Page, outline: Outline, chances: Floats) -> None:
    """A row of one-line cells stays or goes as a whole."""
    first = 0
    while first < len(chances):
        row, end, mass = data_row(page, first), first, 0.0
        while row and end < len(chances) and data_row(page, end) == row:
            mass += chances[end] * total(outline.sums, end, end + 1, _SIZE)
            end += 1
        for index in range(first, end):
            chances[index] = mass / total(outline.sums, first, end, _SIZE) * (not is_hidden(page, index))
        first = max(end, first + 1)
