"""Charts of how a model does on rows that it did not learn from: thresholds, calibration and residuals."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import number, percent
from thetalab.evaluation.balance import lift
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess import ThresholdCurve, threshold_curve
from thetalab.report.plots.charts import MOST_POINTS, Chart, Grid, Scale, Series, spread, with_rows

# A task may have hundreds of labels or targets.
MOST_OF_A_KIND = 5
_LARGEST_MATRIX, _LARGEST_MAP = 5, 40
_TOP_SHARE = 0.2
_MOST_BINS, _FEWEST_IN_A_BIN = 10, 25
_SHARES = 0, 1.02


def decision_charts(
    found: Predictions, thresholds: Mapping[str, float], costs: Sequence[float] | None
) -> Iterator[Chart]:
    """`thresholds` are by label, and `costs` those of a false alarm and of a miss."""
    for at, (label, chosen) in enumerate(list(thresholds.items())[:MOST_OF_A_KIND]):
        curve = threshold_curve(found.Y[:, at], found.outputs[:, at], found.weights)
        if costs:
            yield threshold_costs(label, curve, chosen, *costs)
        if len(thresholds) == 1 or not costs:
            yield threshold_scores(label, curve, chosen)
        if len(thresholds) == 1:
            yield _gains(label, curve)
    yield calibration(found)


def threshold_scores(label: str, curve: ThresholdCurve, chosen: float) -> Chart:
    shown = _thinned(curve)
    scores = {
        "precision": (curve.precision, "blue"),
        "recall": (curve.recall, "orange"),
        "F1": (curve.f1, "green"),
    }
    series = [Series(curve.thresholds[shown], y[shown], hue, name=name) for name, (y, hue) in scores.items()]
    series.append(Series([chosen] * 2, _SHARES, "ink", "dashed", "threshold"))
    caption = (
        f"The threshold is {number(chosen)}. A higher one makes more of the flagged rows right "
        "(precision), but finds fewer (recall)."
    )
    return Chart(
        f"Threshold for “{label}”", caption, Scale("threshold"), Scale("score", limits=_SHARES), series
    )


def threshold_costs(
    label: str, curve: ThresholdCurve, chosen: float, cost_fp: float, cost_fn: float
) -> Chart:
    """From flagging no one, at a threshold of 1, to flagging everyone, at 0."""
    shown = _thinned(curve)
    costs, positives = curve.costs(cost_fp, cost_fn), curve.flagged[-1] - curve.false_alarms[-1]
    x, y = np.r_[1, curve.thresholds[shown], 0], np.r_[cost_fn * positives, costs[shown], costs[-1]]
    limits = 0, 1.05 * y.max() or 1
    series = [
        Series(x, y, "blue", name="cost"),
        Series([0, 1], [min(y[0], y[-1])] * 2, "orange", "dashed", "with no model"),
        Series([chosen] * 2, limits, "ink", "dashed", "threshold"),
    ]
    caption = "At 0 every row is flagged, and at 1 none is. Lower is better."
    scales = Scale("threshold"), Scale("cost of the mistakes", limits=limits)
    return Chart(f"Cost by threshold for “{label}”", caption, *scales, series)


def _gains(label: str, curve: ThresholdCurve) -> Chart:
    flagged, found = np.r_[0, curve.flagged / curve.flagged[-1]], np.r_[0, curve.recall]
    shown, held = np.r_[0, 1 + _thinned(curve)], percent(float(np.interp(_TOP_SHARE, flagged, found)))
    model = Series(flagged[shown], found[shown], "blue", name="model")
    caption = f"The likeliest {_TOP_SHARE:.0%} of the rows hold {held} of those that are “{label}”."
    scales = Scale("rows taken, likeliest first", "percent"), Scale("found", "percent", _SHARES)
    return Chart("Gains", caption, *scales, [model, Series([0, 1], [0, 1], "grey", "dashed", "at random")])


def calibration(found: Predictions) -> Chart:
    """For bins of like probabilities, how often they came true. Labels are pooled."""
    said, seen = found.outputs, found.Y
    caption = "Where the model follows the dashed line, a probability of 30% comes true 3 times in 10."
    if found.task == "multiclass":
        likeliest = said.argmax(axis=1, keepdims=True)
        said, seen = np.take_along_axis(said, likeliest, 1), np.take_along_axis(seen, likeliest, 1)
        caption += " This is for each row's likeliest class."
    elif found.task == "multilabel":
        caption += " The labels are pooled."
    weights = np.ones(said.size) if found.weights is None else np.repeat(found.weights, said.shape[1])
    x, y = _bin_means(said.ravel(), seen.ravel(), weights)
    limits = 0, min(1.03, 1.15 * max(x.max(), y.max()) or 1)
    series = [Series(x, y, "blue", "marked", "model"), Series(limits, limits, "grey", "dashed", "ideal")]
    scales = Scale("probability given", "percent", limits), Scale("came true", "percent", limits)
    return Chart("Calibration", caption, *scales, series)


def _lift_charts(targets: Sequence[str], found: Predictions) -> Iterator[Chart]:
    """A row's claims are mostly chance, so its own residual shows nothing."""
    per, share = ("", "rows") if found.exposure is None else (" per unit of exposure", "exposure")
    caption = f"Each point is about a tenth of the {share}. Sound predictions lie near the line."
    for at, target in enumerate(targets[:MOST_OF_A_KIND]):
        said, actual = lift(found, at)
        series = [
            Series(said[[0, -1]], said[[0, -1]], "ink", "dashed"),
            Series(said, actual, "blue", "marked"),
        ]
        scales = Scale(f"predicted {target}{per}"), Scale(f"actual {target}{per}")
        yield Chart(f"Lift of {target}", caption, *scales, series)


