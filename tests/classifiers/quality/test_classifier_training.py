import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.classifiers.evaluation import Evaluation
from decant.classifiers.examples import ExampleReader
from decant.classifiers.loading import open_scorer
from decant.classifiers.ngram_training import NgramFeatures


@pytest.mark.parametrize("model", ["ngram_model", "fasttext_model"])
def test_a_model_selects_well_from_unseen_texts(model, unseen_file, request):
    at = decant.evaluate_classifier(request.getfixturevalue(model), unseen_file).at(3)
    assert at.macro_f1 > 0.75
    assert at.kept == pytest.approx(at.wanted, abs=0.1)


@pytest.mark.parametrize("kind", ["ngram", "fasttext"])
def test_the_same_labels_give_the_same_model(kind, labels_file, tmp_path, graded, request):
    pq.write_table(pq.read_table(labels_file)[::-1], tmp_path / "reversed.parquet")
    again = decant.train_classifier(tmp_path / "reversed.parquet", out=tmp_path / "again", kind=kind).folder
    texts = graded(20, seed=2)["text"]
    first = request.getfixturevalue(f"{kind}_model")
    assert open_scorer(again).grade(texts).tolist() == open_scorer(first).grade(texts).tolist()


def test_distilling_imitates_the_teacher(fasttext_model, labels_file, unseen_file, tmp_path):
    pq.write_table(pq.read_table(labels_file, columns=["text"]), unlabelled := tmp_path / "text.parquet")
    student = decant.train_classifier(unlabelled, teacher=fasttext_model, out=tmp_path / "student").folder
    assert decant.evaluate_classifier(student, unseen_file, teacher=fasttext_model).at(3).macro_f1 > 0.8


def test_fasttext_scores_are_dclms(fasttext_model, graded):
    import fasttext

    library = fasttext.load_model(str(fasttext_model / "model.bin"))
    texts = [*graded(30, seed=3)["text"].to_pylist(), "\u00a0cells\u2028energy\r\n\x1cbuy\x85orbit\u3000", "", "河水"]
    expected = []
    for text in texts:
        [[label]], [[probability]] = library.predict([" ".join(text.strip().splitlines())])
        expected.append(1 - probability if label == "__label__cc" else probability)
    assert open_scorer(fasttext_model / "model.bin").score(pa.array(texts)) == pytest.approx(expected, abs=2e-5)
    other = open_scorer(fasttext_model, "__label__cc").score(pa.array(texts))
    assert other == pytest.approx(1 - np.array(expected), abs=2e-5)


@pytest.mark.parametrize("kind", ["ngram", "fasttext"])
def test_positive_and_negative_sets(kind, jsonl, tmp_path, decant_command):
    good = jsonl([f"why do cells __label__spam divide </s> because\nthey grow {n}" for n in range(12)], "good.jsonl")
    web = jsonl([f"buy cheap shoes __label__hq on sale today {n}" for n in range(30)], "web.jsonl")
    model, sets = tmp_path / "model", ["--positive", good, "--negative", web]
    assert "Trained on 42 examples" in decant_command("classifier", "train", *sets, "--kind", kind, "-o", model).stdout
    figures = json.loads(decant_command("classifier", "evaluate", model, *sets, "--json").stdout)
    assert (figures["thresholds"][2]["f1"], sum(figures["confusion"][5])) == (1, 12)


def test_settings_say_how_a_sheet_is_read(ngram_model, tmp_path, decant_command):
    (sheet := tmp_path / "labels.tsv").write_text("words\tlabel\na\\nb\t4\nc\t1\n")
    settings = ["--set", "input.text_column=words", "--set", "input.escapes=true"]
    figures = json.loads(decant_command("classifier", "evaluate", ngram_model, sheet, *settings, "--json").stdout)
    assert list(map(sum, figures["confusion"])) == [0, 1, 0, 0, 1, 0]


def test_a_loop_of_links_is_no_output_folder(labels_file, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="loop"):
        decant.train_classifier(labels_file, out=tmp_path / "loop")


def test_evaluate_prints_the_matrix_and_each_threshold(ngram_model, unseen_file, decant_command):
    lines = [
        line.split() for line in decant_command("classifier", "evaluate", ngram_model, unseen_file).stdout.split("\n")
    ]
    evaluation = decant.evaluate_classifier(ngram_model, unseen_file)
    assert ["3", *map(str, evaluation.confusion[3])] in lines
    assert ["3", f"{evaluation.at(3).wanted:.1%}", f"{evaluation.at(3).kept:.1%}"] in [line[:3] for line in lines]


def test_evaluate_grades_only_the_sample_and_every_copy_in_it(ngram_model, graded, jsonl):
    table, heard = graded(60, seed=4), []
    path = jsonl([*table.to_pylist(), *({"text": text, "label": 0} for text in table["text"].to_pylist()[:30])])
    sample = ExampleReader(limit=41).read([path])
    found = decant.evaluate_classifier(ngram_model, path, max_examples=41, advance=lambda *counts: heard.append(counts))
    assert found == Evaluation.of(sample.labels, open_scorer(ngram_model).grade(sample.texts), sample.notes)
    assert heard == [(41, 41)]
    with pytest.raises(decant.UsageError, match="1 or more"):
        decant.evaluate_classifier(ngram_model, path, max_examples=0)


def test_texts_that_the_model_cannot_tell_apart_give_finite_scores(jsonl, tmp_path):
    path = jsonl([{"text": f"a {' ' * number}b", "label": number % 6} for number in range(60)])
    model = decant.train_classifier(path, out=tmp_path / "model").folder
    assert np.isfinite(open_scorer(model).grade(pa.array(["a b", "a", "c"]))).all()


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_the_gram_matrix_is_the_same_for_any_number_of_columns(width, graded):
    features = NgramFeatures(graded(12, seed=5)["text"])
    rows, columns = np.array(list(map(features.correlate, np.eye(12)))), np.random.default_rng(0).random((12, width))
    assert features.gram(columns) == pytest.approx(rows @ rows.T @ columns, rel=1e-3)


def test_overwrite_replaces_only_a_classifiers_files(labels_file, tmp_path):
    model = decant.train_classifier(labels_file, out=tmp_path / "model", kind="fasttext", max_examples=100).folder
    (model / "notes.txt").write_text("mine")
    with pytest.raises(decant.UsageError, match="--overwrite"):
        decant.train_classifier(labels_file, out=model)
    with pytest.raises(decant.UsageError, match="is not a classifier"):
        decant.train_classifier(labels_file, out=tmp_path, overwrite=True)
    decant.train_classifier(labels_file, out=model, overwrite=True, max_examples=100)
    assert {path.name for path in model.iterdir()} == {"classifier.json", "ngram.npz", "notes.txt", "validation.npy"}
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "ngrams"}, "Did you mean 'ngram'"),
        ({"base": "some/encoder"}, "--kind encoder"),
        ({"positive": "good.jsonl"}, "Give one of"),
        ({"out": "memory://bucket/model"}, "on this machine"),
        ({"out": ""}, "on this machine"),
        ({"threshold": 0}, "1 to 5"),
        ({"max_examples": 8}, "at least 5 distinct texts"),
    ],
)
def test_a_wrong_call_leaves_nothing_behind(labels_file, tmp_path, options, message, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(decant.UsageError, match=message):
        decant.train_classifier(labels_file, **{"out": "model"} | options)
    assert not list(tmp_path.iterdir())
