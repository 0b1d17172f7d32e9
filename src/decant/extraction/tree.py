"""Opens and closes elements as a browser would, in constant time a tag. Only those around text are kept."""

from decant.extraction.page import MAX_ELEMENTS, Page, Within
from decant.extraction.tags import TRAITS, Attribute, Tag, Trait
from decant.extraction.visibility import inherit
from decant.extraction.writer import end_line
from decant.kernels import helper, inline


@inline
def open_element(page: Page, tag: int) -> None:
    """The tag's attributes have been read into the first free row."""
    state, traits = page.state[0], TRAITS[tag]
    row = state.elements
    implied = _implied_end(page, tag)
    if implied:
        _close_through(page, implied)
    parent = page.elements[state.current]
    if traits & Trait.BOX and not parent.within & Within.MUTE:
        end_line(page)
    number = state.elements
    if traits & Trait.VOID or number == MAX_ELEMENTS:
        return
    if number != row:
        for attribute in range(page.attributes.shape[1]):
            page.attributes[number, attribute, 0] = page.attributes[row, attribute, 0]
            page.attributes[number, attribute, 1] = page.attributes[row, attribute, 1]
    element = page.elements[number]
    element.tag, element.parent, element.outer = tag, state.current, page.innermost[tag]
    element.column, element.children = parent.children, 0
    parent.children += 1
    element.box = number if traits & Trait.BOX else parent.box
    element.scope = number if traits & Trait.SCOPE else parent.scope
    element.within = inherit(page, number, parent.within)
    page.innermost[tag] = state.current = number
    state.elements += 1
    state.seam = 2 if state.seam else 0
    if tag == Tag.A:
        state.link = number if page.attributes[number, Attribute.HREF.value, 0] else 0


@inline
def close_element(page: Page, tag: int) -> None:
    state, traits = page.state[0], TRAITS[tag]
    current = page.elements[state.current]
    number = page.innermost[tag]
    if traits & Trait.HEADING and TRAITS[page.elements[current.box].tag] & Trait.HEADING:
        number = current.box
    if traits & Trait.TABLE_PART:
        limit = max(page.innermost[Tag.TABLE.value], page.innermost[Tag.TEMPLATE.value])
    elif tag == Tag.TEMPLATE or tag == Tag.SVG or tag == Tag.NOSCRIPT:
        limit = 0
    elif tag != Tag.FORM and (traits & (Trait.BOX | Trait.MUTE) or tag == Tag.BUTTON):
        limit = current.scope
    else:
        limit = current.box
    if tag == Tag.A:
        state.link = 0
    if number and number >= limit:
        _close_through(page, number)
    elif traits & Trait.BOX and not current.within & Within.MUTE:
        end_line(page)


@inline
def _implied_end(page: Page, tag: int) -> int:
    """The open element that this start tag ends, or 0."""
    innermost, current = page.innermost, page.elements[page.state[0].current]
    if not TRAITS[tag] & Trait.BOX or tag == Tag.NOSCRIPT:
        unnestable = tag == Tag.A or tag == Tag.BUTTON
        return innermost[tag] if unnestable and innermost[tag] > current.box else 0
    table = max(innermost[Tag.TABLE.value], innermost[Tag.TEMPLATE.value])
    if tag == Tag.TR and innermost[tag] > table:
        return innermost[tag]
    if TRAITS[tag] & Trait.TABLE_PART and tag != Tag.TABLE and current.scope > table:
        return current.scope
    if tag == Tag.LI and innermost[tag] > max(current.scope, innermost[Tag.UL.value], innermost[Tag.OL.value]):
        return innermost[tag]
    term = max(innermost[Tag.DT.value], innermost[Tag.DD.value])
    if (tag == Tag.DT or tag == Tag.DD) and term > max(current.scope, innermost[Tag.DL.value]):
        return term
    if innermost[Tag.P.value] > max(current.scope, innermost[Tag.BUTTON.value], innermost[Tag.NOSCRIPT.value]):
        return innermost[Tag.P.value]
    if TRAITS[tag] & TRAITS[current.tag] & Trait.HEADING:
        return current.box
    return innermost[Tag.SVG.value] if innermost[Tag.SVG.value] > current.scope else 0


@helper
def _close_through(page: Page, outermost: int) -> None:
    state = page.state[0]
    while state.current >= outermost:
        number = state.current
        element = page.elements[number]
        state.current, page.innermost[element.tag] = element.parent, element.outer
        state.floor, state.seam = min(state.floor, element.parent), 1
        if state.link == number:
            state.link = 0
        if element.box == number and not element.within & Within.MUTE:
            end_line(page)
        last_block = state.blocks if state.writing else state.blocks - 1
        if last_block < 0 or page.blocks[last_block].lead < number:
            state.elements = number
