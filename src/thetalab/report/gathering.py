"""Gathering what a run's HTML report says."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thetalab.base.files import replacing, write_text
from thetalab.base.project import Project
from thetalab.base.wording import counted, number
from thetalab.config.commands import params_of, run_command
from thetalab.config.composition import Composer
from thetalab.data.dataset import Dataset
from thetalab.evaluation.answers import Scorecard
from thetalab.evaluation.diagnosis import Diagnosis
from thetalab.evaluation.metrics import confusion, per_class
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.thresholds import threshold_curve
from thetalab.predictor.model_file import MODEL_FILE
from thetalab.predictor.predictor import Predictor
from thetalab.report import content, pictures
from thetalab.report.content import Report
from thetalab.report.mistakes import worst_mistakes
from thetalab.report.validation_curves import validation_curves
from thetalab.selection.advice import advise
from thetalab.selection.leaderboard import SHORT_ID, Leaderboard, Standing
from thetalab.selection.naming import describe, describe_task, model_label, run_name, slug
from thetalab.trial.result import Failure, Result, Trial

REPORT_FILE = "report.html"

_MOST_STANDINGS = 25
_SEALED = "The test rows were not scored."


def trial_report(composer: Composer, trial: Trial, diagnosis: Diagnosis, dataset: Dataset | None) -> Report:
    """Without the data set, the parts that need its rows are left out."""
    outcome, config = trial.outcome, trial.outcome.config
    report = Report(
        title=run_name(outcome, composer),
        verdict=diagnosis,
        advice=advise(outcome, diagnosis, composer),
        cost_history=outcome.evidence.cost_history if outcome.evidence else None,
        commands=[run_command(config, composer)],
        settings=params_of(config) | {f"{name} hash": value for name, value in config.hashes.items()},
    )
    if isinstance(outcome, Failure):
        return replace(report, warnings=[outcome.message])
    title, subtitle = titles(outcome, composer)
    report = _with_scores(replace(report, title=title, subtitle=subtitle), outcome)
    return _with_rows(report, outcome, trial.predictor, dataset) if dataset and trial.predictor else report


def titles(result: Result, composer: Composer) -> tuple[str, str]:
    data = result.config.data_name
    model = run_name(result, composer).removeprefix(data).strip()
    return (
        f"Predicting {', '.join(result.target.columns)} in {data}",
        f"{model} · {describe_task(result.target)}",
    )


def scores_of(result: Result) -> content.Scores:
    return content.Scores(
        [headline("validation", result.val, result.metric)], result.train, result.val.scores
    )


def marks_of(board: Leaderboard, standing: Standing) -> list[content.Mark]:
    marks: list[content.Mark] = ["best"] if standing is board.best else ["tied"] if standing.tied else []
    return [*marks, "recommended"] if standing is board.pick else marks


def standings_table(board: Leaderboard, standings: Sequence[Standing]) -> content.Table:
    label, also = metric_label(board.metric), [board.ranked_by] * (board.ranked_by != board.metric)
    header = [
        "#",
        "run",
        "settings",
        f"train {label}",
        f"val {label}",
        *(f"val {metric_label(m)}" for m in also),
    ]

    def row(standing: Standing) -> list[str]:
        result = standing.result
        # What is off or unset goes without saying, and would double the width of a search's table.
        settings = {
            key: value
            for key, value in standing.settings.items()
            if key not in ("model", "training.bagging")
            and value is not False
            and value not in (None, [], {}, "plain", "zscore")
        }
        scores = [result.train.get(board.metric), *(result.val.scores.get(m) for m in (board.metric, *also))]
        return [
            str(standing.rank),
            (standing.run_id or "–")[:SHORT_ID],
            f"{model_label(result)} {describe(settings).replace('features=', '')}".strip(),
            *("–" if score is None else number(score) for score in scores),
            "–" if result.seconds is None else _duration(result.seconds),
            "leak" if result.leaks else standing.diagnosis.verdict.replace("_", " "),
        ]

    return content.Table([*header, "fit time", "verdict"], [row(standing) for standing in standings])


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def with_leaderboard(report: Report, board: Leaderboard, failures: Sequence[tuple[str, str]]) -> Report:
    shown = board.top(_MOST_STANDINGS)
    note = (
        f"This page is about the {board.pick_name} one of {len(board.standings):,} runs. Being picked from many "
        "flatters its validation score a little, which only the test rows can correct."
    )
    marks = [marks_of(board, standing) for standing in shown]
    return replace(
        report,
        leaderboard=content.Leaderboard(standings_table(board, shown), marks, failures),
        validation_curves=validation_curves(board),
        procedure=[note, *report.procedure] if len(board.standings) > 1 else report.procedure,
    )


def with_final_model(report: Report, predictor: Predictor, dataset: Dataset, problem: str | None) -> Report:
    """For `fit`. `problem` says why `predictor` is the judged model, and not one refitted on all rows."""
    if problem:
        return replace(
            report, warnings=[*report.warnings, f"{problem} {MODEL_FILE} holds the model as it was tested."]
        )
    note = (
        f"{MODEL_FILE} holds the same config, refitted on all {len(dataset.Y):,} rows. The scores here are "
        "those of the model before that refit, since no unseen rows are left to score it on."
    )
    return replace(report, procedure=[*report.procedure, note])


def write_validation_curve(report: Report, folder: Path) -> list[Path]:
    """The first one as a picture, for MLflow's UI."""
    from thetalab.report.plots import validation_curve_image

    path = folder / "validation_curve.png"
    for curve in report.validation_curves[:1]:
        with replacing(path) as scratch:
            scratch.write_bytes(validation_curve_image(curve, report.metric))
    return [path] if report.validation_curves else []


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


def report_path(project: Project, name: str, key: str) -> Path:
    return project.home / "reports" / f"{slug(name)}-{key[:6]}.html"


def headline(part: str, card: Scorecard, metric: Metric) -> content.Headline:
    return content.Headline(part, card.scores[metric], card.interval, card.baseline, len(card.answers.Y))


def _with_scores(report: Report, result: Result) -> Report:
    target, answers = result.target, result.val.answers
    report = replace(
        report,
        metric=result.metric,
        warnings=[*result.leaks, *result.warnings, *result.evidence.notes],
        scores=scores_of(result),
        procedure=_procedure(result),
        learning_curve=result.curves.get(result.metric),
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
            if target.task != "multiclass"
        ],
    )


def _with_rows(report: Report, result: Result, predictor: Predictor, dataset: Dataset) -> Report:
    return replace(
        report,
        mistakes=worst_mistakes(predictor, dataset, result.val.answers, predictor.columns),
        fitted_curve=pictures.fitted_curve(predictor, dataset),
        decision_boundary=pictures.decision_boundary(predictor, dataset),
        cost_surface=pictures.cost_surface(result, predictor, dataset),
    )


def _procedure(result: Result) -> list[str]:
    evidence, folds = result.evidence, result.config.get("evaluation.folds")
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
    if result.thresholds and result.config.get("evaluation.threshold") == "f1":
        notes.append("Each validation row was scored with a threshold that was tuned on the other rows.")
    return [*notes, _SEALED]
