import re
import string
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decant.errors import DecantError, UsageError
from decant.text import spans
from decant.text.metrics import ENGLISH_STOP_WORDS, METRICS, measure

# Each of these is one word, so the plain statement below can split at white space.
WORDS = ["the", "The", "of", "café", "好", "42", "#", ".", "。", "...", "…", "....", "-", "•", "long" * 9]
GAPS = [*" " * 6, "\n", "\n", "\n\n", "\n \n", "\r\n", "\r", "\t", "\x85", "\u2028", "\x1c", "\x1f", "\xa0"]
pieces = st.tuples(st.sampled_from(["", *WORDS]), st.sampled_from(GAPS)).map("".join)
phrases = st.lists(st.lists(pieces, max_size=12).map("".join), min_size=1, max_size=3)
texts = phrases.flatmap(lambda few: st.lists(st.sampled_from(few) | pieces, max_size=10)).map("".join)


def ratio(part, whole):
    return part / whole if whole else 0


def share(items, test):
    return ratio(sum(map(test, items)), len(items))


def repeats(parts):
    return [part for index, part in enumerate(parts) if part.strip() and part in parts[:index]]


def top_ngram_chars(words, n):
    counts = Counter(" ".join(words[at : at + n]) for at in range(len(words) - n + 1))
    return sum(len(gram) * count for gram, count in counts.most_common(1))


def repeated_ngram_chars(words, n):
    seen, total, at = set(), 0, 0
    while at + n <= len(words):
        gram = tuple(words[at : at + n])
        total += len("".join(gram)) * (gram in seen)
        at += n if gram in seen else 1
        seen.add(gram)
    return total


def plain_metrics(text):
    text = text.replace("\r\n", "\n")
    words, size, newlines = text.split(), len(text), text.count("\n")
    real = [word for word in words if word.strip(string.punctuation + "。…")]
    lines, paragraphs = re.split(r"\n+", text), re.split(r"\n{2,}", text.strip())
    text_lines = [line for line in lines if line.strip()]
    all_lines = [line.strip() for line in text.splitlines()]
    return {
        "chars": size,
        "words": len(words),
        "real_words": len(real),
        "text_lines": len(text_lines),
        "stop_words": len(set(words) & set(ENGLISH_STOP_WORDS)),
        "mean_word_length": share(real, len),
        "alphabetic_words": share(words, str.isalpha),
        "hashes_per_word": ratio(text.count("#"), len(words)),
        "ellipses_per_word": ratio(text.count("...") + text.count("…"), len(words)),
        "newlines_per_word": ratio(newlines, len(words)),
        "bullet_lines": share(all_lines, lambda line: line.startswith(("•", "-"))),
        "ellipsis_lines": share(all_lines, lambda line: line.endswith(("...", "…"))),
        "punctuated_lines": share(text_lines, lambda line: line.endswith((".", "。"))),
        "lines_up_to_30_chars": share(text_lines, lambda line: len(line) <= 30),
        "lines_up_to_3_chars": share(text_lines, lambda line: len(line) <= 3),
        "repeated_paragraphs": ratio(len(repeats(paragraphs)), len(paragraphs)),
        "repeated_paragraph_chars": ratio(len("".join(repeats(paragraphs))), size),
        "repeated_lines": ratio(len(repeats(lines)), len(lines)),
        "repeated_line_chars": ratio(len("".join(repeats(lines))), size),
        "repeated_text_line_chars": ratio(len("".join(repeats(lines))), size - newlines),
        **{f"top_{n}gram_chars": ratio(top_ngram_chars(words, n), size) for n in (2, 3, 4)},
        **{f"repeated_{n}gram_chars": ratio(repeated_ngram_chars(words, n), size) for n in range(5, 11)},
    }


def assert_as_stated(documents):
    expected = [plain_metrics(text) for text in documents]
    for name, values in measure(pa.array(documents), expected[0]).items():
        assert values.tolist() == [row[name] for row in expected], name


@settings(max_examples=200)
@given(st.lists(texts | texts.map(str.rstrip), min_size=1, max_size=4))
def test_metrics_are_as_stated(documents):
    assert_as_stated(documents)


def test_metrics_are_as_stated_on_long_documents_in_several_blocks(monkeypatch):
    monkeypatch.setattr(spans, "BLOCK_BYTES", 1000)
    random = np.random.default_rng(0)
    documents = [
        "".join(random.choice(WORDS[:kinds], size) + random.choice([*" " * 20, "\n"], size))
        for kinds, size in [(2, 500), (4, 5), (15, 30_000), (1, 300), (3, 2000), (5, 0)]
    ]
    assert_as_stated(documents)


def test_every_metric_is_stated_here_and_in_the_manual():
    assert set(METRICS) - set(plain_metrics("")) == {"sentences"}
    manual = (Path(__file__).parents[2] / "docs" / "filters.md").read_text()
    assert [name for name in METRICS if f"`{re.sub(r'[0-9]+', 'N', name)}`" not in manual] == []


def test_no_match_spans_two_documents():
    assert_as_stated(["the ..", ". of\r", "\nof", "the"])


def test_words_and_lines_that_differ_in_one_byte_or_in_zeros_at_the_end_are_no_repeats():
    lines = ["a" * size + end for size in range(1, 70) for end in ("", "b", "\0", "\0\0", "b" + "a" * (70 - size))]
    found = measure(pa.array(["\n".join(lines), " ".join(f"x {line}" for line in lines)]), METRICS)
    assert found["repeated_lines"].tolist() == [0, 0]
    assert found["top_2gram_chars"][1] * found["chars"][1] == len("x a")


def test_nulls_slices_and_empty_columns():
    column = pa.chunked_array([["skipped", None], [], ["two words"]], pa.string()).slice(1)
    measured = measure(column, METRICS)
    assert measured["words"].tolist() == [0, 2]
    assert {values[0] for values in measured.values()} == {0}
    assert {len(values) for values in measure(column.slice(0, 0), METRICS).values()} == {0}


def test_stop_words_of_another_language():
    column = pa.array(["он и она, и не я", "И"])
    assert measure(column, ["stop_words"], ["и", "не", "и", "в"])["stop_words"].tolist() == [2, 0]


def test_a_misspelt_metric_gets_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean 'real_words'"):
        measure(pa.array(["text"]), ["real_word"])


def test_a_document_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(spans, "LONGEST_DOCUMENT", 10)
    with pytest.raises(DecantError, match="has 11 bytes"):
        measure(pa.array(["x" * 11]), ["words"])


def test_the_steps_import_without_numba():
    code = "import sys, decant.steps.rules, decant.steps.c4, decant.steps.bad_words; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
