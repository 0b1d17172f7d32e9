import math
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decant
from decant.classifiers import sources
from decant.classifiers.loading import open_scorer
from decant.recipes.loader import load_recipe

DCLM = {"steps": {"quality": {"use": "dclm_classifier"}}}


def test_classify_writes_the_named_column_and_keeps_everything(ngram_model, unseen_file, tmp_path, rows):
    decant.run("classify", unseen_file, tmp_path, settings={"classify.model": ngram_model, "classify.column": "mine"})
    expected = open_scorer(ngram_model).score(pq.read_table(unseen_file)["text"])
    assert [row["mine"] for row in rows(tmp_path)] == expected.tolist()


@pytest.mark.parametrize("model", ["ngram_model", "fasttext_model"])
def test_a_replaced_score_takes_its_rounded_one_along(model, graded, request):
    path, texts = request.getfixturevalue(model), graded(40, seed=5)["text"]
    table = pa.table({"text": texts, "score": [-1.0] * 40, "int_score": [-1] * 40})
    rounded = decant.step("edu", model=path, min_int_score=0)(table)["int_score"]
    assert decant.step("classify", model=path)(table)["int_score"] == rounded
    assert decant.step("classify", model=path, column="mine")(table).drop_columns("mine") == table


def test_a_score_equal_to_the_threshold_is_kept(fasttext_model, graded):
    table = graded(40, seed=5)
    limit = np.sort(open_scorer(fasttext_model).score(table["text"]))[30]
    kept, removed = decant.step("classify", model=fasttext_model, min_score=limit).split(table)
    assert (len(kept), set(removed["reason"].to_pylist()), removed["limit"][0].as_py()) == (10, {"low_score"}, limit)


@pytest.mark.parametrize("model", ["ngram_model", "fasttext_model"])
def test_edu_selects_by_the_rounded_score(model, graded, request):
    table, model = graded(200, seed=6), request.getfixturevalue(model)
    everything = decant.step("edu", model=model, min_int_score=0)(table).to_pylist()
    assert [row["int_score"] for row in everything] == [round(max(0, min(row["score"], 5))) for row in everything]
    for options, least in (({}, 3), ({"min_int_score": 2}, 2)):
        kept = decant.step("edu", model=model, **options)(table).to_pylist()
        assert kept == [row for row in everything if row["int_score"] >= least] != []
    assert decant.step("edu", model=model)(table[:0]).column_names == ["text", "label", "score", "int_score"]


def test_a_screen_keeps_its_recall_and_the_ledger_names_who_decided(fasttext_model, graded, tmp_path):
    pq.write_table(graded(1500, seed=7), tmp_path / "text.parquet")
    screen = decant.train_classifier(tmp_path / "text.parquet", teacher=fasttext_model, out=tmp_path / "screen").folder
    table = graded(2000, seed=8)
    unscreened = decant.step("edu", model=fasttext_model)(table).to_pylist()
    kept, removed = decant.step("edu", model=fasttext_model, screen=screen, screen_recall=0.9).split(table)
    assert all(row in unscreened for row in kept.to_pylist())
    assert len(kept) / len(unscreened) == pytest.approx(0.9, abs=0.06)
    assert removed["reason"].to_pylist().count("screened_out") > len(removed) / 2
    assert set(removed["reason"].to_pylist()) == {"screened_out", "low_score"}
    assert all(row["value"] <= row["limit"] for row in removed.to_pylist())
    assert len(decant.step("edu", model=fasttext_model, screen=screen)({"text": ["buy " * 40]})["text"]) == 0


def test_dclms_threshold_goes_with_its_own_model_alone(fasttext_model, unseen_file, tmp_path, rows):
    assert list(load_recipe(DCLM).steps) == ["quality"]
    printed = load_recipe(DCLM).as_document()
    result = decant.run(printed, unseen_file, tmp_path / "own", settings={"quality.model": fasttext_model})
    assert (result.kept, list(result.manifest["resources"])) == (50, ["quality"])
    [(step, limit)] = {(row["step"], row["limit"]) for row in rows(tmp_path / "own", "removed")}
    assert (step, limit) == ("quality", min(row["fasttext_score"] for row in rows(tmp_path / "own")))

    copy = shutil.copy(fasttext_model / "model.bin", tmp_path / sources.DCLM_FILE)
    decant.run(DCLM, unseen_file, tmp_path / "published", settings={"quality.model": copy})
    assert {row["limit"] for row in rows(tmp_path / "published", "removed")} == {0.018112}


def test_edu_by_top_fraction_ignores_the_threshold(ngram_model, unseen_file, tmp_path):
    assert (
        decant.run({"steps": {"edu": {"model": ngram_model, "top_fraction": 0.8}}}, unseen_file, tmp_path).kept == 400
    )


def test_fineweb_edu_is_fineweb_and_then_edu():
    steps = load_recipe("fineweb-edu").steps
    assert (steps.popitem()[0], steps) == ("edu", load_recipe("fineweb").steps)
    assert load_recipe("fineweb-edu", embedded=True).steps["edu"].model == "embedded"
    assert load_recipe("fineweb-edu", embedded=True, settings={"edu.model": "mine"}).steps["edu"].model == "mine"


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("classify", {"column": "text"}, "another use"),
        ("classify", {"min_score": 1, "top_fraction": 0.1}, "not both"),
        ("classify", {"min_score": math.nan}, "finite"),
        ("classify", {"top_fraction": 10}, "less than or equal to 1"),
        ("classify", {"top_fraction": 0.1}, "whole corpus"),
        ("classify", {"model": "nowhere"}, "does not exist"),
        ("classify", {"model": __file__}, "not a fastText classifier"),
        ("classify", {"model": sources.EMBEDDED_FOLDER.parent}, "is not a classifier"),
        ("edu", {"screen": "embedded", "top_fraction": 0.1}, "every document needs a score"),
        ("edu", {"screen": "embedded", "screen_recall": 0.999}, "needs 999"),
    ],
)
def test_wrong_options_are_refused(step, options, message):
    with pytest.raises(decant.UsageError, match=message):
        decant.step(step, **{"model": "embedded"} | options)


def test_a_hub_model_is_downloaded_once_and_a_failure_leaves_nothing(ngram_model, tmp_path, monkeypatch):
    def download(name, local_dir, **_):
        shutil.copytree(ngram_model, local_dir)
        if not (answers := next(hub)):
            raise OSError("the line went dead")
        return answers

    hub = iter([False, True])
    monkeypatch.setattr(sources, "cache_folder", lambda *_: tmp_path)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(decant.DecantError, match=r"(?s)went dead.*edu\.model.*--embedded"):
        decant.step("edu", model="someone/model")
    for _ in range(2):
        assert len(decant.step("edu", model="someone/model", min_int_score=0)(pa.table({"text": ["a"]}))) == 1
