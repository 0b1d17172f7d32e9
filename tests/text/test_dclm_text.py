"""DCLM's metrics and edits against plain statements of them."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import decant
from decant.errors import UsageError
from decant.recipes.loader import load_recipe
from decant.text.dclm_metrics import DCLM_METRICS
from decant.text.metrics import ENGLISH_STOP_WORDS, measure
from decant.text.segments import split_segments
from decant.text.spans import document_blocks

BITS = [
    *("the", "The", "WITH", "of", "a", "be" * 20, "été", "Я", "日本", "カナ", "e\u0301", "3", "3.5", "1,0", "²", "x_y"),
    *("#", "...", ". . .", "…", ".", "'", ":", ",", "-", "•", "●", "*", "(", "😀", "\0", "\u200b"),
    *(" ", " ", " ", " ", "\n", "\n", "\n\n", "\r\n", "\t", "\xa0", "\x0b"),
]
phrases = st.lists(st.sampled_from(BITS), max_size=30).map("".join)
# Drawing from a few phrases makes lines and long n-grams recur.
texts = st.lists(phrases, min_size=1, max_size=3).flatmap(
    lambda few: st.lists(st.sampled_from(few), max_size=6).map("".join)
)
batches = st.lists(texts, max_size=4)

LETTER, DIGIT, MARKS = "[A-Za-zéЯ]\u0301*", "[0-9]\u0301*", "\u0301*"
RUN = rf"(?:{LETTER}[.':](?={LETTER})|{DIGIT}[.',](?={DIGIT})|{LETTER}|{DIGIT}|_)+"
SEGMENT = re.compile(rf"{RUN}|[カナ]+|\S{MARKS}")


def segments(text, punctuation):
    [block] = document_blocks(pa.array([text]))
    found = split_segments(block, punctuation=punctuation)
    return [bytes(block.data[start:]).decode()[:chars] for start, chars in zip(found.starts, found.chars, strict=True)]


def counted_words(text):
    return sum(token[:1].isalnum() for token in re.split("[ \n\r\t\v\f\0]", text))


def ratio(part, whole):
    return part / whole if whole else 0


def plain_metrics(text):
    text = text.replace("\r\n", "\n")
    words = text.split()
    pieces = {
        name: [part.strip() for part in text.split(gap) if part.strip()]
        for name, gap in (("line", "\n"), ("paragraph", "\n\n"))
    }
    lines, ellipses = pieces["line"], ("...", ". . .", "…")
    metrics = {
        "words": counted_words(text),
        "word_length": ratio(sum(map(len, words)), len(words)),
        "symbols_per_word": ratio(sum(map(text.count, ("#", *ellipses))), len(words)),
        "bullet_lines": ratio(sum(line[0] in "●•*-" for line in lines), len(lines)),
        "ellipsis_lines": ratio(sum(line.endswith(ellipses) for line in lines), len(lines)),
        "letterless_words": ratio(sum(not any(map(str.isalpha, word)) for word in words), len(words)),
        "stop_words": sum(word.lower() in ENGLISH_STOP_WORDS for word in words),
    }
    for name, parts in pieces.items():
        repeats = [part for part in parts if parts.count(part) > 1]
        metrics[f"repeated_{name}s"] = ratio(len(repeats), len(parts))
        metrics[f"repeated_{name}_chars"] = ratio(sum(map(len, repeats)), sum(map(len, parts)))
    return {f"dclm_{name}": value for name, value in (metrics | plain_ngram_shares(text)).items()}


def plain_ngram_shares(text):
    words, shares = [word for word in SEGMENT.findall(text) if word[0].isalnum()], {}
    for n in range(2, 11):
        grams = [tuple(words[at : at + n]) for at in range(len(words) - n + 1)]
        recurring = {gram: count for gram, count in Counter(grams).items() if count > 1}
        if n <= 4:
            count, chars = max(((count, len("".join(gram))) for gram, count in recurring.items()), default=(0, 0))
            shares[f"top_{n}grams"] = count * chars
        else:
            covered = {at + offset for at, gram in enumerate(grams) if gram in recurring for offset in range(n)}
            shares[f"repeated_{n}grams"] = sum(len(words[at]) for at in covered)
    return {name: ratio(chars, len("".join(words))) for name, chars in shares.items()}


def plain_line_edits(text):
    kept = []
    for line in text.replace("\r\n", "\n").split("\n"):
        if not line.split():
            kept.append(line)
            continue
        counter = re.fullmatch(r"\W*\d[\d,.]*[kmb]?\s+(likes|views)\W*", line.lower())
        if sum(map(str.isupper, line)) > len(line) / 2 or len(line.split()) < 2 or counter:
            continue
        if len(line.split()) <= 10:
            line = re.sub(r"(?i)\s?items in cart|\s?read more\.\.\.$|^sign-in\b\s?", "", line)
        kept += [line] if line.split() else []
    return "\n".join(kept).strip()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It isn't well-known, e.g. at 3,000.5 km.", "It|isn't|well|-|known|,|e.g|.|at|3,000.5|km|."),
        ("a1 1.a a.1 x__y _z 'q' don’t", "a1|1|.|a|a|.|1|x__y|_z|'|q|'|don’t"),
        ("日本語のカタカナです。Привет", "日|本|語|の|カタカナ|で|す|。|Привет"),
        ("हिन्दी co\xadop 👍🏽!", "हिन्दी|co\xadop|👍🏽|!"),
    ],
)
def test_segments(text, expected):
    assert segments(text, punctuation=True) == expected.split("|")
    words = [part for part in expected.split("|") if unicodedata.category(part[0])[0] in "LN"]
    assert segments(text, punctuation=False) == words


@given(batches)
@example(["one two three four five six. one two three four five six; two three", "", "a b a b long words long words"])
def test_metrics_are_as_stated(batch):
    measured = measure(pa.array(batch, pa.string()), DCLM_METRICS)
    for row, text in enumerate(batch):
        assert {name: values[row] for name, values in measured.items()} == pytest.approx(plain_metrics(text))


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[2] / "docs" / "dclm.md").read_text(encoding="utf-8")
    assert [name for name in DCLM_METRICS if f"`{re.sub(r'[0-9]+', 'N', name)}`" not in manual] == []


LINE_BITS = ["3K likes", "(1,200 Views)", "Items in cart", "Read more...", "Sign-in", "HOME PAGE", "word " * 9, *BITS]


@given(st.lists(st.lists(st.sampled_from(LINE_BITS), max_size=25).map("".join), max_size=4))
def test_line_edits_are_as_stated(batch):
    outcome = decant.step("dclm_lines").step.apply(pa.table({"text": pa.array(batch, pa.string())}))
    expected = list(map(plain_line_edits, batch))
    assert outcome.batch["text"].to_pylist() == expected
    for text, left, reason in zip(batch, expected, outcome.reason.to_pylist(), strict=True):
        if text.isascii():  # stripping a wide space can start one more of fastText's tokens
            lost = ratio(counted_words(text) - counted_words(left), counted_words(text))
            assert reason == ("too_many_words_removed" if lost > 0.05 else None if left else "empty")


def test_each_kind_of_line():
    prose = "This line has exactly eleven words, so its items in cart"
    text = f"Menu\nBREAKING NEWS\n2024\n3.5K likes\nSign-in to reply\n\n{prose}\n3 items in cart\nOn Rome. Read more..."
    edit = decant.step("dclm_lines", max_loss=1)
    assert edit({"text": [text]})["text"] == [f"to reply\n\n{prose}\n3\nOn Rome."]
    assert decant.step("dclm_lines", min_words_per_line=0, max_loss=1)({"text": ["Menu\n2024"]})["text"] == ["Menu"]
    _, removed = decant.step("dclm_lines").split(pa.table({"text": ["Menu\n" + "a b " * 9, "Menu\n" + "a " * 19]}))
    assert [(row["reason"], row["value"]) for row in removed.to_pylist()] == [("too_many_words_removed", 1 / 19)]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("See https://a.org/x?y=1&z=%20#top. Or WWW.B.ORG, then.", "See. Or, then."),
        ("Here (http://w.org/wiki/Set_(maths)) and ftp://f.org/a.gz!", "Here () and!"),
        ("访问https://a.cn/b了解", "访问了解"),
        ("From 81.2.69.160 and 81.2.69.161.", "From and."),
        ("a\n\n\n\nb\r\n\r\n\r\nc\n\nd", "a\n\nb\r\n\nc\n\nd"),
        *((same, same) for same in ["Awww.that setup.py, Amazon.com, jo@a.org", "version 1.84.1.0; http:// alone", ""]),
    ],
)
def test_cleaning(text, cleaned):
    assert decant.step("dclm_clean")({"text": ["no link", text]})["text"] == ["no link", cleaned]


def test_very_long_and_odd_documents_take_linear_time():
    size = 2_000_000
    odd = ["a" * size, "\n" * size, "a." + "\u0301" * size, " " * size + "www.", "www." + "." * size, "1" * size + " x"]
    table = pa.table({"text": [*odd, "a b " * size, "-" * size + "1 likes x"]})
    assert len(decant.step("dclm_clean")(table)) == 8
    assert len(decant.step("dclm_lines")(table)) == 3
    assert measure(table["text"], DCLM_METRICS)["dclm_repeated_10grams"].tolist() == [0, 0, 0, 0, 0, 0, 1, 0]


def test_another_language_needs_the_stop_word_rule_off():
    with pytest.raises(UsageError, match=r"dclm_quality\.few_stop_words=off"):
        load_recipe("dclm", settings={"language.languages": "de"})
    assert load_recipe("dclm", settings={"language.languages": "de", "dclm_quality.few_stop_words": "off"}).steps
