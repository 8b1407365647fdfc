"""Does the advice help, and does it leave out what has been tried and lost?"""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from driving import call
from evaluation.conditions import CASES, DESCENT, STRENGTH, TASKS, judged, line, parabola, product, table_of
from trials import COMPOSER, configure, run_trial, saved

from thetalab.models import find_family
from thetalab.selection import review_all
from thetalab.selection.advice import remedies
from thetalab.selection.review import review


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


@pytest.mark.slow
def test_a_change_that_has_lost_is_not_advised_and_one_that_has_won_is(advised):
    assert advised(parabola, "")[0].features.name == "polynomial"
    assert advised(parabola, "", "features=polynomial")[0].features.name == "polynomial"
    after_a_loss = advised(parabola, "", f"features=polynomial {STRENGTH}1e6", "features=piecewise")
    assert after_a_loss
    assert all(config.features.name != "polynomial" for config in after_a_loss)


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_command_that_fit_advises_runs_and_does_far_better(tmp_path):
    saved(table_of(product, "regression", 400, 3, 0.3, np.random.default_rng(0)).drop(columns="x2"), tmp_path)
    said = call(tmp_path, "thetalab fit table.csv --target y --models linear --jobs 1").stdout
    advised = re.search(r"Next: .*\n +(thetalab run .*)", said)[1]
    scores = [
        float(re.search(r"Validation RMSE: ([\d.]+)", each)[1])
        for each in (said, call(tmp_path, *shlex.split(advised)).stdout)
    ]
    assert scores[1] < 0.7 * scores[0]


@pytest.mark.slow
def test_the_options_that_notes_name_work_with_the_commands_that_they_name(tmp_path):
    random = np.random.default_rng(0)
    patient = random.integers(30, size=400)
    y = np.arange(400) / 60 + random.normal(0, 2, 30)[patient] + random.normal(size=400)
    dates = pd.date_range("2024-01-01", periods=400)
    table = pd.DataFrame({"visit's date": dates, "patient, no": patient, "x": random.random(400), "y": y})
    saved(table.assign(**{"-copy of y": y}), tmp_path)
    run, fit = "thetalab run --data table.csv --target y", "thetalab fit table.csv --target y --models linear"

    def said(command, *options):
        done = call(tmp_path, command, *shlex.split(" ".join(options)))
        return " ".join((done.stdout + done.stderr).split())

    [drop] = set(re.findall(r"drop it with `(.*?)`", said(run)))
    notes = said(run, drop)
    assert "too good to be true" not in notes
    options = dict(re.findall(r"give fit `(.*?)`, or run `(.*?)`", notes))
    assert len(options) == 2
    for column, (for_fit, for_run) in zip(table, options.items(), strict=False):
        assert "give fit" not in said(run, drop, for_run)
        said(f"{fit} --jobs 1 --out result --set training.floor=null", drop, for_fit)
        assert json.loads((tmp_path / "result/summary.json").read_text())["config"]["split.column"] == column
