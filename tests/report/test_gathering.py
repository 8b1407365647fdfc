import argparse
import shlex
from dataclasses import replace

import numpy as np
import pytest
from finished import messages
from report.reading import Page, report_of, trial_and_report
from trials import COMPOSER, configure, parts_table, run_trial, saved

from thetalab.cli import fit as fit_cli
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.report.content.assembly import final_report
from thetalab.report.content.commands import fit_command
from thetalab.report.content.scores import savings_of, score_table, surprises
from thetalab.report.content.standings import standings_of
from thetalab.report.content.validation_curves import validation_curves
from thetalab.report.content.words import config_in_words, models_told_apart
from thetalab.report.plots.errors import calibration
from thetalab.selection import child_name, rank
from thetalab.training import OUT_OF_TIME, SearchOutcome, Trial, ingest
from thetalab.workflows.fit_options import SEARCH_OPTIONS

BLEND = "data=diabetes model=blend model.members=[{model:auto},{model:kernel_ridge}] evaluation.folds=3"


def results_of(*runs):
    return [
        run_trial(configure(f"data=diabetes evaluation.curve_points=0 {words}")).outcome for words in runs
    ]


@pytest.mark.parametrize(
    ("words", "name", "said"),
    [
        ("", "logistic", "logistic regression, λ = 1"),
        ("regularization=none scaling=none", "linear", "linear regression, unscaled, no penalty"),
        ("features=polynomial", "linear", "linear regression, polynomial features, degree 2, λ = 1"),
        (
            "model=network model.hidden=[8,4] scaling.soften=true regularization=l1 model.patience=3",
            "network",
            "neural network, 8 and 4 hidden units, patience 3, outliers pulled in, L1 penalty, λ = 1",
        ),
    ],
)
def test_settings_are_put_in_words(words, name, said):
    assert config_in_words(name, configure(words).record) == said


def test_a_search_names_only_the_settings_that_tell_its_trials_apart():
    bent = {"features": "piecewise", "features.knots": 8}
    models = [("logistic", bent | {"regularization.strength": each}) for each in (1, 3)]
    models += [("logistic", {"features": "plain", "regularization.strength": 1}), ("boosted_trees", bent)]
    assert models_told_apart(models) == [
        "logistic regression, piecewise-linear features, λ = 1",
        "logistic regression, piecewise-linear features, λ = 3",
        "logistic regression",
        "boosted trees",
    ]


def test_the_trials_of_a_search_differ_within_the_first_letters_of_their_names():
    results = results_of(*(f"features=piecewise regularization.strength={each}" for each in (0.3, 3)))
    assert [child_name(each, COMPOSER, [])[:12] for each in results] == ["linear λ=0.3", "linear λ=3 p"]
    assert child_name(results[0], COMPOSER, ["regularization.strength"]) == "0.3 (strength)"


@pytest.mark.slow
def test_a_validation_curve_holds_the_other_settings_at_the_picks():
    grid = [(width, strength) for width in (0.3, 3) for strength in (0.01, 1, 100)]
    results = results_of(
        *(f"model=kernel_ridge model.sigma_factor={w} regularization.strength={s}" for w, s in grid)
    )
    scores = {point: result.score for point, result in zip(grid, results, strict=True)}
    by_strength, by_width = validation_curves(rank(results, {}, chosen=results[1].config.identity))
    assert by_strength.val == [scores[0.3, strength] for strength in (0.01, 1, 100)]
    assert by_width.val == [scores[width, 1] for width in (0.3, 3)]


def test_only_the_pick_is_marked_and_the_best_is_offered_in_its_place():
    results = results_of("regularization.strength=10", "regularization.strength=1e5")
    chosen = standings_of(rank(results, {}, chosen=results[1].config.identity), 1)
    assert chosen.marks == [["best"], ["chosen"]]
    assert "number 1 (linear regression, λ = 10): --choose single" in chosen.alternatives[0]
    swept = standings_of(rank(results, {}), None)
    assert (swept.marks, swept.alternatives) == ([["best", "recommended"], []], [])


def test_a_log_target_is_named_even_where_another_setting_tells_the_models_apart():
    plain = {"scaling.soften": False, "training.log_target": False}
    logged = {"scaling.soften": True, "training.log_target": True}
    assert models_told_apart([("linear", plain), ("linear", logged)]) == [
        "linear regression",
        "linear regression, on the target's logarithm",
    ]


def test_a_models_own_loss_is_not_set_beside_another_loss_of_the_test_rows():
    (result,) = results_of("model.loss=poisson")
    table = score_table(result.train, {"test": result.val, "validation": result.val})
    by_name = {name: cells for name, *cells in table.rows}
    assert by_name["cost"][-1] == "–"
    assert by_name["rmse"][-1] == by_name["rmse"][-2]


@pytest.mark.slow
def test_a_blend_shows_its_weights_and_whose_curves_it_has():
    trial, report = trial_and_report(configure(BLEND))
    heaviest, weight = report.model.shares[0]
    assert weight == pytest.approx(max(member.weight for member in trial.outcome.members))
    assert sum(f"one member alone, {heaviest}" in text for text in Page(report).texts) >= 1


