"""The report's parts that read better as HTML than as plots: text stays selectable, and wraps."""

from collections.abc import Callable, Sequence

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.evaluation.options import metric_label
from thetalab.predictor import Importance, Words
from thetalab.report.content.parts import Assessment, TextTable
from thetalab.report.content.scores import score_table
from thetalab.report.plots.charts import Bar, Grid, tick_label
from thetalab.report.plots.lettering import width_of

_MOST_CONFUSIONS = 10
_LABELS = {"gini": "Gini"}
# A longer name may break: a heading at its underscores, and a cell anywhere.
LONG_TEXT, _LEAST_FOR_LONG_TEXT = 14, 12


def by_metric(report: Assessment) -> TextTable:
    """Without the rows that only repeat another under a second name."""
    table, task = score_table(report.train, report.cards), next(iter(report.cards.values())).predictions.task
    cells = {name: scores for name, *scores in table.rows}
    repeats = {"binary": ["f1_micro"], "multiclass": ["f1_macro", "f1_micro"], "multilabel": ["f1_micro"]}
    # J is the log loss or half the squared RMSE, unless the model has a loss of its own.
    left_out = {"cost", *repeats.get(task, ())} - {report.metric}
    header = ["Training" if part == "train" else part.capitalize() for part in table.header[1:]]
    rows = [[_LABELS.get(name) or metric_label(name), *cells[name]] for name in cells if name not in left_out]
    positive = "".join(report.classes[-1:])
    notes = {
        "binary": f"F1, precision and recall are those of “{positive}”. Gini is 2\xa0×\xa0AUC\xa0−\xa01.",
        "multiclass": "F1, precision and recall are means over the classes.",
        "multilabel": "F1, precision and recall pool the labels. Accuracy asks for all of a row's labels.",
        "regression": "R² compares the model with one constant for all rows.",
    }
    return TextTable(["Metric", *header], rows, notes[task])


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


def width_needed(table: TextTable) -> int:
    """In digits, if no number or short word is to break."""
    total = 0.0
    for place, numeric in enumerate(numeric_columns(table)):
        heading, cells = table.header[place], [row[place] for row in table.rows]
        heading = heading.replace("_", "_ ") if len(heading) > LONG_TEXT else heading
        widths = [1.13 * width_of(word) for word in heading.split()]  # It is bold.
        for cell in cells:
            if numeric:
                value, aside = with_aside(cell)
                widths += [width_of(value), 0.82 * width_of(aside)]
            else:
                widths += map(
                    width_of, ["0" * _LEAST_FOR_LONG_TEXT] if len(cell) > LONG_TEXT else cell.split()
                )
        total += max(widths, default=0) / width_of("0") + 1.2
    return round(total)


def with_aside(cell: str) -> tuple[str, str]:
    """A number, and what follows it in brackets."""
    value, bracket, rest = cell.partition(" (")
    return value, (bracket + rest).strip()


def shade(grid: Grid) -> Callable[[float], str]:
    """Gives the background for a value."""
    most = max([float(np.nanmax(np.abs(grid.values))), *(abs(value) for value, _ in grid.legend)]) or 1
    return lambda value: (
        f"{'#d55e00' if value > 0 else '#0072b2'}{round(190 * np.nan_to_num(abs(value)) / most):02x}"
    )


def grid_texts(grid: Grid) -> Sequence[Sequence[str]]:
    return grid.texts or [
        [tick_label(each, 2) if np.isfinite(each) else "" for each in row] for row in grid.values
    ]


def longest_text(grid: Grid) -> int:
    return max(len(text) for row in grid_texts(grid) for text in row) or 1


def grid_legend(grid: Grid) -> Sequence[tuple[float, str]]:
    steps = np.unique(np.linspace(np.nanmin(grid.values), np.nanmax(grid.values), 5))
    return grid.legend or [(value, f"{value:z.3g}") for value in steps]


def _looks_numeric(cell: str) -> bool:
    return not with_aside(cell)[0].removesuffix(" ms").removesuffix(" s").strip("0123456789+-−–.,%e< ")
