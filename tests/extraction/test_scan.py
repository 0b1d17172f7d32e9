"""The scan alone: threshold 0 keeps every visible block, whatever the model thinks."""

import random
import re
from collections import Counter
from html import unescape
from html.entities import html5

import numpy as np
import pyarrow.dataset as ds
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from decant.extraction.extractor import extract, scan_page
from decant.extraction.page import MAX_BLOCKS, MAX_ELEMENTS


def visible(html):
    return extract(html, threshold=0)


def blocks_of(html):
    page, count = scan_page(np.frombuffer(html, np.uint8))
    return page, [page.text[start:end].tobytes().decode() for start, end in page.blocks[:count][["start", "end"]]]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("one<p>two</p>three<div>four<h2>five</h2>six</div>seven", "one\ntwo\nthree\nfour\nfive\nsix\nseven"),
        ("<body><ul><li>one<li>two</ul>", "one\ntwo"),
        ("<P CLASS=x>one<BR/>two</BR>three</P>", "one\ntwo\nthree"),
        ("<p>  a\r\n\t b&nbsp; <b> c </b> d </p>", "a b c d"),
        ("<p><b>W</b><i>ord</i> and H<sub>2</sub>O</p>", "Word and H2O"),
        ("<a href=/>Home</a><a href=/a>About</a>", "Home About"),
        ("<table><tr><th>a<th>b<tr><td>1<td><p>2</table>after", "a | b\n1 | 2\nafter"),
        ("<table><tr><td>menu<br>links<td>story</table>", "menu\nlinks\nstory"),
        ("1 < 2 <3 and a<", "1 < 2 <3 and a<"),
        ("<a title='a > b' href=\"x>\">link</a>", "link"),
        ("a<!-- <p>b --> c<!--> d<!-- e --!> f<?php g ?> h<!doctype i>", "a c d f h"),
        ("a<!-- never closed <p>b", "a"),
        ("a<p class='never closed>b", "a"),
        ("<title>t</title><style>p{}</style>a<script>x='</p>'</SCRIPT >b", "ab"),
        ("<script><!-- document.write('<script>x</script>'); y --></script>a", "a"),
        ("a<svg><title/><text>b</text></svg>c<svg/>d<svg><path><p>e", "acd\ne"),
        ("a<template><td><p>b</template><select><option>c</select><textarea><p>d</textarea>", "a"),
        ("<noscript><p>Posts for crawlers</p></noscript>", "Posts for crawlers"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢字"),
        ("\ufeffsoft\xadhyphen<p>\u200b</p>", "softhyphen"),
        ("", ""),
    ],
)
def test_text_and_lines(html, text):
    assert visible(html) == text


@pytest.mark.parametrize(
    "hidden",
    [
        "<div hidden><p>no</p></div>",
        "<p style='color: red; DISPLAY : none'>no</p>",
        "<span style='visibility:hidden'>no</span>",
        "<span hidden><div>no</div></span>",
        "<div aria-hidden=true>no</div>",
        "<i aria-hidden='true'>no</i>",
        "<span class='sr-only x'>no</span>",
    ],
)
def test_hidden_elements_stay_out(hidden):
    assert visible(f"<p>one</p>{hidden}<p>two</p>") == "one\ntwo"


@pytest.mark.parametrize(
    "attributes",
    ["hidden=until-found", "role=tabpanel hidden", "style='backface-visibility:hidden'", "aria-hidden=false"],
)
def test_what_a_reader_can_see_or_open_stays_in(attributes):
    assert visible(f"<div {attributes}>yes</div>") == "yes"


@pytest.mark.parametrize(
    "code",
    [
        "\n  if a &lt; b:\r\n\t  <b>go</b>()\n\n  end\n",
        "  if a &lt; b:<br>\t  go()<br><br>  end",
        "<div>  if a &lt; b:</div><div>\t  go()\n\n</div><div>  end</div>",
    ],
)
def test_code_keeps_its_lines_and_indentation(code):
    assert visible(f"x<pre><code>{code}</code></pre>y  z") == "x\n  if a < b:\n\t  go()\n\n  end\ny z"


MATHML = (
    "<math><semantics><mi>a</mi><annotation encoding='application/x-tex'> a &lt; b </annotation></semantics></math>"
)


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (MATHML, "$a < b$"),
        (MATHML.replace("<math>", "<math display=block>"), "$$a < b$$"),
        (f"<span class=katex><span>{MATHML}</span><span class=katex-html>a&lt;b</span></span>", "$a < b$"),
        (f"<span style='display: none'>{MATHML}</span><img alt=a>", "$a < b$"),
        ("<math alttext='x^2'><mi>x</mi><mn>2</mn></math>", "$x^2$"),
        ("<span class=MathJax_Preview>a</span><script type=math/tex>a &lt b</script>", "$a &lt b$"),
        (f"<span class=MathJax>{MATHML}</span><script type='math/tex; mode=display'>a<b</script>", "$$a<b$$"),
        ("<math><mi>x</mi><mo>=</mo><mspace/><mn>2</mn></math>", "x=2"),
    ],
)
def test_a_formula_is_written_once(formula, text):
    assert visible(f"<p>So {formula} holds.</p>") == f"So {text} holds."


