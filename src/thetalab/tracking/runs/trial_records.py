"""What MLflow is told about a trial."""

import json
import math
import os

from thetalab.base.hashing import digest
from thetalab.config.commands import params_of, run_command
from thetalab.config.record import ConfigRecord
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.diagnosis import Diagnosis, LearningCurve
from thetalab.evaluation.decisions import per_class
from thetalab.predictor.model_file import MODEL_FILE
from thetalab.report.content.procedure import curves_caveat
from thetalab.selection.naming import describe, slug
from thetalab.tracking import tags
from thetalab.tracking.records import ColumnType, DatasetInfo, Record, RunStatus
from thetalab.tracking.workspace import Workspace
from thetalab.training.plot_data import cost_points, part_scores
from thetalab.training.result import Failure, Outcome, Result
from thetalab.training.result_file import RESULT_FILE

Metrics = list[tuple[str, int, float]]

_MOST_CLASSES = 30
_COLUMN_TYPES: dict[str, ColumnType] = {
    "number": "double",
    "date": "datetime",
    "time": "datetime",
    "text": "string",
}


def run_key(config: ConfigRecord, sweep: str | None = None) -> str:
    """A trial has a run of its own in each sweep that holds it, and at most one outside any."""
    return digest(config.identity, sweep) if sweep else config.identity


def trial_record(
    workspace: Workspace,
    outcome: Outcome,
    name: str,
    diagnosis: Diagnosis | None,
    parent: tuple[str, str] | None = None,
) -> Record:
    config = outcome.config
    failed = isinstance(outcome, Failure)
    folder = workspace.cache.folder(config.identity)
    return Record(
        key=run_key(config, parent[0] if parent else None),
        name=name,
        status=RunStatus.FAILED if failed else RunStatus.FINISHED,
        parent=parent,
        params=params_of(config, outcome.target.task if isinstance(outcome, Result) else None),
        tags=_tags(workspace, outcome)
        | verdict_tags(diagnosis)
        | ({tags.SWEEP: parent[0]} if parent else {}),
        metrics=finite(_metrics(outcome)),
        dataset=dataset_info(config, None),
        files=[workspace.relative(folder / file) for file in (RESULT_FILE, *[MODEL_FILE] * (not failed))],
    )


def dataset_info(config: ConfigRecord, dataset: Dataset | None) -> DatasetInfo:
    info = DatasetInfo(
        name=config.data_name,
        digest=config.hashes["data"],
        source=config.get("data.path") or config.data_name,
    )
    if dataset:
        formats = dataset.formats | dict(zip(dataset.target.columns, dataset.target.formats, strict=True))
        info["columns"] = {name: _COLUMN_TYPES[format.storage] for name, format in formats.items()}
    return info


def verdict_tags(diagnosis: Diagnosis | None) -> dict[str, str]:
    """The description is Markdown to the UI, so it holds only our words. Users' names go in plain tags."""
    if not diagnosis:
        return {}
    return {
        tags.VERDICT: diagnosis.verdict,
        tags.DESCRIPTION: " ".join([diagnosis.headline, *diagnosis.reasons]),
    }


def comparable_tags(result: Result) -> dict[str, str]:
    """What finds, in the store, the runs that this one can fairly be judged by."""
    return {tags.COMPARABLE: result.comparable, tags.LEAKS: digest(result.leaks) if result.leaks else "none"}


def finite(metrics: Metrics) -> Metrics:
    """MLflow would store infinity as a large number."""
    return [metric for metric in metrics if math.isfinite(metric[2])]


def _tags(workspace: Workspace, outcome: Outcome) -> dict[str, str]:
    config = outcome.config
    found = {
        tags.IDENTITY: config.identity,
        tags.DATA_HASH: config.hashes["data"],
        tags.CODE_HASH: config.hashes["code"],
        tags.COMMAND: run_command(config, workspace.composer),
    }
    if experiment := os.environ.get("DVC_EXP_NAME"):
        found[tags.DVC_EXPERIMENT] = experiment
    if outcome.evidence:
        found |= {tags.OPTIMIZER: outcome.evidence.optimizer, tags.FIT_STATUS: outcome.evidence.status}
    if isinstance(outcome, Failure):
        return found | {tags.ERROR: outcome.message}
    found |= comparable_tags(outcome) | {
        tags.MODEL: outcome.model_name,
        tags.TASK: outcome.target.task,
        tags.TEST_ROWS: outcome.test_rows,
        tags.COMPLEXITY: json.dumps(outcome.complexity),
        tags.MEMBERS: "; ".join(f"{each.weight:.2f} × {describe(each.settings)}" for each in outcome.members),
        tags.CURVE_OF: curves_caveat(outcome) if outcome.curves else "",
        tags.WARNINGS: " ".join([*outcome.leaks, *outcome.warnings, *outcome.evidence.notes]),
    }
    return {name: text for name, text in found.items() if text}


def _metrics(outcome: Outcome) -> Metrics:
    if not (evidence := outcome.evidence):
        return []
    values = {
        "iterations": evidence.iterations,
        "converged": evidence.status == "converged",
        **evidence.figures,
    }
    points = [("cost", step, cost) for step, cost in cost_points(evidence.cost_history)]
    if isinstance(outcome, Result):
        values |= _result_values(outcome)
        points += [point for name, curve in outcome.curves.items() for point in _curve_points(name, curve)]
    return [(name, 0, float(value)) for name, value in values.items()] + points


def _curve_points(name: str, curve: LearningCurve) -> Metrics:
    return [
        (f"learning_curve_{part}_{name}".removesuffix("_cost"), int(size), float(value))
        for part, values in (("train", curve.train), ("val", curve.val))
        for size, value in zip(curve.sizes, values, strict=True)
    ]


def _result_values(result: Result) -> dict[str, float]:
    low, high = result.val.interval
    values = part_scores(result) | {
        f"val_{result.metric}_low": low,
        f"val_{result.metric}_high": high,
        f"baseline_{result.metric}": result.val.baseline,
        "features": result.features,
    }
    values |= {f"member_weight/{at}_{each.model_name}": each.weight for at, each in enumerate(result.members)}
    if result.seconds is not None:
        values["fit_seconds"] = result.seconds
    if len(result.thresholds) == 1:
        values["threshold"] = result.thresholds[0]
    target, answers = result.target, result.val.answers
    if target.task in ("multiclass", "multilabel") and len(target.labels) <= _MOST_CLASSES:
        # MLflow refuses most punctuation in a name. The number keeps `<5%` and `>5%` apart.
        by_class = zip(
            target.labels,
            per_class(target.task, answers.Y, answers.decisions, answers.weights).f1,
            strict=True,
        )
        values |= {f"val_f1_by_class/{at}_{slug(name)}": f1 for at, (name, f1) in enumerate(by_class)}
    return values
