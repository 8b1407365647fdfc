"""Verdicts on the product's own trials, of tables whose condition is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation.conditions import CASES, STRENGTH, TASKS, judged, line, parabola, results_of, table_of
from outside import ROOT
from sklearn.metrics import log_loss, root_mean_squared_error
from trials import configure, run_trial

from thetalab.diagnostics.cost_history import diagnose_training
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.evaluation.costs import row_costs
from thetalab.models.fitting import Evidence
from thetalab.selection import review_all
from thetalab.selection.review import review
from thetalab.training import load_outcome, save_outcome

ORDER = ["high_variance", "fine", "high_bias"]


def table(signal, task, rows=400, columns=3, noise=0.5, seed=0):
    return table_of(signal, task, rows, columns, noise, np.random.default_rng(seed))


def said(diagnosis):
    return " ".join(diagnosis.reasons)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_case_gets_the_right_verdict_alone_and_in_a_sweep(name):
    found = [judged(name, task, seed, advice=False) for task in TASKS for seed in range(4)]
    assert np.mean([each.alone == CASES[name].truth for each in found]) >= 0.9
    assert np.mean([each.in_sweep == CASES[name].truth for each in found]) >= 0.9


def test_a_sweep_whose_runs_all_miss_the_parabola_underfits_even_when_read_from_a_file(tmp_path):
    results = results_of(table(parabola, "regression"), STRENGTH + "0.1", STRENGTH + "10")
    save_outcome(results[0], tmp_path)
    assert [each.verdict for each in review_all([load_outcome(tmp_path), results[1]])] == ["high_bias"] * 2


def test_the_reference_does_not_see_a_column_that_the_run_leaves_out():
    leaky = table(line, "regression").assign(copy=lambda frame: frame.y)
    (result,) = results_of(leaky, "features.drop=[copy]")
    assert review(result).verdict == "fine"


def test_the_reference_of_a_large_table_is_a_sample_and_still_sees_the_parabola():
    (result,) = results_of(table(parabola, "binary", rows=15_000), "evaluation.curve_points=0")
    assert len(result.quick_fit.rows) < len(result.val.predictions.rows)
    assert review(result).verdict == "high_bias"


@pytest.mark.slow
@pytest.mark.parametrize(("strength", "verdict"), [(1, "fine"), (1e4, "high_bias")])
def test_no_threshold_setting_changes_the_verdict(strength, verdict):
    rules = ["", "threshold=0.1", "threshold=0.95", "min_recall=0.99", "cost_fp=20 evaluation.cost_fn=180"]
    runs = [f"data.positive=b {STRENGTH}{strength} {rule and 'evaluation.' + rule}" for rule in rules]
    results = results_of(table(line, "binary"), *runs)
    assert {each.verdict for each in (*map(review, results), *review_all(results))} == {verdict}


@pytest.mark.slow
@pytest.mark.parametrize("data", ["breast_cancer", "wine", "diabetes features=polynomial"])
def test_verdicts_go_from_overfitting_to_underfitting_as_the_penalty_grows(data):
    words = f"data={data} evaluation.curve_points=0 {STRENGTH}"
    results = [run_trial(configure(f"{words}{10.0**power}")).outcome for power in range(-3, 6)]
    for diagnoses in (review_all(results), map(review, results)):
        places = [ORDER.index(each.verdict) for each in diagnoses]
        assert places == sorted(places)
        assert {1, 2} <= set(places)


def test_three_positives_are_too_few_to_judge_and_more_would_help():
    found = review(run_trial(configure("", ROOT / "tests/faults/three_positives.csv", "fraud")).outcome)
    assert (found.verdict, found.more_data_helps) == ("too_few_rows", True)
    assert "positive" in said(found)


def test_one_rare_class_among_several_does_not_prevent_a_verdict():
    rows = table(line, "multiclass")
    rows.loc[:5, "y"] = "rare"
    assert review(*results_of(rows, "")).verdict == "fine"


def test_a_close_fit_to_the_training_rows_is_no_fault_when_nothing_does_better():
    rows = table(lambda X: np.sin(2 * X.prod(axis=1)), "regression", rows=600, noise=0.05)
    (result,) = results_of(rows, f"model=kernel_ridge model.sigma=0.7 {STRENGTH}0.003")
    assert result.train["rmse"] < 0.3 * result.val_error
    assert review(result).verdict == "fine"
    assert "does no harm" in said(review(result))


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_an_all_but_exact_fit_is_fine(task):
    assert review(*results_of(table(line, task, noise=0), "")).verdict == "fine"


@pytest.mark.parametrize(
    ("signal", "target", "verdict"), [(parabola, 5, "fine"), (line, 0.1, "high_bias"), (line, 5, "fine")]
)
def test_a_target_that_is_met_is_enough_and_one_that_is_missed_is_a_fault(signal, target, verdict):
    found = review(*results_of(table(signal, "regression"), f"evaluation.target_score={target}"))
    assert found.verdict == verdict
    assert "your target" in said(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "columns", "at_half", "helps"),
    [
        ("", 3, 1.3, True),
        ("", 3, 1.0, False),
        ("", 3, 0.9, False),
        (STRENGTH + "1e-3", 150, 1.3, True),
        (STRENGTH + "1e-3", 150, 0.9, None),
    ],
)
def test_the_word_on_more_rows_follows_the_learning_curve(words, columns, at_half, helps):
    (result,) = results_of(table(line, "regression", columns=columns), f"{words} evaluation.curve_points=0")
    curve = LearningCurve(np.array([120, 240]), np.zeros(2), result.val_error * np.array([at_half, 1]))
    assert review(replace(result, curves={"rmse": curve})).more_data_helps is helps


def with_curve(result, at_half, at_all):
    curve = LearningCurve(np.array([120, 240]), np.zeros(2), np.array([at_half, at_all]))
    return review(replace(result, curves={"rmse": curve}))


def test_the_learning_curve_claims_no_gain_of_everything_and_no_change_of_next_to_nothing():
    (result,) = results_of(table(line, "regression"), "evaluation.curve_points=0")
    assert "lowered the RMSE on unseen rows by 20%" in said(with_curve(result, 1.25, 1))
    assert "lowered the RMSE on unseen rows by 99.8%" in said(with_curve(result, 500, 1))
    for costs in ((1e-3, 1e-9), (1e-9, 1e-3)):
        found = with_curve(result, *costs)
        assert "Going from" not in said(found)
        assert not found.more_data_helps


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("training.bagging=true", "one fold's model"),
        ("model=blend model.members=[{model:linear},{model:kernel_ridge}]", "one member of the blend"),
    ],
)
def test_a_learning_curve_of_one_fit_is_not_passed_off_as_the_whole_models(words, part):
    (result,) = results_of(table(line, "regression", rows=200), f"evaluation.folds=2 {words}")
    assert f"the RMSE of {part} on unseen rows" in said(review(result))


def test_cross_validation_is_named_and_its_rows_are_not_counted_twice():
    reasons = said(review(*results_of(table(line, "regression", rows=1000), "evaluation.folds=4")))
    assert "4-fold cross-validation" in reasons
    assert " 600 " not in reasons
    assert " 800 " not in reasons


def test_rows_of_no_weight_and_several_labels_are_judged_too():
    rows = table(parabola, "regression", rows=1500)
    labels = pd.DataFrame({"y": rows.y > 1, "z": rows.x1 > 0, "w": rows.index % 3}).astype(int)
    (result,) = results_of(rows.assign(**labels), "data.target=[y,z] data.weight=w")
    assert review(result).verdict == "high_bias"


def test_the_rows_costs_average_to_the_log_loss_or_rmse():
    random = np.random.default_rng(0)
    Y, outputs, weights = random.integers(2, size=(50, 2)), random.random((50, 2)), random.random(50)
    for task, wide, truth in (("regression", 2, root_mean_squared_error), ("binary", 1, log_loss)):
        pair = Y[:, :wide], outputs[:, :wide]
        found = np.average(row_costs(task, *pair, weights), weights=weights)
        assert found == pytest.approx(truth(*pair, sample_weight=weights))


@pytest.mark.slow
def test_an_unfinished_fit_that_has_memorised_its_rows_is_overfit():
    (result,) = results_of(table(line, "binary", rows=200, columns=90), STRENGTH + "1e-3")
    assert (
        review(replace(result, evidence=replace(result.evidence, status="stalled"))).verdict
        == "high_variance"
    )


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
        (0.2, 20, None),
        (10, 20, "oscillating"),
    ],
)
def test_the_cost_history_tells_slow_from_overshooting(learning_rate, batch, verdict):
    costs = descent(learning_rate, 60, batch)
    found = diagnose_training(Evidence("out_of_iterations", "sgd", 60, costs, stochastic=batch < 400))
    assert (found and found.verdict) == verdict


@pytest.mark.parametrize("costs", [[], [0.7, 50.0, np.inf], [0.7, np.nan]])
def test_a_diverged_fit_needs_no_scores(costs):
    found = diagnose_training(Evidence("diverged", "sgd", len(costs), np.array(costs)))
    assert found.verdict == "diverged"
    assert "nan" not in said(found)
