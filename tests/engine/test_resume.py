import errno
import io
import itertools
import json
import os
import random
import signal
import subprocess
import sys

import pyarrow as pa
import pytest
from interruptions import Interruption, stopped_at
from pyarrow import feather

import decant
from decant.engine import plan
from decant.formats.blocks import BlockWriter

RECIPE = {"steps": {"short": {"use": "rules", "few_words": "real_words < 3"}, "minhash": None, "pii": None}}


@pytest.fixture
def corpus(jsonl, monkeypatch):
    """Three tasks, with copies across them and a column that only the last has."""
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 20_000)
    chance = random.Random(2)
    pool = [" ".join(chance.choices(["ab", "cd", "ef", "gh"], k=chance.randint(1, 20))) for _ in range(40)]
    for name, extra in (("a", {}), ("b", {}), ("c", {"late": 1})):
        path = jsonl([{"text": chance.choice(pool), **extra} for _ in range(30)], f"{name}.jsonl")
    return path.parent


def contents(out):
    return {str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*.parquet")}, sorted(os.listdir(out))  # noqa: PTH208


def run_until(commits, monkeypatch, *arguments, **options):
    return stopped_at(commits, monkeypatch, lambda: decant.run(*arguments, **options))


def test_a_run_stopped_before_any_commit_resumes_to_the_same_bytes(tmp_path, corpus, monkeypatch):
    expected = contents(decant.run(RECIPE, corpus, tmp_path / "calm").out)
    for commits in itertools.count():
        out = tmp_path / f"out-{commits}"
        if not run_until(commits, monkeypatch, RECIPE, corpus, out):
            break
        assert not (out / "data").exists() or "counts" in json.loads((out / "run.json").read_text())
        assert contents(decant.run(RECIPE, corpus, out).out) == expected
    assert commits > 20


def as_csv(texts):
    return {"a.csv": "".join(f'{n},"{text}"\n' for n, text in enumerate(["text", *texts])).encode()}


def as_arrow(texts):
    feather.write_feather(pa.table({"text": texts}), file := io.BytesIO(), "uncompressed", chunksize=7)
    return {"a.arrow": file.getvalue()}


def as_arc(texts):
    pages = [f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>{text}</p>" for text in texts]
    records = [("filedesc://a.arc", "1 0 Test\n"), *((f"http://example.org/{n}", page) for n, page in enumerate(pages))]
    return {
        "a.arc": "".join(
            f"{url} 10.0.0.1 20140216050221 text/html {len(body)}\n{body}\n" for url, body in records
        ).encode()
    }


KINDS = {
    "csv": as_csv,
    "json": lambda texts: {"a.json": json.dumps([{"text": text} for text in texts], indent=1).encode()},
    "arrow": as_arrow,
    "arc": as_arc,
    "folder": lambda texts: {f"{n}.{'html' if n % 3 else 'txt'}": text.encode() for n, text in enumerate(texts)},
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_input_is_shared_out_and_resumes(tmp_path, monkeypatch, rows, kind):
    texts = [f"Document {number % 50} says{' this and that' * 100}." for number in range(60)]
    (source := tmp_path / "in").mkdir()
    for name, data in KINDS[kind](texts).items():
        (source / name).write_bytes(data)
    recipe, out = {"steps": {"extract": {"engine": "all"}, "exact": {"use": "exact_dedup"}}}, tmp_path / "out"
    whole = decant.run(recipe, source, tmp_path / "whole")
    assert ([row["text"] for row in rows(whole.out)].count(texts[0]), whole.kept, whole.removed) == (1, 50, 10)
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 500_000 if kind == "folder" else 12_000)
    for name in ("reading._BATCH_BYTES", "warc._BATCH_BYTES", "arrow._STEP_BYTES"):
        monkeypatch.setattr(f"decant.formats.{name}", 8000)
    monkeypatch.setattr("decant.engine.source._SMALL_BATCH_BYTES", 1)
    # Each attempt gets a little further: into the spooling of a file, and then among the tasks that share it.
    for commits in itertools.count(2):
        assert run_until(commits, monkeypatch, recipe, source, out)
        if any(out.glob(".decant-work/stage-0/done/*")):
            break
    assert decant.run(recipe, source, out, workers=2).manifest["workers"] == 2
    assert (rows(out), rows(out, "removed")) == (rows(whole.out), rows(whole.out, "removed"))


def test_finished_tasks_are_not_repeated(tmp_path, corpus):
    calls = []

    def fails_once(table):
        calls.append(len(table))
        if len(calls) == 3:
            raise Interruption
        return table

    with pytest.raises(Interruption):
        decant.run({"steps": {"flaky": fails_once}}, corpus, tmp_path / "out")
    with pytest.raises(decant.UsageError, match="not finished"):
        decant.run(RECIPE, tmp_path / "out", tmp_path / "next")
    assert decant.run({"steps": {"flaky": fails_once}}, corpus, tmp_path / "out").kept == 90
    assert len(calls) == 4


@pytest.mark.parametrize("victim", ["stage-0/documents/0.0", "stage-0/output/1", "stage-0/done/0"])
def test_a_damaged_work_file_is_recomputed(tmp_path, corpus, monkeypatch, victim):
    expected = contents(decant.run(RECIPE, corpus, tmp_path / "calm").out)
    assert run_until(14, monkeypatch, RECIPE, corpus, tmp_path / "out")
    path = tmp_path / "out" / ".decant-work" / victim
    path.write_bytes(bytes(50) + path.read_bytes()[50:])
    assert contents(decant.run(RECIPE, corpus, tmp_path / "out").out) == expected


def test_a_steps_own_damaged_file_is_refused(tmp_path, corpus, monkeypatch):
    assert run_until(14, monkeypatch, RECIPE, corpus, tmp_path / "out")
    for path in (tmp_path / "out" / ".decant-work" / "steps").rglob("*"):
        if path.is_file():
            path.write_bytes(b"")
    with pytest.raises(decant.DecantError, match="damaged"):
        decant.run(RECIPE, corpus, tmp_path / "out")
    result = decant.run(RECIPE, corpus, tmp_path / "out", overwrite=True)
    assert result.kept + result.removed == 90


def test_a_full_disk_leaves_a_run_that_resumes(tmp_path, corpus, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(decant.DecantError, match="disk is full"):
        patch.setattr(BlockWriter, "write", full)
        decant.run(RECIPE, corpus, tmp_path / "out")
    assert contents(decant.run(RECIPE, corpus, tmp_path / "out").out) == contents(
        decant.run(RECIPE, corpus, tmp_path / "calm").out
    )


KILLED_RUN = """
import os, signal, sys, time
import decant
from decant.engine import plan
from decant.formats.blocks import BlockWriter

plan.MIN_TASK_BYTES = 20_000
corpus, out, fuse, victim = sys.argv[1:]
driver = os.getpid()

def kill(table):
    if "late" in table.column_names and os.path.exists(fuse):
        os.remove(fuse)
        os.kill(os.getpid() if victim == "worker" else driver, signal.SIGINT if victim == "user" else signal.SIGKILL)
        time.sleep(60)
    return table

decant.run({"steps": {"minhash": None, "kill": kill}}, corpus, out, workers=2)
"""


@pytest.mark.parametrize(("victim", "status"), [("driver", -signal.SIGKILL), ("user", -signal.SIGINT), ("worker", 0)])
def test_a_killed_driver_resumes_and_a_killed_worker_is_replaced(tmp_path, corpus, rows, victim, status):
    (tmp_path / "fuse").touch()
    (tmp_path / "job.py").write_text(KILLED_RUN)
    command = [sys.executable, tmp_path / "job.py", corpus, tmp_path / "out", tmp_path / "fuse", victim]
    # The pipes close only when the workers have gone too.
    assert subprocess.run(command, capture_output=True, timeout=50).returncode == status
    subprocess.run(command, check=True, timeout=300)
    assert rows(tmp_path / "out") == rows(decant.run({"steps": ["minhash"]}, corpus, tmp_path / "calm").out)


def test_work_files_beside_the_input_are_not_taken_for_input(corpus, tmp_path, monkeypatch):
    assert run_until(8, monkeypatch, RECIPE, corpus, tmp_path / "out", work_dir=corpus)
    assert decant.run(RECIPE, corpus, tmp_path / "out", work_dir=corpus).documents == 90
    assert sorted(path.name for path in corpus.iterdir()) == ["a.jsonl", "b.jsonl", "c.jsonl"]


def test_an_overwrite_cut_short_leaves_no_part_of_the_old_data_in_view(corpus, tmp_path, monkeypatch):
    out = decant.run(RECIPE, corpus, tmp_path / "out").out
    whole = contents(out)

    def interrupted(*_, **__):
        raise Interruption

    with monkeypatch.context() as patch, pytest.raises(Interruption):
        patch.setattr(os, "rmdir", interrupted)
        decant.run(RECIPE, corpus, out, overwrite=True)
    assert not (out / "data").exists()
    assert contents(decant.run(RECIPE, corpus, out, overwrite=True).out) == whole
