"""The shipped model, on pages written for these tests."""

import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.errors import UsageError
from decant.extraction.extractor import extract, extract_column
from decant.extraction.model import WEIGHTS_FILE

STORY = [
    "The footbridge over the river Arle reopened on Monday, fourteen months after a flood carried away its middle "
    "span and cut the village in two.",
    "Engineers rebuilt the deck a metre higher than before, and sank the new piers into the rock below the gravel. "
    "They expect it to stand for a century.",
    "Until now, children on the east bank had to ride a bus for forty minutes to reach a school that they could see "
    "from their own windows.",
    "The work cost less than planned, because the stone of the old bridge was recovered from the river bed and used "
    "again for the ramps.",
    "A second crossing, further upstream, will be inspected in the spring. The council has not yet said whether it "
    "will be repaired or taken down.",
]
SENTENCES = {
    "ru": "Пешеходный мост через реку снова открыли в понедельник, спустя год после сильного наводнения.",
    "zh": "河上的人行桥于周一重新开放，此前一场洪水冲毁了桥的中段，把村子分成了两半。",
    "ja": "川にかかる歩道橋が月曜日に再開された。洪水で橋の中央部が流されてから一年ぶりのことだ。",
    "he": "גשר הולכי הרגל שמעל הנהר נפתח מחדש ביום שני, שנה לאחר שהשיטפון סחף את חלקו האמצעי.",
    "th": "สะพานคนเดินข้ามแม่น้ำเปิดให้ใช้อีกครั้งเมื่อวันจันทร์ หลังจากน้ำท่วมพัดช่วงกลางของสะพานหายไป",
}
MENU = "".join(f"<li><a href=/{name}>{name}</a></li>" for name in ["Home", "News", "Sport", "Weather", "Contact"])


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def news_page(body):
    teasers = "".join(
        f"<div class=teaser><h3><a href=/{n}>Market day moves to hall {n}</a></h3>"
        f"<p>Traders in hall {n} say that the change will bring more visitors, but some...</p></div>"
        for n in range(4)
    )
    return f"""<html><head><title>Bridge reopens after flood - Valley Post</title></head><body>
    <div class=cookie-banner><p>We use cookies to improve your experience. By continuing, you accept them.</p></div>
    <header><nav><ul>{MENU}</ul></nav></header>
    <main><article><h1>Bridge reopens after flood</h1><p class=byline>By A. Reporter, 3 March 2024</p>
    <figure><img src=a.jpg><figcaption>The new deck, seen from the east bank on Sunday.</figcaption></figure>
    <div class=article-body>{body}</div><div class=share><a href=/s>Share</a> <a href=/t>Email</a></div></article>
    <section class=related><h2>Related stories</h2>{teasers}</section>
    <section id=comments><h2>1 comment</h2><div class=comment><b>reader</b>
    <p>I walked over it this morning, and it is a great deal better than the old one.</p></div></section></main>
    <footer><p>Copyright 2024 Valley Post. All rights reserved.</p></footer></body></html>"""


ARTICLE = news_page(paragraphs(STORY))


def test_an_article_gives_its_body_and_nothing_else():
    assert extract(ARTICLE).split("\n") == STORY


def test_markdown_also_has_the_headline():
    assert extract(ARTICLE, format="markdown").split("\n\n") == ["# Bridge reopens after flood", *STORY]


@pytest.mark.parametrize("language", SENTENCES)
def test_other_scripts(language):
    story = [f"{SENTENCES[language]} {n} {SENTENCES[language]}" for n in range(4)]
    assert extract(news_page(paragraphs(story))).split("\n") == story


def test_a_page_without_names_or_semantic_tags():
    html = re.sub(r" (class|id)=[\w-]+", "", ARTICLE)
    found = extract(re.sub(r"\b(header|nav|main|article|section|footer)>", "div>", html))
    assert "\n".join(STORY) in found
    assert not re.search("Weather|Share|Copyright", found)


def test_an_old_table_layout():
    links = MENU.replace("<li>", "").replace("</li>", "<br>")
    html = f"<table><tr><td>{links}<td><font size=2>{'<br><br>'.join(STORY)}</font><tr><td>(c) 1999 <a href=/>Home</a>"
    assert extract(html).split("\n") == STORY


