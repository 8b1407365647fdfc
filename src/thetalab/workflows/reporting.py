"""Gathering what a run's HTML report says."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thetalab.base.files import write_text
from thetalab.base.wording import counted
from thetalab.config.commands import run_command
from thetalab.data.dataset import Dataset
from thetalab.evaluation.diagnosis import Diagnosis
from thetalab.evaluation.metrics import confusion, per_class
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.thresholds import threshold_curve
from thetalab.predictor.predictor import Predictor
from thetalab.report import content
from thetalab.report.content import Report
from thetalab.trial.explaining import importances, worst_mistakes
from thetalab.trial.result import Failure, Outcome, Result, Scorecard
from thetalab.workflows import pictures
from thetalab.workflows.advice import advise
from thetalab.workflows.leaderboard import Leaderboard
from thetalab.workflows.naming import data_name, describe_task, run_name, slug
from thetalab.workflows.recording import params_of
from thetalab.workflows.validation_curves import validation_curves
from thetalab.workflows.workspace import Workspace

REPORT_FILE = "report.html"

_MOST_STANDINGS = 25
_SEALED = "The test rows were not scored."


def trial_report(
    workspace: Workspace, outcome: Outcome, diagnosis: Diagnosis, dataset: Dataset | None
) -> Report:
    """Without the data set, the parts that need its rows are left out."""
    config = outcome.config
    report = Report(
        title=run_name(outcome, workspace.composer),
        verdict=diagnosis,
        advice=advise(outcome, diagnosis, workspace.composer),
        cost_history=outcome.evidence.cost_history if outcome.evidence else None,
        commands=[run_command(config, workspace.composer)],
        settings=params_of(config) | {f"{name} hash": value for name, value in config.hashes.items()},
    )
    if isinstance(outcome, Failure):
        return replace(report, warnings=[outcome.message])
    report = _with_scores(report, outcome)
    return _with_rows(report, outcome, workspace.cache.predictor(config), dataset) if dataset else report


def with_leaderboard(report: Report, board: Leaderboard, failures: Sequence[tuple[str, str]]) -> Report:
    shown = board.top(_MOST_STANDINGS)
    note = (
        f"This page is about the best of {len(board.standings):,} runs. Being picked from many flatters "
        "its validation score a little, which only the test rows can correct."
    )
    return replace(
        report,
        leaderboard=content.Leaderboard(board.table(shown), [standing.marks for standing in shown], failures),
        validation_curves=validation_curves(board),
        procedure=[note, *report.procedure] if len(board.standings) > 1 else report.procedure,
    )


def with_test(report: Report, test: Scorecard, procedure: Sequence[str]) -> Report:
    assert report.scores
    headlines = [headline("test", test, report.metric), *report.scores.headlines]
    scores = replace(report.scores, headlines=headlines, test=test.scores)
    notes = [*(note for note in report.procedure if note != _SEALED), *procedure]
    return replace(
        report, scores=scores, procedure=notes, warnings=[*report.warnings, *_surprise(report, test)]
    )


def _surprise(report: Report, test: Scorecard) -> list[str]:
    assert report.scores
    tested, validated = (
        [merit(report.metric, end) for end in ends]
        for ends in (test.interval, report.scores.headlines[0].interval)
    )
    if max(tested) >= min(validated):
        return []
    return [
        "The test score is far worse than the validation score, on which the verdict rests. Trust the test "
        "score: those rows may differ in kind, as later ones often do, or the choice was a lucky one."
    ]


def write_report(report: Report, *paths: Path) -> None:
    from thetalab.report.page import render  # Matplotlib is slow to import.

    page = render(report)
    for path in paths:
        write_text(path, page)


def report_path(workspace: Workspace, name: str, key: str) -> Path:
    return workspace.project.home / "reports" / f"{slug(name)}-{key[:6]}.html"


def headline(part: str, card: Scorecard, metric: Metric) -> content.Headline:
    return content.Headline(part, card.scores[metric], card.interval, card.baseline, len(card.answers.Y))


def _with_scores(report: Report, result: Result) -> Report:
    target, answers = result.target, result.val.answers
    report = replace(
        report,
        title=f"Predicting {', '.join(target.columns)} in {data_name(result.config)}",
        subtitle=f"{report.title.removeprefix(data_name(result.config)).strip()} · {describe_task(target)}",
        metric=result.metric,
        warnings=[*result.leaks, *result.warnings, *result.evidence.notes],
        scores=content.Scores(
            [headline("validation", result.val, result.metric)], result.train, result.val.scores
        ),
        procedure=_procedure(result),
        learning_curve=result.curves.score if result.curves else None,
        data_notes=result.notes,
    )
    panels = list(enumerate(target.labels))
    if target.task == "regression":
        residuals = [content.Residuals(name, answers.Y[:, at], answers.outputs[:, at]) for at, name in panels]
        return replace(report, residuals=residuals)
    assert report.scores
    return replace(
        report,
        classes=target.classes or target.labels,
        scores=replace(report.scores, per_class=per_class(target.task, answers.Y, answers.decisions)),
        confusion=confusion(target.task, answers.Y, answers.decisions),
        thresholds=[
            content.Thresholds(name, threshold_curve(answers.Y[:, [at]], answers.outputs[:, [at]]), chosen)
            for (at, name), chosen in zip(panels, result.thresholds, strict=False)
        ],
    )


def _with_rows(report: Report, result: Result, predictor: Predictor, dataset: Dataset) -> Report:
    losses = importances(predictor, dataset, result.metric)
    return replace(
        report,
        importances=losses,
        importance_label=f"how much worse {metric_label(result.metric)} gets when the column is shuffled",
        mistakes=worst_mistakes(predictor, dataset, result.val.answers, list(losses)),
        fitted_curve=pictures.fitted_curve(predictor, dataset),
        decision_boundary=pictures.decision_boundary(predictor, dataset),
        cost_surface=pictures.cost_surface(result, predictor, dataset),
    )


def _procedure(result: Result) -> list[str]:
    evidence, folds = result.evidence, result.config.evaluation.folds
    figures = "".join(f", {name.replace('_', ' ')} {value:.4g}" for name, value in evidence.figures.items())
    steps = counted(evidence.iterations, "iteration")
    notes = [
        f"Trained on {result.train_rows:,} rows and {counted(result.features, 'feature')} by "
        f"{evidence.optimizer}: {evidence.status.replace('_', ' ')} after {steps}{figures}."
    ]
    if folds:
        notes.append(
            f"Validation scores come from {folds}-fold cross-validation over the non-test rows, with the "
            "preprocessing learned anew in each fold."
        )
    if result.thresholds and result.config.evaluation.threshold == "f1":
        notes.append("Each validation row was scored with a threshold that was tuned on the other rows.")
    return [*notes, _SEALED]
