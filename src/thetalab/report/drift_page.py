"""The page of `thetalab drift`: what has changed, what that costs and what to do, then every column."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from thetalab.base.files import write_text
from thetalab.data.columns.values import cell_text
from thetalab.monitor import (
    ColumnDrift,
    Drift,
    costs_title,
    drift_actions,
    drift_changes,
    drift_costs,
    drift_headline,
    drift_table,
)
from thetalab.report.content.parts import TextTable
from thetalab.report.page import template
from thetalab.report.plots.canvas import images
from thetalab.report.plots.charts import Chart, Scale, Series

_MOST_COLUMNS, _MOST_OUTPUTS, _MOST_BARS = 12, 3, 7


def write_drift_page(drift: Drift, table_name: str, path: Path) -> None:
    compared = [each for each in drift.columns if each.drifted or each.before.kind not in ("date", "counter")]
    outputs = sorted(drift.predictions, key=lambda each: (not each.drifted, -each.size))
    of_columns = [_chart(each, each.name) for each in compared[:_MOST_COLUMNS]]
    of_outputs = [_chart(each, f"Predictions for {each.name}") for each in outputs[:_MOST_OUTPUTS]]
    header, *rows = drift_table(drift)
    page = template("drift.html").render(
        title=f"Drift in {table_name}",
        alarm=drift.found or drift.incomplete,
        headline=drift_headline(drift),
        answers={
            "What changed": list(drift_changes(drift)),
            costs_title(drift): list(drift_costs(drift)),
            "What to do": list(drift_actions(drift)),
            "Notes on these rows": drift.notes,
        },
        columns=TextTable(header, rows),
        column_charts=of_columns,
        prediction_charts=of_outputs,
        images=images(of_columns + of_outputs),
    )
    write_text(path, page)


def _chart(column: ColumnDrift, title: str) -> Chart:
    labels, before, after = zip(*_bars(column), strict=True)
    places = -np.arange(len(labels))
    was = Series(before, places + 0.19, "grey", "bars", "training")
    now = Series(after, places - 0.19, "orange", "bars", "this table")
    scales = Scale("share of rows", "percent"), Scale("", ticks=dict(zip(places, labels, strict=True)))
    return Chart(
        title, f"{'Drifted' if column.drifted else 'No drift'}: {column.change}.", *scales, [was, now]
    )


def _bars(column: ColumnDrift) -> list[tuple[str, float, float]]:
    """Each label with its share of the training rows, and of the new ones."""
    known, now = column.before, column.after
    before, after = np.array(known.counts) / known.rows, np.array(now.counts) / now.rows
    missing = [("missing", known.missing / known.rows, now.missing / now.rows)]
    bars = []
    if known.kind in ("category", "text"):
        labels = [*known.bins, "no common word" if known.kind == "text" else "rare or new"]
        changed_most = np.sort(np.argsort(-np.abs(after - before), kind="stable")[:_MOST_BARS])
        bars = [(labels[at], before[at], after[at]) for at in changed_most if before[at] or after[at]]
    elif known.kind in ("number", "time") and known.bins:
        starts = np.unique(np.linspace(0, len(before) - 1, min(len(before), _MOST_BARS)).round().astype(int))
        ends = [cell_text(known.kind, known.bins[start - 1]) for start in starts[1:]]
        labels = [f"≤ {ends[0]}", *(f"> {low}, ≤ {high}" for low, high in pairwise(ends)), f"> {ends[-1]}"]
        merged = zip(labels, np.add.reduceat(before, starts), np.add.reduceat(after, starts), strict=True)
        bars = [bar for bar in merged if any(bar[1:])]
    return bars + missing if known.missing or now.missing or not bars else bars
