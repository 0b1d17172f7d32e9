import random

import pytest

import decant
from decant.demo import sample_crawl
from decant.engine import notes, plan

RECIPE = {
    "steps": {
        "short": {"use": "rules", "few_words": "real_words < 30"},
        "c4": {"min_sentences": 3},
        "lines": {"use": "rules", "many_lines": "text_lines > 7"},
    }
}
CHANGES = [
    {"settings": {"short.few_words": 10}},
    {"settings": {"short.few_words": 45}},
    {"settings": {"short.few_words": "off", "lines.many_lines": 4}},
    {"settings": {"c4.min_words_per_line": 6}},
    {"settings": {"short.long_words": "mean_word_length > 4.4"}},
    {"skip": "c4"},
]


def corpus(count):
    chance = random.Random(3)

    def line():
        return " ".join(chance.choices(["tide", "sea", "harbour", "the"], k=chance.randint(1, 12))).capitalize() + "."

    return [{"id": str(row), "text": "\n".join(line() for _ in range(chance.randint(1, 12)))} for row in range(count)]


@pytest.mark.parametrize("change", CHANGES)
def test_on_a_whole_sample_it_equals_another_run(jsonl, tmp_path, rows, change):
    path = jsonl(corpus(300))
    first, second = (
        decant.run(RECIPE, path, tmp_path / "first"),
        decant.run(RECIPE, path, tmp_path / "second", **change),
    )
    path.unlink()
    answer = decant.what_if(first.out, **change)
    assert (answer.kept, answer.would_keep, answer.margin) == (first.kept, second.kept, 0)
    before, after = ({row["id"] for row in rows(result.out)} for result in (first, second))
    assert before != after
    assert ({each.id for each in answer.gained}, {each.id for each in answer.lost}) == (after - before, before - after)
    assert answer.would_keep_tokens == pytest.approx(sum(len(row["text"]) for row in rows(second.out)) / 4.4, abs=2)


def test_on_a_part_it_is_near_another_run(jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MIN_TASK_BYTES", 300_000)
    path = jsonl(corpus(5000))
    out = decant.run(RECIPE, path, tmp_path / "first").out
    for number, change in enumerate(CHANGES[:3]):
        answer, truth = decant.what_if(out, **change), decant.run(RECIPE, path, tmp_path / str(number), **change).kept
        assert (answer.sampled, answer.population) == (notes.MIN_SAMPLE, 5000)
        assert abs(answer.would_keep - truth) <= 1.5 * answer.margin < abs(truth - answer.kept)
    assert decant.what_if(out, {"short.few_words": 10_000}).would_keep == 0


@pytest.mark.parametrize("setting", [{"language.min_score": 0.0}, {"language.min_score": 0.999}])
def test_a_models_limit_is_tried_on_its_recorded_scores(jsonl, tmp_path, setting):
    path = jsonl(
        ["The tide", "Hello you", "It is", "Go to the sea", "The tide comes in and goes out. " * 9, "Guten Tag"]
    )
    recipe = {"steps": {"language": {"model": "py3langid", "min_score": 0.5}}}
    first, second = decant.run(recipe, path, tmp_path / "a"), decant.run(recipe, path, tmp_path / "b", settings=setting)
    assert decant.what_if(first.out, setting).would_keep == second.kept != first.kept


def test_another_top_fraction(jsonl, tmp_path):
    path = jsonl([{"text": "a", "score": score} for score in range(50)])
    out = decant.run({"steps": ["top_fraction"]}, path, tmp_path / "out").out
    assert decant.what_if(out, {"top_fraction.fraction": 0.3}).would_keep == 15


def test_documents_that_dedup_never_saw_pass_at_its_rate(jsonl, tmp_path):
    recipe = {"steps": {"short": {"use": "rules", "few": "real_words < 2"}, "exact_dedup": None}}
    out = decant.run(recipe, jsonl(["a b", "a b", "c d", "c d", *"efghij"]), tmp_path / "out").out
    answer = decant.what_if(out, skip="short")
    assert (answer.kept, answer.would_keep) == (2, 5)
    assert "never saw 6" in answer.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "Name a change"),
        ({"settings": {"c5.min_sentences": 1}}, "Unknown step 'c5'"),
        ({"settings": {"c4.min_sentences": "many"}}, "cannot be 'many'"),
        ({"settings": {"c4.use": "os:getcwd"}}, "cannot be rebuilt"),
        ({"settings": {"extract.threshold": 0.2}}, "only another run"),
        ({"skip": "extract"}, "only another run"),
    ],
)
def test_what_a_sample_cannot_tell_is_refused(tmp_path, change, message):
    out = decant.run({"steps": ["extract", "c4"]}, sample_crawl(), tmp_path / "out").out
    with pytest.raises(decant.UsageError, match=message):
        decant.what_if(out, **change)


def test_skipping_a_step_that_adds_copies_is_refused(jsonl, tmp_path):
    path = jsonl([{"text": "One text, three times."}] * 3)
    result = decant.run({"steps": ["minhash", "repeat"]}, path, tmp_path / "out")
    assert result.kept == 3
    with pytest.raises(decant.UsageError, match="copies that step 'repeat' adds"):
        decant.what_if(result.out, skip="repeat")


def test_it_says_that_the_cut_of_a_screen_stays(tmp_path):
    steps = {"extract": None, "edu": {"model": "embedded", "screen": "embedded", "min_int_score": 1}}
    out = decant.run({"steps": steps}, sample_crawl(), tmp_path / "out").out
    assert any("screen" in note for note in decant.what_if(out, {"edu.min_int_score": 2}).notes)


def test_a_run_that_only_scored_can_be_asked_about_a_limit(jsonl, tmp_path, rows):
    scored = decant.run("classify", jsonl(corpus(100)), tmp_path / "out", embedded=True)
    limit = sorted(row["score"] for row in rows(scored.out))[70]
    settings = {"classify.min_score": limit}
    real = decant.run("classify", jsonl(corpus(100)), tmp_path / "real", embedded=True, settings=settings)
    assert decant.what_if(scored.out, settings).would_keep == real.kept < 100
