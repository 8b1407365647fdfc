"""The page of `thetalab drift`: every column's change, and plots of those that matter most."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from thetalab.base.files import write_text
from thetalab.data.columns.values import cell_text
from thetalab.monitor.drift import ColumnDrift, Drift
from thetalab.monitor.findings import drift_headline, drift_sentences, drift_table
from thetalab.report.content.parts import TextTable
from thetalab.report.page import template
from thetalab.report.plots.canvas import GREY, ORANGE, data_uri, house_style, new_axes, shortened
from thetalab.report.plots.charts import percent_label
from thetalab.report.plots.figures import Figure

_MOST_COLUMNS, _MOST_OUTPUTS, _MOST_BARS = 12, 3, 7
_LEGEND = [("training", GREY, "dots"), ("this table", ORANGE, "dots")]

Bars = list[tuple[str, float, float]]
"""Each label with its share of the training rows, and of the new ones."""


def write_drift_page(drift: Drift, table_name: str, path: Path) -> None:
    compared = [each for each in drift.columns if each.drifted or each.before.kind not in ("date", "counter")]
    outputs = sorted(drift.predictions, key=lambda each: (not each.drifted, -each.size))
    header, *rows = drift_table(drift)
    with house_style():
        page = template("drift.html").render(
            title=f"Drift in {table_name}",
            alarm=drift.found or drift.incomplete,
            headline=drift_headline(drift),
            sentences=list(drift_sentences(drift)),
            columns=TextTable(header, rows),
            column_figures=[_figure(each, each.name) for each in compared[:_MOST_COLUMNS]],
            prediction_figures=[
                _figure(each, f"Predictions for {each.name}") for each in outputs[:_MOST_OUTPUTS]
            ],
        )
    write_text(path, page)


def _figure(column: ColumnDrift, title: str) -> Figure:
    labels, before, after = zip(*_bars(column), strict=True)
    axes, places = new_axes("share of rows", ""), np.arange(len(labels))
    axes.set_position((0.38, 0.17, 0.57, 0.8))
    axes.barh(places - 0.19, before, 0.36, color=GREY)
    axes.barh(places + 0.19, after, 0.36, color=ORANGE)
    axes.set_yticks(places, [shortened(label, 19) for label in labels])
    axes.xaxis.set_major_formatter(percent_label)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    caption = f"{'Drifted' if column.drifted else 'No drift'}: {column.change}."
    return Figure(title, caption, data_uri(axes), legend=_LEGEND)


def _bars(column: ColumnDrift) -> Bars:
    known, now = column.before, column.after
    before, after = np.array(known.counts) / known.rows, np.array(now.counts) / now.rows
    missing = [("missing", known.missing / known.rows, now.missing / now.rows)]
    bars: Bars = []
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