def test_a_forum_keeps_every_post():
    posts = "".join(
        f"<div class=post><div class=user-info><a href=/u{n}>member{n}</a><br>Posts: {n}12</div>"
        f"<div class=post-content>{text}</div><a href=/q>Quote</a> <a href=/r>Reply</a></div>"
        for n, text in enumerate(STORY)
    )
    found = extract(f"<body class=forum><ul>{MENU}</ul><h1>Bridge?</h1><div class=thread>{posts}</div>")
    assert set(STORY) <= set(found.split("\n"))
    assert not re.search("Weather|Quote", found)


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        ("<h2>How it was built</h2>", "How it was built"),
        ("<ul><li>Oak for the deck</li><li>Steel for the rails</li></ul>", "Oak for the deck\nSteel for the rails"),
        ("<pre>for span in spans:\n    lift(span)</pre>", "for span in spans:\n    lift(span)"),
        ("<table><tr><th>Span<th>Metres<tr><td>East<td>12</table>", "Span | Metres\nEast | 12"),
        ("Bare text stands between two paragraphs here.", "Bare text stands between two paragraphs here."),
        (f"<p style='display:none'>{STORY[0][::-1]}</p>", ""),
        ("<p>Read more: <a href=/x>Flood defences to be raised along the whole valley</a></p>", ""),
        (f"<p>{STORY[0]}</p>", ""),
    ],
)
def test_inside_an_article(inside, text):
    found = extract(news_page(paragraphs(STORY[:3]) + inside + paragraphs(STORY[3:])))
    assert found == "\n".join(filter(None, [*STORY[:3], text, *STORY[3:]]))


@pytest.mark.parametrize(
    ("html", "lines"),
    [
        ("<body><ul>" + "".join(f"<li>{text}</li>" for text in STORY) + "</ul></body>", STORY),
        ("<body><ul><li>Two eggs</li><li>Flour</li><li>Milk</li></ul></body>", ["Two eggs", "Flour", "Milk"]),
        ("<p>Hello, world.</p>", ["Hello, world."]),
        ("No markup at all", ["No markup at all"]),
        (f"<div style='display:none'>{paragraphs(STORY)}</div>", STORY),
    ],
)
def test_a_bare_page_is_all_main_text(html, lines):
    assert extract(html).split("\n") == lines


@pytest.mark.parametrize("dialog", ["<dialog open>", "<div role=alertdialog>", "<div aria-modal=true>"])
def test_a_dialog_stays_out_unless_it_holds_the_article(dialog):
    terms = paragraphs(f"Clause {n}. {text}" for n in range(9) for text in STORY)
    assert extract(ARTICLE.replace("<footer>", dialog + terms)).split("\n") == STORY
    assert extract(ARTICLE.replace("<main>", dialog)).split("\n") == STORY


def test_a_higher_threshold_only_takes_away():
    kept = [set(extract(ARTICLE, threshold=threshold).split("\n")) - {""} for threshold in (0, 0.02, 0.5, 0.9, 1)]
    assert kept[0] > kept[1] > kept[2] >= kept[3] >= kept[4] == set()


def test_a_page_gives_the_same_text_in_any_company():
    pages = [news_page(paragraphs(STORY[:count])).encode() for count in (5, 2, 4, 1)] * 25
    alone = [extract(page) for page in pages[:4]] * 25
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(extract, pages)) == alone
    assert extract_column(pa.chunked_array([[None, *pages[:3]], pages[3:]])).to_pylist() == ["", *alone]


SCRAPS = [
    *STORY,
    "<p>",
    "<h1>Bridge</h1>",
    "<nav><a href=/>Home</a></nav>",
    "<div hidden>",
    "<table><td>1<td>",
    "<li>a" * 70,
]


@given(
    st.lists(st.lists(st.sampled_from([*map(str.encode, SCRAPS), b"\xe9\xe8"]), max_size=6).map(b"".join), max_size=9),
    st.sampled_from([1, 30]),
    st.sampled_from([0, 0.5, 0.97]),
)
def test_small_pages_that_are_judged_together_give_what_each_gives_alone(pages, times, threshold):
    alone = [extract(page, threshold=threshold) for page in pages]
    assert extract_column(pa.array(pages * times, pa.binary()), threshold=threshold).to_pylist() == alone * times


@pytest.mark.parametrize(
    ("html", "options", "message"),
    [
        ("", {"format": "markdwn"}, "Did you mean 'markdown'"),
        ("", {"threshold": 50}, "between 0 and 1"),
        (None, {}, "NoneType"),
    ],
)
def test_a_wrong_call_is_explained(html, options, message):
    with pytest.raises(UsageError, match=message):
        extract(html, **options)


def test_the_weights_are_small():
    assert WEIGHTS_FILE.stat().st_size < 3_000_000
