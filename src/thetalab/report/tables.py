"""The report's figures that read better as HTML than as plots: text stays selectable, and wraps."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.wording import number
from thetalab.evaluation.metrics import PerClass
from thetalab.evaluation.options import Metric, metric_label, metrics_for
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor.explanation import Effect, Importance, Words
from thetalab.report.content.parts import Residuals, Scores, TextTable

LARGEST_MATRIX = 30
_MOST_CONFUSIONS = 10


class Bar(NamedTuple):
    name: str
    text: str
    share: float
    """Of the room that the bars have."""
    interval: str = ""
    whisker: tuple[float, float] | None = None
    """The ends of its interval, as such shares."""
    faint: bool = False


def score_table(found: Scores) -> TextTable:
    parts = {"Training": found.train, "Validation": found.val, "Test": found.test}
    columns = {part: values for part, values in parts.items() if values}
    names = dict.fromkeys(name for values in columns.values() for name in values)
    labels = {metric: metric_label(metric) for metric in get_args(Metric)}
    rows = [
        [labels.get(name, name), *(number(part[name]) if name in part else "–" for part in columns.values())]
        for name in names
    ]
    return TextTable(["Metric", *columns], rows)


def per_class_table(noun: str, classes: Sequence[str], figures: PerClass) -> TextTable:
    rows = [
        [name, *(f"{rate:.3f}" if support else "–" for rate in rates), f"{support:,}"]
        for name, *rates, support in zip(classes, *figures, strict=True)
    ]
    return TextTable([noun.capitalize(), "Precision", "Recall", "F1", "Rows"], rows)


def per_target_table(targets: Sequence[Residuals]) -> TextTable:
    metrics, rows = metrics_for("regression"), []
    for target in targets:
        predicted = target.predicted[:, None]
        found = Predictions("regression", np.arange(0), target.actual[:, None], predicted, predicted).scores()
        rows.append([target.target, *(number(found[name]) if name in found else "–" for name in metrics)])
    return TextTable(["Target", *map(metric_label, metrics)], rows)


def label_confusion_table(labels: Sequence[str], matrices: Ints) -> TextTable:
    rows = [
        [label, *(f"{count:,}" for count in (found, missed, false_alarms, rejected))]
        for label, ((rejected, false_alarms), (missed, found)) in zip(labels, matrices, strict=True)
    ]
    return TextTable(["Label", "Found", "Missed", "False alarms", "Rightly absent"], rows)


def words_table(found: Sequence[Words]) -> TextTable:
    rows = [[each.column, each.output, ", ".join(each.up), ", ".join(each.down)] for each in found]
    return TextTable(["Column", "Class or target", "Words that raise it", "Words that lower it"], rows)


def commonest_confusions(classes: Sequence[str], matrix: Ints) -> TextTable:
    wrong = matrix - np.diag(np.diag(matrix))
    cells = sorted(np.argwhere(wrong).tolist(), key=lambda cell: -wrong[tuple(cell)])[:_MOST_CONFUSIONS]
    rows = [[classes[actual], classes[taken], f"{wrong[actual, taken]:,}"] for actual, taken in cells]
    return TextTable(["Actual", "Predicted", "Rows"], rows)


def share_bars(shares: Sequence[tuple[str, float]]) -> list[Bar]:
    return [Bar(name, f"{share:.0%}", share) for name, share in shares]


def importance_bars(columns: Sequence[Importance]) -> list[Bar]:
    reach = max((each.high for each in columns), default=0)
    # The same decimals for all, enough for three digits of the largest.
    decimals = int(np.clip(2 - np.floor(np.log10(reach)), 0, 6)) if reach > 0 else 3

    def bar(each: Importance) -> Bar:
        value, low, high = (f"{figure:z,.{decimals}f}" for figure in (each.value, each.low, each.high))
        share, *ends = (figure / reach if figure > 0 else 0 for figure in (each.value, each.low, each.high))
        return Bar(each.label, value, share, f"({low} to {high})", (ends[0], ends[1]), not each.matters)

    return list(map(bar, columns))


def category_bars(effect: Effect, *, as_percent: bool) -> list[Bar]:
    """Of the first of its curves, the highest first."""
    answers = next(iter(effect.curves.values()))
    low, high = min(0, *answers), max(0, *answers)
    return [
        Bar(str(name), f"{answer:.1%}" if as_percent else number(answer), (answer - low) / (high - low or 1))
        for answer, name in sorted(zip(answers, effect.values, strict=True), key=lambda each: -each[0])
    ]


def numeric_columns(table: TextTable) -> list[bool]:
    """Which columns to align on the right. The first names its row, even when it holds numbers."""
    columns = ([row[place] for row in table.rows] for place in range(len(table.header)))
    return [place > 0 and all(map(_looks_numeric, cells)) for place, cells in enumerate(columns)]


def _looks_numeric(cell: str) -> bool:
    return not cell.removesuffix(" ms").removesuffix(" s").strip("0123456789+-−–.,%e< ")
