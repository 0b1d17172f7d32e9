"""What earlier releases stored still opens.

Each archive holds what its release wrote from texts of our own, in formats that were then new. Never write one anew.
"""

import hashlib
import json
import os
import socket
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

import decant

CHOICES = {"only": "gopher_quality,minhash,pii", "settings": {"minhash.scope": "global"}, "embedded": True}


@pytest.fixture
def stored(tmp_path):
    folder = tmp_path / "stored"
    for path in Path(__file__).parent.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    os.utime(folder / "corpus.jsonl", ns=(10**18, 10**18))
    # A run knows its input by its absolute path, for which the archive has HERE.
    manifests = {path: json.loads(path.read_text().replace("HERE", str(folder))) for path in folder.glob("*/run.json")}
    digest = hashlib.sha256(json.dumps(manifests[folder / "output" / "run.json"]["inputs"]).encode()).hexdigest()
    for path, manifest in manifests.items():
        path.write_text(json.dumps(manifest | {"inputs_digest": digest}))
    return folder


@pytest.fixture
def texts(stored):
    return {row["id"]: row["text"] for row in map(json.loads, (stored / "corpus.jsonl").read_text().splitlines())}


def test_the_same_command_confirms_a_finished_output(stored):
    before = (stored / "output" / "run.json").read_bytes()
    assert decant.run("fineweb", stored / "corpus.jsonl", stored / "output", **CHOICES).kept == 2
    assert (stored / "output" / "run.json").read_bytes() == before
    assert decant.run("dedup", stored / "corpus.jsonl", stored / "output", overwrite=True).kept == 3


def test_built_in_recipes_resolve_as_they_did(stored):
    """Otherwise the same command would refuse its finished output."""
    for name, outline in json.loads((stored / "recipes.json").read_text()).items():
        assert json.dumps(decant.dry_run(name, stored / "corpus.jsonl", embedded=True)) == json.dumps(outline)


def test_an_unfinished_output_is_refused_by_its_version(stored, monkeypatch):
    monkeypatch.setattr("decant.engine.run.__version__", "later")
    assert not decant.status(stored / "unfinished").finished
    with pytest.raises(decant.UsageError, match=r"made with Decant 0\.1\.0\. .* --overwrite"):
        decant.run("dedup", stored / "corpus.jsonl", stored / "unfinished")
    assert decant.run("dedup", stored / "corpus.jsonl", stored / "unfinished", overwrite=True).kept == 3


def test_an_output_can_be_inspected(stored):
    out = stored / "output"
    assert decant.status(out).finished
    [copy], [kept] = decant.explain(out, "copy"), decant.explain(out, "https://example.com/bread")
    assert (copy.removal.step, copy.survivor_url, copy.notes) == ("minhash", "https://example.com/river", [])
    assert (kept.kept, kept.source_file, kept.text[:10], kept.notes) == (True, "corpus.jsonl", "Good bread", [])
    assert [change.id for change in decant.what_if(out, skip="gopher_quality").gained] == ["short"]
    assert "The ferry is closed" in decant.report(out).read_text()


def test_an_output_is_input(stored, tmp_path):
    assert decant.tokenize(stored / "output", tmp_path / "tokens").documents == 2


def test_an_index_still_matches(stored, texts, jsonl, tmp_path, rows):
    source = jsonl([texts["bread"], texts["short"]])
    recipe = {"steps": {"minhash": {"scope": "global", "against": [stored / "output"]}}}
    assert [row["duplicate_of"] for row in rows(decant.run(recipe, source, tmp_path / "out").out, "removed")] == [
        "bread"
    ]


@pytest.mark.parametrize(
    ("name", "scores"), [("classifier", [4.556006, 0.514131]), ("classifier-2", [4.940633, 0.218596])]
)
def test_a_classifier_scores_as_it_did(stored, texts, name, scores):
    scored = decant.step("classify", model=stored / name)(pa.table({"text": [texts["river"], texts["bread"]]}))
    assert scored["score"].to_pylist() == pytest.approx(scores, abs=1e-5)


def test_labels_are_read_and_no_answer_is_asked_for_again(stored):
    assert decant.evaluate_classifier(stored / "classifier", stored / "labels.parquet").examples == 60
    with socket.create_server(("127.0.0.1", 0)) as silent:
        judge = {"model": "judge", "base_url": f"http://127.0.0.1:{silent.getsockname()[1]}/v1", "dry_run": True}
        planned = decant.annotate(stored / "lines.jsonl", stored / "labels.parquet", samples=60, embedded=True, **judge)
    assert (planned.sampled, planned.requests) == (60, 0)


def test_statistics_are_known_as_decants(stored):
    with pytest.raises(decant.UsageError, match="Add --overwrite"):
        decant.stats(stored / "corpus.jsonl", stored / "statistics", metrics="chars")
    assert decant.stats(stored / "corpus.jsonl", stored / "statistics", metrics="chars", overwrite=True).documents == 4
