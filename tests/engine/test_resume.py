import itertools
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import decant
from decant.engine import plan

RECIPE = {"steps": {"short": {"use": "rules", "few_words": "real_words < 3"}, "minhash": None, "pii": None}}


class Interruption(BaseException):
    pass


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
    """Stops a run just before its n-th rename; says whether it got that far."""
    counter = itertools.count()

    def interrupting(rename):
        def renamed(source, target):
            if "kernels" not in str(target) and next(counter) == commits:
                raise Interruption
            return rename(source, target)

        return renamed

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupting(Path.replace))
        patch.setattr(Path, "rename", interrupting(Path.rename))
        try:
            decant.run(*arguments, workers=1, **options)
        except Interruption:
            return True
    return False


def test_a_run_stopped_before_any_commit_resumes_to_the_same_bytes(tmp_path, corpus, monkeypatch):
    expected = contents(decant.run(RECIPE, corpus, tmp_path / "calm", workers=1).out)
    for commits in itertools.count():
        out = tmp_path / f"out-{commits}"
        if not run_until(commits, monkeypatch, RECIPE, corpus, out):
            break
        assert not (out / "data").exists() or "counts" in json.loads((out / "run.json").read_text())
        assert contents(decant.run(RECIPE, corpus, out, workers=1).out) == expected
    assert commits > 20


def test_finished_tasks_are_not_repeated(tmp_path, corpus):
    calls = []

    def fails_once(table):
        calls.append(len(table))
        if len(calls) == 3:
            raise Interruption
        return table

    with pytest.raises(Interruption):
        decant.run({"steps": {"flaky": fails_once}}, corpus, tmp_path / "out", workers=1)
    with pytest.raises(decant.UsageError, match="not finished"):
        decant.run(RECIPE, tmp_path / "out", tmp_path / "next")
    assert decant.run({"steps": {"flaky": fails_once}}, corpus, tmp_path / "out", workers=1).kept == 90
    assert len(calls) == 4


def test_a_cut_work_file_is_recomputed_and_a_changed_one_refused(tmp_path, corpus, monkeypatch):
    expected = contents(decant.run(RECIPE, corpus, tmp_path / "calm", workers=1).out)
    for name in ("cut", "changed"):
        assert run_until(9, monkeypatch, RECIPE, corpus, tmp_path / name)
        [spool] = (tmp_path / name).glob(".decant-work/documents/*/0.blocks")
        content = spool.read_bytes()
        spool.write_bytes(content[:100] if name == "cut" else bytes(100) + content[100:])
    assert contents(decant.run(RECIPE, corpus, tmp_path / "cut", workers=1).out) == expected
    with pytest.raises(decant.DecantError, match="damaged"):
        decant.run(RECIPE, corpus, tmp_path / "changed", workers=1)
    assert contents(decant.run(RECIPE, corpus, tmp_path / "changed", workers=1, overwrite=True).out) == expected


KILLED_RUN = """
import os, signal, sys
import decant
from decant.engine import plan

plan.MIN_TASK_BYTES = 20_000
corpus, out, fuse, victim = sys.argv[1:]
driver = os.getpid()

def kill(table):
    if "late" in table.column_names and os.path.exists(fuse):
        os.remove(fuse)
        os.kill(driver if victim == "driver" else os.getpid(), signal.SIGKILL)
    return table

decant.run({"steps": {"minhash": None, "kill": kill}}, corpus, out, workers=2)
"""


@pytest.mark.parametrize(("victim", "status"), [("driver", -signal.SIGKILL), ("worker", 1)])
def test_kill_9(tmp_path, corpus, rows, victim, status):
    (tmp_path / "fuse").touch()
    (tmp_path / "job.py").write_text(KILLED_RUN)
    command = [sys.executable, tmp_path / "job.py", corpus, tmp_path / "out", tmp_path / "fuse", victim]
    # The pipes close only when the workers have gone too.
    assert subprocess.run(command, capture_output=True, timeout=300).returncode == status
    subprocess.run(command, check=True, timeout=300)
    assert rows(tmp_path / "out") == rows(decant.run({"steps": ["minhash"]}, corpus, tmp_path / "calm", workers=1).out)
