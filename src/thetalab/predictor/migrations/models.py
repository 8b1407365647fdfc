"""The model families of formats 1 and 2, which kept a tag and the output's keys among their own."""

import numpy as np

from thetalab.base.arrays import State
from thetalab.models import (
    Architecture,
    Calibrator,
    FeatureMachineModel,
    KernelModel,
    Layer,
    LinearModel,
    Model,
    NetworkModel,
    Nodes,
    Output,
    SupportVectorModel,
    TabularNetworkModel,
    TreesModel,
)
from thetalab.postprocess import Calibration, LogScale, RankScale, TargetScale


def model(state: State) -> Model:
    own = dict(state)
    if "loss" in own:
        own["output"] = Output(own.pop("loss"), own.pop("one_vs_all"))
    match own.pop("family"):
        case "linear":
            return LinearModel(**own)
        case "kernel":
            return KernelModel(**own)
        case "trees":
            return _trees(own)
        case "feature_machine":
            # It was [the slope of the estimates, that of their logit, the offsets].
            numbers = own.pop("calibration")
            calibrator = None if numbers is None else Calibrator(numbers[[1, 0], None], numbers[2:])
            return FeatureMachineModel(**own, calibrator=calibrator)
        case "svm":
            own["margins"] = model(own["margins"])
            own["calibrator"] = Calibrator(own.pop("slopes")[None], own.pop("offsets"))
            return SupportVectorModel(**own)
        case "network":
            own["networks"] = [[Layer(**layer) for layer in layers] for layers in own.pop("members")]
            return NetworkModel(**own)
        case "tabular_network":
            own["architecture"] = Architecture(**own["architecture"])
            return TabularNetworkModel(**own)
    raise ValueError(f"it has the unknown model family {state['family']!r}")


def _trees(own: State) -> TreesModel:
    """They were complete, and the children of position p in a level of w nodes were p and p + w."""
    count, leaves, outputs = own["values"].shape
    # Each node's old place, in an order in which node i has the children 2i + 1 and 2i + 2.
    levels = [np.zeros(1, int)]
    while (width := len(levels[-1])) < leaves:
        levels.append((levels[-1][:, None] + [0, width]).ravel())
    order = np.concatenate([level + len(level) - 1 for level in levels])
    questions = np.pad(own["splits"], [(0, 0), (0, leaves)])[:, order]
    values = np.pad(own["values"], [(0, 0), (leaves - 1, 0), (0, 0)])[:, order]
    roots, places = len(order) * np.arange(count), np.arange(len(order))
    left = roots[:, None] + np.where(places < leaves - 1, 2 * places + 1, places)
    return TreesModel.of(
        Nodes(roots, questions.ravel(), left.ravel()),
        values.reshape(-1, outputs),
        (own["columns"], own["thresholds"]),
        (own["factor"], own["intercept"]),
        own["output"],
    )


def calibration(state: State) -> Calibration:
    return Calibration(**state)


def target_scale(state: State) -> TargetScale:
    return LogScale(*state["arrays"]) if state["type"] == "log" else RankScale(*state["arrays"])
