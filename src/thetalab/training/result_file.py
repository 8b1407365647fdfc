"""`result.npz`: a trial's outcome as MLflow stores keep it. Every earlier version is still read."""

from pathlib import Path

import numpy as np

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import Floats, State, Task
from thetalab.base.codec import decode, encode
from thetalab.base.errors import UserError
from thetalab.config.record import ConfigRecord
from thetalab.config.sections import section_type
from thetalab.data.target import Target
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.diagnostics.reference import QuickFit
from thetalab.evaluation.options import default_metric
from thetalab.evaluation.predictions import Predictions, Scorecard
from thetalab.models.families import find_family, resolve_model
from thetalab.models.fitting import Evidence
from thetalab.predictor.migrations import columns
from thetalab.training.result import BeforeCosts, BlendMember, Failure, Outcome, Result

RESULT_FILE = "result.npz"

_VERSION = 3
_PLAIN_FIELDS = (
    *("model_name", "metric", "comparable", "test_rows", "train_rows", "features", "train", "thresholds"),
    *("leaks", "warnings", "notes", "seconds", "shared"),
)
# Stored probabilities serve ties and plots, for which three digits do. With more classes, size matters more.
_MOST_EXACT_CLASSES = 20


def save_outcome(outcome: Outcome, folder: Path) -> None:
    state: State = {
        "version": _VERSION,
        "config": outcome.config.to_state(),
        "evidence": outcome.evidence and dict(vars(outcome.evidence)),
    }
    state |= {"message": outcome.message} if isinstance(outcome, Failure) else _result_state(outcome)
    save_archive(folder / RESULT_FILE, state)


def load_outcome(folder: Path) -> Outcome:
    state = load_archive(folder / RESULT_FILE)
    if state["version"] > _VERSION:
        raise UserError("This run was made by a newer thetalab. Upgrade thetalab.")
    config = ConfigRecord.from_state(state["config"])
    evidence = state["evidence"] and Evidence(
        **state["evidence"] | {"notes": tuple(state["evidence"]["notes"])}
    )
    if "message" in state:
        return Failure(config, state["message"], evidence)
    target = decode(state["target"]) if state["version"] > 2 else columns.target(state["target"])
    if state["version"] == 1:
        state = _from_version_1(state, config, target, evidence)
    val = state["val"]
    return Result(
        config=config,
        target=target,
        evidence=evidence,
        complexity=tuple(state["complexity"]),
        members=[BlendMember(*member) for member in state["members"]],
        val=Scorecard(
            _answers(target, val["answers"]), val["scores"], tuple(val["interval"]), val["baseline"]
        ),
        curves={name: LearningCurve(c["sizes"], c["train"], c["val"]) for name, c in state["curves"].items()},
        quick_fit=QuickFit(*state["quick_fit"]) if state.get("quick_fit") else None,
        before_costs=BeforeCosts(*state["before_costs"]) if state.get("before_costs") else None,
        **{name: state[name] for name in _PLAIN_FIELDS},
    )


def _result_state(result: Result) -> State:
    val = result.val
    return {name: getattr(result, name) for name in _PLAIN_FIELDS} | {
        "target": encode(result.target),
        "complexity": result.complexity,
        "quick_fit": result.quick_fit and list(result.quick_fit),
        "before_costs": result.before_costs and list(result.before_costs),
        "members": [[each.model_name, each.settings, each.weight, each.val_cost] for each in result.members],
        "val": {
            "answers": _answers_state(val.answers),
            "scores": val.scores,
            "interval": val.interval,
            "baseline": val.baseline,
        },
        "curves": {
            name: {"sizes": c.sizes, "train": c.train, "val": c.val} for name, c in result.curves.items()
        },
    }


def _answers_state(answers: Predictions) -> State:
    task, outputs = answers.task, answers.outputs
    many_classes = task == "multiclass" and outputs.shape[1] > _MOST_EXACT_CLASSES
    return {
        "rows": answers.rows.astype(np.int32),
        "Y": _packed(task, answers.Y),
        "outputs": outputs.astype(np.float16) if many_classes else outputs,
        "decisions": None if task == "regression" else _packed(task, answers.decisions),
        "groups": answers.groups,
        "weights": answers.weights,
        "horizons": answers.horizons,
    }


def _packed(task: Task, Y: Floats) -> np.ndarray:
    if task == "multiclass":
        return np.asarray(Y.argmax(axis=1), np.int16)
    return Y if task == "regression" else Y.astype(bool)


def _answers(target: Target, state: State) -> Predictions:
    def unpacked(stored: np.ndarray) -> Floats:
        return np.asarray(np.eye(len(target.classes))[stored] if stored.ndim == 1 else stored, np.float64)

    outputs = state["outputs"].astype(np.float64)
    decisions = outputs if state["decisions"] is None else unpacked(state["decisions"])
    rows, Y = state["rows"].astype(int), unpacked(state["Y"])
    return Predictions(
        target.task, rows, Y, outputs, decisions, state["groups"], state.get("weights"), state.get("horizons")
    )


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
