"""The floor and the prediction intervals of format 2."""

from thetalab.base.arrays import State
from thetalab.postprocess.bounds import Bounds
from thetalab.postprocess.error_size import ErrorSize, SizeInput, Term
from thetalab.postprocess.horizon import Horizon
from thetalab.postprocess.prediction_intervals import PredictionIntervals, TargetInterval


def bounds(model: State) -> Bounds | None:
    floor = model.get("floor")
    return floor and Bounds(floor["least"], [until and tuple(until) for until in floor["until"]])


def prediction_intervals(state: State) -> PredictionIntervals:
    return PredictionIntervals(
        [TargetInterval(**each | {"size": _error_size(each["size"])}) for each in state["targets"]],
        Horizon(**state["horizon"]) if state.get("horizon") else None,
        state.get("counts", False),
    )


def _error_size(state: State) -> ErrorSize:
    terms = [Term(SizeInput(*source), start, end) for source, start, end in state["terms"]]
    return ErrorSize(state["intercept"], terms, state["weights"])
