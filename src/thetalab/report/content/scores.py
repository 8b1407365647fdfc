"""How good a model is on rows that it did not learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.wording import number
from thetalab.data.target import Target
from thetalab.evaluation.decisions import per_class
from thetalab.evaluation.options import Metric, merit, metric_label, metrics_for
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.report.content.parts import TextTable

# A drop is worth a warning if it loses this share of what the model gained over its baseline.
_MATERIAL_DROP = 0.1


def score_table(train: Mapping[str, float], cards: Mapping[str, Scorecard]) -> TextTable:
    """A row for each metric, under its key, and a column for each part of the rows."""
    parts = {"train": train} | {part: cards[part].scores for part in reversed(list(cards))}
    if "test" in parts:  # The other parts have the model's own loss as their J, and test rows the task's.
        parts["test"] = {name: score for name, score in parts["test"].items() if name != "cost"}
    rows = [
        [name, *(number(found[name]) if name in found else "–" for found in parts.values())]
        for name in dict.fromkeys(name for found in parts.values() for name in found)
    ]
    return TextTable(["", *parts], rows)


def by_output(target: Target, found: Predictions) -> TextTable:
    """The scores of each class, label or target."""
    if found.task != "regression":
        figures = per_class(found.task, found.Y, found.decisions, found.weights)
        rows = [
            [name, *(f"{rate:.3f}" if support else "–" for rate in rates), f"{support:,}"]
            for name, *rates, support in zip(target.classes or target.labels, *figures, strict=True)
        ]
        noun = "Label" if found.task == "multilabel" else "Class"
        return TextTable([noun, "Precision", "Recall", "F1", "Rows"], rows)
    metrics, rows = metrics_for(found.task), []
    for at, name in enumerate(target.labels):
        own = replace(found, Y=found.Y[:, [at]], outputs=found.outputs[:, [at]]).scores()
        rows.append([name, *(number(own[metric]) if metric in own else "–" for metric in metrics)])
    return TextTable(["Target", *map(metric_label, metrics)], rows)


def surprises(metric: Metric, val: Scorecard, test: Scorecard) -> list[str]:
    """A warning, if the test score is both surely and materially worse than the validation score."""
    tested, validated = ([merit(metric, end) for end in card.interval] for card in (test, val))
    drop = merit(metric, val.scores[metric]) - merit(metric, test.scores[metric])
    if max(tested) >= min(validated) or drop < _MATERIAL_DROP * abs(val.scores[metric] - val.baseline):
        return []
    warning = (
        "The test score is far worse than the validation score, on which the verdict rests. Trust the test "
        "score: those rows may differ in kind, as later ones often do, or the choice was a lucky one."
    )
    if merit(metric, test.scores[metric]) <= merit(metric, test.baseline):
        warning += f" On them it does no better than {test.baseline_name}, so do not use this model."
    return [warning]


def meaning(target: Target, card: Scorecard) -> str:
    scores = card.scores
    match target.task:
        case "regression":
            miss = f"Its predictions are off by {number(scores['mae'])} on average"
            # R² is measured against one constant, and so flatters a model that has another baseline to beat.
            if scores.get("r2", 0) <= 0 or card.baseline_name != Scorecard.baseline_name:
                return f"{miss}."
            return f"{miss}, and explain {_percent(scores['r2'])} of the variation."
        case "multiclass":
            return f"It names the right class for {_percent(scores['accuracy'])} of the rows."
    wanted = f"the {target.labels[0]!r} rows" if target.task == "binary" else "the labels that apply"
    found, right = _percent(scores["recall"]), _percent(scores["precision"])
    return f"It finds {found} of {wanted}, and {right} of those that it flags are right."


def savings_of(costs: Sequence[float] | None, predictions: Predictions) -> str:
    """Empty unless the mistakes have costs."""
    if not costs:
        return ""
    Y, (cost_fp, cost_fn) = predictions.Y, costs
    weights = np.ones(len(Y)) if predictions.weights is None else predictions.weights
    model, everyone, no_one = (
        float(weights @ replace(predictions, decisions=flags).mistakes(cost_fp, cost_fn))
        for flags in (predictions.decisions, np.ones_like(Y), np.zeros_like(Y))
    )

    def against(other: float, what: str) -> str:
        side = "less" if model <= other else "more"
        return f"{_amount(abs(other - model))} {side} than flagging {what} ({_amount(other)})"

    return (
        f"With a false alarm at {_amount(cost_fp)} and a miss at {_amount(cost_fn)}, its mistakes on "
        f"{len(Y):,} unseen rows cost {_amount(model)}: {against(everyone, 'everyone')}, and "
        f"{against(no_one, 'no one')}."
    )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _percent(share: float) -> str:
    """Nearly all is never written as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"