def residual_charts(targets: Sequence[str], found: Predictions) -> Iterator[Chart]:
    if found.deviance:
        yield from _lift_charts(targets, found)
        return
    for target, actual, said in zip(targets[:MOST_OF_A_KIND], found.Y.T, found.outputs.T, strict=False):
        ends, along = [said.min(), said.max()], Scale(f"predicted {target}")
        caption = "A bend is a pattern that the model misses. A funnel means that errors grow with the value."
        scales, line = (along, Scale("actual − predicted")), Series(ends, [0, 0], "ink", "dashed")
        yield with_rows(Chart(f"Residuals of {target}", caption, *scales, [line]), said, actual - said)
        if len(targets) == 1:
            caption = "Exact predictions lie on the line."
            scales, line = (along, Scale(f"actual {target}")), Series(ends, ends, "ink", "dashed")
            yield with_rows(Chart("Actual against predicted", caption, *scales, [line]), said, actual)


def confusion_map(classes: Sequence[str], matrix: Ints) -> Iterator[Chart]:
    """Only for more classes than a table of counts has room for. Of very many, it has the most confused."""
    if matrix.ndim != 2 or len(matrix) <= _LARGEST_MATRIX:
        return
    errors = matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * np.diag(matrix)
    shown = np.sort(np.argsort(-errors, kind="stable")[:_LARGEST_MAP])
    cells, names = np.ix_(shown, shown), [classes[at] for at in shown]
    # The root keeps rare confusions visible beside the diagonal.
    shades = np.sqrt(matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)) * (
        1 - 2 * np.eye(len(matrix))
    )
    legend = [(-math.sqrt(share), f"{share:.0%} right") for share in (1, 0.25)]
    legend += [(math.sqrt(share), f"{share:.0%} wrong") for share in (0.02, 0.1, 0.5)]
    texts = [[str(count or "") for count in row] for row in matrix[cells].tolist()]
    title = f"All {len(matrix)} classes"
    if len(shown) < len(matrix):
        title = f"The {len(shown)} of {len(matrix):,} classes with the most mistakes"
    caption = "A cell's shade is its share of the actual class's rows."
    yield Chart(title, caption, grid=Grid(names, names, shades[cells], "actual", "predicted", texts, legend))


def _bin_means(said: Floats, seen: Floats, weights: Floats) -> list[Floats]:
    """Half of the bins go by rows and half by probability, or a rare label's would all lie near 0."""
    count = int(np.clip(len(said) // _FEWEST_IN_A_BIN, 2, _MOST_BINS))
    order = np.argsort(said, kind="stable")
    progress = (np.arange(len(said)) / len(said) + said[order].cumsum() / max(said.sum(), 1e-12)) / 2
    bins = np.empty(len(said), int)
    bins[order] = np.minimum(progress * count, count - 1)
    totals, *sums = (np.bincount(bins, weights * each) for each in (1, said, seen))
    return [each[totals > 0] / totals[totals > 0] for each in sums]


def _thinned(curve: ThresholdCurve) -> Ints:
    """Evenly along the axis as well as among the rows, or a rare label's few high probabilities are lost."""
    thresholds = curve.thresholds
    along = np.searchsorted(-thresholds, np.linspace(-1, 0, MOST_POINTS // 2))
    return np.union1d(np.minimum(along, len(thresholds) - 1), spread(len(thresholds), MOST_POINTS // 2))
