"""The model families of formats 1 and 2, which kept a tag and the output's keys among their own."""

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
            return TreesModel(**own)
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


def calibration(state: State) -> Calibration:
    return Calibration(**state)


def target_scale(state: State) -> TargetScale:
    return LogScale(*state["arrays"]) if state["type"] == "log" else RankScale(*state["arrays"])
