"""Putting a run's report together: the trial, then whichever of a leaderboard, a test and a refit it has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.config.commands import params_of, run_command
from thetalab.config.composition import Composer
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.decisions import confusion
from thetalab.evaluation.options import cost_metric
from thetalab.evaluation.scorecard import Scorecard
from thetalab.predictor import MODEL_FILE, Predictor
from thetalab.report.content.commands import next_steps
from thetalab.report.content.mistakes import worst_mistakes
from thetalab.report.content.model_card import coefficients_table, members_table, model_card
from thetalab.report.content.parts import Report
from thetalab.report.content.procedure import SEALED, curves_caveat, procedure_of, training_remarks
from thetalab.report.content.scores import by_output, meaning, savings_of, surprises
from thetalab.report.content.standings import STANDINGS_SHOWN, standings_of
from thetalab.report.content.validation_curves import validation_curves
from thetalab.report.content.words import task_in_words, title_of
from thetalab.report.plots.errors import confusion_map, decision_charts, residual_charts
from thetalab.report.plots.model import cost_surface, effect_chart, whole_model
from thetalab.report.plots.training import cost_by_iteration, learning_curve
from thetalab.selection import Leaderboard, advise, run_name
from thetalab.training import OUT_OF_TIME, Failure, Outcome, Result, Trial


def trial_report(composer: Composer, trial: Trial, diagnosis: Diagnosis, dataset: Dataset | None) -> Report:
    """Without the data set, the parts that need its rows are left out."""
    outcome, config = trial.outcome, trial.outcome.config
    retrain = "To train and score this very config, whatever params.yaml comes to hold"
    report = Report(
        title=run_name(outcome, composer),
        verdict=diagnosis,
        advice=advise(outcome, diagnosis, composer),
        reproduction=[(retrain, run_command(config, composer))],
        settings=params_of(config) | {f"{name} hash": value for name, value in config.hashes.items()},
    )
    if isinstance(outcome, Failure):
        costs = outcome.evidence.cost_history if outcome.evidence else np.empty(0)
        curves = list(cost_by_iteration(costs, verdict=diagnosis.verdict))
        return replace(report, warnings=[outcome.message], charts={"training": curves})
    report = _with_result(report, outcome)
    return _with_predictor(report, outcome, trial.predictor, dataset) if trial.predictor else report


def with_notes(report: Report, notes: Sequence[str]) -> Report:
    return replace(report, data_notes=[*report.data_notes, *notes])


def with_next_steps(report: Report, outcome: Outcome, run_id: str | None, model: str | None = None) -> Report:
    """`model` is the path of the model's file, where the user has one."""
    if isinstance(outcome, Failure):
        return report
    return replace(report, next_steps=next_steps(outcome.target, model, run_id))


def with_leaderboard(report: Report, board: Leaderboard, failures: Sequence[tuple[str, str]]) -> Report:
    report = replace(
        with_next_steps(report, board.pick.result, board.pick.run_id),
        standings=standings_of(board, STANDINGS_SHOWN, failures),
        validation_curves=validation_curves(board),
    )
    if len(board.standings) == 1 or not report.model:
        return report
    place = f"It is the {board.pick_name} run, ranked {board.pick.rank} of {len(board.standings):,}."
    luck = "Being picked from many flatters a validation score a little, which only test rows can correct."
    model = replace(report.model, notes=[place, *report.model.notes])
    return replace(report, model=model, procedure=[*report.procedure, luck])


def with_test(report: Report, result: Result, test: Scorecard, notes: Sequence[str]) -> Report:
    return replace(
        report,
        cards={"test": test, "validation": result.val},
        meaning=meaning(result.target, test),
        procedure=[*(note for note in report.procedure if note != SEALED), *notes],
        warnings=[*report.warnings, *surprises(result.metric, result.val, test)],
    )


def final_report(
    composer: Composer,
    final: Trial,
    diagnosis: Diagnosis,
    dataset: Dataset,
    notes: Sequence[str] = (),
    test_note: str = "",
    fit_command: str | None = None,
) -> Report:
    """Of a search's final model. `fit_command` is what the user typed, if it was a `fit`."""
    result = final.outcome
    assert isinstance(result, Result)
    assert result.search
    search, report = result.search, with_notes(trial_report(composer, final, diagnosis, dataset), notes)
    assert report.model
    if search.problem:
        held = f"{search.problem} {MODEL_FILE} holds the model as it was tested."
    else:
        held = (
            f"{MODEL_FILE} holds it refitted on all {len(dataset.Y):,} rows. The weights, drivers and any "
            "threshold shown are that final model's. The scores are from before the refit."
        )
    # Running out of time leaves a sound model. A refit that goes wrong casts doubt on the test rows.
    doubts = [held] if search.problem not in ("", OUT_OF_TIME) else []
    steps = {
        f"To search again and write {MODEL_FILE}": fit_command,
        "To make this very model again": run_command(search.config, composer),
    }
    report = replace(
        report,
        model=replace(report.model, notes=[*report.model.notes, *([] if doubts else [held])]),
        warnings=[*report.warnings, *doubts],
        reproduction=[(why, command) for why, command in steps.items() if command],
    )
    return with_test(report, result, search.test, [test_note] if test_note else [])


def _with_result(report: Report, result: Result) -> Report:
    target, found, caveat = result.target, result.val.predictions, curves_caveat(result)
    alarms, remarks = training_remarks(result, report.verdict)
    curves = list(cost_by_iteration(result.evidence.cost_history, caveat, report.verdict.verdict))
    # The verdict goes by log loss or RMSE, which a run from an earlier release may have no curve of.
    metric = cost_metric(target.task) if cost_metric(target.task) in result.curves else result.metric
    if metric in result.curves:
        curves.append(learning_curve(result.curves[metric], metric, caveat))
    matrix = None if target.task == "regression" else confusion(target.task, found.Y, found.decisions)
    errors = residual_charts(target.labels, found) if matrix is None else confusion_map(matrix)
    return replace(
        report,
        title=title_of(target, result.config),
        subtitle=task_in_words(target),
        metric=result.metric,
        classes=() if matrix is None else target.classes or target.labels,
        warnings=[*result.leaks, *result.warnings, *alarms],
        cards={"validation": result.val},
        train=result.train,
        meaning=meaning(target, result.val),
        by_output=by_output(target, found),
        confusion=matrix,
        members=members_table(result),
        charts={"errors": list(errors), "training": curves},
        procedure=procedure_of(result),
        data_notes=[*result.notes, *remarks],
    )


def _with_predictor(report: Report, result: Result, predictor: Predictor, dataset: Dataset | None) -> Report:
    target, costs = predictor.target, result.config.costs
    unseen = result.search.out_of_fold if result.search else result.val.predictions
    chosen = None if target.task == "multiclass" else predictor.thresholds
    thresholds = {} if chosen is None else dict(zip(target.labels, chosen, strict=True))
    effects = predictor.explanation.effects if predictor.explanation else []
    charts = {"effects": [effect_chart(each, effects, report.classes) for each in effects]}
    if report.classes:
        charts["decisions"] = list(decision_charts(unseen, thresholds, costs))
    if dataset:
        charts["model"] = [*whole_model(predictor, dataset), *cost_surface(result, predictor, dataset)]
    return replace(
        report,
        model=model_card(result, predictor),
        explanation=predictor.explanation,
        coefficients=coefficients_table(predictor),
        thresholds=thresholds,
        unseen_rows=len(unseen.Y),
        savings=savings_of(costs, unseen),
        mistakes=worst_mistakes(predictor, dataset, result.val.predictions) if dataset else None,
        charts={**report.charts, **charts},
    )
