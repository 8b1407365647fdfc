"""`model.npz`: a predictor in one file, without pickle. Every earlier format is still read."""

from pathlib import Path

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.data.columns.formats import Layout
from thetalab.data.splits.trained_rows import TrainedRows
from thetalab.data.target import Target
from thetalab.predictor.calibration import Calibration
from thetalab.predictor.explanation import Explanation
from thetalab.predictor.floor import Floor
from thetalab.predictor.intervals import Intervals
from thetalab.predictor.member import Member
from thetalab.predictor.predictor import Predictor
from thetalab.predictor.profile import Profile

MODEL_FILE = "model.npz"
FORMAT = "thetalab-model"
FORMAT_VERSION = 2

_OPTIONAL_PARTS = {
    "floor": Floor,
    "calibration": Calibration,
    "trained_rows": TrainedRows,
    "explanation": Explanation,
    "intervals": Intervals,
    "profile": Profile,
}


def save_predictor(predictor: Predictor, path: Path) -> None:
    parts = {name: getattr(predictor, name) for name in _OPTIONAL_PARTS}
    save_archive(
        path,
        {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "layout": predictor.layout.to_state(),
            "target": predictor.target.to_state(),
            "members": [member.to_state() for member in predictor.members],
            "thresholds": predictor.thresholds,
            "summary": predictor.summary,
            **{name: None if part is None else part.to_state() for name, part in parts.items()},
        },
    )


def load_predictor(path: Path) -> Predictor:
    if not path.is_file():
        raise UserError(f"There is no model file {path}.")
    try:
        state = load_archive(path)
        if state["format"] == FORMAT and state["version"] <= FORMAT_VERSION:
            return _read(_from_format_1(state) if state["version"] == 1 else state)
    # Damage can surface anywhere in the zip, the arrays or the JSON, and as almost any error.
    except Exception as error:
        raise UserError(f"{path} is damaged, or is not a thetalab model ({error}).") from error
    raise UserError(
        f"{path} has format version {state['version']}, and this thetalab reads up to "
        f"{FORMAT_VERSION}. Upgrade thetalab."
    )


def _read(state: State) -> Predictor:
    return Predictor(
        Layout.from_state(state["layout"]),
        Target.from_state(state["target"]),
        tuple(map(Member.from_state, state["members"])),
        thresholds=state["thresholds"],
        summary=state["summary"],
        **{name: kind.from_state(state[name]) for name, kind in _OPTIONAL_PARTS.items() if state.get(name)},  # type: ignore[attr-defined]
    )


def _from_format_1(state: State) -> State:
    """It held one model and its preprocessing."""
    member = {"name": state["model"]["family"], "target_scale": None, "weight": 1.0, "fold": None}
    return state | {
        "members": [member | {key: state[key] for key in ("preprocessor", "model")}],
        "summary": {},
    }
