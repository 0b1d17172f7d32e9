"""Inputs that have broken other tools, through the command. Each kind also has tests beside its code."""

import gzip
import os
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interruptions import Interruption
from servers import archive

import decant
from decant.engine import plan
from decant.formats.streams import zstd

OPTIONS = ("--only", "extract", "--workers", "0")


def test_cut_files_exit_with_3_and_keep_their_earlier_records(decant_command, tmp_path, rows):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.warc.gz").write_bytes(archive("CC-MAIN-2025-13", 0, 3, "wet")[:-40])
    (folder / "b.jsonl.zst").write_bytes(zstd.compress(b'{"text": "a"}\n') + zstd.compress(b'{"text": "b"}\n')[:-5])
    (folder / "c.csv.gz").write_bytes(gzip.compress(b"text\nc\n" + b"The row that is cut.\n")[:-14])
    printed = decant_command("run", "fineweb", folder, "-o", tmp_path / "out", *OPTIONS, status=3).stdout
    assert all(f"{path.name}, byte" in printed for path in folder.iterdir())
    assert sorted(row["file_path"].rpartition(".")[2] for row in rows(tmp_path / "out")) == ["gz", "gz", "gz", "zst"]


@pytest.mark.parametrize(("texts", "summary"), [([], "holds no documents"), (["Too short."], "No document was kept")])
def test_a_run_that_keeps_nothing_says_so(decant_command, jsonl, tmp_path, rows, texts, summary):
    words = ["run", "fineweb", jsonl(texts), "-o", tmp_path / "out", *OPTIONS, "--where", "text = id"]
    assert summary in decant_command(*words).stdout
    assert rows(tmp_path / "out") == []


def test_a_million_copies_leave_one(tmp_path):
    pq.write_table(pa.table({"text": pa.repeat("One text, again and again.", 1_000_000)}), tmp_path / "in.parquet")
    result = decant.run("dedup", tmp_path / "in.parquet", tmp_path / "out", workers=0, embedded=True)
    assert (result.kept, result.removed) == (1, 999_999)


@pytest.mark.parametrize("gap", ["\n\n", "\n\n\n\n", "\r\n\r\n", "\n \n"])
def test_blank_lines_are_not_duplicates(gap):
    text = gap.join(" ".join(f"w{paragraph}x{word}" for word in range(12)) + "." for paragraph in range(20))
    assert len(decant.step("gopher_repetition")(pa.table({"text": [text]}))) == 1


def test_rows_with_odd_ids_are_each_accounted_for(jsonl, tmp_path, rows):
    written = [
        {"id": 1, "text": "a"},
        {"id": 1, "text": "b"},
        {"id": 1, "text": "a"},
        {"text": "b"},
        {"id": 1, "text": None},
    ]
    out = decant.run("dedup", jsonl(written), tmp_path / "out", embedded=True).out
    assert [(row["id"], row["text"]) for row in rows(out)] == [("1", "a"), ("1", "b")]
    assert sorted(row["step"] for row in rows(out, "removed")) == ["minhash", "minhash", "read"]


def test_later_steps_take_a_batch_that_was_emptied(jsonl, tmp_path, rows, monkeypatch):
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 1000)
    jsonl(["Short."] * 200, "a.jsonl")
    folder = jsonl(["Write to jo@site.org today."], "b.jsonl").parent
    steps = {"short": {"use": "rules", "few": "chars < 9"}, "pii": None, "minhash": None, "exact_dedup": None}
    result = decant.run({"steps": steps}, folder, tmp_path / "out", embedded=True)
    assert ([row["text"] for row in rows(result.out)], result.removed) == (["Write to email@example.com today."], 200)


@pytest.mark.parametrize(("texts", "name"), [("aab", "corpus.jsonl"), ("abc", "corpus.jsonl"), ("a", "added.jsonl")])
def test_input_that_changes_between_stages_is_refused(jsonl, tmp_path, texts, name):
    def stop(table):
        raise Interruption

    recipe, folder = {"steps": {"minhash": None, "stop": stop}}, jsonl("aba").parent
    with pytest.raises(Interruption):
        decant.run(recipe, folder, tmp_path / "out", embedded=True)
    jsonl(texts, name)
    with pytest.raises(decant.UsageError, match="inputs that have changed"):
        decant.run(recipe, folder, tmp_path / "out", embedded=True)


def test_every_worker_works_on_one_large_file(jsonl, tmp_path, rows, monkeypatch):
    def sign(table):
        (tmp_path / f"worker-{os.getpid()}").touch()
        deadline = time.monotonic() + 60  # so that the quicker one does not take all tasks
        while len(list(tmp_path.glob("worker-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        return table.append_column("worker", pa.repeat(os.getpid(), len(table)))

    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 5000)
    out = decant.run(
        {"steps": {"sign": sign}}, jsonl(["Some words."] * 1000), tmp_path / "out", workers=2, embedded=True
    ).out
    assert len({row["worker"] for row in rows(out)}) == 2
