"""The page of `thetalab evaluate`: a saved model judged on new rows, for a reviewer to sign."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from thetalab.base.files import write_text
from thetalab.base.hashing import file_digest
from thetalab.base.wording import number
from thetalab.data.columns.values import as_numbers
from thetalab.data.names import name_key
from thetalab.evaluation.options import merit, metric_label
from thetalab.evaluation.series import History
from thetalab.monitor.evaluation import Evaluation
from thetalab.report.content.assessment import with_errors, with_groups, with_model
from thetalab.report.content.groups import gains_table, group_tables
from thetalab.report.content.model_card import saved_model_card
from thetalab.report.content.parts import Assessment
from thetalab.report.content.scores import meaning, savings_of
from thetalab.report.content.series import against_rules
from thetalab.report.content.words import task_in_words
from thetalab.report.page import render

_WARNING = "Warning: "


def write_model_card(evaluation: Evaluation, model: str, table: Path, path: Path) -> None:
    """`model` is its file or its address, as the user gave it."""
    facts = _facts(evaluation, model, table)
    write_text(path, render(assessment_of(evaluation, table.name), page="model_card.html", facts=facts))


def assessment_of(evaluation: Evaluation, table_name: str) -> Assessment:
    predictor, card, metric = evaluation.table.predictor, evaluation.card, evaluation.metric
    target, found, costs = predictor.target, card.predictions, predictor.summary.get("costs")
    warnings = [note.removeprefix(_WARNING) for note in evaluation.notes if note.startswith(_WARNING)]
    part, history = "training" if warnings else "new", _history(evaluation)
    promise, shortfall = _against_its_promise(evaluation)
    report = Assessment(
        title=f"Model card: predicting {', '.join(target.columns)}",
        subtitle=f"{task_in_words(target)}; judged on {table_name}",
        metric=metric,
        warnings=[*warnings, *shortfall],
        model=saved_model_card(predictor),
        cards={part: card},
        meaning=" ".join(filter(None, [meaning(target, card, metric, in_series=bool(history)), promise])),
        savings=savings_of(costs, card.scored),
        series=against_rules(history, found, metric, part),
        data_notes=[note for note in evaluation.notes if not note.startswith(_WARNING)],
    )
    report = with_model(with_errors(report, target, found), predictor, found, costs)
    # Rows that are chosen by their target always look badly predicted.
    read = set(map(name_key, [*predictor.columns, *target.columns]))
    others = evaluation.columns[[name for name in evaluation.by if name_key(name) not in read]]
    report = with_groups(report, target, found, evaluation.rows.frame.join(others), evaluation.by)
    if found.count == card.scored.count:
        return replace(report, scored_on=f"On the {found.count:,} {part} rows.")
    drawn = f"{found.count:,} of the {card.scored.count:,} {part} rows, drawn at random"
    note = f"The charts, the scores of each class or target, and the weakest groups are of {drawn}."
    return replace(
        report,
        scored_on=f"On {drawn}.",
        data_notes=[*report.data_notes, note],
        gains=gains_table(target, card.scored),
        by_tables=group_tables(evaluation.by, target, card.scored, metric),
    )


def _history(evaluation: Evaluation) -> History | None:
    table, rows = evaluation.table, evaluation.rows
    time, group = table.predictor.layout.time, table.predictor.layout.group
    if not (time and table.has(time)) or len(rows.Y) < evaluation.card.scored.count:  # A sample is no series.
        return None
    column = table.column(time, rows.frame, "the time")
    if column.dtype.kind not in "fM" or column.isna().any():
        return None
    dated = column.dtype.kind == "M"
    times = np.round(as_numbers(column) * 86_400) if dated else as_numbers(column)
    Y, weights = rows.Y, rows.weights
    if exposure := table.predictor.target.exposure:
        exposed = exposure.of(rows.frame)
        Y, weights = Y / exposed, exposed[:, 0] * (1 if weights is None else weights)
    return History.found_in(rows.frame, Y, weights, times, dated, group if group in rows.frame else None)


def _against_its_promise(evaluation: Evaluation) -> tuple[str, list[str]]:
    """What it scored when it was made, and a warning if the two intervals show that it has fallen."""
    summary, metric = evaluation.table.predictor.summary, evaluation.metric
    part = "test" if "test" in summary else "validation"
    if metric not in (then := summary.get(part, {})).get("scores", {}):
        return "", []
    score = f"{number(then['scores'][metric])} on {then['rows']:,} {part} rows"
    promise = f"When it was made, its {metric_label(metric)} was {score}."
    now, before = (
        [merit(metric, end) for end in ends] for ends in (evaluation.card.interval, then["interval"])
    )
    if then["metric"] != metric or max(now) >= min(before):
        return promise, []
    return promise, [
        "It scores clearly worse on these rows than when it was made. `thetalab drift` says what has changed."
    ]


def _facts(evaluation: Evaluation, model: str, table: Path) -> dict[str, str]:
    """What a signature is about."""
    predictor = evaluation.table.predictor
    summary, layout = predictor.summary, predictor.layout

    def identified(path: Path) -> str:
        return f"{path.name}, whose SHA-256 starts {file_digest(path)}" if path.is_file() else path.name

    file = Path(model, "model.npz") if Path(model).is_dir() else Path(model)
    facts = {
        "Model": identified(file) if file.is_file() else model,
        "Reads": ", ".join(predictor.columns),
        "Trained on": summary.get("data"),
        "Rows ordered by": layout.time,
        "Rows grouped by": layout.group,
        "Rows weighted by": layout.weight,
        "Judged on": identified(table),
        "Judged with": f"thetalab {version('thetalab')}",
    }
    return {name: fact for name, fact in facts.items() if fact}
