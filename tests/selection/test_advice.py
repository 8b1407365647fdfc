"""Does the advice help, and does it leave out what has been tried and lost?"""

import numpy as np
import pytest
from evaluation.conditions import CASES, DESCENT, STRENGTH, TASKS, judged, line, parabola, table_of
from trials import COMPOSER, configure, run_trial, saved

from thetalab.models.families import find_family
from thetalab.selection.advice import remedies
from thetalab.selection.review import review, review_all


@pytest.fixture
def advised(tmp_path):
    """The configs that are advised for the first of some runs on a table."""

    def advised(signal, *runs, columns=3):
        path = saved(table_of(signal, "regression", 300, columns, 0.3, np.random.default_rng(0)), tmp_path)
        results = [run_trial(configure(words, path, "y")).outcome for words in runs]
        return [config for _, config in remedies(results[0], review_all(results)[0], COMPOSER)]

    return advised


@pytest.mark.slow
def test_every_fault_gets_a_first_remedy_that_mostly_lowers_the_cost():
    faults = [name for name, case in CASES.items() if case.truth not in ("fine", "no_signal")]
    assert np.mean([judged(name, task, 0).advice_helps for name in faults for task in TASKS]) >= 0.8


def test_the_advice_for_divergence_converges():
    failure = run_trial(configure(f"data=diabetes {DESCENT}5")).outcome
    diagnosis = review(failure)
    assert diagnosis.verdict == "diverged"
    found = remedies(failure, diagnosis, COMPOSER)
    assert found
    for _, config in found:
        assert run_trial(config).outcome.val.scores["r2"] > 0.3


def test_a_fine_run_gets_no_advice(advised):
    assert advised(line, "") == []


def test_a_change_that_has_lost_is_not_advised_and_one_that_has_won_is(advised):
    assert advised(parabola, "")[0].features.name == "polynomial"
    assert advised(parabola, "", "features=polynomial")[0].features.name == "polynomial"
    after_a_loss = advised(parabola, "", f"features=polynomial {STRENGTH}1e6", "features=piecewise")
    assert after_a_loss
    assert all(config.features.name != "polynomial" for config in after_a_loss)


def test_a_penalty_that_overshot_does_not_rule_out_a_milder_one(advised):
    first, *_ = advised(line, STRENGTH + "1e-3", STRENGTH + "1e6", columns=120)
    assert 1e-3 < first.regularization.strength < 1e6


def test_an_underfit_model_is_sent_to_more_flexible_families_only(advised):
    found = advised(parabola, "model=kernel_ridge model.sigma=100")
    assert found[0].model.sigma < 100
    assert (
        min(find_family(config.model.name).flexibility for config in found)
        == found[0].family("regression").flexibility
    )
