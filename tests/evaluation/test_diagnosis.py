from dataclasses import replace

import numpy as np
import pytest
from evaluation.conditions import NOISE_LEVELS, TASKS, beside_the_best, figures_of, verdicts
from outside import outside
from sklearn import datasets
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from thetalab.evaluation.diagnosis import Figures, LearningCurve, Reference, diagnose
from thetalab.evaluation.intervals import interval
from thetalab.evaluation.metrics import score

HEALTHY = Figures(
    metric="f1",
    status="converged",
    cost_history=np.array([0.7, 0.3]),
    stochastic=False,
    train=0.84,
    val=0.8,
    val_interval=(0.77, 0.83),
    baseline=0.5,
    train_rows=3000,
    val_rows=1000,
)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_problems_of_known_condition_get_the_right_verdict(task):
    cases = [
        case for noise in NOISE_LEVELS.values() for seed in range(8) for case in verdicts(task, noise, seed)
    ]
    assert np.mean([verdict == truth for _, truth, verdict in cases]) >= 0.9


def exercise_5(metric, models):
    """The figures of each (degree, model), on the course's own training and validation rows."""
    tables = [
        np.loadtxt(outside(f"course/ex5_{part}.csv"), delimiter=",", skiprows=1) for part in ("train", "val")
    ]
    parts = [(table[:, :1], table[:, 1]) for table in tables]
    return [
        figures_of(
            "regression", make_pipeline(PolynomialFeatures(degree), StandardScaler(), model), *parts, metric
        )
        for degree, model in models
    ]


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_in_exercise_5_a_line_underfits_and_degree_8_overfits(metric):
    runs = exercise_5(metric, [(1, LinearRegression()), (8, LinearRegression()), (8, Ridge(3))])
    found = [diagnose(run) for run in beside_the_best(runs)]
    assert [diagnosis.verdict for diagnosis in found] == ["high_bias", "high_variance", "fine"]
    assert [diagnosis.more_data_helps for diagnosis in found[:2]] == [False, True]
    assert all(diagnosis.thin_evidence for diagnosis in found)
    assert diagnose(runs[1]).verdict == "high_variance"


