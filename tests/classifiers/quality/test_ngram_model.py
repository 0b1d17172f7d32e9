import json
import subprocess
import sys
from itertools import groupby

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import decant
from decant.classifiers import ngram_kernels as kernels
from decant.classifiers.loading import open_scorer
from decant.classifiers.ngram import bags_of, save_ngram
from decant.classifiers.ngram_training import NgramFeatures
from decant.classifiers.sources import EMBEDDED_FOLDER
from decant.text.unicode import Flag, flags

BUCKETS = 1 << 16
WORD = 2**64


def mixed(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
    return bits ^ bits >> 31


def hashed(token):
    state = 0
    for char in token:
        state = (state + ord(char) + 1) * 0x100000001B3 % WORD
    return state


def plain_tokens(text):
    def joins(char):
        return bool(
            flags()[ord(char)] & (Flag.LETTER | Flag.DIGIT | Flag.MARK) and not flags()[ord(char)] & Flag.UNSPACED
        )

    return [token for word, run in groupby(text, joins) for token in (["".join(run)] if word else run)]


def plain_buckets(text):
    features, at, before = set(), 0, 0
    for token in plain_tokens(text):
        if token == "\n" or not token.isspace():
            lower = token.encode().lower().decode()
            features.add(hashed(lower) + 5)
            if at < 1536:
                features |= {
                    hashed(token) + 1,
                    hashed(lower) + 2,
                    hashed(lower[:5]) + 3,
                    mixed(before) + hashed(lower) + 4,
                }
            before = hashed(lower)
        at += len(token.encode())
    return sorted({mixed(feature % WORD) % BUCKETS for feature in features})


def buckets_of(texts):
    bags = list(bags_of(pa.array(texts, pa.string()), BUCKETS))
    return [sorted(row.tolist()) for bag in bags for row in np.split(bag.ngrams.buckets, bag.ngrams.ends[1:-1])]


@given(
    st.lists(st.text("aB9 \n\t.'é\u0301Я河😀\u00a0", max_size=30) | st.text(max_size=20), max_size=5),
    st.integers(1, 90),
)
def test_features_follow_the_plain_rule(texts, repeats):
    texts = [text * repeats for text in texts]
    assert buckets_of(texts) == [plain_buckets(text) for text in texts]


@given(st.lists(st.text("aB9 \n\t.é河", max_size=30), min_size=1, max_size=5), st.integers(1, 20))
def test_earlier_tokens_count_more_in_a_mean(texts, repeats):
    texts, vectors = [text * repeats for text in texts], np.sin(np.arange(2 * BUCKETS, dtype="f4")).reshape(-1, 2)
    (bags,) = bags_of(pa.array(texts), BUCKETS)
    for text, mean in zip(texts, bags.tokens.leading_means(vectors), strict=True):
        tokens = [token.encode().lower().decode() for token in plain_tokens(text) if token not in " \t"]
        weights = 100 / (100 + np.arange(len(tokens)))
        rows = vectors[[mixed((hashed(token) + 5) % WORD) % BUCKETS for token in tokens]]
        assert mean == pytest.approx(weights @ rows / (weights.sum() + 2), abs=1e-4)


def test_a_word_that_no_example_has_is_scored_by_its_meaning(ngram_model):
    score = open_scorer(ngram_model).score
    lessons = score(pa.array(["molecules atoms proteins", "algebra equations geometry", "planets orbital comet"]))
    adverts = score(pa.array(["purchase price inexpensive", "poker gambling casinos", "sales deals selling"]))
    assert lessons.min() > adverts.max()


def test_the_saved_weights_give_what_training_predicts(graded, tmp_path):
    texts = graded(30)["text"]
    features = NgramFeatures(texts)
    duals = np.random.default_rng(0).normal(size=(30, 6))
    (tmp_path / "classifier.json").write_text('{"format_version": 2, "kind": "ngram"}')
    save_ngram(tmp_path, *features.folded(features.correlate(duals[:, -1])), features.rarity, 1.5)
    assert open_scorer(tmp_path).score(texts) == pytest.approx(features.gram(duals)[:, -1] + 1.5, abs=0.01)


def test_only_the_start_of_a_long_text_is_read():
    start = "word " * (kernels.BODY_BYTES // 5 + 1)
    assert buckets_of([start + "other " * 100_000]) == [plain_buckets(start[: kernels.BODY_BYTES])]
    assert buckets_of(["河" * 100_000]) == [plain_buckets("河河")]


def test_the_matrix_and_its_transpose_agree(graded):
    features, chance = NgramFeatures(graded(30)["text"]), np.random.default_rng(0)
    columns = chance.normal(size=(30, 3))
    weights = np.array([features.correlate(column) for column in columns.T])
    assert columns.T @ features.gram(columns) == pytest.approx(weights @ weights.T, rel=1e-3)


def test_a_score_depends_on_its_text_alone(ngram_model, graded):
    texts, score = graded(700)["text"], open_scorer(ngram_model).score
    assert score(texts)[600:603].tolist() == [score(texts[row : row + 1])[0] for row in range(600, 603)]
    assert score(texts[:0]).shape == (0,)
    assert np.isfinite(score(pa.array(["", " ", None]))).all()


def test_version_1_of_the_stored_format(tmp_path):
    (tmp_path / "classifier.json").write_text('{"format_version": 1, "kind": "ngram"}')
    weights, rarity = np.sin(np.arange(64)).astype("<f2"), (1 + np.arange(64) % 3).astype("<f2")
    np.savez(tmp_path / "ngram.npz", weights=weights, rarity=rarity, bias=1.5)
    scores = open_scorer(tmp_path).score(pa.array(["Photosynthesis feeds plants.", "河水 flows\n2 km", ""]))
    assert scores.tolist() == pytest.approx([1.196727, 1.453017, 1.5], abs=1e-6)


def test_version_2_of_the_stored_format(tmp_path):
    (tmp_path / "classifier.json").write_text('{"format_version": 2, "kind": "ngram"}')
    arrays = {"weights": np.zeros(64, "<f2"), "rarity": np.ones(64, "<f2"), "bias": 1.5}
    np.savez(tmp_path / "ngram.npz", **arrays)
    with pytest.raises(decant.UsageError, match="damaged"):
        open_scorer(tmp_path)
    np.savez(tmp_path / "ngram.npz", words=np.full(64, 3, "<f2"), **arrays)
    assert open_scorer(tmp_path).score(pa.array(["word", ""])).tolist() == pytest.approx([2.5, 1.5])


def test_what_training_writes(ngram_model):
    assert sorted(path.name for path in ngram_model.iterdir()) == ["classifier.json", "ngram.npz", "validation.npy"]
    manifest = json.loads((ngram_model / "classifier.json").read_text())
    assert (manifest["format_version"], manifest["kind"], manifest["threshold"]) == (2, "ngram", 3)
    assert np.load(ngram_model / "validation.npy", allow_pickle=False).shape == (600, 2)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("classifier.json", b'{"format_version": 3, "kind": "ngram"}', "format version 3"),
        ("classifier.json", b'{"format_version": 2, "kind": "encoder"}', "format version 2"),
        ("classifier.json", b'{"kind": "forest"}', "damaged, or from a newer"),
        ("classifier.json", b"", "damaged"),
        ("ngram.npz", b"PK\x03\x04 cut short", "damaged"),
        ("ngram.npz", b"", "damaged"),
    ],
)
def test_a_folder_that_cannot_be_read_is_refused(ngram_model, tmp_path, file, content, message):
    for path in ngram_model.iterdir():
        (tmp_path / path.name).write_bytes(content if path.name == file else path.read_bytes())
    with pytest.raises(decant.UsageError, match=message):
        open_scorer(tmp_path)


def test_the_embedded_model_prefers_a_lesson_and_needs_no_pytorch():
    lesson = (
        "Plants use energy from sunlight to turn water and carbon dioxide into sugar. This process is called "
        "photosynthesis. In this lesson, students will learn how the cells of a leaf work, and explain why animals "
        "depend on the oxygen that plants produce. For example, scientists can measure how temperature affects growth."
    )
    advert = "Shop our sale today! Free shipping on all orders. Call us now to book your table, or sign up for offers."
    script = (
        "import sys, decant\n"
        "step = decant.step('edu', embedded=True)\n"
        f"kept = step({{'text': {[lesson, advert]!r}}})['text']\n"
        f"print(step.step.gpus(), kept == [{lesson!r}], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0", "True", "False"]


def test_the_embedded_model_is_what_its_labels_give(shared, tmp_path, graded):
    rebuilt = decant.train_classifier(shared / "text" / "edu-labels.parquet", out=tmp_path).folder
    texts = graded(20)["text"]
    assert open_scorer(rebuilt).score(texts) == pytest.approx(open_scorer(EMBEDDED_FOLDER).score(texts), abs=0.02)
