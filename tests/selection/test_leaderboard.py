import pytest
from outside import ROOT
from trials import configure, run_trial

from thetalab.report.content.validation_curves import validation_curves
from thetalab.selection import rank
from thetalab.training import load_outcome


def results_of(*runs):
    return [run_trial(configure(f"evaluation.curve_points=0 {words}")).outcome for words in runs]


@pytest.mark.slow
def test_ties_are_marked_and_the_simplest_of_them_is_recommended():
    runs = [f"data=diabetes regularization.strength={strength}" for strength in (1, 10, 1e5)]
    board = rank(results_of(*runs, "data=diabetes model=kernel_ridge model.sigma_factor=3"), {})
    scores = [standing.result.score for standing in board.standings]
    assert scores == sorted(scores)
    assert [standing.tied for standing in board.standings] == [True, True, True, False]
    assert board.pick.settings == {"model": "linear", "regularization.strength": 10}
    assert board.standings[-1].diagnosis.verdict == "high_bias"


@pytest.mark.slow
def test_another_metric_gives_another_order():
    results = results_of("evaluation.threshold=0.01", "evaluation.threshold=0.99")
    assert rank(results, {}, "recall").best.result is results[0]
    assert rank(results, {}, "precision").best.result is results[1]


@pytest.mark.slow
def test_only_runs_on_the_same_rows_are_comparable():
    usual, *others = results_of("", "model=svm_linear scaling=max", "split.seed=1", "evaluation.folds=3")
    assert [other.comparable == usual.comparable for other in others] == [True, False, False]


@pytest.mark.slow
def test_the_validation_curve_follows_the_swept_setting():
    results = results_of(*(f"data=diabetes regularization.strength={value}" for value in (1, 100, 1000)))
    (curve,) = validation_curves(rank(results, {}))
    assert (curve.setting, curve.values) == ("regularization.strength", [1, 100, 1000])
    assert curve.val == [result.score for result in results]
    assert curve.train == sorted(curve.train)


def test_a_run_stored_in_format_1_is_read_whole_and_ranked():
    stored = load_outcome(ROOT / "tests/stored/run")
    (new,) = results_of("data=iris")
    assert (stored.model_name, stored.metric, stored.complexity) == (
        new.model_name,
        new.metric,
        new.complexity,
    )
    assert stored.val.predictions.score("log_loss") == stored.val.scores["log_loss"]
    assert rank([stored], {}).pick.diagnosis.verdict == "fine"
