import numpy as np
import pytest
from evaluation.problems import ONE_OF_EACH, labelled, predicted, regression, runs_of
from evaluation.simulations import false_alarms_and_power, sweep
from scipy import stats

from thetalab.base.errors import UserError
from thetalab.evaluation.comparison import Comparison, compare, recommend

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "task", "worse_by", "stated_power"),
    [("f1", "binary", 2, 0.718), ("rmse", "regression", 1.5, 0.988)],
)
def test_fifty_equal_runs_tie_and_a_worse_one_does_not(metric, task, worse_by, stated_power):
    """The effects and powers are those of simulations.md, less two standard errors of so few repeats."""
    repeats = 80
    false_alarms, power = false_alarms_and_power(metric, task, 114, repeats, worse_by=worse_by)
    assert false_alarms <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / repeats)
    assert power >= stated_power - 2 * np.sqrt(stated_power * (1 - stated_power) / repeats)


@pytest.mark.parametrize("problem", ONE_OF_EACH, ids=lambda problem: problem.task)
def test_in_every_metric_identical_runs_tie_and_a_shuffled_one_does_not(problem):
    Y, outputs, decisions = problem.predictions(np.random.default_rng(0), 300)
    runs = [outputs[::-1], outputs, outputs], [decisions[::-1], decisions, decisions]
    for metric, value in predicted(problem.task, Y, outputs, decisions).scores().items():
        found = compare(metric, runs_of(problem.task, Y, *runs))
        assert (found.best, found.scores[1], found.tied.tolist()) == (1, value, [False, True, True]), metric


@pytest.mark.parametrize(("rows_lost", "tied"), [(1, True), (2, True), (5, True), (12, False)])
def test_a_few_rows_do_not_make_a_run_worse(rows_lost, tied):
    Y = (np.arange(200)[:, None] < 12).astype(float)
    weaker = Y * (np.arange(200)[:, None] >= rows_lost)
    assert compare("f1", runs_of("binary", Y, [Y, weaker], [Y, weaker])).tied[1] == tied


def test_a_loss_within_one_group_is_one_piece_of_evidence():
    Y = np.ones((200, 1))
    runs = [Y, Y * (np.arange(200)[:, None] >= 20)]
    assert not compare("accuracy", runs_of("binary", Y, runs, runs)).tied[1]
    assert compare("accuracy", runs_of("binary", Y, runs, runs, groups=np.arange(200) // 20)).tied[1]


def test_rounding_does_not_separate_two_runs():
    Y, outputs = regression().draw(np.random.default_rng(0), 500)
    runs = [outputs, outputs + 1e-7 * (outputs - Y)]
    assert compare("rmse", runs_of("regression", Y, runs, runs)).tied.all()


def test_near_twins_of_a_run_do_not_shield_a_worse_one():
    Y, (good, worse), _ = sweep(np.random.default_rng(0), "regression", 300, [1, 1.25])
    rng = np.random.default_rng(1)
    runs = [worse, *(good + 1e-9 * rng.normal(size=good.shape) for _ in range(200))]
    assert compare("rmse", runs_of("regression", Y, runs, runs)).tied.tolist() == [False] + [True] * 200


def test_a_hopeless_run_is_worse_even_on_few_rows_among_many_runs():
    runs = sweep(np.random.default_rng(0), "regression", 30, [1] * 50 + [10])
    assert not compare("rmse", runs_of("regression", *runs)).tied[50]


def test_one_wild_answer_is_no_tie():
    Y, runs, _ = sweep(np.random.default_rng(0), "regression", 20, [1] * 7)
    runs[0][0] = 500
    assert compare("rmse", runs_of("regression", Y, runs, runs)).tied.tolist() == [False] + [True] * 6


def test_the_standard_error_is_that_of_a_mean():
    Y, outputs = regression().draw(np.random.default_rng(0), 5000)
    found = compare("mae", runs_of("regression", Y, [outputs], [outputs]))
    assert found.standard_error == pytest.approx(stats.sem(np.abs(Y - outputs).ravel()), rel=0.1)


def test_a_run_without_a_score_is_never_tied():
    Y, outputs = regression().draw(np.random.default_rng(0), 20)
    runs = [outputs * np.nan, outputs]
    assert compare("rmse", runs_of("regression", Y, runs, runs)).tied.tolist() == [False, True]
    with pytest.raises(UserError, match="another metric"):
        compare("rmse", runs_of("regression", Y, runs[:1], runs[:1]))


def test_the_simplest_tied_run_within_a_standard_error_is_recommended():
    found = Comparison(
        scores=np.array([0.90, 0.885, 0.89, 0.85, 0.895]),
        best=0,
        tied=np.array([True, True, True, True, False]),
        standard_error=0.02,
    )
    assert recommend(found, [(2, 0), (1, 5), (1, 5), (0, 0), (0, 0)]) == 2


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_a_few_wild_errors_do_not_shield_a_far_worse_run(metric):
    Y, runs, _ = sweep(np.random.default_rng(0), "regression", 1000, [1] * 5)
    runs[0][0] += 600 if metric == "mae" else 30
    found = compare(metric, runs_of("regression", Y, runs, runs))
    assert found.tied.tolist() == [False] + [True] * 4


def test_a_few_sure_mistakes_do_not_shield_a_far_worse_log_loss():
    Y, outputs, decisions = labelled(3).predictions(np.random.default_rng(0), 300)
    reckless = np.vstack([1 - Y[:2], outputs[2:] + 1e-3 * (0.5 - outputs[2:])])
    found = compare("log_loss", runs_of("binary", Y, [outputs, reckless], [decisions] * 2))
    assert found.scores[1] > 2 * found.scores[0]
    assert found.tied.tolist() == [True, False]


@pytest.mark.parametrize("seed", range(8))
def test_with_heavy_tails_ties_are_the_leading_runs_and_none_is_far_worse(seed):
    rng = np.random.default_rng(seed)
    Y, shared = np.zeros((600, 1)), rng.standard_t(3, (600, 1))
    runs = [shared * rng.uniform(1, 1.1) + rng.standard_t(1.5, Y.shape) / 20 for _ in range(15)]
    found = compare("rmse", runs_of("regression", Y, runs, runs))
    assert found.scores[found.tied].max() < found.scores[~found.tied].min(initial=np.inf)
    assert found.scores[found.tied].max() < 1.2 * found.scores.min()


def test_a_slightly_worse_twin_of_the_best_does_not_end_the_ties():
    Y, (first, second), _ = sweep(np.random.default_rng(0), "regression", 500, [1, 1])
    errors = [(run - Y) / np.sqrt(np.mean((run - Y) ** 2)) for run in (first, second)]
    runs = [Y + errors[0], Y + 1.005 * errors[0], Y + 1.02 * errors[1], Y + 1.08 * errors[0]]
    assert compare("rmse", runs_of("regression", Y, runs, runs)).tied.tolist() == [True, True, True, False]