@pytest.mark.slow
def test_a_final_blend_with_other_weights_still_names_the_member_that_the_evidence_is_of():
    config = configure(BLEND)
    trial, report = trial_and_report(config)
    judged, heaviest = trial.outcome, report.model.shares[0][0]
    search = SearchOutcome(config.record, judged.val, judged.val.predictions, judged.members)
    swapped = [replace(each, weight=1 - each.weight) for each in judged.members]
    final = Trial(replace(judged, members=swapped, search=search), trial.predictor)
    report = final_report(COMPOSER, final, report.verdict, ingest(config, COMPOSER.project))
    assert report.model.shares[0][0] != heaviest
    assert f"Training of one member, {heaviest}," in " ".join(report.procedure)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "said", "is_warning"),
    [
        ("", "refitted on all 240 rows", False),
        (OUT_OF_TIME, "as it was tested", False),
        ("Odd.", "Odd.", True),
    ],
)
def test_after_a_fit_the_page_is_about_the_final_model(problem, said, is_warning, tmp_path):
    config = configure("", saved(parts_table("binary"), tmp_path), ["sold"])
    trial, report = trial_and_report(config)
    explanation = replace(trial.predictor.explanation, rows=12345)
    predictor = replace(trial.predictor, thresholds=np.array([0.123]), explanation=explanation)
    result = trial.outcome
    result = replace(
        result, search=SearchOutcome(config.record, result.val, result.val.predictions, [], problem)
    )
    report = final_report(
        COMPOSER, Trial(result, predictor), report.verdict, ingest(config, COMPOSER.project)
    )
    assert (report.thresholds["yes"], report.explanation) == (0.123, explanation)
    assert "from a probability of 0.123" in report.model.rule
    assert said in " ".join(report.warnings if is_warning else report.model.notes)
    assert bool(report.warnings) == is_warning


def test_the_fit_command_gives_the_same_request_again():
    parser = argparse.ArgumentParser()
    fit_cli.add_arguments(parser)
    typed = (
        "'my table.csv' --target a --target 'b $c' --missing=-200 --kind 'x=y=text' --keep-case -o out "
        "--cost-fn 0.125 --models linear,network --seed 3 --time-column day --choose single "
        "--skip-rows 0 --set features.text=never --group shop --cost-fp 20"
    )
    args = vars(parser.parse_args(shlex.split(typed)))
    command = fit_command(args, {name: args[name] for name in SEARCH_OPTIONS})
    assert vars(parser.parse_args(shlex.split(command)[2:])) == args


def test_savings_count_each_mistake_at_its_cost_and_weight():
    Y, flags = np.array([[1.0, 1, 0, 0, 0]]).T, np.array([[1.0, 0, 1, 0, 0]]).T
    answers = Predictions("binary", np.arange(5), Y, flags, flags, weights=np.array([1.0, 1, 2, 3, 1]))
    said = savings_of(configure("evaluation.cost_fp=20 evaluation.cost_fn=180").record.costs, answers)
    assert "cost 220: 100 more than flagging everyone (120), and 140 less than flagging no one (360)" in said
    assert not savings_of(configure().record.costs, answers)


@pytest.mark.parametrize("overstated", [1, 2])
def test_the_calibration_curve_shows_whether_probabilities_come_true(overstated):
    random = np.random.default_rng(0)
    said = random.beta(0.5, 5, (100_000, 1))
    Y = 1.0 * (random.random(said.shape) < said / overstated)
    answers = Predictions("binary", np.arange(len(Y)), Y, said, Y)
    bins = calibration(answers).series[0]
    assert bins.x.max() > 0.4
    assert bins.y == pytest.approx(bins.x / overstated, abs=0.02)


@pytest.mark.parametrize(("tested", "warns"), [(0.747, False), (0.6, True), (0.9, False)])
def test_a_test_score_warns_only_if_it_is_materially_worse(tested, warns):
    val, test = (Scorecard(None, {"f1": each}, (each - 1e-4, each + 1e-4), 0.3) for each in (0.748, tested))
    assert bool(surprises("f1", val, test)) == warns


@pytest.mark.slow
def test_an_unfinished_fit_warns_but_mini_batches_that_ran_their_epochs_do_not():
    trial, level = trial_and_report(
        configure("data=diabetes optimizer=sgd optimizer.tol=0 optimizer.max_iter=60")
    )
    assert trial.outcome.evidence.status == "out_of_iterations"
    assert "converged" not in " ".join([*level.warnings, *level.data_notes])
    slow = "data=diabetes optimizer=gradient_descent optimizer.learning_rate=0.001 optimizer.max_iter=5"
    assert "not converged" in report_of(configure(slow)).warnings[0]


@pytest.mark.parametrize(("text", "is_offered"), [("never", True), ("always", False)])
def test_exporting_is_a_next_step_unless_it_would_be_refused(text, is_offered, tmp_path):
    path = saved(messages(np.random.default_rng(0), 120), tmp_path)
    report = report_of(configure(f"features.text={text} evaluation.curve_points=0", path, "y"))
    assert ("thetalab export 01234567 -o model.onnx" in Page(report).texts) is is_offered
