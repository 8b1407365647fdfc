"""The files behind `dvc metrics show` and `dvc plots show`."""

import json
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.files import write_text
from thetalab.evaluation.decisions import confusion
from thetalab.training.result import Outcome, Result

_MOST_COSTS = 1000
_BANDS = 5


def cost_points(history: Floats) -> list[tuple[int, float]]:
    """Iteration and cost. A long history keeps its start, where it moves, and an even sample of the rest."""
    spread = np.linspace(0, len(history) - 1, min(len(history), _MOST_COSTS)).astype(int)
    steps = np.union1d(np.arange(min(len(history), _MOST_COSTS)), spread)
    return list(zip(steps.tolist(), history[steps].tolist(), strict=True))


def part_scores(result: Result) -> dict[str, float]:
    parts = {"train": result.train, "val": result.val.scores}
    return {f"{part}_{name}": value for part, scores in parts.items() for name, value in scores.items()}


def write_plot_data(outcome: Outcome, folder: Path) -> None:
    """A failed run writes them too, mostly empty, since DVC expects every output."""
    costs = cost_points(outcome.evidence.cost_history) if outcome.evidence else []
    result = outcome if isinstance(outcome, Result) else None
    files = {
        "metrics": part_scores(result) if result else {},
        "cost": [{"iteration": step, "cost": cost} for step, cost in costs],
        "learning_curve": _learning_curve(result) if result else [],
        "confusion": _confusion(result) if result else [],
    }
    for name, content in files.items():
        write_text(folder / f"{name}.json", json.dumps(content, indent=1) + "\n")


def _learning_curve(result: Result) -> list[dict[str, float]]:
    if not result.curves:
        return []
    curve = result.curves["cost"]
    points = zip(curve.sizes.tolist(), curve.train.tolist(), curve.val.tolist(), strict=True)
    return [{"rows": rows, "train": train, "validation": val} for rows, train, val in points]


def _confusion(result: Result) -> list[dict[str, object]]:
    names, counts = _confusion_counts(result)
    return [
        {"actual": names[actual], "predicted": names[predicted], "rows": int(count)}
        for (actual, predicted), count in np.ndenumerate(counts)
    ]


def _confusion_counts(result: Result) -> tuple[list[str], Ints]:
    """Labels are pooled, and a numeric target is cut into bands of equally many rows."""
    task, predictions = result.target.task, result.val.predictions
    if task == "multilabel":
        return ["absent", "present"], confusion(task, predictions.Y, predictions.decisions).sum(axis=0)
    if task != "regression":
        return list(result.target.classes), confusion(task, predictions.Y, predictions.decisions)
    edges = np.quantile(predictions.Y[:, 0], np.linspace(0, 1, _BANDS + 1))
    banded = [
        np.eye(_BANDS)[np.digitize(values[:, 0], edges[1:-1])]
        for values in (predictions.Y, predictions.outputs)
    ]
    names = [f"{band + 1}: {edges[band]:.4g} to {edges[band + 1]:.4g}" for band in range(_BANDS)]
    return names, confusion("multiclass", *banded)