def test_entities_are_read_as_the_standard_library_reads_them():
    references = [f"&{name}" for name in html5] + ["&#65", "&#x1F600;", "&#150;", "&#0;", "&#xD800;", "&#9999999999;"]
    references += ["&", "&#", "&#x;", "&notit;", "&unknown;", "&amp;amp;"]
    found = visible("".join(f"<p>[{reference}]" for reference in references)).split("\n")
    assert found == [re.sub(r"\s+", " ", unescape(f"[{ref}]")).replace("\xad", "") for ref in references]


@given(st.text(st.characters(categories=["L", "N", "P"], exclude_characters="&"), min_size=1))
def test_any_letters_come_through(text):
    assert visible(f"<p>{text}</p>") == text


PIECES = [
    *(f"<{end}{tag}>" for end in ("", "/") for tag in ["p", "div", "li", "ul", "ol", "table", "tr", "td", "pre", "a"]),
    *(f"<{end}{tag}>" for end in ("", "/") for tag in ["b", "h1", "svg", "math", "script", "title", "template", "x-y"]),
    *["<br>", "<body id=a>", "<a href=", "<p hidden>", "<span style=display:none>", "<meta name=description content="],
    *[
        "<script type=math/tex>",
        "<math alttext=x>",
        "<math alttext=",
        "application/x-tex",
        "<div class=",
        "<blockquote>",
    ],
    *[
        "<",
        ">",
        "</",
        "<!--",
        "-->",
        "'",
        '"',
        "=",
        "/",
        "&",
        "&#",
        "&amp",
        ";",
        " ",
        "\n",
        "\r",
        "\0",
        "word",
        "é",
        "語",
    ],
]
SOUP = st.lists(st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=3), max_size=60)


@settings(max_examples=500)
@given(SOUP.map(b"".join))
def test_any_bytes_give_a_sound_tree_and_valid_text(html):
    page, texts = blocks_of(html)
    elements = page.elements[: page.state["elements"][0]]
    assert all(text.strip(" \t\n") for text in texts)
    assert (elements["parent"][1:] < np.arange(1, len(elements))).all()
    for index, block in enumerate(page.blocks[: len(texts)]):
        assert block["element"] <= block["lead"] < len(elements)
        assert elements["first"][block["element"]] <= index < elements["end"][block["element"]]
    assert set(extract(html).split()) <= {"|", *" ".join(texts).split()}
    assert bool(extract(html, format="markdown")) == bool(extract(html))


@pytest.mark.parametrize(
    ("piece", "times"),
    [
        ("<tr><td colspan=9007199254740991>x", 1_000_000),
        ("<div>x", MAX_ELEMENTS + 10),
        ("<b>x</p></li></h1></table>", 100_000),
        ("<ul><li><blockquote>x", 100_000),
        ("<math>x", 100_000),
        ("<br>x", MAX_BLOCKS + 10),
    ],
)
def test_huge_and_deep_pages_lose_nothing_and_leave_no_trace(piece, times):
    html = "<table>" + piece * times
    assert visible(html).count("x") == extract(html, format="markdown", threshold=0).count("x") == times
    assert set(extract(html)) <= set("x |\n")
    assert visible("<p>next page") == "next page"


def lexbor_characters(html):
    tree = LexborHTMLParser(html)
    unseen = "script style title svg select datalist textarea iframe noembed noframes object video audio canvas rt rp"
    tree.strip_tags(unseen.split())
    return Counter(re.findall(r"\w", tree.root.text()))


def test_nested_markup_gives_lexbors_words_in_order():
    tags = ["p", "div", "li", "ul", "b", "a", "span", "h2", "dd", "dt", "pre", "blockquote", "font", "x-y", "br"]
    choices = random.Random(0)
    for _ in range(300):
        html = "".join(f"<{choices.choice(['', '', '/'])}{choices.choice(tags)}> w{n} " for n in range(40))
        assert visible(html).split() == LexborHTMLParser(html).root.text().split()


def test_real_pages_give_lexbors_letters(shared):
    """With the attributes that hide text disarmed, as lexbor does not know them."""
    agreeing = []
    for batch in ds.dataset(shared / "pages").to_batches(columns=["html"], batch_size=50):
        for html in batch["html"].to_pylist():
            html = re.sub(r"hidden|display|sr-only|screen-reader", "x", html.decode(errors="ignore"))
            ours = Counter(re.findall(r"\w", "".join(blocks_of(html.encode())[1])))
            agreeing.append(ours == lexbor_characters(html))
    assert np.mean(agreeing) > 0.998
