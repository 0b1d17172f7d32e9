from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from decant.errors import UsageError
from decant.recipes.options import rule_tables
from decant.steps import rules
from decant.steps.rules import Rule, Rules

WORDS = ["".join(letters) for letters in product("bdfgklmnprst", "aeiou", "lmnr", "aeiou")]


def words(first, count):
    return " ".join(WORDS[first : first + count])


def lines(count, pattern="The {} of the {} and more.", size=4, first=0):
    return [pattern.format(*(words(first + (2 * n + half) * size, size) for half in (0, 1))) for n in range(count)]


PROSE = "\n".join(lines(10))


def reason(table, text):
    return Rules(rules=rule_tables()[table]).apply(pa.table({"text": [text]})).reason[0].as_py()


@pytest.mark.parametrize("table", ["gopher_repetition", "gopher_quality", "fineweb_quality"])
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n", "\r\n\r\n", "\n \n", "\n\n\t\n\n"])
def test_distinct_paragraphs_are_kept_whatever_lies_between(table, gap):
    assert reason(table, gap.join(lines(10, size=8))) is None


def with_repeat(size, others):
    return f"{words(0, size)} {words(100, others)} {words(0, size)}"


CASES = {
    "gopher_repetition": {
        "empty": "",
        "dup_para_frac": PROSE + "\n\nMenu" * 3,
        "dup_para_char_frac": "\n\n".join([PROSE, *"abcd", PROSE]),
        "dup_line_frac": PROSE + "\nMenu" * 8,
        "dup_line_char_frac": "\n".join([words(0, 50), *"abcd", words(0, 50)]),
        "top_2_gram": " ".join(f"buy now {word}" for word in WORDS[:30]),
        "top_3_gram": with_repeat(3, 20),
        "top_4_gram": with_repeat(4, 35),
        "duplicated_5_n_grams": with_repeat(40, 50),
        "duplicated_10_n_grams": with_repeat(10, 56),
    },
    "gopher_quality": {
        "gopher_short_doc": "the and " + words(0, 47) + " ! ?",
        "gopher_long_doc": "word " * 100_001,
        "gopher_below_avg_threshold": "to be " * 30,
        "gopher_above_avg_threshold": "extraordinarily " * 60,
        "gopher_too_many_hashes": PROSE + " #tag" * 30,
        "gopher_too_many_ellipsis": PROSE + " so… and..." * 15,
        "gopher_too_many_bullets": "\n".join(lines(10, " • {} of the {}")),
        "gopher_too_many_end_ellipsis": "\n".join(lines(10, "{} of the {}... ", size=8)),
        "gopher_below_alpha_threshold": PROSE + " 2024" * 40,
        "gopher_enough_stop_words": "the the The And " + words(0, 60),
    },
    "fineweb_quality": {
        "empty": " \n\t",
        "line_punct_ratio": PROSE.replace(".", ""),
        "short_line_ratio": "\n".join(lines(10, "{} {}.", size=2)),
        "char_dup_ratio": PROSE + "\nShare this page." * 2,
        "list_ratio": PROSE.replace("\n", "\n" * 6),
    },
}


@pytest.mark.parametrize(("table", "expected"), [(table, why) for table in CASES for why in CASES[table]])
def test_each_rule_gives_its_reason(table, expected):
    assert reason(table, CASES[table][expected]) == expected


def test_the_first_true_rule_gives_reason_value_and_limit():
    step = Rules(rules={"few": "words <= 1", "short": "chars < 6", "many": "words >= 4", "long": "chars > 9"})
    outcome = step.apply(pa.table({"text": ["a", "a b", "a b cd", "a b c d", "abcd efgh", "abcde fghi"]}))
    assert outcome.reason.to_pylist() == ["few", "short", None, "many", None, "long"]
    np.testing.assert_array_equal(outcome.value, [1, 3, np.nan, 4, np.nan, 10])
    np.testing.assert_array_equal(outcome.limit, [1, 6, np.nan, 4, np.nan, 9])


def test_no_rules_and_no_rows():
    assert Rules(rules={}).apply(pa.table({"text": ["a"]})).reason.to_pylist() == [None]
    for table in map(rule_tables().get, CASES):
        assert len(Rules(rules=table).apply(pa.table({"text": pa.array([], pa.string())})).reason) == 0


def test_gopher_quality_reuses_the_words_and_lines_of_gopher_repetition(monkeypatch):
    batch = Rules(rules=rule_tables()["gopher_repetition"]).apply(pa.table({"text": [PROSE]})).batch
    asked, measure = [], rules.measure
    monkeypatch.setattr(rules, "measure", lambda *given: asked.extend(given[1]) or measure(*given))
    assert Rules(rules=rule_tables()["gopher_quality"]).apply(batch).reason.to_pylist() == [None]
    assert asked == []


def test_metrics_follow_their_rows_through_a_filter_a_slice_and_a_join():
    first, second = (Rules(rules=rule_tables()[name]) for name in ("gopher_repetition", "gopher_quality"))
    batch = first.apply(pa.table({"text": ["one", "- two words", PROSE, "# # #"]})).batch
    batch = pa.concat_tables([batch.slice(2), batch.filter([False, True, True, False])])
    reused, fresh = (second.apply(given).measures for given in (batch, batch.select(["text"])))
    assert [values.tolist() for values, _ in reused.values()] == [values.tolist() for values, _ in fresh.values()]


def test_a_count_of_other_stop_words_is_not_reused():
    table = {"foreign": "stop_words < 2"}
    english = Rules(rules=table).apply(pa.table({"text": ["der Hund und die Katze"]}))
    german = Rules(rules=table, stop_words=("der", "und")).apply(english.batch)
    assert (english.reason[0].as_py(), german.reason[0].as_py()) == ("foreign", None)


def test_a_rule_prints_as_it_parses():
    assert Rule.parse(" real_words<=5e1 ") == Rule("real_words", "<=", 50)
    for text in ("real_words <= 50", "words > 100000", "lines_up_to_40_chars >= 0.123456789"):
        assert str(Rule.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("real_word < 50", "Did you mean 'real_words'"),
        ("real_words = 50", "is no rule"),
        ("real_words <", "is no rule"),
        ("real_words < many", "must be a number"),
        ("real_words < nan", "must be a number"),
        ("stop_words < 9", "would remove every document"),
    ],
)
def test_a_wrong_rule_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        Rules(rules={"reason": text})
