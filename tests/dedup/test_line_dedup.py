import math
from collections import Counter

import pyarrow as pa
import pytest

from decant.errors import DecantError
from decant.steps.line_dedup import LineDedup, SpanDedup


def plain(texts, span, min_words):
    seen, results = set(), []
    for text in texts:
        lines, gone = [line for line in text.split("\n") if line.strip()], set()
        for at in range(len(lines) - span + 1):
            passage = tuple(tuple(line.lower().split()) for line in lines[at : at + span])
            if sum(map(len, passage)) >= min_words and passage in seen:
                gone |= set(range(at, at + span))
            seen.add(passage)
        results.append([line.strip() for at, line in enumerate(lines) if at not in gone])
    return results


@pytest.mark.parametrize(("span", "min_words"), [(1, 0), (1, 3), (2, 0), (3, 6)])
def test_lines_and_spans_follow_the_plain_rule(dedup, prose, cramped, span, min_words):
    pool = ["", " ", "a", "A ", "b c", "  é f g", "h i j k"]
    texts = ["\n".join(prose.random.choices(pool, k=prose.random.randrange(9))) for _ in range(120)]
    run = dedup(LineDedup(span=span, min_words=min_words, keep="first"), texts, task_rows=25, batch_rows=7)
    expected = plain(texts, span, min_words)
    assert [[line.strip() for line in text.split("\n") if line.strip()] for text in run["text"]] == expected
    assert list(run.removed) == [str(n) for n, text in enumerate(texts) if text.strip() and not expected[n]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_rest_of_a_text_is_left_as_it_was(dedup, newline):
    texts = ["Menu\n\nFooter\n", "menu!\n\n  def f():\n\n\n\treturn 1\nFooter\n", "---\n+++\n---", "\n \n"]
    texts = [text.replace("\n", newline) for text in texts]
    run = dedup(LineDedup(keep="first"), texts)
    expected = [texts[0], "  def f():\n\n\n\treturn 1", "---\n+++", texts[3]]
    assert run["text"] == expected
    assert not run.removed


def test_a_random_occurrence_survives_whatever_the_cuts(dedup):
    texts = [f"shared {n // 4}\nown {n}" for n in range(800)]
    whole, cut, other = dedup(LineDedup(), texts), dedup(LineDedup(), texts, 150, 64), dedup(LineDedup(seed=2), texts)
    assert whole["text"] == cut["text"] != other["text"]
    keepers = [n for n, text in enumerate(whole["text"]) if "shared" in text]
    assert [n // 4 for n in keepers] == list(range(200))
    assert min(Counter(n % 4 for n in keepers).values()) > 30


def test_one_of_two_copies_keeps_all_its_spans_and_numbers_compare_equal(dedup, prose):
    lines = [prose.text(4) for _ in range(20)]
    texts = ["\n".join(f"{line} {year}" for line in lines) for year in (2023, 2024)]
    run = dedup(SpanDedup(), texts)
    (kept,) = map(int, run.kept)
    assert run["text"][kept] == texts[kept]
    assert run["reason"][1 - kept] == "only_duplicate_lines"


def test_the_sentence_floor_applies_to_documents_that_lost_lines(dedup):
    long = "This line has the ten words that it needs here."
    texts = [f"{long}\nShort.", f"{long}\nShort.\nOne more.", f"{long}\nShort. It stays.\nSo does this."]
    run = dedup(LineDedup(keep="first", min_words=10, min_sentences=3), texts)
    assert run["reason"] == [None, "too_few_sentences", None]
    assert run["value"][1] == 2 and math.isnan(run["value"][2])
    assert run["text"][2] == "Short. It stays.\nSo does this."


def test_each_dump_on_its_own(dedup):
    rows = [{"text": "same", "dump": dump} for dump in "aba"]
    assert dedup(LineDedup(scope="dump", keep="first"), rows).kept == ["0", "1"]


def test_decisions_never_hit_other_lines(dedup):
    run = dedup(LineDedup(keep="first"), ["a\nb", "a\nc"])
    (batch,) = run.tasks[0]
    run.tasks[0] = [batch.set_column(batch.column_names.index("text"), "text", pa.array(["a\nb", "c\na"]))]
    with pytest.raises(DecantError, match="no longer those"):
        run.apply()
