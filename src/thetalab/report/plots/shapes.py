"""An additive model's tables, drawn. The curves share a scale, so that a weak one looks weak."""

from collections.abc import Iterator, Mapping

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import percent, quoted
from thetalab.data.columns.values import cell_text
from thetalab.explain.shape_sides import Side
from thetalab.explain.shapes import Shape, Shapes
from thetalab.report.plots.charts import Chart, Grid, Scale, Series, padded

_MOST_CATEGORIES, _MOST_OUTPUTS = 12, 6
# A few far rows would squeeze the middle nine tenths into less than this share of the width.
_LEAST_MIDDLE = 0.25


def curve_charts(shapes: Shapes, colours: Mapping[str, str]) -> Iterator[Chart]:
    """Classes and labels have `colours`, and share a chart. Numbers have units of their own, and do not."""
    count = len(shapes.outputs)
    for outputs in np.arange(count).reshape((1, count) if colours else (count, 1)):
        limits = padded(np.hstack([0, *(shape.scores[:, outputs].ravel() for shape in shapes.curves)]))
        for shape in shapes.curves:
            shown = outputs[np.sort(np.argsort(-np.ptp(shape.scores[:, outputs], axis=0))[:_MOST_OUTPUTS])]
            note = f" These are the {len(shown)} that it moves most, of {len(outputs)}." * (
                len(shown) < len(outputs)
            )
            if shape.sides[0].kind == "category":
                yield _category_chart(shapes, shape, shown, limits, note)
            else:
                yield _number_chart(
                    shapes, shape, shown, Scale(_unit(shapes, shown), limits=limits), colours, note
                )


def pair_charts(shapes: Shapes) -> Iterator[Chart]:
    """Each for the output that it moves most, and with its longer side across the page."""
    for shape in shapes.pairs:
        (rows, columns), output = shape.sides, np.ptp(shape.scores, axis=(0, 1)).argmax(keepdims=True)
        values = shape.scores[..., output[0]]
        most = float(np.abs(values).max())
        if len(rows.labels) > len(columns.labels):
            rows, columns, values = columns, rows, values.T
        caption = f"What the pair {_unit(shapes, output)}, beside its two columns' own entries."
        yield Chart(
            shape.name,
            caption,
            grid=_grid(rows.labels, _short(columns), values, most, rows.name, columns.name),
        )


def _short(side: Side) -> list[str]:
    """Labels that fit on one line at the head of a column."""
    groups = [f"{own[0][:12]}… +{len(own) - 1:,}" if own[1:] else own[0] for own in side.categories]
    ends = [f"up to {label.rpartition(' to ')[2]}" for label in side.labels[: len(side.edges)]]
    return [*groups, *ends, *side.labels[len(groups) + len(ends) :]]


def _grid(rows: list[str], columns: list[str], values: Floats, most: float, *titles: str) -> Grid:
    """Every cell is rounded at the third digit of `most`, which is the darkest shade."""
    decimals = 2 - int(np.floor(np.log10(most or 1)))

    def text(value: float) -> str:
        return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", "−")

    legend = [(value, text(value)) for value in np.linspace(-most, most, 5).tolist()]
    texts = [list(map(text, row)) for row in values.tolist()]
    return Grid(rows, columns, values, titles[0], titles[1], texts, legend)


def _unit(shapes: Shapes, outputs: Ints) -> str:
    name = shapes.outputs[outputs[0]]
    if len(outputs) > 1:
        return "adds to the log-odds" if shapes.link.name == "logit" else "adds to the score"
    what = {"identity": "", "log": "the log of ", "logit": "log-odds of ", "softmax": "the score of "}
    return f"adds to {what[shapes.link.name]}{name}"


def _category_chart(
    shapes: Shapes, shape: Shape, outputs: Ints, limits: tuple[float, float], note: str
) -> Chart:
    (side,), scores = shape.sides, shape.scores[:, outputs]
    seen = np.arange(len(scores)) if shape.shares is None else np.flatnonzero(shape.shares)
    largest = seen[np.argsort(-np.abs(scores[seen]).max(axis=1), kind="stable")[:_MOST_CATEGORIES]]
    order = largest[np.argsort(-scores[largest, 0], kind="stable")]
    note += f" The {len(order)} largest of {len(seen):,} entries are shown." * (len(order) < len(seen))
    labels, names = [side.labels[at] for at in order], [shapes.outputs[at] for at in outputs]
    if len(outputs) > 1:
        grid = _grid(labels, names, scores[order], max(map(abs, limits)), side.name, "score")
        return Chart(shape.name, f"What each value {_unit(shapes, outputs)}.{note}", grid=grid)
    places, along = -np.arange(len(order), dtype=float), Scale(_unit(shapes, outputs), limits=limits)
    height = Scale("", limits=(0.4 - len(order), 0.6), ticks=dict(zip(places.tolist(), labels, strict=True)))
    return Chart(shape.name, note.strip(), along, height, [Series(scores[order, 0], places, "blue", "bars")])


def _number_chart(
    shapes: Shapes, shape: Shape, outputs: Ints, height: Scale, colours: Mapping[str, str], note: str
) -> Chart:
    (side,), scores, names = shape.sides, shape.scores[:, outputs], [shapes.outputs[at] for at in outputs]
    assert shape.shares is not None
    x, along, spacing = _along(side, shape.shares)
    heights = np.vstack([scores[: len(x) - 1], scores[len(x) - 2]])
    series = [
        Series(x, own, colours.get(name, "blue"), "steps", name * (len(names) > 1))
        for name, own in zip(names, heights.T, strict=True)
    ]
    missing = ""
    if shape.shares[-1]:
        adds = ", ".join(
            f"{value:+.3g}" + f" for {quoted([name])}" * (len(names) > 1)
            for name, value in zip(names, scores[-1], strict=True)
        )
        missing = f"A missing value adds {adds.replace('-', '−')} ({percent(shape.shares[-1])} of the rows)."
    return Chart(shape.name, f"{missing}{spacing}{note}".strip(), along, height, series)


def _along(side: Side, shares: Floats) -> tuple[Floats, Scale, str]:
    """Where each stretch starts and the last one ends, the scale, and a note if that is not even."""
    edges = np.array(side.edges)
    if not len(edges):
        return np.array([0.0, 1.0]), Scale(side.name, ticks={0.5: side.labels[0]}), ""
    below = np.cumsum(shares[: len(edges)]) / shares[: len(edges) + 1].sum()
    low, high = np.interp([0.05, 0.95], below, edges)
    kind = "date" if side.kind == "date" else "number"
    if len(edges) == 1:
        return np.arange(3.0), Scale(side.name, ticks={0.5: side.labels[0], 1.5: side.labels[1]}), ""
    if high - low < _LEAST_MIDDLE * np.ptp(edges):
        marked = np.unique(np.linspace(0, len(edges) - 1, 4).round().astype(int))
        ticks = {at + 1.0: cell_text(kind, edges[at]) for at in marked}
        note = " Each step is drawn equally wide, since a few values lie far out."
        return np.arange(len(edges) + 2.0), Scale(side.name, ticks=ticks), note
    margin = np.ptp(edges) / min(len(edges) - 1, 20)
    ticks = (
        {} if kind == "number" else {at: cell_text(kind, at) for at in np.linspace(edges[0], edges[-1], 3)}
    )
    return np.r_[edges[0] - margin, edges, edges[-1] + margin], Scale(side.name, ticks=ticks), ""
