"""What MLflow is told about a trial."""

import math

from thetalab.base.hashing import digest
from thetalab.config.commands import run_command
from thetalab.config.overrides import spell
from thetalab.config.schema import Config
from thetalab.evaluation.diagnosis import Diagnosis
from thetalab.evaluation.metrics import per_class
from thetalab.tracking import tags
from thetalab.tracking.records import Record
from thetalab.trial.plot_data import cost_points, part_scores
from thetalab.trial.result import MODEL_FILE, RESULT_FILE, Curves, Failure, Outcome, Result
from thetalab.workflows.naming import data_name, slug
from thetalab.workflows.review import rival_tags
from thetalab.workflows.workspace import Workspace

Metrics = list[tuple[str, int, float]]

_LONGEST_TEXT = 5000
_MOST_CLASSES = 30


def run_key(config: Config, sweep: str | None = None) -> str:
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
    source = config.data.path or f"sklearn.datasets.load_{config.data.name}"
    return Record(
        key=run_key(config, parent[0] if parent else None),
        name=name,
        status="FAILED" if failed else "FINISHED",
        parent=parent,
        params=params_of(config),
        tags=_tags(workspace, outcome)
        | verdict_tags(diagnosis)
        | ({tags.SWEEP: parent[0]} if parent else {}),
        metrics=finite(_metrics(outcome)),
        dataset={"name": data_name(config), "digest": config.hashes["data"], "source": source},
        files=[
            workspace.relative(folder / file)
            for file in ([RESULT_FILE] if failed else [RESULT_FILE, MODEL_FILE])
        ],
    )


def params_of(config: Config) -> dict[str, str]:
    settings = {
        f"{section}.{key}": value
        for section, values in config.settings.items()
        for key, value in values.items()
    }
    if "regularization.C" in settings:
        settings["regularization.strength"] = config.regularization.strength
    return {
        key: (spell(value) if isinstance(value, list | dict) else str(value))[:_LONGEST_TEXT]
        for key, value in settings.items()
    }


def verdict_tags(diagnosis: Diagnosis | None) -> dict[str, str]:
    """The description is Markdown to the UI, so it holds only our words. Users' names go in plain tags."""
    if not diagnosis:
        return {}
    return {
        "verdict": diagnosis.verdict,
        "mlflow.note.content": " ".join([diagnosis.headline, *diagnosis.reasons]),
    }


def curve_metrics(curves: Curves, metric: str) -> Metrics:
    return [
        (f"learning_curve_{part}{suffix}", int(size), float(value))
        for suffix, curve in (("", curves.cost), (f"_{metric}", curves.score))
        for part, values in (("train", curve.train), ("val", curve.val))
        for size, value in zip(curve.sizes, values, strict=True)
    ]


def finite(metrics: Metrics) -> Metrics:
    """MLflow would store infinity as a large number."""
    return [metric for metric in metrics if math.isfinite(metric[2])]


def _tags(workspace: Workspace, outcome: Outcome) -> dict[str, str]:
    config = outcome.config
    found = {
        tags.IDENTITY: config.identity,
        "data_hash": config.hashes["data"],
        "code_hash": config.hashes["code"],
        "command": run_command(config, workspace.composer),
    }
    if outcome.evidence:
        found |= {"optimizer": outcome.evidence.optimizer, "fit_status": outcome.evidence.status}
    if isinstance(outcome, Failure):
        found["error"] = outcome.message
    else:
        found |= {"model": outcome.model_name, "task": outcome.target.task, tags.TEST_ROWS: outcome.test_rows}
        found |= rival_tags(outcome)
        found["warnings"] = " ".join([*outcome.leaks, *outcome.warnings, *outcome.evidence.notes])
    return {name: text[:_LONGEST_TEXT] for name, text in found.items() if text}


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
        points += curve_metrics(outcome.curves, outcome.metric) if outcome.curves else []
    return [(name, 0, float(value)) for name, value in values.items()] + points


def _result_values(result: Result) -> dict[str, float]:
    low, high = result.val.interval
    values = part_scores(result) | {
        f"val_{result.metric}_low": low,
        f"val_{result.metric}_high": high,
        f"baseline_{result.metric}": result.val.baseline,
        "features": result.features,
    }
    if result.seconds is not None:
        values["fit_seconds"] = result.seconds
    if len(result.thresholds) == 1:
        values["threshold"] = result.thresholds[0]
    target, answers = result.target, result.val.answers
    if target.task in ("multiclass", "multilabel") and len(target.labels) <= _MOST_CLASSES:
        # MLflow refuses most punctuation in a name. The number keeps `<5%` and `>5%` apart.
        by_class = zip(target.labels, per_class(target.task, answers.Y, answers.decisions).f1, strict=True)
        values |= {f"val_f1_by_class/{at}_{slug(name)}": f1 for at, (name, f1) in enumerate(by_class)}
    return values
