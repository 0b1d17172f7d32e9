import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from decant.formats.columns import METRIC
from decant.steps.c4 import C4
from decant.text.metrics import measure

PROSE = "\n".join(f"This is sentence number {number}." for number in range(5))
PIECES = [
    *["some plain words "] * 8,
    *["\n"] * 5,
    *("Done. ", "é" * 20, "x" * 45, " ", "\xa0", "\r\n", "\u2028", ".", "...", '"', "[", "]", "[12]", "[٣]", "[edit]"),
    *("[citation needed]", "Java", "JavaScript", "script", "{", "Lorem IPSUM", "Terms of Use", "use cookies"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
switches = ("citations", "terminal_punctuation", "lorem_ipsum", "javascript", "curly_bracket", "policy")
steps = st.builds(
    C4,
    min_sentences=st.integers(0, 5),
    min_words_per_line=st.integers(0, 4),
    max_word_length=st.sampled_from([0, 5, 20, 44, 45, 1000]),
    **dict.fromkeys(switches, st.booleans()),
)


def cleaned(step, *documents):
    """For each document, the reason to remove it or its new text."""
    outcome = step.apply(pa.table({"text": pa.array(documents, pa.string())}))
    return [
        why or text for why, text in zip(outcome.reason.to_pylist(), outcome.batch["text"].to_pylist(), strict=True)
    ]


def plainly_cleaned(step, text):
    kept = []
    for line in map(str.strip, text.replace("\r\n", "\n").splitlines()):
        words = line.split()
        if len(words) < step.min_words_per_line or 0 < step.max_word_length < max(map(len, words), default=0):
            continue
        if step.citations:
            line = re.sub(r"\[(\d*|edit|citation needed)\]", "", line)
        if step.terminal_punctuation and (not line.endswith(tuple(".?!\"'")) or line.endswith("...")):
            continue
        if step.lorem_ipsum and "lorem ipsum" in line.lower():
            return "lorem_ipsum"
        if step.javascript and "javascript" in line.lower():
            continue
        if step.curly_bracket and "{" in line:
            return "curly_bracket"
        if not (step.policy and any(phrase in line.lower() for phrase in step.policy_phrases)):
            kept.append(line)
    sentences = np.maximum(measure(pa.array(kept, pa.string()), ["sentences"])["sentences"], 1).sum()
    return "\n".join(kept).strip() if sentences >= step.min_sentences else "too_few_sentences"


@settings(max_examples=300)
@given(steps, st.lists(texts, max_size=4))
def test_cleaning_is_as_stated(step, documents):
    assert cleaned(step, *documents) == [plainly_cleaned(step, text) for text in documents]


def test_defaults_are_finewebs():
    page = f"Home | About\nMenu\n  A heading without a stop \r\n{PROSE}[1][edit]\nEnable JavaScript {{now}}.\n"
    page += f"Read our Privacy Policy.\nSee {'x' * 1001} here."
    assert cleaned(C4(), page) == [f"Home | About\nA heading without a stop\n{PROSE}"]
    assert cleaned(C4(terminal_punctuation=True), page) == [PROSE]


def test_the_first_fatal_line_gives_the_reason():
    code, filler = "\nint main() { return", "\nLorem ipsum dolor sit."
    assert cleaned(C4(), PROSE + code + filler, PROSE + filler + code) == ["curly_bracket", "lorem_ipsum"]


def test_too_few_sentences_reports_the_count():
    outcome = C4().apply(pa.table({"text": ["One is here. Two is here.\nAnd now three", PROSE, None]}))
    assert outcome.reason.to_pylist() == ["too_few_sentences", None, "too_few_sentences"]
    np.testing.assert_array_equal([outcome.value, outcome.limit], [[3, np.nan, 0], [5, np.nan, 5]])


def test_own_policy_phrases():
    step = C4(policy_phrases=("Datenschutzerklärung",))
    assert cleaned(step, f"{PROSE}\nZur datenschutzerklärung der Seite") == [PROSE]


def test_metrics_of_the_old_text_are_dropped():
    assert C4().apply(pa.table({"text": [PROSE], METRIC + "words": [1.0]})).batch.column_names == ["text"]


@pytest.mark.parametrize("options", [{"min_sentences": -1}, {"policy_phrases": [""]}, {"max_word_length": 10**30}])
def test_senseless_options_are_refused(options):
    with pytest.raises(ValidationError):
        C4(**options)
