import re
import statistics
import unicodedata
from collections import Counter
from itertools import groupby, takewhile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.text.documents import Documents
from decant.text.english import Trait
from decant.text.metrics import measure
from decant.text.profile import FUNCTION_WORDS, SEPARATORS
from decant.text.profile_metrics import BOILERPLATE, PROFILE_METRICS
from decant.text.spans import document_blocks

PIECES = [
    *[
        "the",
        "The",
        "cat",
        "NASA",
        "I",
        "Ёж",
        "ΣΟΦΙΑ",
        "extraordinarily",
        "42",
        "3.5",
        "中文",
        "é",
        "aaaa",
        "Read more",
    ],
    *[" ", " ", " ", "\n", "\n", "\n\n", "\t", ".", "?", "!", ",", "|", "»", "(", "$", "</", "😀", "\x01", "\ufffd"],
    *["https://a.org", "a line that is well over thirty characters long", "long " * 100],
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def words_of(text):
    """Each word with its traits, as the splitter cuts them."""
    words = Documents(next(document_blocks(pa.array([text]))), ()).words
    parts = zip(words.starts, words.chars, words.traits, strict=True)
    return [(text.encode()[start:].decode()[:chars], traits) for start, chars, traits in parts]


def ratio(part, whole):
    return part / whole if whole else 0


def longest_run(flags):
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)


def line_metrics(text, words):
    lines = [line for line in text.split("\n") if line.strip()]
    lengths, separators = list(map(len, lines)), [sum(map(line.count, SEPARATORS)) for line in lines]
    short, bare = [size <= 30 for size in lengths], [line.strip()[-1] not in ".?!" for line in lines]
    menu = [no_stop and (brief or marks >= 2) for no_stop, brief, marks in zip(bare, short, separators, strict=True)]
    paragraphs = sum(bool(part.strip()) for part in re.split("\n\n+", text.strip()))

    def share(test):
        return ratio(sum(map(test, lines)), len(lines))

    def share_of_chars(chosen):
        return ratio(sum(size for size, flag in zip(lengths, chosen, strict=True) if flag), len(text))

    return {
        "mean_line_length": ratio(sum(lengths), len(lines)),
        "words_per_line": ratio(words, len(lines)),
        "longest_line": max(lengths, default=0),
        "line_length_variation": statistics.pstdev(lengths) / statistics.mean(lengths) if lines else 0,
        "lines_up_to_10_chars": share(lambda line: len(line) <= 10),
        "lines_up_to_80_chars": share(lambda line: len(line) <= 80),
        "lines_up_to_3_words": share(lambda line: len(words_of(line)) <= 3),
        "short_line_chars": share_of_chars(short),
        "short_line_run": longest_run(short),
        "edge_menu_lines": min(len([*takewhile(bool, menu), *takewhile(bool, menu[::-1])]), len(lines)),
        "line_separators": max(separators, default=0),
        "separators_per_word": ratio(sum(separators), words),
        "long_line_chars": share_of_chars([size >= 500 for size in lengths]),
        "unpunctuated_line_chars": share_of_chars(bare),
        "unpunctuated_line_run": longest_run(bare),
        "repeated_line_count": len(lines) - len(set(lines)),
        "lowercase_lines": share(lambda line: line.strip()[0].islower()),
        "numbered_lines": share(lambda line: line.strip()[0].isdigit()),
        "question_lines": share(lambda line: line.strip().endswith("?")),
        "boilerplate_lines": share(lambda line: any(phrase in line.lower() for phrase in BOILERPLATE)),
        "blank_lines": ratio(sum(not line.strip() for line in text.splitlines()), len(text.splitlines())),
        "paragraphs": paragraphs,
        "words_per_paragraph": ratio(words, paragraphs),
    }


def word_metrics(text, words):
    real = [word for word, traits in words if traits & Trait.REAL]
    tests = {
        "short_words": lambda word: len(word) <= 3,
        "long_words": lambda word: len(word) >= 12,
        "capitalised_words": lambda word: word[0].isupper(),
        "uppercase_words": lambda word: len(word) > 1 and word[0].isupper() and word.isupper(),
        "numeric_words": lambda word: not any(map(str.isalpha, word)),
        "function_words": lambda word: word in f"{FUNCTION_WORDS} {FUNCTION_WORDS.title()}".split(),
    }
    marks = {"commas": ",", "exclamations": "!", "brackets": "(", "markup": "</", "urls": "https://", "prices": "$"}
    return {
        **{name: ratio(sum(map(test, real)), len(real)) for name, test in tests.items()},
        **{f"{name}_per_word": ratio(text.count(mark), len(words)) for name, mark in marks.items()},
        "longest_word": max(map(len, real), default=0),
        "distinct_words": ratio(len(set(real)), len(real)),
        "top_word": ratio(max(Counter(real).values(), default=0), len(real)),
        "words_per_sentence": ratio(len(words), measure(pa.array([text]), ["sentences"])["sentences"][0]),
    }


def character_metrics(text):
    tests = {
        "letter_chars": str.isalpha,
        "digit_chars": str.isdigit,
        "space_chars": str.isspace,
        "punctuation_chars": lambda char: unicodedata.category(char)[0] == "P",
        "symbol_chars": lambda char: char in "|$<",
        "emoji_chars": lambda char: char == "😀",
        "broken_chars": lambda char: char in "\x01\ufffd",
        "non_ascii_chars": lambda char: not char.isascii(),
    }
    return {name: ratio(sum(map(test, text)), len(text)) for name, test in tests.items()} | {
        "uppercase_letters": ratio(sum(map(str.isupper, text)), sum(map(str.isalpha, text))),
        "longest_char_run": max((len(list(run)) for _, run in groupby(text)), default=0),
    }


@given(st.lists(texts, max_size=5))
def test_each_metric_is_what_plain_python_says(batch):
    measured = measure(pa.array(batch, pa.string()), PROFILE_METRICS)
    for row, text in enumerate(batch):
        words = words_of(text)
        plain = line_metrics(text, len(words)) | word_metrics(text, words) | character_metrics(text)
        assert {name: values[row] for name, values in measured.items()} == pytest.approx(plain, abs=1e-6)


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[2] / "docs" / "discover.md").read_text()
    assert [name for name in PROFILE_METRICS if f"`{name}`" not in manual] == []
