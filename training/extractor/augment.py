"""Rewrites pages to look like the rest of a crawl: older markup, no telling names, languages that were not labelled."""

import re
import string
from dataclasses import replace
from html import unescape

import numpy as np

from training.extractor.pages import LabelledPage

_NAMES = re.compile(rb"""\s(class|id|role|itemprop|data-testid)=("[^"]*"|'[^']*')""")
_SEMANTIC = re.compile(rb"<(/?)(?:article|main|section|header|footer|nav|aside|figure|figcaption)\b")
_TEXT = re.compile(rb">[^<]*\w[^<]*")
_PARAGRAPH = re.compile(rb"<(p|li|h[2-6])\b[^>]*>(?:[^<]++|<(?!/?(?:p|li|h[2-6]|div)\b))*+</\1>")
_OPENING = 30
_ENTITY = re.compile(rb"(&#?\w+;)")


def _cipher(random: np.random.Generator) -> bytes:
    letters = "".join(random.permutation(list(string.ascii_lowercase)))
    return bytes.maketrans(string.ascii_letters.encode(), (letters + letters.upper()).encode())


def drop_names(html: bytes, _: np.random.Generator) -> bytes:
    return _NAMES.sub(b"", html)


def scramble_names(html: bytes, random: np.random.Generator) -> bytes:
    cipher = _cipher(random)
    return _NAMES.sub(lambda match: b" %s=%s" % (match[1], match[2].translate(cipher)), html)


def scramble_words(html: bytes, random: np.random.Generator) -> bytes:
    cipher = _cipher(random)

    def scramble(match: re.Match[bytes]) -> bytes:
        parts = _ENTITY.split(match[0])
        parts[::2] = [part.translate(cipher) for part in parts[::2]]
        return b"".join(parts)

    return _TEXT.sub(scramble, html)


def plain_tags(html: bytes, _: np.random.Generator) -> bytes:
    return _SEMANTIC.sub(rb"<\1div", html)


def line_breaks(html: bytes, _: np.random.Generator) -> bytes:
    return re.sub(rb"</?p\b[^>]*>", b"<br>", html)


def table_layout(html: bytes, _: np.random.Generator) -> bytes:
    html = re.sub(rb"<(?:article|main|header|footer|nav|aside)\b", b"<table><tr><td", html)
    html = re.sub(rb"</(?:article|main|header|footer|nav|aside)>", b"</table>", html)
    return re.sub(rb"</h[1-6]>", b"</b><br>", re.sub(rb"<h[1-6]\b[^>]*>", b"<br><b>", html))


_CHANCES = {
    drop_names: 0.25,
    scramble_names: 0.45,
    scramble_words: 0.55,
    table_layout: 0.15,
    plain_tags: 0.6,
    line_breaks: 0.2,
}


def disguise(page: LabelledPage, random: np.random.Generator) -> LabelledPage:
    """The page under a random choice of the rewrites, none of which is meant to change its blocks."""
    html = page.html
    for rewrite, chance in _CHANCES.items():
        if random.random() < chance:
            html = rewrite(html, random)
    return replace(page, html=html)


def shorten(page: LabelledPage, main_blocks: set[str], random: np.random.Generator) -> LabelledPage:
    """The article with only its first paragraphs, and perhaps with shorter menus. Few labelled pages are small."""
    openings = {text[:_OPENING] for text in main_blocks}
    seen, keep, menu_share = 0, random.integers(1, 8), random.choice([0.1, 1])

    def cut(match: re.Match[bytes]) -> bytes:
        nonlocal seen
        text = " ".join(unescape(re.sub(rb"<[^>]*>", b"", match[0]).decode(errors="replace")).split())
        is_main = text[:_OPENING] in openings
        seen += is_main
        goes = seen > keep if is_main else match[1] == b"li" and random.random() > menu_share
        return b"" if goes else match[0]

    return replace(page, html=_PARAGRAPH.sub(cut, page.html))
