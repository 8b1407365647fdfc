"""The report's parts that read better as HTML than as plots: text stays selectable, and wraps."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.evaluation.options import metric_label
from thetalab.predictor import Importance, Words
from thetalab.report.content.parts import Report, TextTable
from thetalab.report.content.scores import score_table
from thetalab.report.plots.charts import Bar

_MOST_CONFUSIONS = 10


def by_metric(report: Report) -> TextTable:
    table = score_table(report.train, report.cards)
    header = ["Metric", "Training", *map(str.capitalize, table.header[2:])]
    return TextTable(header, [[metric_label(name), *scores] for name, *scores in table.rows])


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


def numeric_columns(table: TextTable) -> list[bool]:
    """Which columns to align on the right. The first names its row, even when it holds numbers."""
    columns = ([row[place] for row in table.rows] for place in range(len(table.header)))
    return [place > 0 and all(map(_looks_numeric, cells)) for place, cells in enumerate(columns)]


def _looks_numeric(cell: str) -> bool:
    return not cell.removesuffix(" ms").removesuffix(" s").strip("0123456789+-−–.,%e< ")
