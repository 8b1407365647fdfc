import pytest
from outside import outside
from trials import COMPOSER, configure, run_trial

from thetalab.config.commands import vary
from thetalab.selection import rank
from thetalab.selection.review import review
from thetalab.training import ingest, score_test_rows

LAMBDAS = [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]


@pytest.fixture(scope="module")
def trials():
    split = {f"{part}_path": str(outside(f"course/ex5_{part}.csv")) for part in ("val", "test")}

    def trial(words):
        words = f"split=given scaling.ddof=1 {words}"
        return run_trial(configure(words, outside("course/ex5_train.csv"), "outflow", split=split))

    degree_8 = "features=polynomial features.degree=8 regularization.strength="
    return {"line": trial("regularization=none")} | {value: trial(f"{degree_8}{value}") for value in LAMBDAS}


def test_the_line_underfits_degree_8_overfits_and_lambda_3_is_best(trials):
    board = rank([trial.outcome for trial in trials.values()], {})
    verdicts = {standing.result.config.identity: standing.diagnosis.verdict for standing in board.standings}
    assert verdicts[trials["line"].outcome.config.identity] == "high_bias"
    assert verdicts[trials[0].outcome.config.identity] == "high_variance"
    assert board.best.result is trials[3].outcome


def test_each_gets_the_courses_verdict_on_its_own_too(trials):
    found = [review(trials[name].outcome) for name in ("line", 0, 3)]
    assert [each.verdict for each in found] == ["high_bias", "high_variance", "fine"]
    assert all(each.thin_evidence for each in found)


def test_the_published_test_error(trials):
    dataset = ingest(vary(trials[3].outcome.config, {}, COMPOSER), COMPOSER.project)
    assert score_test_rows(trials[3].predictor, dataset, "rmse").scores["cost"] == pytest.approx(
        3.8599, abs=5e-5
    )
