"""The floor and the prediction intervals of format 2."""

import numpy as np

from thetalab.base.arrays import State
from thetalab.diagnostics.quick_model import Piece, QuickModel
from thetalab.models import LinearModel, Output
from thetalab.postprocess import (
    Bounds,
    DriftByHorizon,
    ErrorSize,
    Horizon,
    PredictionIntervals,
    SizeInput,
    TargetInterval,
)


def bounds(model: State) -> Bounds | None:
    floor = model.get("floor")
    return floor and Bounds(floor["least"], [until and tuple(until) for until in floor["until"]])


def prediction_intervals(state: State) -> PredictionIntervals:
    time = state.get("horizon")
    # The drift, which it called bias, tripled over the checked horizons, with a mean square of 1.
    growth = np.array([1, 3]) / np.sqrt(13 / 3) * (1 + 1 / time["folds"] if time else 0)
    targets = [
        TargetInterval(
            _error_size(each["size"]),
            each["ratios"],
            each["independent_rows"],
            DriftByHorizon(np.array([0.0, 1.0]), each.get("bias", 0) * growth),
        )
        for each in state["targets"]
    ]
    horizon = Horizon(time["column"], time["end"], time["checked"]) if time else None
    return PredictionIntervals(targets, horizon, state.get("counts", False))


def _error_size(state: State) -> ErrorSize:
    """A term was a piece, a step whose ends were equal, or with no ends a flag for missing values."""
    inputs, terms = {}, []
    for at, ((column, category), start, end) in enumerate(state["terms"]):
        inputs[at] = SizeInput(column, category, missing=start is None)
        ends = (0, 1) if start is None else (start, max(end, float(np.nextafter(start, np.inf))))
        terms.append([Piece(at, *ends)])
    weights, intercept = np.array(state["weights"] or [0])[:, None], np.array([state["intercept"]])
    return ErrorSize(
        inputs, [QuickModel(terms, np.ones(1), LinearModel(weights / 2, intercept / 2, Output("poisson")))], 1
    )
