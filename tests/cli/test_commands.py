import gzip
import json
import os
import re
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import decant
from decant.cli.commands import app
from decant.errors import UsageError


def test_demo(decant_command, tmp_path):
    printed = decant_command("demo", cwd=tmp_path).stdout
    assert "Kept 4 of 12 documents" in printed
    assert "--embedded" in printed and "lorem_ipsum" in printed
    manifest = json.loads((tmp_path / "decant-demo" / "run.json").read_text())
    assert (manifest["format_version"], manifest["complete"], manifest["embedded"]) == (1, True, True)
    assert len(manifest["resources"]["token_count"]["tokenizer"]["sha256"]) == 64


def test_recipes_and_fetch(decant_command):
    listed = {line.split()[0] for line in decant_command("recipes").stdout.splitlines()}
    assert {"fineweb", "decontaminate"} <= listed
    assert "gopher_short_doc: real_words < 50" in decant_command("recipes", "fineweb").stdout
    assert "openai-community/gpt2" in decant_command("fetch", "fineweb", "--embedded").stdout


def test_a_wrong_call_exits_with_2_before_any_work(decant_command, jsonl, tmp_path):
    call = ("run", "fineweb", jsonl(["text"]), "-o", tmp_path / "out", "--embedded")
    assert "'min_score'" in decant_command(*call, "--set", "language.minscore=0.5", status=2).stderr
    assert "step.option=value" in decant_command(*call, "--set", "language.min_score", status=2).stderr
    assert "'c4'" in decant_command(*call, "--keep-removed", "C4", status=2).stderr
    assert "'fineweb'" in decant_command("run", "finweb", *call[2:], status=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_dry_run_fetches_and_writes_nothing(decant_command, jsonl, tmp_path):
    path = jsonl(["text"])
    printed = decant_command("run", "fineweb", path, "-o", tmp_path / "out", "--until", "language", "--dry-run").stdout
    assert printed.startswith(f"files: 1\nbytes: {path.stat().st_size}\n")
    assert "lid.176.bin" in printed and "minhash" not in printed
    assert not (tmp_path / "out").exists()


def test_a_dry_run_refuses_what_a_run_would(decant_command, jsonl, tmp_path):
    path, out = jsonl(["text"]), tmp_path / "out"
    assert "overlaps" in decant_command("run", "dedup", path, "-o", path.parent, "--dry-run", status=2).stderr
    decant.run("dedup", path, out)
    assert decant.dry_run("dedup", path, out) == decant.dry_run("dedup", path)
    assert decant.dry_run("dedup", path, out, keep_removed="all", overwrite=True)
    (out / "data" / "mine.txt").touch()
    for folder, options, cause in [
        (out / "data", {}, "not from a Decant run"),
        (out, {"keep_removed": "all"}, "another --keep-removed"),
        (out, {"keep_removed": "minhsh"}, "'minhash'"),
        (out, {"overwrite": True}, "mine.txt"),
        (out, {"executor": "rey"}, "'ray'"),
        (out, {"workers": -1}, "-1 workers"),
        (out, {"slurm": {"cpus": 2}}, "--executor slurm"),
    ]:
        for function in (decant.dry_run, decant.run):
            with pytest.raises(decant.UsageError, match=cause):
                function("dedup", path, folder, **options)


def test_damaged_input_exits_with_3_and_keeps_the_rest(decant_command, jsonl, tmp_path, rows):
    folder = jsonl(["whole"]).parent
    (folder / "cut\x1b[31m.jsonl.gz").write_bytes(gzip.compress(b'{"text": "first"}\n') + gzip.compress(b"{" * 99)[:12])
    printed = decant_command("run", "fineweb", folder, "-o", tmp_path / "out", "--only", "pii", status=3).stdout
    assert "cut\\x1b[31m.jsonl.gz" in printed
    assert [row["text"] for row in rows(tmp_path / "out")] == ["whole", "first"]


def test_own_steps_beside_the_recipe_reach_the_workers(decant_command, jsonl, tmp_path, rows):
    (tmp_path / "my_steps.py").write_text(
        "import decant, pyarrow as pa\n"
        "def longer(table, than=0):\n"
        "    return [len(text) > than for text in table['text'].to_pylist()]\n"
        "class Ban(decant.LocalStep):\n"
        "    word: str\n"
        "    def apply(self, batch):\n"
        "        found = ['banned' if self.word in text else None for text in batch['text'].to_pylist()]\n"
        "        return decant.Outcome(batch=batch, reason=pa.array(found))\n"
    )
    (tmp_path / "mine.yaml").write_text("steps:\n  size: {use: my_steps.longer}\n  ban: {use: 'my_steps:Ban', word: x}")
    for number in range(1100):  # enough files for two tasks
        folder = jsonl(["a", "box", "tree"], f"{number}.jsonl").parent
    call = ("run", tmp_path / "mine.yaml", folder, "-o", tmp_path / "out", "--workers", 2)
    decant_command(*call, "--set", "size.than=2")
    assert [row["text"] for row in rows(tmp_path / "out")] == ["tree"] * 1100
    assert json.loads((tmp_path / "out" / "run.json").read_text())["workers"] == 2
    assert "Did you mean 'than'" in decant_command(*call, "--set", "size.then=2", status=2).stderr


def test_help_and_checking_a_recipe_stay_light():
    program = """
import sys, decant.cli.commands
assert not {"numpy", "pyarrow", "pydantic"} & set(sys.modules)
from decant.recipes.loader import load_recipe
import decant.api
load_recipe("fineweb")
assert not {"numba", "huggingface_hub"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_an_interrupted_overwrite_says_how_to_resume(decant_command, jsonl, tmp_path):
    (tmp_path / "stopping.py").write_text("def stop(table):\n    raise KeyboardInterrupt\n")
    (tmp_path / "mine.yaml").write_text("steps: {stop: {use: stopping.stop}}")
    call = ("run", tmp_path / "mine.yaml", jsonl(["text"]), "-o", tmp_path / "out", "--workers", 0)
    assert "The same command resumes" in decant_command(*call, status=130).stderr
    assert "without --overwrite" in decant_command(*call, "--overwrite", status=130).stderr


def test_a_console_that_is_not_utf_8(decant_command, jsonl, tmp_path):
    (tmp_path / "mine.yaml").write_text("description: café\nsteps: []", encoding="utf-8")
    options = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "cwd": tmp_path, "encoding": "utf-8"}
    assert "description: café" in decant_command("recipes", "mine.yaml", **options).stdout
    call = ("run", "mine.yaml", jsonl(["text"]), "-o", "café", "--workers", 0)
    assert "caf\\xe9" in decant_command(*call, **options).stdout


@pytest.mark.parametrize(
    "call, cause",
    [
        ("run dedup in -o file/out", "file is a file"),
        ("run dedup in -o out --work-dir file", "file is a file"),
        ("fetch dedup in --only minhash -o file", "file is a file"),
        ("run in dedup -o out", "The recipe comes first"),
        ("run fineweb in -o out --only c4 --skip c4", "No step is left"),
        ("run fineweb in -o out --only c4 --until url", "No step is left"),
        ("status nowhere", "it does not exist"),
        ("status file", "it is a file"),
        ("status run/data", "give the folder that it lies in"),
        ("report tokens", "it holds token files"),
        ("explain ablation ID --no-source", "it holds an ablation"),
    ],
)
def test_a_newcomers_mistake_names_its_cause(call, cause, jsonl, tmp_path, monkeypatch):
    jsonl(["text"])
    for name in ("file", "tokens/tokens.json", "ablation/ablation.json", "run/run.json", "run/data/part.parquet"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("{}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DECANT_RETRY_SECONDS", "5")
    with pytest.raises(UsageError, match=cause):
        CliRunner().invoke(app, [*call.split(), *["--workers=0"] * call.startswith("run")], catch_exceptions=False)
    assert not (tmp_path / "out").exists()


def commands(group, words=()):
    yield words, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*words, name))


def test_every_help_names_each_option_and_no_python_type():
    for words, command in commands(get_command(app)):
        printed = CliRunner().invoke(app, [*words, "--help"], catch_exceptions=False).output
        assert not re.search(r"<(bool|int|float|str|list)", printed), words
        for option in command.params:
            assert option.param_type_name == "argument" or option.opts[0] in printed
    assert "Look into a run:\n  status" in CliRunner().invoke(app, ["-h"]).output


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("--samples", ["annotate", "discover", "classifier train", "classifier evaluate"]),
        ("--limit", ["explain", "what-if"]),
        ("--set", ["run", "stats", "tokenize", "classifier train", "classifier evaluate"]),
    ],
)
def test_commands_agree_on_names(name, commands):
    for words in commands:
        command = get_command(app)
        for word in words.split():
            command = command.commands[word]
        assert any(name in option.opts for option in command.params), words
