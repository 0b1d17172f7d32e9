from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.ablation.presets import FEWEST_STEPS, PRESETS
from decant.ablation.samples import needed, samples_of

stats = pytest.importorskip("scipy.stats", reason="needs the ablation extra")

from decant.ablation.comparison import compare  # noqa: E402
from decant.ablation.intervals import Table, margins, run_means  # noqa: E402


def half_width(test, confidence=0.95):
    low, high = test.confidence_interval(confidence)
    return (high - low) / 2


def test_where_only_seeds_vary_it_is_students_interval():
    runs = np.array([[1.0, 1.3, 0.9], [2.0, 2.1, 2.6]])
    table = Table(runs[..., None] + np.arange(5), np.ones(5))
    assert margins([table]) == pytest.approx([half_width(stats.ttest_ind(*runs))])


def test_where_only_items_vary_it_is_the_paired_interval_and_widens_with_more_arms():
    items = np.random.default_rng(0).normal(size=(3, 40))
    table = Table(np.stack([items, items], axis=1), np.ones(40))
    assert margins([table]) == pytest.approx([half_width(stats.ttest_rel(arm, items[0]), 0.975) for arm in items[1:]])


@pytest.mark.parametrize(("gap", "least", "most"), [(0, 0.01, 0.07), (10, 0.9, 1)])
def test_false_alarms_and_power(gap, least, most):
    rng, found = np.random.default_rng(0), []
    for _ in range(500):
        values = rng.normal(size=(2, 2, 1)) + 4 * rng.normal(size=(2, 1, 30)) + rng.normal(size=(2, 2, 30))
        values[1] += gap
        tables = [Table(values, rng.integers(1, 9, 30))]
        found.append(abs(np.diff(run_means(tables).mean(axis=1))) > margins(tables))
    assert least <= np.mean(found) <= most


def test_a_score_is_the_mean_of_the_last_three_checkpoints_by_bytes_and_then_by_benchmark():
    items = {name: [{"prompts": ["p"], "answers": [answer], "right": 0} for answer in ("a", "abcde")] for name in "XY"}

    def run(shift):
        return {at: {"bits_per_byte": {"X": [at + shift, at + shift + 4], "Y": [1, 1]}} for at in (1, 2, 3, 7)}

    scores, curve = compare({"a": [run(0), run(2)], "b": [run(10), run(12)]}, items, "bits_per_byte")
    assert scores["X"]["a"].seeds == pytest.approx([7, 9])
    assert scores["Mean"]["a"].seeds == pytest.approx([4, 5])
    assert scores["Mean"]["b"].difference == pytest.approx(5)
    assert curve.tokens == [1, 2, 3, 7] and curve.arms["a"][0] == pytest.approx([2.5, 3, 3.5, 5.5])


def test_agreeing_on_a_few_items_does_not_make_accuracy_certain():
    items = {"X": [{"prompts": ["p"], "answers": ["a"], "right": 0}] * 5}
    runs = [{1: {"accuracy": {"X": [1, 0, 0, 1, 0]}}}] * 2
    scores, _ = compare({"a": runs, "b": runs}, items, "accuracy")
    assert scores["Mean"]["b"].interval == pytest.approx(stats.t.interval(0.95, 4, scale=1 / 5))


def test_the_published_schedule():
    preset = PRESETS["fineweb"]
    assert (preset.step_tokens, preset.steps) == (1024 * 2048, 13351)
    assert [preset.rate_at(step) for step in (250, 500, preset.steps)] == pytest.approx([1.5e-4, 3e-4, 3e-5])


@given(st.sampled_from(list(PRESETS.values())), st.integers(FEWEST_STEPS, 10**5), st.integers(2, 5), st.floats(1, 6))
def test_checkpoints_are_distinct_and_samples_overlap_only_for_want_of_tokens(preset, steps, seeds, plenty):
    preset = replace(preset, tokens=steps * preset.step_tokens + 1)
    assert preset.checkpoints == sorted(set(preset.checkpoints) - {0}) and preset.checkpoints[-1] == steps
    size = needed(preset)
    files = SimpleNamespace(tokens=int(size * plenty), files=[Path("train.bin")], dtype="uint16")
    samples, overlap = samples_of(files, preset, seeds)
    assert samples[-1].start + size <= files.tokens
    assert (overlap == 0) == (samples[1].start == size) == (files.tokens >= seeds * size)
