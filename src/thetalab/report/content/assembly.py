"""Putting a run's report together: the trial, then whichever of a leaderboard, a test and a refit it has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.errors import UserError
from thetalab.config.commands import params_of, run_command
from thetalab.config.composition import Composer
from thetalab.data.columns.values import ColumnValues
from thetalab.data.dataset import Dataset
from thetalab.data.names import find_name
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.groups import scores_by
from thetalab.evaluation.scorecard import Scorecard
from thetalab.evaluation.series import History
from thetalab.export.refusals import refuse_estimators, refuse_text
from thetalab.predictor import MODEL_FILE, Predictor
from thetalab.report.content.assessment import with_errors, with_groups, with_model
from thetalab.report.content.commands import next_steps
from thetalab.report.content.mistakes import worst_mistakes
from thetalab.report.content.model_card import members_table, model_card
from thetalab.report.content.parts import Finding, Report
from thetalab.report.content.procedure import SEALED, curves_caveat, procedure_of, training_remarks
from thetalab.report.content.scores import meaning, savings_of, surprises
from thetalab.report.content.series import against_rules
from thetalab.report.content.standings import STANDINGS_SHOWN, standings_of
from thetalab.report.content.validation_curves import validation_curves
from thetalab.report.content.words import task_in_words, title_of
from thetalab.report.plots.model import cost_surface, whole_model
from thetalab.report.plots.training import cost_by_iteration, learning_curve
from thetalab.resampling import TRAIN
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
        curves = list(cost_by_iteration(outcome.evidence)) if outcome.evidence else []
        return replace(report, warnings=[outcome.message], charts={"training": curves})
    report = _with_result(report, outcome)
    return _with_predictor(report, outcome, trial.predictor, dataset) if trial.predictor else report


def with_notes(report: Report, notes: Sequence[str]) -> Report:
    return replace(report, data_notes=[*report.data_notes, *notes])


def with_next_steps(report: Report, outcome: Outcome, run_id: str | None, model: str | None = None) -> Report:
    """`model` is the path of the model's file, where the user has one."""
    if isinstance(outcome, Failure):
        return report
    steps = next_steps(outcome.target, model, run_id, outcome.needs_trust, report.can_export)
    return replace(report, next_steps=steps)


def with_leaderboard(report: Report, board: Leaderboard, failures: Sequence[tuple[str, str]]) -> Report:
    report = replace(
        with_next_steps(report, board.pick.result, board.pick.run_id),
        standings=standings_of(board, STANDINGS_SHOWN, failures),
        validation_curves=validation_curves(board),
    )
    if len(board.standings) == 1 or not report.model:
        return report
    place = f"It is the {board.pick_name} run, ranked {board.pick.rank} of {len(board.standings):,}."
    luck = "The best of many runs has a slightly optimistic validation score. Only test rows correct that."
    model = replace(report.model, notes=[place, *report.model.notes])
    return replace(report, model=model, procedure=[*report.procedure, luck])


def with_test(report: Report, result: Result, test: Scorecard, notes: Sequence[str]) -> Report:
    return replace(
        report,
        cards={"test": test, "validation": result.val},
        meaning=meaning(result.target, test, result.metric),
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
            f"{MODEL_FILE} holds it refitted on all {len(dataset.Y):,} rows. The test and validation "
            "scores are from before that refit, and the weights, drivers and any threshold from after it."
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
    target, caveat = result.target, curves_caveat(result)
    alarms, remarks = training_remarks(result, report.verdict)
    curves = list(cost_by_iteration(result.evidence, caveat))
    # The verdict goes by log loss or RMSE, which a run from an earlier release may have no curve of.
    metric = result.cost_metric if result.cost_metric in result.curves else result.metric
    if metric in result.curves:
        curves.append(learning_curve(result.curves[metric], metric, caveat))
    report = replace(
        report,
        title=title_of(target, result.config),
        subtitle=task_in_words(target),
        metric=result.metric,
        warnings=[*result.leaks, *result.warnings, *alarms],
        cards={"validation": result.val},
        train=result.train,
        meaning=meaning(target, result.val, result.metric),
        members=members_table(result),
        charts={"training": curves},
        procedure=procedure_of(result),
        data_notes=[*result.notes, *remarks],
    )
    return with_errors(report, target, result.val.predictions)


def _can_export(predictor: Predictor) -> bool:
    try:
        refuse_estimators(predictor)
        refuse_text(predictor)
    except UserError:
        return False
    return True


def _with_predictor(report: Report, result: Result, predictor: Predictor, dataset: Dataset | None) -> Report:
    costs, refitted = result.config.costs, result.search and not result.search.problem
    held_out = result.search.out_of_fold if result.search else result.val.predictions
    rows = f"On the {len(held_out.Y):,} validation rows."
    if refitted:
        rows = (
            f"On {len(held_out.Y):,} rows that were held out in the final training, each predicted by a fit "
            "that had not learned from it."
        )
    report = replace(
        with_model(report, predictor, held_out, costs),
        model=model_card(result, predictor),
        can_export=_can_export(predictor),
        scored_on=rows,
        savings=savings_of(costs, held_out, "held-out row" if refitted else "validation row"),
    )
    if not dataset:
        return report
    drawn = [*whole_model(predictor, dataset), *cost_surface(result, predictor, dataset)]
    wanted = (result.search.config if result.search else result.config).get("evaluation.by", ())
    by = {
        name: scores_by(_column(dataset, name).iloc[held_out.rows], held_out, result.metric)
        for name in wanted
    }
    # In time, early rows are predicted from less history than the model has, so their errors mislead.
    frame = dataset.frame.drop(columns=[dataset.layout.time] if dataset.layout.time else [])
    return replace(
        with_groups(report, result.target, held_out, frame, by),
        series=_against_rules(result, dataset),
        mistakes=worst_mistakes(predictor, dataset, result.val.predictions),
        charts={**report.charts, "model": drawn},
    )


def _column(dataset: Dataset, wanted: str) -> ColumnValues:
    name = find_name(wanted, dataset.layout.columns, "--by (evaluation.by)")
    return (
        dataset.frame[name] if name in dataset.frame or dataset.set_aside is None else dataset.set_aside[name]
    )


def _against_rules(result: Result, dataset: Dataset) -> Finding | None:
    if not (history := History.of(dataset)):
        return None
    if result.search:
        found, end = result.search.test.predictions, history.times[dataset.rows(TRAIN)].max()
        return against_rules(history, found, result.metric, "test", np.full(len(found.Y), end))
    found = result.val.predictions
    known_until = None if found.horizons is None else history.times[found.rows] - found.horizons
    return against_rules(history, found, result.metric, "validation", known_until)
