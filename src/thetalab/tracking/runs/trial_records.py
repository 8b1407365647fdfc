"""What MLflow is told about a trial."""

import json
import os
from dataclasses import replace

from thetalab.base.hashing import digest
from thetalab.config.commands import params_of, run_command
from thetalab.config.record import ConfigRecord
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.diagnosis import Diagnosis, LearningCurve
from thetalab.evaluation.decisions import per_class
from thetalab.predictor import MODEL_FILE
from thetalab.report.content.procedure import curves_caveat
from thetalab.selection import describe, slug
from thetalab.tracking import tags
from thetalab.tracking.records import DatasetInfo, Metrics, Record, RunStatus
from thetalab.tracking.workspace import Workspace
from thetalab.training import RESULT_FILE, Failure, Outcome, Result, cost_points, part_scores

_MOST_CLASSES = 30
_COLUMN_TYPES = {"number": "double", "date": "datetime", "time": "datetime", "text": "string"}


def trial_record(workspace: Workspace, outcome: Outcome, dataset: Dataset, key: str, name: str) -> Record:
    """Its files are those that the cache holds for the trial, or for a final model under `key`."""
    config, result = outcome.config, outcome if isinstance(outcome, Result) else None
    folder = workspace.cache.folder(key if result and result.search else config.identity)
    return Record(
        key,
        name,
        RunStatus.FINISHED if result else RunStatus.FAILED,
        params=params_of(config, result.target.task if result else None),
        tags=_tags(workspace, outcome),
        metrics=_metrics(outcome),
        dataset=dataset_info(config, dataset),
        files=[folder / RESULT_FILE, folder / MODEL_FILE] if result else [folder / RESULT_FILE],
    )


def dataset_info(config: ConfigRecord, dataset: Dataset) -> DatasetInfo:
    formats = dataset.formats | dict(zip(dataset.target.columns, dataset.target.formats, strict=True))
    return DatasetInfo(
        name=config.data_name,
        digest=config.hashes["data"],
        source=config.get("data.path") or config.data_name,
        columns={name: _COLUMN_TYPES[format.storage] for name, format in formats.items()},
    )


def with_verdict(record: Record, diagnosis: Diagnosis) -> Record:
    described = " ".join([diagnosis.headline, *diagnosis.reasons])
    return replace(record, description=described, tags=record.tags | {"verdict": diagnosis.verdict})


def comparable_tags(result: Result) -> dict[str, str]:
    """What finds, in the store, the runs that this one can fairly be judged by."""
    return {
        tags.COMPARABLE: result.comparable,
        "thetalab.leaks": digest(result.leaks) if result.leaks else "none",
    }


def _tags(workspace: Workspace, outcome: Outcome) -> dict[str, str]:
    config = outcome.config
    found = {
        tags.IDENTITY: config.identity,
        tags.DATA_HASH: config.hashes["data"],
        "code_hash": config.hashes["code"],
        "command": run_command(config, workspace.composer),
    }
    if experiment := os.environ.get("DVC_EXP_NAME"):
        found["dvc_experiment"] = experiment
    if outcome.evidence:
        found |= {"optimizer": outcome.evidence.optimizer, "fit_status": outcome.evidence.status}
    if isinstance(outcome, Failure):
        return found | {"error": outcome.message}
    found |= comparable_tags(outcome) | {
        "model": outcome.model_name,
        tags.TASK: outcome.target.task,
        tags.TEST_ROWS: outcome.test_rows,
        tags.COMPLEXITY: json.dumps(outcome.complexity),
        "members": "; ".join(
            f"{each.weight:.2f} × {describe(each.settings | {'model': each.model_name})}"
            for each in outcome.members
        ),
        "learning_curve_of": curves_caveat(outcome) if outcome.curves else "",
        "warnings": " ".join([*outcome.leaks, *outcome.warnings, *outcome.evidence.notes]),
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
    values |= {
        f"member_weight/{at}_{slug(each.model_name)}": each.weight for at, each in enumerate(result.members)
    }
    if result.seconds is not None:
        values["fit_seconds"] = result.seconds
    if len(result.thresholds) == 1:
        values["threshold"] = result.thresholds[0]
    target, predictions = result.target, result.val.predictions
    if target.task in ("multiclass", "multilabel") and len(target.labels) <= _MOST_CLASSES:
        # MLflow refuses most punctuation in a name. The number keeps `<5%` and `>5%` apart.
        by_class = zip(
            target.labels,
            per_class(target.task, predictions.Y, predictions.decisions, predictions.weights).f1,
            strict=True,
        )
        values |= {f"val_f1_by_class/{at}_{slug(name)}": f1 for at, (name, f1) in enumerate(by_class)}
    return values