def test_in_exercise_5_the_best_strength_is_3():
    grid = [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    runs = exercise_5("rmse", [(8, Ridge(strength)) for strength in grid])
    assert grid[np.argmin([run.val for run in runs])] == 3


@pytest.mark.parametrize(("rows_lost", "verdict"), [(1, "fine"), (2, "fine"), (12, "high_bias")])
def test_a_row_or_two_behind_a_flawless_run_is_no_fault(rows_lost, verdict):
    Y = np.arange(114)[:, None] % 2.0
    decisions = np.where(np.arange(114)[:, None] < rows_lost, 1 - Y, Y)
    val, ends = (measure("f1", "binary", Y, decisions, decisions) for measure in (score, interval))
    figures = replace(HEALTHY, train=val, val=val, val_interval=ends, reference=Reference(1, "the best run"))
    assert diagnose(figures).verdict == verdict


def test_a_run_whose_training_score_is_near_the_reference_is_not_called_underfit():
    close = replace(HEALTHY, train=0.86, val_interval=(0.72, 0.87), reference=Reference(0.87, "your target"))
    assert diagnose(close).verdict == "high_variance"


@pytest.mark.parametrize(("its_train", "verdict"), [(0.82, "high_variance"), (0.95, "high_bias")])
def test_a_run_that_fits_more_closely_than_a_better_one_does_not_underfit(its_train, verdict):
    assert diagnose(replace(HEALTHY, reference=Reference(0.92, "the best run", its_train))).verdict == verdict


def test_an_unfinished_fit_that_is_useless_on_new_rows_is_overfit():
    wild = replace(HEALTHY, metric="rmse", train=3, val=100, val_interval=(20, 300), baseline=5)
    assert diagnose(replace(wild, status="stalled")).verdict == "high_variance"


def test_two_all_but_exact_fits_are_both_fine():
    exact = replace(HEALTHY, metric="rmse", train=1e-9, val=1e-9, val_interval=(9e-10, 11e-10), baseline=50)
    assert diagnose(replace(exact, reference=Reference(1e-12, "the best run"))).verdict == "fine"


def test_a_sure_but_mild_gap_is_mentioned():
    mild = diagnose(replace(HEALTHY, train=0.76, val=0.64, val_interval=(0.6, 0.68)))
    assert mild.verdict == "fine"
    assert "overfit a little" in " ".join(mild.reasons)
    assert "overfit a little" not in " ".join(diagnose(HEALTHY).reasons)


def test_few_rows_cannot_say_whether_more_would_help():
    assert diagnose(replace(HEALTHY, train=0.8, val_rows=20)).more_data_helps is None


@pytest.mark.parametrize(("name", "task"), [("breast_cancer", "binary"), ("digits", "multiclass")])
def test_a_harmless_gap_is_not_cried_up(name, task):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X_train, X_val, y_train, y_val = train_test_split(X, y, random_state=0)
    figures = figures_of(
        task, make_pipeline(StandardScaler(), SVC(C=100)), (X_train, y_train), (X_val, y_val)
    )
    assert figures.train == 1 > figures.val
    assert diagnose(figures).verdict == "fine"


def descent(learning_rate, iterations, batch):
    """The costs of logistic regression by gradient descent, on 400 noisy rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5))
    signs = np.sign(X.sum(axis=1) + 2 * rng.normal(size=400))
    signed, weights, costs = X * signs[:, None], np.zeros(5), []
    for _ in range(iterations):
        costs.append(np.logaddexp(0, -signed @ weights).mean())
        for rows in signed[rng.permutation(400)].reshape(-1, batch, 5):
            weights += learning_rate * (1 - np.tanh(rows @ weights / 2)) @ rows / (2 * batch)
    return np.array(costs)


@pytest.mark.parametrize(
    ("learning_rate", "batch", "verdict"),
    [
        (0.01, 400, "not_converged"),
        (30, 400, "oscillating"),
        (1e-5, 20, "not_converged"),
        (0.2, 20, "fine"),
        (10, 20, "oscillating"),
    ],
)
def test_the_cost_history_tells_slow_from_overshooting(learning_rate, batch, verdict):
    costs = descent(learning_rate, 60, batch)
    figures = replace(HEALTHY, status="out_of_iterations", cost_history=costs, stochastic=batch < 400)
    assert diagnose(figures).verdict == verdict


def test_an_unfinished_fit_is_not_called_underfit():
    underfit = replace(HEALTHY, reference=Reference(0.95, "your target"))
    assert diagnose(underfit).verdict == "high_bias"
    assert "your target (0.950)" in " ".join(diagnose(underfit).reasons)
    assert diagnose(replace(underfit, status="stalled")).verdict == "not_converged"


def test_an_unfinished_fit_that_has_memorised_its_rows_is_overfit():
    assert diagnose(replace(HEALTHY, status="out_of_iterations", train=1.0)).verdict == "high_variance"


def test_a_target_that_is_met_is_fine_whatever_the_gap():
    overfit = replace(HEALTHY, train=1.0)
    assert diagnose(replace(overfit, reference=Reference(0.7, "your target", enough=True))).verdict == "fine"
    assert diagnose(replace(overfit, reference=Reference(0.7, "the next run"))).verdict == "high_variance"


@pytest.mark.parametrize("costs", [[], [0.7, 50.0, np.inf], [0.7, np.nan]])
def test_a_diverged_fit_needs_no_scores(costs):
    found = diagnose(
        replace(HEALTHY, status="diverged", cost_history=np.array(costs), train=np.nan, val=np.nan)
    )
    assert found.verdict == "diverged"
    assert "nan" not in " ".join(found.reasons)


@pytest.mark.parametrize(
    ("train", "at_half", "helps"), [(0.84, 0.75, True), (0.84, 0.8, None), (0.8, 0.8, False)]
)
def test_more_data_helps_a_fine_model_while_its_curve_climbs(train, at_half, helps):
    curve = LearningCurve(
        np.array([750, 1500, 3000]), np.array([0.9, 0.86, train]), np.array([0.6, at_half, 0.8])
    )
    assert diagnose(replace(HEALTHY, train=train, curve=curve)).more_data_helps is helps
