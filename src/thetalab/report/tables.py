"""The report's figures that read better as HTML than as plots: text stays selectable, and wraps."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.wording import number
from thetalab.evaluation.metrics import PerClass, scores
from thetalab.evaluation.options import Metric, metric_label, metrics_for
from thetalab.report.content import Residuals, Scores, Table

_MOST_BARS = 20
_MOST_CONFUSIONS = 10


class Bar(NamedTuple):
    name: str
    text: str
    share: float
    """Of the longest bar."""


def score_table(found: Scores) -> Table:
    parts = {"Training": found.train, "Validation": found.val, "Test": found.test}
    columns = {part: values for part, values in parts.items() if values}
    names = dict.fromkeys(name for values in columns.values() for name in values)
    labels = {metric: metric_label(metric) for metric in get_args(Metric)}
    rows = [
        [labels.get(name, name), *(number(part[name]) if name in part else "–" for part in columns.values())]
        for name in names
    ]
    return Table(["Metric", *columns], rows)


def per_class_table(noun: str, classes: Sequence[str], figures: PerClass) -> Table:
    rows = [
        [name, *(f"{rate:.3f}" if support else "–" for rate in rates), f"{support:,}"]
        for name, *rates, support in zip(classes, *figures, strict=True)
    ]
    return Table([noun.capitalize(), "Precision", "Recall", "F1", "Rows"], rows)


def per_target_table(targets: Sequence[Residuals]) -> Table:
    metrics, rows = metrics_for("regression"), []
    for target in targets:
        predicted = target.predicted[:, None]
        found = scores("regression", target.actual[:, None], predicted, predicted)
        rows.append([target.target, *(number(found[name]) if name in found else "–" for name in metrics)])
    return Table(["Target", *map(metric_label, metrics)], rows)


def label_confusion_table(labels: Sequence[str], matrices: Ints) -> Table:
    rows = [
        [label, *(f"{count:,}" for count in (found, missed, false_alarms, rejected))]
        for label, ((rejected, false_alarms), (missed, found)) in zip(labels, matrices, strict=True)
    ]
    return Table(["Label", "Found", "Missed", "False alarms", "Rightly absent"], rows)


def commonest_confusions(classes: Sequence[str], matrix: Ints) -> Table:
    wrong = matrix - np.diag(np.diag(matrix))
    cells = sorted(np.argwhere(wrong).tolist(), key=lambda cell: -wrong[tuple(cell)])[:_MOST_CONFUSIONS]
    rows = [[classes[actual], classes[taken], f"{wrong[actual, taken]:,}"] for actual, taken in cells]
    return Table(["Actual", "Predicted", "Rows"], rows)


def importance_bars(importances: Mapping[str, float]) -> list[Bar]:
    largest = sorted(importances.items(), key=lambda item: -item[1])[:_MOST_BARS]
    top = largest[0][1]
    # The same decimals for all, enough for three digits of the largest.
    decimals = int(np.clip(2 - np.floor(np.log10(top)), 0, 6)) if top > 0 else 3
    return [Bar(name, f"{value:z,.{decimals}f}", value / top if value > 0 else 0) for name, value in largest]


def numeric_columns(table: Table) -> list[bool]:
    """Which columns to align on the right. The first names its row, even when it holds numbers."""
    columns = ([row[place] for row in table.rows] for place in range(len(table.header)))
    return [place > 0 and all(map(_looks_numeric, cells)) for place, cells in enumerate(columns)]


def _looks_numeric(cell: str) -> bool:
    return not cell.removesuffix(" ms").removesuffix(" s").strip("0123456789+-−–.,%e< ")
