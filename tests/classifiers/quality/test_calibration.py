from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.classifiers.calibration import assign_folds, best_cut, grade_line
from decant.classifiers.evaluation import Evaluation
from decant.classifiers.regression import PENALTIES, _checkpoints, fit_head
from decant.classifiers.scorer import int_scores


def test_int_score_is_clamped_and_rounds_half_to_even():
    assert int_scores(np.array([-0.7, 0.5, 1.5, 2.5, 2.501, 3.5, 5.9])).tolist() == [0, 0, 2, 2, 3, 4, 5]


def test_figures_of_a_known_confusion():
    evaluation = Evaluation.of(np.array([0, 1, 1, 2, 3, 3, 4, 4]), np.array([0.2, 1, 2.9, 2, 2.5, 3, 3.2, 7]))
    at = evaluation.at(3)
    assert (at.wanted, at.kept, at.precision, at.recall, at.f1, at.macro_f1) == (0.5, 0.5, 0.75, 0.75, 0.75, 0.75)
    assert evaluation.confusion[4] == [0, 0, 0, 1, 0, 1]
    assert evaluation.at(4).macro_f1 == pytest.approx((2 / 3 + 12 / 13) / 2)


@pytest.mark.parametrize("shrinkage", [0.45, 0.01])
def test_calibration_keeps_the_rare_high_labels_that_rounding_loses(shrinkage):
    chance = np.random.default_rng(0)
    labels = chance.choice(5, 4000, p=[0.12, 0.58, 0.22, 0.06, 0.02])
    shrunk = 1.3 + shrinkage * (labels - 1.3 + chance.normal(0, 0.7, 4000))
    slope, shift = grade_line(shrunk, labels, 3)
    plain, calibrated = Evaluation.of(labels, shrunk), Evaluation.of(labels, slope * shrunk + shift)
    assert plain.at(3).recall < 0.25
    assert calibrated.at(3).recall > 0.55
    assert calibrated.at(2).kept == pytest.approx(calibrated.at(2).wanted, abs=0.05)


@pytest.mark.parametrize("wanted", [5, 50, 95])
def test_separate_classes_are_cut_between_them(wanted):
    scores = np.concatenate([np.linspace(0.9, 1, wanted), np.linspace(0, 0.1, 100 - wanted)])
    assert best_cut(scores, scores > 0.5)[0] == pytest.approx(0.5)


def test_equal_scores_give_a_cut_all_the_same():
    assert best_cut(np.ones(10), np.arange(10) < 3) == (1.0, 0.0)


@given(st.lists(st.integers(0, 60), min_size=1, max_size=200))
def test_folds_share_out_each_class_and_keep_copies_together(keys):
    keys = np.array(keys)
    folds = assign_folds(keys % 3, keys)
    assert all(len(set(folds[keys == key])) == 1 for key in keys)
    distinct, first = np.unique(keys, return_index=True)
    assert all(np.ptp(np.bincount(folds[first][distinct % 3 == kind], minlength=5)) <= 1 for kind in range(3))


@pytest.mark.parametrize("width", [6, 200])
def test_checkpoints_are_ridge_solutions_on_the_rows_in_use(width):
    chance = np.random.default_rng(0)
    rows, labels = chance.normal(1, width**-0.5, (80, width)), chance.normal(2, 1, 80)
    labels[:10] = 2  # so that the last column has nothing to learn
    in_use = np.column_stack([np.arange(80) % 4 > 0, np.ones(80, bool), np.arange(80) < 10])
    checkpoints = _checkpoints(SimpleNamespace(gram=(rows @ rows.T).__matmul__), labels, in_use)
    for penalty, duals in zip(PENALTIES, checkpoints, strict=True):
        for used, dual in zip(in_use.T, duals.T, strict=True):
            centred = rows[used] - rows[used].mean(axis=0)
            exact = np.linalg.solve(centred.T @ centred + penalty * np.eye(width), centred.T @ labels[used])
            assert rows.T @ dual == pytest.approx(exact, abs=5e-3)


def test_a_fit_that_is_cut_short_is_no_worse_for_each_further_iteration(monkeypatch):
    chance = np.random.default_rng(0)
    rows, labels = chance.normal(size=(200, 60)) * 30 / np.arange(1, 61), chance.normal(size=200)
    rows, labels, errors = rows - rows.mean(axis=0), labels - labels.mean(), []
    gram = rows @ rows.T
    for iterations in range(1, 30):
        monkeypatch.setattr("decant.classifiers.regression._ITERATIONS", iterations)
        dual = _checkpoints(SimpleNamespace(gram=gram.__matmul__), labels, np.ones((200, 1), bool))[-1, :, 0]
        errors.append(np.linalg.norm(gram @ dual + PENALTIES[-1] * dual - labels))
    assert np.diff(errors).max() < 1e-3 * errors[0] and errors[-1] < 0.9 * errors[0]


@pytest.mark.parametrize(("scale", "signal"), [(1, 0), (5, 30)])
def test_a_large_fit_stops_early_only_where_that_costs_nothing(scale, signal, monkeypatch):
    chance, passes = np.random.default_rng(0), []
    plain = chance.normal(size=(12_000, 150))
    rows, labels = plain * scale / np.arange(1, 151), 2.5 + signal * plain.mean(axis=1) + chance.normal(size=len(plain))

    def gram(columns):
        passes[-1] += 1
        return rows @ (rows.T @ columns)

    def error():
        passes.append(0)
        return fit_head(SimpleNamespace(correlate=rows.T.__matmul__, gram=gram), labels, np.arange(len(rows)), 3).error

    checked = error()
    monkeypatch.setattr("decant.classifiers.regression._CHECK_EVERY", 1000)
    assert checked < 1.002 * error()
    assert signal or passes[0] < passes[1]
