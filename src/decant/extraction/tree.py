"""Opens and closes elements as a browser would, in constant time a tag. Only those around text are kept."""

from decant.extraction.chars import COLON, DASH, SPACE
from decant.extraction.names import ascii_word, find_word, starts_with
from decant.extraction.page import MAX_ELEMENTS, Page, Within
from decant.extraction.tags import TRAITS, Attribute, Tag, Trait
from decant.extraction.writer import end_line
from decant.kernels import helper, inline
from decant.text.column import Bytes

_STYLES = Trait.STRONG | Trait.EMPHASIS | Trait.CONTROL
_INLINE_ONLY = Within.HIDDEN_INLINE | Within.DECORATION
_DISPLAY, _NONE, _VISIBILITY, _HIDDEN = map(ascii_word, ["display", "none", "visibility", "hidden"])
_TRUE, _UNTIL_FOUND = map(ascii_word, ["true", "until-found"])
# Typeset copies of a formula whose TeX stands beside them.
_MATHJAX, _KATEX_HTML = map(ascii_word, ["MathJax", "katex-html"])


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
    element.within = _within(page, number, tag, parent.within)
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


@inline
def _within(page: Page, number: int, tag: int, inherited: int) -> int:
    html, traits, values = page.html, TRAITS[tag], page.attributes[number]
    within = inherited | traits & _STYLES
    if traits & Trait.MUTE:
        within |= Within.MUTE.value
    if tag == Tag.PRE:
        within |= Within.PRE.value
    elif tag == Tag.SVG or tag == Tag.MATH:
        within |= Within.FOREIGN.value

    start, end = values[Attribute.HIDDEN.value, 0], values[Attribute.HIDDEN.value, 1]
    hidden = start != 0 and not starts_with(html, start, end, _UNTIL_FOUND)
    start, end = values[Attribute.STYLE.value, 0], values[Attribute.STYLE.value, 1]
    if start and (_sets(html, start, end, _DISPLAY, _NONE) or _sets(html, start, end, _VISIBILITY, _HIDDEN)):
        hidden = True
    start, end = values[Attribute.CLASS.value, 0], values[Attribute.CLASS.value, 1]
    if start < end and _is_typeset_formula(html, start, end):
        within |= Within.MUTE.value

    if traits & Trait.BOX:
        return within & ~_INLINE_ONLY | (Within.HIDDEN.value if hidden or within & Within.HIDDEN_INLINE else 0)
    start, end = values[Attribute.ARIA_HIDDEN.value, 0], values[Attribute.ARIA_HIDDEN.value, 1]
    if start and starts_with(html, start, end, _TRUE):
        within |= Within.DECORATION.value
    return within | (Within.HIDDEN_INLINE.value if hidden else 0)


@inline
def _is_typeset_formula(html: Bytes, start: int, end: int) -> bool:
    if html[start] == _KATEX_HTML[0]:
        return starts_with(html, start, end, _KATEX_HTML)
    # Exact case: wrappers of whole articles are often called "mathjax".
    return html[start] == _MATHJAX[0] and starts_with(html, start, end, _MATHJAX)


@helper
def _sets(html: Bytes, start: int, end: int, name: Bytes, value: Bytes) -> bool:
    """Whether an inline style gives this property this value."""
    while True:
        start = find_word(html, start, end, name)
        if start == end:
            return False
        is_suffix = html[start - 1] == DASH
        start += len(name)
        while start < end and (html[start] <= SPACE or html[start] == COLON):
            start += 1
        if not is_suffix and starts_with(html, start, end, value):
            return True
