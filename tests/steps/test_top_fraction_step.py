import math
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decant
from decant.formats.columns import DOC
from decant.steps.base import Job
from decant.steps.top_fraction import TopFraction

VALUES = st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, math.nextafter(1, 2), None, math.nan])


def select(tasks, fraction):
    """Each document's reason and limit."""
    step = TopFraction(fraction=fraction)
    batches = [
        pa.table({"score": pa.array(values, pa.float64()), DOC: np.arange(len(values), dtype=np.uint64) + (task << 32)})
        for task, values in enumerate(tasks)
    ]
    with tempfile.TemporaryDirectory() as folder:
        job = Job(scratch=Path(folder), artifacts=Path(folder), tasks=len(tasks))
        for task, batch in enumerate(batches):
            with step.emit(job, task) as emit:
                emit(batch)
        step.decide(job, {"default": sum(map(len, tasks))}, lambda phase: list(map(phase.run, range(phase.tasks))))
        outcomes = [next(step.apply(job, task, iter([batch]))) for task, batch in enumerate(batches)]
    return [pair for outcome in outcomes for pair in zip(outcome.reason.to_pylist(), outcome.limit, strict=True)]


@settings(max_examples=60)
@given(st.lists(st.lists(VALUES, max_size=12), max_size=4), st.sampled_from([0.01, 0.1, 0.35, 0.7, 1]))
def test_exactly_the_best_are_kept(tasks, fraction):
    tasks = [*tasks, [1.0]]
    values, verdicts = [value for task in tasks for value in task], select(tasks, fraction)
    numbers = sorted((value for value in values if value is not None and not math.isnan(value)), reverse=True)
    kept = [value for value, (reason, _) in zip(values, verdicts, strict=True) if reason is None]
    assert sorted(kept, reverse=True) == numbers[: math.ceil(Fraction(str(fraction)) * len(values))]
    assert [reason for reason, _ in verdicts].count("no_score") == len(values) - len(numbers)
    assert all(limit == min(kept) for reason, limit in verdicts if reason == "below_top_fraction")


def test_ties_are_drawn_from_the_whole_input():
    kept = np.array([reason is None for reason, _ in select([[1.0] * 100] * 70, 0.1)])
    assert kept.sum() == 700
    assert 300 < kept[:3500].sum() < 400


def test_a_run_selects_by_a_column_of_the_input(jsonl, tmp_path, rows):
    corpus = jsonl([{"text": f"text {number}", "stars": number % 50} for number in range(100)])
    decant.run({"steps": {"top_fraction": {"column": "stars", "fraction": 0.04}}}, corpus, tmp_path / "out")
    assert [row["stars"] for row in rows(tmp_path / "out")] == [48, 49, 48, 49]
    assert decant.run({"steps": ["top_fraction"]}, jsonl([], "empty.jsonl"), tmp_path / "empty").kept == 0


@pytest.mark.parametrize(("column", "message"), [("stars", "No document has a number"), ("text", "not numbers")])
def test_a_column_without_numbers_is_an_error(jsonl, tmp_path, column, message):
    with pytest.raises(decant.UsageError, match=message):
        decant.run({"steps": {"top_fraction": {"column": column}}}, jsonl(["a", "b"]), tmp_path / "out")
