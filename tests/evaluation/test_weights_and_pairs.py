import numpy as np
import pytest
from evaluation.problems import predicted
from sklearn import metrics as sk

from thetalab.evaluation.confidence_intervals import paired_cost, paired_difference
from thetalab.evaluation.options import ThresholdRule
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess import tune

PEERS = {
    "f1": lambda y, p, **w: sk.f1_score(y, p > 0.5, **w),
    "accuracy": lambda y, p, **w: sk.accuracy_score(y, p > 0.5, **w),
    "log_loss": sk.log_loss,
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
}


def drawn(rows, random):
    P = random.uniform(0.01, 0.99, (rows, 1)).round(2)
    return (random.random((rows, 1)) < P).astype(float), P


@pytest.mark.parametrize("metric", PEERS)
def test_weighted_scores_are_scikit_learns(metric):
    random = np.random.default_rng(0)
    (Y, P), weights = drawn(300, random), random.integers(0, 5, 300).astype(float)
    task = "regression" if metric in ("rmse", "mae", "r2") else "binary"
    expected = PEERS[metric](Y[:, 0], P[:, 0], sample_weight=weights)
    assert predicted(task, Y, P, (P > 0.5).astype(float), weights=weights).score(metric) == pytest.approx(
        expected
    )


def test_the_cheapest_threshold_is_the_break_even_unless_the_probabilities_are_off():
    Y, P = drawn(5000, np.random.default_rng(0))
    rule = ThresholdRule(cost_fp=20, cost_fn=180)
    assert tune("binary", Y, P, rule) == pytest.approx([0.1])
    assert tune("binary", Y, np.sqrt(P), rule) == pytest.approx([np.sqrt(0.1)], abs=0.06)


def test_a_lucky_lack_of_dear_misses_does_not_raise_the_threshold():
    rule, random = ThresholdRule(cost_fp=1, cost_fn=999), np.random.default_rng(0)
    found = [tune("binary", *drawn(100, random), rule)[0] for _ in range(50)]
    assert found == pytest.approx([0.001] * 50)


def test_a_paired_interval_covers_the_true_difference_and_finds_a_small_one():
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        Y, shared = np.zeros((150, 1)), random.normal(0, 1, (150, 1))
        first, second = (shared + random.normal(0, spread, Y.shape) for spread in (0.1, 0.6))
        pair = (Predictions("regression", np.arange(150), Y, each, each) for each in (first, second))
        found.append(paired_difference("rmse", *pair))
    truth = np.sqrt(1.01) - np.sqrt(1.36)
    assert np.mean([each.interval[0] < truth < each.interval[1] for each in found]) > 0.9
    assert np.mean([each.least_gain > 0 for each in found]) > 0.9


def test_costs_favour_the_model_that_misses_less_although_its_f1_is_worse():
    Y, P = drawn(4000, np.random.default_rng(0))
    eager, even = (Predictions("binary", np.arange(4000), Y, P, 1.0 * (at < P)) for at in (0.1, 0.4))
    cost = paired_cost((20, 180), eager, even)
    assert cost.score == pytest.approx(np.mean(20 * ((P > 0.1) & (Y == 0)) + 180 * ((P <= 0.1) & (Y == 1))))
    assert cost.least_gain > 0
    assert paired_difference("f1", eager, even).most_gain < 0
