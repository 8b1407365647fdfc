"""`result.npz`: a trial's outcome as MLflow stores keep it. Every earlier version is still read."""

from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import Floats, Ints, State, Task
from thetalab.base.codec import decode, encode, stored, stored_as
from thetalab.base.errors import UserError
from thetalab.config.record import ConfigRecord
from thetalab.config.sections import section_type
from thetalab.data.target import Target
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.diagnostics.reference import QuickFit
from thetalab.evaluation.options import default_metric
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.models import Evidence, find_family, resolve_model
from thetalab.training.result import BeforeCosts, BlendMember, Failure, Outcome, Result

RESULT_FILE = "result.npz"

_VERSION = 3


def save_outcome(outcome: Outcome, folder: Path) -> None:
    save_archive(folder / RESULT_FILE, {"version": _VERSION, "outcome": encode(outcome)})


def load_outcome(folder: Path) -> Outcome:
    state = load_archive(folder / RESULT_FILE)
    if state["version"] > _VERSION:
        raise UserError("This run was made by a newer thetalab. Upgrade thetalab.")
    outcome: Outcome = decode(state["outcome"]) if state["version"] == _VERSION else _migrated(state)
    return outcome


def _packed(predictions: Predictions) -> State:
    task, outputs = predictions.task, predictions.outputs

    def small(Y: Floats) -> np.ndarray:
        return np.asarray(Y.argmax(axis=1), np.int16) if task == "multiclass" else Y.astype(bool)

    packed: State = vars(predictions) | {"rows": predictions.rows.astype(np.int32)}
    if task == "regression":
        return packed | {"decisions": None}
    # Stored probabilities serve ties and plots, for which three digits do. With many classes, size matters.
    if task == "multiclass" and outputs.shape[1] > 20:
        packed["outputs"] = outputs.astype(np.float16)
    return packed | {"Y": small(predictions.Y), "decisions": small(predictions.decisions)}


def _unpacked(
    task: Task, rows: Ints, Y: Floats, outputs: Floats, decisions: Floats | None, **structure: Any
) -> Predictions:
    def whole(small: np.ndarray) -> Floats:
        return np.asarray(np.eye(outputs.shape[1])[small] if small.ndim == 1 else small, np.float64)

    decided = whole(outputs if decisions is None else decisions)
    return Predictions(task, rows.astype(int), whole(Y), whole(outputs), decided, **structure)


stored_as(Predictions, _packed, _unpacked)
for _kind in (ConfigRecord, LearningCurve, QuickFit, Scorecard):
    stored(_kind)


def _migrated(state: State) -> Outcome:
    from thetalab.predictor.migrations import columns

    config, evidence = ConfigRecord.from_state(state["config"]), state["evidence"]
    evidence = evidence and Evidence(**evidence | {"notes": tuple(evidence["notes"])})
    if "message" in state:
        return Failure(config, state["message"], evidence)
    target, val = columns.target(state["target"]), state["val"]
    if state.pop("version") == 1:
        state = _from_version_1(state, config, target, evidence)
    predictions = _unpacked(target.task, **val["answers"])
    records: State = {
        "config": config,
        "target": target,
        "evidence": evidence,
        "complexity": tuple(state["complexity"]),
        "members": [BlendMember(*member) for member in state["members"]],
        "val": Scorecard(predictions, val["scores"], tuple(val["interval"]), val["baseline"]),
        "curves": {name: LearningCurve(**curve) for name, curve in state["curves"].items()},
        "quick_fit": QuickFit(*state["quick_fit"]) if state.get("quick_fit") else None,
        "before_costs": BeforeCosts(*state["before_costs"]) if state.get("before_costs") else None,
    }
    return Result(**state | records)


def _from_version_1(state: State, config: ConfigRecord, target: Target, evidence: Evidence) -> State:
    """It left to its reader what the config implies, and named its two curves `cost` and `score`."""
    name = resolve_model(config.get("model.name"), target.task)
    metric = config.get("evaluation.metric") or default_metric(target.task)
    sizes = {key: value for key in ("hidden", "average") if (value := config.get(f"model.{key}"))}
    size = find_family(name).complexity(
        section_type("model", name)(**sizes), evidence, state["features"], len(target.labels)
    )
    strength = config.get("regularization.strength") or 1 / config.get("regularization.C", np.inf)
    curves = {"cost": state["curves"]["cost"], metric: state["curves"]["score"]} if state["curves"] else {}
    return state | {
        "model_name": name,
        "metric": metric,
        "complexity": (*size, -strength),
        "members": [],
        "curves": curves,
    }
