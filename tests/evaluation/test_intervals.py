import numpy as np
import pytest
from evaluation.problems import ONE_OF_EACH, labelled, multiclass, predicted, regression
from evaluation.simulations import coverage
from scipy import stats

from thetalab.evaluation.confidence_intervals import interval

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.slow
@pytest.mark.parametrize("rows", [30, 114])
@pytest.mark.parametrize(
    ("metric", "problem"),
    [("f1", labelled(1.5)), ("f1", labelled(4.2)), ("f1", multiclass(2, 5)), ("rmse", regression(5))],
    ids=["weak", "almost no errors", "macro", "heavy tails"],
)
def test_intervals_cover_the_true_score(metric, problem, rows):
    repeats = 300
    covered, _ = coverage(metric, problem, rows, repeats)
    assert covered >= 0.95 - 2 * np.sqrt(0.95 * 0.05 / repeats)


@pytest.mark.parametrize(("right", "rows"), [(30, 30), (112, 114), (80, 114), (45_000, 50_000)])
def test_accuracy_gets_about_the_exact_binomial_interval(right, rows):
    Y, decisions = np.ones((rows, 1)), (np.arange(rows)[:, None] < right).astype(float)
    exact = stats.binomtest(right, rows).proportion_ci()
    found = interval("accuracy", predicted("binary", Y, decisions, decisions))
    assert found == pytest.approx(exact, abs=0.25 * (exact.high - exact.low))


def test_rmse_gets_the_chi_squared_interval_with_room_above_for_a_heavier_tail():
    Y, outputs = regression().draw(np.random.default_rng(0), 400)
    low, high = np.sqrt(np.square(Y - outputs).sum() / stats.chi2.ppf([0.975, 0.025], 400))
    found = interval("rmse", predicted("regression", Y, outputs, outputs))
    assert found[0] == pytest.approx(low, abs=0.2 * (high - low))
    assert high < found[1] < high + (high - low)


@pytest.mark.parametrize("rows", [1, 2, 50])
@pytest.mark.parametrize("problem", ONE_OF_EACH, ids=lambda problem: problem.task)
def test_every_defined_score_lies_in_its_interval(problem, rows):
    answers = problem.predictions(np.random.default_rng(0), rows)
    for metric, value in predicted(problem.task, *answers).scores().items():
        low, high = interval(metric, predicted(problem.task, *answers))
        assert low <= value <= high, metric
        assert low < high, metric


def test_a_flawless_classifier_keeps_a_width_in_every_metric():
    Y = np.tile([[0.0], [1.0]], (15, 1))
    for metric in predicted("binary", Y, Y, Y).scores():
        low, high = interval(metric, predicted("binary", Y, Y, Y))
        assert high - low > 0.05, metric


def test_rows_that_go_wrong_together_need_their_groups():
    assert coverage("f1", labelled(2), 30, 60, copies=10)[0] < 0.7
    assert coverage("f1", labelled(2), 30, 60, copies=10, grouped=True)[0] >= 0.9


def test_groups_of_independent_rows_cost_little_width():
    answers = labelled(2).predictions(np.random.default_rng(0), 2000)
    by_group = np.ptp(interval("f1", predicted("binary", *answers, groups=np.arange(2000) // 40)))
    assert by_group == pytest.approx(np.ptp(interval("f1", predicted("binary", *answers))), rel=0.3)
