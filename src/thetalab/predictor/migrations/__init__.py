"""Reading the model files of earlier releases. Format 1 is first written as format 2, and that as records."""

from thetalab.base.arrays import State
from thetalab.predictor.member import Member
from thetalab.predictor.migrations import columns, evidence, features, models, ranges
from thetalab.predictor.predictor import Predictor


def migrated(state: State) -> Predictor:
    if state["version"] == 1:  # It held one model and its preprocessing.
        member = {"name": state["model"]["family"], "target_scale": None, "weight": 1.0, "fold": None}
        state |= {"members": [member | {key: state[key] for key in ("preprocessor", "model")}], "summary": {}}
    readers = {
        "calibration": models.calibration,
        "intervals": ranges.prediction_intervals,
        "trained_rows": evidence.trained_rows,
        "explanation": evidence.explanation,
        "profile": evidence.profile,
    }
    return Predictor(
        columns.layout(state["layout"]),
        columns.target(state["target"]),
        tuple(map(_member, state["members"])),
        bounds=ranges.bounds(state),
        thresholds=state["thresholds"],
        summary=state["summary"],
        **{name: read(state[name]) for name, read in readers.items() if state.get(name)},  # type: ignore[arg-type]
    )


def _member(state: State) -> Member:
    return Member(
        state["name"],
        features.preprocessor(state["preprocessor"]),
        models.model(state["model"]),
        state["target_scale"] and models.target_scale(state["target_scale"]),
        state["weight"],
        state["fold"],
    )
