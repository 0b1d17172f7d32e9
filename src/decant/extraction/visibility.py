"""Whether a reader sees an element, as far as its own attributes tell."""

import numpy as np

from decant.extraction.chars import COLON, DASH, SPACE
from decant.extraction.names import ascii_word, extend_hash, find_word, look_up, name_table, starts_with
from decant.extraction.page import Page, Within
from decant.extraction.tags import DIALOG_TAG, TRAITS, Attribute, Tag, Trait
from decant.kernels import helper, inline
from decant.text.column import Bytes

_STYLES = Trait.STRONG | Trait.EMPHASIS | Trait.CONTROL
_INLINE_ONLY = Within.HIDDEN_INLINE | Within.DECORATION
_DISPLAY, _NONE, _VISIBILITY, _HIDDEN = map(ascii_word, ["display", "none", "visibility", "hidden"])
_TRUE, _UNTIL_FOUND, _DIALOG = map(ascii_word, ["true", "until-found", "dialog"])
_STREAMED = ascii_word("s:")  # React sends parts of a page hidden, and shows them as they arrive
_PANEL_WORDS = tuple(map(ascii_word, ["accordion", "collaps", "expand", "faq", "panel", "region", "tab-", "tabs"]))

# Typeset copies of a formula whose TeX stands beside them, and text for screen readers only.
_TYPESET = "katex-html MathJax MathJax_CHTML MathJax_Display MathJax_MathML MathJax_Preview MathJax_SVG mjx-chtml"
_SPOKEN = "screen-reader-text sr-only visually-hidden visuallyhidden"
_UNSEEN_CLASSES = name_table(
    dict.fromkeys(_TYPESET.split(), Within.MUTE.value) | dict.fromkeys(_SPOKEN.split(), Within.DECORATION.value)
)
_UNSEEN_INITIALS = np.array(
    [any(name[0] == chr(byte) for name in f"{_TYPESET} {_SPOKEN}".split()) for byte in range(256)]
)


@inline
def inherit(page: Page, number: int, of_parent: int) -> int:
    """The element's `Within` bits."""
    html, tag, values = page.html, page.elements[number].tag, page.attributes[number]
    traits = TRAITS[tag]
    within = of_parent | traits & _STYLES
    if traits & Trait.MUTE:
        within |= Within.MUTE.value
    if tag == Tag.PRE:
        within |= Within.PRE.value
    elif tag == Tag.SVG or tag == Tag.MATH:
        within |= Within.FOREIGN.value
    if values[Attribute.CLASS.value, 0] and _UNSEEN_INITIALS[html[values[Attribute.CLASS.value, 0]]]:
        within |= _first_class(html, values[Attribute.CLASS.value, 0], values[Attribute.CLASS.value, 1])
    if values[Attribute.STYLE.value, 0] | values[Attribute.HIDDEN.value, 0] | values[Attribute.ARIA_HIDDEN.value, 0]:
        within |= _hiding(page, number)
    if traits & Trait.BOX:
        within |= Within.DIALOG.value if _is_dialog(page, number) else 0
        return within & ~_INLINE_ONLY | (Within.HIDDEN.value if within & Within.HIDDEN_INLINE else 0)
    return within


@inline
def _first_class(html: Bytes, at: int, end: int) -> int:
    name = 0
    while at < end and html[at] > SPACE:
        name = extend_hash(name, html[at])
        at += 1
    return look_up(_UNSEEN_CLASSES, name)


@inline
def _is_dialog(page: Page, number: int) -> bool:
    role, modal = page.attributes[number, Attribute.ROLE.value], page.attributes[number, Attribute.ARIA_MODAL.value]
    if page.elements[number].tag == DIALOG_TAG or (modal[0] and starts_with(page.html, modal[0], modal[1], _TRUE)):
        return True
    return role[0] != 0 and find_word(page.html, role[0], role[1], _DIALOG) < role[1]


@inline
def _hiding(page: Page, number: int) -> int:
    html, element, values = page.html, page.elements[number], page.attributes[number]
    flag, style, aria = (
        values[Attribute.HIDDEN.value],
        values[Attribute.STYLE.value],
        values[Attribute.ARIA_HIDDEN.value],
    )
    hidden = flag[0] != 0 and not starts_with(html, flag[0], flag[1], _UNTIL_FOUND)
    hidden |= _sets(html, style[0], style[1], _DISPLAY, _NONE) or _sets(html, style[0], style[1], _VISIBILITY, _HIDDEN)
    if not (hidden or starts_with(html, aria[0], aria[1], _TRUE)):
        return 0
    if not TRAITS[element.tag] & Trait.BOX:
        return Within.HIDDEN_INLINE.value if hidden else Within.DECORATION.value
    return Within.COLLAPSED.value if _is_panel(page, number) or _is_panel(page, element.parent) else Within.HIDDEN.value


@helper
def _is_panel(page: Page, number: int) -> bool:
    name = page.attributes[number, Attribute.ID.value]
    if starts_with(page.html, name[0], name[1], _STREAMED):
        return True
    for attribute in range(Attribute.CLASS.value, Attribute.STYLE.value):
        start, end = page.attributes[number, attribute, 0], page.attributes[number, attribute, 1]
        for word in _PANEL_WORDS:
            if find_word(page.html, start, min(end, start + 200), word) < min(end, start + 200):
                return number != 0
    return False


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
