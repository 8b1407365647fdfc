"""Scores by group, the groups where a model is weakest, and its gains, as tables and sentences."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from thetalab.base.wording import counted, number, percent, quoted
from thetalab.data.target import Target
from thetalab.evaluation.gains import gains
from thetalab.evaluation.grouping import grouping_of
from thetalab.evaluation.groups import GroupScores, rates, second_metric
from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.options import Metric, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.weak_groups import WeakGroup, weak_groups
from thetalab.report.content.parts import Finding, TextTable

_NAMED, _SHOWN, _LISTED, _OF_A_COLUMN = 2, 6, 24, 3
_RATES = {
    "positive_rate": "Share positive",
    "mean_probability": "Mean probability",
    "flagged": "Flagged",
    "false_positive_rate": "Wrongly flagged",
    "false_negative_rate": "Missed",
    "mean_actual": "Mean actual",
    "mean_predicted": "Mean predicted",
    "mean_error": "Mean error",
    "balance": "Predicted ÷ actual",
}
_ERRORS = ("false_positive_rate", "false_negative_rate", "mean_error", "balance")


def group_tables(
    by: Mapping[str, Sequence[GroupScores]], target: Target, found: AnyPredictions, metric: Metric
) -> list[TextTable]:
    """One for each column. The first says how to read them."""
    names = [*rates(found), *dict.fromkeys([metric, second_metric(found)])] if by else []
    header = ["Rows", *(_RATES.get(name) or metric_label(name) for name in names)]
    note = f"95% intervals are in brackets. {_errors_explained(target, found)}".strip()
    return [
        TextTable(
            [column, *header],
            [[each.group.label, f"{each.rows:,}", *(_cell(each, name) for name in names)] for each in groups],
            "" if at else note,
        )
        for at, (column, groups) in enumerate(by.items())
    ]


def weakest_groups(frame: pd.DataFrame, target: Target, found: Predictions) -> Finding | None:
    """`frame` has a row for each prediction. None if no group is large enough to judge."""
    weak, looked_at = weak_groups(frame, found)
    among = f"{counted(looked_at, 'group')}, made from {counted(frame.shape[1], 'column')}"
    if not weak:
        none = f"Of {among}, none has clearly larger errors than the other rows."
        return Finding("", TextTable([], [], none)) if looked_at else None
    loss = metric_label(found.cost_metric).replace("RMSE", "MAE" if found.Y.shape[1] == 1 else "relative MAE")
    listed = _varied(weak)[:_LISTED]
    errors = [name for name in rates(found) if name in _ERRORS]

    def row(each: WeakGroup) -> list[str]:
        grouping = grouping_of(frame[each.column])
        inside = grouping.codes == grouping.groups.index(each.group)
        own, others = (rates(found.take(np.flatnonzero(side))) for side in (inside, ~inside))
        pairs = [
            [_text_of(name)(side[name]) if name in side else "–" for side in (own, others)] for name in errors
        ]
        pairs.insert(0, [number(each.loss), number(each.others_loss)])
        return [
            f"{each.column} {each.group.clause}",
            f"{each.rows:,}",
            *("{} ({})".format(*pair) for pair in pairs),
        ]

    note = (
        f"Of {among}, {len(weak):,} {'has' if len(weak) == 1 else 'have'} a higher {loss} than the other "
        "rows, by more than chance gives among so many. Such a group may be harder for any model, and its "
        "column need not be one that drives the predictions. The other rows' figures are in brackets. "
        f"{_errors_explained(target, found) if errors else ''}"
    )
    header = ["Where", "Rows", loss[0].upper() + loss[1:], *(_RATES[name] for name in errors)]
    places = " and ".join(
        f"where {quoted([each.column])} {each.group.clause} ({loss} {number(each.loss)}, against "
        f"{number(each.others_loss)} elsewhere)"
        for each in listed[:_NAMED]
    )
    return Finding(
        f"Its errors are clearly larger {places}.", TextTable(header, list(map(row, listed)), note, _SHOWN)
    )


def gains_table(target: Target, found: AnyPredictions) -> TextTable | None:
    if not (steps := gains(found)):
        return None
    rows = [
        [
            f"{each.share:.0%}",
            f"{each.rows:,}",
            f"{each.found:,.0f}",
            percent(each.found / each.positives),
            f"{each.lift:.2f}",
            f"{each.lowest_probability:.3f}",
        ]
        for each in steps
    ]
    example = next(each for each in steps if each.share >= 0.1)
    note = (
        f"Take the likeliest {example.share:.0%} ({counted(example.rows, 'row')}), and you reach "
        f"{example.found:,.0f} of the {example.positives:,.0f} that are {target.labels[0]!r}. The lift is "
        "how many times as many that is as rows drawn at random would hold, and the cut-off is the lowest "
        "probability taken."
    )
    note += " Rows count by their weights, scaled to average 1." * found.is_weighted
    return TextTable(["Taken", "Rows", "Found", "Share", "Lift", "Cut-off"], rows, note)


def _varied(weak: Sequence[WeakGroup]) -> list[WeakGroup]:
    """Each column's worst group before any column's second. Columns that mark the same rows count once."""
    seen: Counter[str] = Counter()
    turns: dict[tuple[int, float], tuple[int, WeakGroup]] = {}
    for each in weak:
        turns.setdefault((each.rows, float(f"{each.loss:.9g}")), (seen[each.column], each))
        seen[each.column] += 1
    return [each for turn, each in sorted(turns.values(), key=lambda pair: pair[0]) if turn < _OF_A_COLUMN]


def _errors_explained(target: Target, found: AnyPredictions) -> str:
    if target.task == "binary":
        negative, positive = target.classes
        return (
            f"“Wrongly flagged” is a share of the {negative!r} rows, and “missed” of the {positive!r} rows."
        )
    if target.task == "multilabel":
        return "“Wrongly flagged” is a share of the labels that do not apply, and “missed” of those that do."
    if target.task == "multiclass":
        return "F1 is a mean over the classes, so those that are rare in a group can pull it down."
    is_one_number = len(target.labels) == 1 and not found.deviance
    return "A mean error above 0 says that the predictions are too high." * is_one_number


def _text_of(name: str) -> Callable[[float], str]:
    return (
        percent if name in _RATES and name not in ("mean_actual", "mean_predicted", "mean_error") else number
    )


def _cell(group: GroupScores, name: str) -> str:
    if name not in group.scores:
        return "–"
    text = _text_of(name)
    if name not in group.intervals:
        return text(group.scores[name])
    low, high = map(text, group.intervals[name])
    return f"{text(group.scores[name])} ({low.removesuffix('%')} to {high})"
