"""A model of a series beside the rules that forecast it with no model."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.wording import counted, number
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.series import History
from thetalab.report.content.parts import Finding, TextTable


def against_rules(
    history: History | None, found: Predictions, metric: Metric, part: str, known_until: Floats | None = None
) -> Finding | None:
    """`known_until` is where the training of each row's model ended, if `history` reaches back so far."""
    if history is None:
        return None
    if known_until is None:
        found = found.take(history.times[found.rows] > history.times.min())
    if not np.isfinite(own := found.score(metric)):
        return None
    label, fresh = metric_label(metric), history.scores(found, metric, None)
    columns = {f"{label}, knowing every earlier row": fresh}
    note = f"On {counted(len(found.Y), f'{part} row')}."
    if known_until is not None:
        columns = {
            f"{label}, knowing the training rows": history.scores(found, metric, known_until)
        } | columns
        note += (
            " A rule that knows every earlier row looks only one step ahead. The model has that help only "
            "if a column gives it."
        )
    rows = [
        [
            name[0].upper() + name[1:],
            *(number(each[name]) if name in each else "–" for each in columns.values()),
        ]
        for name in dict.fromkeys(name for each in columns.values() for name in each)
    ]
    table = TextTable(["Forecast", *columns], [["The model", *[number(own)] * len(columns)], *rows], note)
    best = max(fresh, key=lambda name: merit(metric, fresh[name]))
    if merit(metric, fresh[best]) <= merit(metric, own):
        return Finding("", table)
    return Finding(
        f"Where every earlier row is known in time, {best} does better than the model "
        f"({label} {number(fresh[best])}, against {number(own)}).",
        table,
    )
