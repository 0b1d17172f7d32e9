import json
import random
import shutil

import pytest
from ablation_data import MICRO, stories, write_benchmarks, write_rows, write_tokenizer
from typer.testing import CliRunner

import decant
from decant.ablation.presets import PRESETS
from decant.cli.commands import app
from decant.engine.progress import Progress
from decant.errors import UsageError

pytest.importorskip("lm_eval", reason="needs the ablation extra")


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("given"), random.Random(0)
    texts = {
        "good": stories(250),
        "twin": stories(150, seed=1),
        "<b>noise": ["".join(rng.choices("abcdefg ", k=500)) for _ in range(100)],
    }
    return {
        "inputs": {
            name: write_rows(folder / f"{number}.jsonl", [{"text": text, "dump": f"d{number}"} for text in found])
            for number, (name, found) in enumerate(texts.items())
        },
        "preset": MICRO,
        "benchmarks": write_benchmarks(folder / "benchmarks", ["winogrande"]),
        "tokenizer": write_tokenizer(folder / "tokenizer.json"),
        "workers": 0,
    }


@pytest.fixture(scope="module")
def verdict(given, tmp_path_factory):
    return decant.ablate(out=tmp_path_factory.mktemp("out"), **given)


class Stages(Progress):
    def __init__(self, stop_at=None):
        self.titles, self._stop_at = [], stop_at

    def start(self, title, *_):
        self.titles.append(title)

    def advance(self, _):
        if self.titles[-1] == self._stop_at:
            raise KeyboardInterrupt


def test_the_verdict_is_stored_and_shown(verdict):
    assert verdict.outcomes == {"twin": "no detectable difference", "<b>noise": "worse"}
    assert verdict.overlap["good"] == 0 < verdict.overlap["twin"]
    assert len(verdict.curves["bits_per_byte"].tokens) == 5 and len(verdict.curves["accuracy"].tokens) == 3
    stored, page = json.loads((verdict.out / "ablation.json").read_text()), (verdict.out / "verdict.html").read_text()
    assert (stored["format_version"], stored["complete"], stored["outcomes"]) == (1, True, verdict.outcomes)
    assert "&lt;b&gt;noise against good: worse" in page and "<b>noise" not in page and page.count("<svg") == 2
    assert sorted(path.name for path in verdict.out.iterdir()) == ["ablation.json", "models", "verdict.html"]


def test_an_interrupted_ablation_resumes_to_the_same_scores(given, verdict, tmp_path):
    two, stages = given | {"inputs": dict(list(given["inputs"].items())[:2])}, Stages()
    with pytest.raises(KeyboardInterrupt):
        decant.ablate(out=tmp_path, progress=Stages("evaluate good, seed 1"), **two)
    with pytest.raises(UsageError, match="another number of --seeds"):
        decant.ablate(out=tmp_path, seeds=3, **two)
    resumed = decant.ablate(out=tmp_path, progress=stages, **two)
    assert [title for title in stages.titles if "good" in title] == ["evaluate good, seed 1"]
    assert resumed.curves["bits_per_byte"].arms["twin"] == verdict.curves["bits_per_byte"].arms["twin"]


def test_a_finished_ablation_is_only_read(given, verdict):
    stages = Stages()
    assert decant.ablate(out=verdict.out, progress=stages, micro_batch=1, **given) == verdict
    assert not stages.titles


def test_too_few_tokens_stop_it_before_any_training_and_other_options_are_then_welcome(given, tmp_path):
    with pytest.raises(UsageError, match=r"sees none twice, but 'twin' has 15,150. Use --tokens 15104"):
        decant.ablate(out=tmp_path, tokens="16k", **given)
    assert not (tmp_path / "models").exists()
    with pytest.raises(KeyboardInterrupt):
        decant.ablate(out=tmp_path, tokens=15104, progress=Stages("train good, seed 0"), **given)


@pytest.mark.parametrize("name", ["good/notes.jsonl", ".git/HEAD"])
def test_overwrite_deletes_only_what_decant_wrote(given, verdict, tmp_path, name):
    out = shutil.copytree(verdict.out, tmp_path / "out")
    (mine := out / "models" / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    with pytest.raises(UsageError, match="Move it first"):
        decant.ablate(out=out, overwrite=True, **given)
    mine.rename(out / "notes.jsonl")
    with pytest.raises(KeyboardInterrupt):
        decant.ablate(out=out, overwrite=True, progress=Stages("train good, seed 0"), **given)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["ablation.json", "notes.jsonl"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 1}, "at least 2"),
        ({"preset": "tiniy"}, "Did you mean 'tiny'"),
        ({"measure": "acuracy"}, "Did you mean 'accuracy'"),
        ({"tokens": 100}, "--tokens must be at least 5,120"),
        ({"tokens": "lots"}, "--tokens cannot be"),
        ({"items": 0}, "--items must be at least"),
        ({"recipe": "c4", "variants": "c4.nothing=1"}, "nothing"),
    ],
)
def test_a_wrong_call_writes_nothing(given, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        decant.ablate(out=tmp_path / "out", **given | options)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_or_around_the_input_is_refused(given, tmp_path):
    write_rows(tmp_path / "mine.jsonl", [])
    for out, message in ((tmp_path, "not from a Decant ablation"), (given["inputs"]["good"].parent, "overlaps")):
        with pytest.raises(UsageError, match=message):
            decant.ablate(out=out, **given)


def test_the_command_compares_dumps_and_measures_throughput(given, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "tiny", MICRO)
    monkeypatch.setattr("decant.ablation.throughput._TIMED_STEPS", (2, 2))
    good, _, noise = given["inputs"].values()
    options = ["--benchmarks", given["benchmarks"], "--tokenizer", given["tokenizer"], "--workers", 0]
    done = CliRunner().invoke(app, list(map(str, ["ablate", good, noise, "--by-dump", "-o", tmp_path, *options])))
    assert "d2 against d0: worse." in done.stdout and "95% interval" in done.stdout
    done = CliRunner().invoke(app, ["ablate", "--throughput", "--peak-tflops", "2"])
    assert "tokens a second" in done.stdout and "% of the peak of 2" in done.stdout
