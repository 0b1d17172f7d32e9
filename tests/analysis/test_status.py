import json

import pytest

import decant
from decant.engine import plan


@pytest.mark.parametrize("work", [None, "work"])
def test_status_follows_a_run_from_start_to_end(jsonl, tmp_path, monkeypatch, decant_command, work):
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 20_000)
    out, seen = tmp_path / "out", []
    for name in "abc":
        source = jsonl([f"text {name}"], f"{name}.jsonl").parent

    def watch(table):
        seen.append(decant.status(out))
        if len(seen) == 3:
            raise KeyError
        return table

    def run():
        decant.run({"steps": {"watch": watch, "exact_dedup": None}}, source, out, work_dir=work and tmp_path / work)

    with pytest.raises(KeyError):
        run()
    assert (seen[1].finished, seen[1].locked) == (False, True)
    assert seen[1].stages == [("read to exact_dedup", 1, 3), ("exact_dedup", 0, None), ("write", 0, None)]
    printed = decant_command("status", out).stdout
    assert "It has stopped" in printed and "2 of 3 tasks done" in printed
    found = json.loads(decant_command("status", out, "--json").stdout)
    assert (found["finished"], found["stages"][0]) == (False, {"title": "read to exact_dedup", "done": 2, "tasks": 3})
    with pytest.raises(decant.UsageError, match="not finished"):
        decant.explain(out, "a")
    run()
    assert "Kept 3 of 3 documents" in decant_command("status", out).stdout
