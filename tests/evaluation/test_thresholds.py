import numpy as np
import pytest
from evaluation import simulations
from evaluation.problems import labelled, multiclass
from sklearn import metrics as sk

from thetalab.config.sections import EvaluationOptions
from thetalab.evaluation.options import ThresholdRule
from thetalab.postprocess import cross_fitted_decisions, threshold_curve, threshold_notes, tune


@pytest.fixture
def rows():
    return labelled(1.5).draw(np.random.default_rng(0), 200)


def test_the_curve_matches_scikit_learn_at_its_thresholds(rows):
    Y, outputs = rows[0], rows[1].round(1)
    for threshold, *found, flagged in zip(*threshold_curve(Y, outputs)[:5], strict=True):
        expected = sk.precision_recall_fscore_support(Y, outputs >= threshold, average="binary")
        assert found == pytest.approx(expected[:3])
        assert flagged == np.sum(outputs >= threshold)


@pytest.mark.parametrize("sample", simulations.SAMPLES)
@pytest.mark.parametrize("distortion", simulations.DISTORTIONS)
def test_tuning_beats_the_peak_of_the_curve_on_unseen_rows(distortion, sample):
    ours, peak = (
        simulations.regret(way, distortion, sample, 30) for way in (simulations.tuned, simulations.peak)
    )
    assert ours < 0.85 * peak


@pytest.mark.slow
def test_cross_fitting_removes_the_flattery():
    at_peak, as_tuned, cross_fitted = simulations.flattery(30, 600)
    assert at_peak > as_tuned > 0.02
    assert cross_fitted < 0.005


@pytest.mark.parametrize("groups", [None, np.arange(200) // 20])
def test_no_label_has_a_say_in_its_own_decision(rows, groups):
    Y, outputs = rows
    before = cross_fitted_decisions("binary", Y, outputs, ThresholdRule(), groups=groups)
    for unit in np.arange(200).reshape(-1, 1 if groups is None else 20):
        flipped = Y.copy()
        flipped[unit] = 1 - Y[unit]
        after = cross_fitted_decisions("binary", flipped, outputs, ThresholdRule(), groups=groups)
        np.testing.assert_array_equal(after[unit], before[unit])


def test_each_label_gets_a_threshold_that_separates_it():
    Y = np.tile([[0.0, 1], [1, 0]], (20, 1))
    outputs = Y * 0.1 + [0.05, 0.8]
    np.testing.assert_array_equal(outputs >= tune("multilabel", Y, outputs, ThresholdRule()), Y)


@pytest.mark.parametrize("minimums", [(0.9, None), (None, 0.97), (0.6, 0.8)])
def test_minimums_are_met_with_the_best_f1_that_they_allow(rows, minimums):
    Y, outputs = rows
    rule = ThresholdRule("f1", *minimums)
    precision, recall, _ = sk.precision_recall_curve(Y, outputs)
    allowed = (precision >= (rule.min_precision or 0)) & (recall >= (rule.min_recall or 0))
    best = np.argmax(allowed * precision * recall / (precision + recall))
    decisions = outputs >= tune("binary", Y, outputs, rule)
    assert sk.precision_score(Y, decisions) == pytest.approx(precision[best])
    assert sk.recall_score(Y, decisions) == pytest.approx(recall[best])
    assert threshold_notes("binary", Y, outputs, rule) == []


def test_minimums_out_of_reach_are_reported(rows):
    [note] = threshold_notes("binary", *rows, ThresholdRule("f1", 0.99, 0.99))
    assert "precision 0.99 with recall 0.99" in note


def test_a_fixed_threshold_is_kept(rows):
    assert tune("binary", *rows, ThresholdRule(0.3)).tolist() == [0.3]


def test_a_label_without_positive_rows_stays_at_a_half():
    Y, outputs = np.array([[1.0, 0], [0, 0]]), np.array([[0.9, 0.2], [0.1, 0.1]])
    assert tune("multilabel", Y, outputs, ThresholdRule())[1] == 0.5
    [note] = threshold_notes("multilabel", Y, outputs, ThresholdRule())
    assert note.startswith("Label 2 of 2: No positive row")


def test_a_multiclass_task_has_no_threshold_and_says_so_if_asked_for_one():
    rows = multiclass(2, 3).draw(np.random.default_rng(0), 20)
    assert tune("multiclass", *rows, ThresholdRule(0.3)) is None
    assert threshold_notes("multiclass", *rows, ThresholdRule()) == []
    assert threshold_notes("multiclass", *rows, EvaluationOptions(folds=5)) == []
    assert "no threshold" in threshold_notes("multiclass", *rows, ThresholdRule(0.3))[0]
