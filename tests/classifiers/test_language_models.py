"""The kernels against the libraries whose models they run."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from decant.classifiers import fasttext
from decant.classifiers.fasttext import FastText
from decant.classifiers.langid import LangId, model_file
from decant.errors import UsageError
from decant.formats.fasttext import FastTextFile

ODD = ["", " ", "a", "\n", "\t\r\v\f\0", "é😀", "e\u0301", "__label__eng_Latn", "__label_", "x" * 300, "THE RIVER"]


def batches(sentences):
    words = st.sampled_from([*" ".join(sentences.values()).split(), *ODD]) | st.text(max_size=8)
    return st.lists(st.lists(words, max_size=10).map(" ".join), max_size=8)


def assert_same(model, texts, probabilities):
    labels, scores = model.classify(pa.array(texts, pa.string()))
    for text, label, score in zip(texts, labels, scores, strict=True):
        expected = probabilities(text)
        assert score == pytest.approx(max(expected.values()), abs=1e-4)
        assert score == pytest.approx(expected[model.labels[label]], abs=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "hs"},
        {"loss": "ova"},
        {"loss": "ns"},
        {"minn": 1, "maxn": 5, "wordNgrams": 3, "dim": 32},
        {"minn": 0, "maxn": 0},
        {"minn": 0, "maxn": 0, "wordNgrams": 2},
        {"quantise": {}},
        {"loss": "hs", "wordNgrams": 2, "quantise": {"cutoff": 400, "qnorm": True, "dsub": 4}},
        {"loss": "hs", "spare_labels": 260, "quantise": {"qout": True, "qnorm": True}},
    ],
    ids=str,
)
def test_fasttext_probabilities_are_the_librarys(train, sentences, options):
    library, path = train(**options)
    model = FastText(path)

    def probabilities(text):
        labels, scores = library.predict(text.replace("\n", " "), k=-1)
        return {label.removeprefix("__label__"): score for label, score in zip(labels, scores, strict=True)}

    @settings(max_examples=20)
    @given(batches(sentences))
    def check(texts):
        assert_same(model, texts, probabilities)

    check()
    assert_same(model, [*ODD, *sentences.values()], probabilities)


def test_py3langid_probabilities_are_the_librarys(sentences):
    library, model = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True), LangId(model_file())

    @settings(max_examples=30)
    @given(batches(sentences))
    def check(texts):
        assert_same(model, texts, lambda text: dict(library.rank(text)))

    check()
    serbian = "Reka teče pored starog mlina, река тече поред старог млина"
    assert_same(
        model,
        [*ODD, serbian, "the " * 1000, "Mu\u0308hle " * 200, *sentences.values()],
        lambda text: dict(library.rank(text)),
    )


def test_a_score_depends_on_its_text_alone(train, sentences, monkeypatch):
    _, path = train(wordNgrams=2)
    texts = pa.array([*sentences.values(), None, *ODD])
    models = [FastText(path), LangId(model_file())]
    together = [model.classify(texts)[1] for model in models]
    monkeypatch.setattr(fasttext, "_MOST_REMEMBERED_WORDS", 2)
    for model, expected in zip([FastText(path), models[1]], together, strict=True):
        np.testing.assert_equal([model.classify(texts[row : row + 1])[1][0] for row in range(len(texts))], expected)


def test_a_long_run_of_combining_marks_finishes():
    # Normalising it at once would take minutes.
    _, scores = LangId(model_file()).classify(pa.array(["\u0301\u0316" * 300_000]))
    assert 0 < scores[0] <= 1


def test_a_literal_end_marker_does_not_end_the_text(train, sentences):
    model = FastText(train()[1])
    labels, _ = model.classify(pa.array([f"the river </s> {sentences['rus_Cyrl']}"]))
    assert model.labels[labels[0]] == "rus_Cyrl"


def test_a_cut_or_foreign_file_is_refused(train, tmp_path):
    whole = train(quantise={"cutoff": 400, "qnorm": True})[1].read_bytes()
    cuts = [whole[:length] for length in (*range(0, len(whole), 97), len(whole) - 1)]
    for number, content in enumerate([b"<html>Not found</html>", *cuts]):
        (tmp_path / str(number)).write_bytes(content)
        with pytest.raises(UsageError, match="is not a fastText classifier"):
            FastTextFile(tmp_path / str(number))
