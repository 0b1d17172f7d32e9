"""From each block's chance of being main text to the blocks that are kept."""

import numpy as np
from numpy.typing import NDArray

from decant.extraction.outline import Measure, Outline, total
from decant.extraction.page import Page, Within
from decant.extraction.tags import Tag
from decant.extraction.tokens import Floats
from decant.kernels import helper, inline, kernel

Mask = NDArray[np.bool_]

_SIZE = Measure.SIZE.value


@kernel
def choose(page: Page, outline: Outline, chances: Floats, threshold: float, keep: Mask) -> None:
    _drop_hidden(page, outline, chances)
    _level_rows(page, outline, chances)
    mass = sure = 0.0
    for index in range(len(keep)):
        size = total(outline.sums, index, index + 1, _SIZE)
        mass, sure = mass + size * chances[index], sure + size * chances[index] ** 2
    # Where the model is unsure of the whole page, its best blocks still beat nothing.
    bar = threshold * min(sure / (mass + 1e-9) / 0.7, 1.0)
    for index in range(len(keep)):
        keep[index] = chances[index] > bar


@inline
def is_hidden(page: Page, index: int) -> bool:
    return page.elements[page.blocks[index].element].within & Within.HIDDEN != 0


@helper
def _drop_hidden(page: Page, outline: Outline, chances: Floats) -> None:
    """Unless nearly all the main text is hidden, as on pages that a script reveals."""
    hidden = shown = 0.0
    for index in range(len(chances)):
        mass = chances[index] * total(outline.sums, index, index + 1, _SIZE)
        hidden, shown = (hidden + mass, shown) if is_hidden(page, index) else (hidden, shown + mass)
    if hidden < 4 * shown:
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
