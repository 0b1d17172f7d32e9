import json
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import decant
from decant.engine import driver, notes, observer, plan, row_index
from decant.engine.notes import SCHEMAS, Notes, Quota
from decant.formats.blocks import write_blocks
from decant.text.histograms import Histogram

RECIPE = {"steps": {"short": {"use": "rules", "few": "real_words < 6"}, "minhash": None, "repeat": None}}


@pytest.fixture
def corpus(jsonl, monkeypatch):
    monkeypatch.setattr(notes, "MIN_SAMPLE", 40)
    chance = random.Random(5)
    pool = [" ".join(chance.choices(["ab", "cd", "ef", "gh"], k=chance.randint(1, 30))) for _ in range(400)]
    rows = [{"text": chance.choice(pool), "url": f"https://{chance.randint(1, 30)}.example/"} for _ in range(1500)]
    return jsonl(rows)


def stored(out):
    return json.loads((out / "_inspect/findings.json").read_text()), (out / "_inspect/sample.arrow").read_bytes()


def test_the_findings_do_not_depend_on_how_the_work_is_cut(corpus, tmp_path, monkeypatch):
    expected = stored(decant.run(RECIPE, corpus, tmp_path / "one").out)
    assert (expected[0]["sample"], expected[0]["fates"]) == (40, 400)
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 15_000)
    assert stored(decant.run(RECIPE, corpus, tmp_path / "workers", workers=2).out) == expected
    monkeypatch.setattr(driver, "MERGED_AT_ONCE", 3)
    monkeypatch.setattr(notes, "_WAITING_TABLES", 2)
    monkeypatch.setattr(observer, "_HELD_ROWS", 1)
    monkeypatch.setattr("decant.formats.reading.BATCH_ROWS", 50)
    assert stored(decant.run(RECIPE, corpus, tmp_path / "levels").out) == expected


def test_a_histogram_counts_every_document(corpus, tmp_path):
    sums = stored(decant.run(RECIPE, corpus, tmp_path / "out").out)[0]["sums"]
    lengths = np.array([len(json.loads(line)["text"].split()) for line in corpus.read_text().splitlines()])
    assert Histogram.from_json(sums["removed\tshort\tfew"]) == Histogram.of(lengths[lengths < 6])
    assert Histogram.from_json(sums["passed\tshort\tfew"]) == Histogram.of(lengths[lengths >= 6])


def test_the_sample_is_bounded_in_bytes(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(notes, "MAX_SAMPLE_BYTES", 500)
    texts = pa.ipc.open_file(stored(decant.run(RECIPE, corpus, tmp_path / "out").out)[1]).read_all()["text"]
    assert 400 < sum(map(len, texts.to_pylist())) <= 500


def test_one_of_very_many_tasks_keeps_little():
    assert Quota.for_input(90_000 << 30, part=1 << 30).rows("texts") == 17


@given(st.lists(st.lists(st.integers(0, 2**64 - 1), max_size=60, unique=True), max_size=5))
def test_before_the_cut_a_merged_sample_has_no_gap(tasks):
    merged = Notes(Quota(50))
    for lots in tasks:
        own = Notes(Quota(50, share=0.01))
        rows = [{"key": "", "distance": 0, "lot": lot, "cut": False, "value": 0} for lot in lots]
        own.add("scores", pa.Table.from_pylist(rows, SCHEMAS["scores"]))
        merged.add("scores", own.table("scores"))
    table = merged.table("scores")
    lots = table["lot"].to_pylist()[: [*table["cut"].to_pylist(), True].index(True)]
    everything = sorted({lot for task in tasks for lot in task})
    assert lots == everything[: len(lots)]
    assert min(len(everything), 17) <= len(lots) <= 50


@pytest.mark.parametrize("count", [0, 1, 64, 1000])
def test_the_index_finds_every_row_and_its_place(tmp_path, monkeypatch, count):
    monkeypatch.setattr(row_index, "_BUCKET_ENTRIES", 50)
    monkeypatch.setattr(row_index, "_PLACES_BYTES", 2000)
    columns = {
        "id": pa.array([f"id-{row // 2}" for row in range(count)], pa.string()),
        "url": pa.array([f"https://a.example/{row}" if row % 3 else None for row in range(count)], pa.string()),
        row_index.SOURCE_FILE: [f"file-{row // 10}" for row in range(count)],
        row_index.SOURCE_OFFSET: [7 * row for row in range(count)],
    }
    with write_blocks(path := tmp_path / "index") as blocks:
        list(row_index.indexing((pa.table(columns)[start : start + 70] for start in range(0, count, 70)), blocks))
    assert not len(row_index.find_rows(path, "absent"))
    for row in range(0, count, 7):
        assert row_index.find_rows(path, f"id-{row // 2}").tolist() == [row & ~1, row | 1][: min(count, 2)]
        assert row_index.find_rows(path, f"WWW.a.example/{row}/").tolist() == [row] * bool(row % 3)
        assert row_index.find_place(path, row) == (f"file-{row // 10}", 7 * row)
