"""How good a model is on rows that it did not learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.wording import counted, number, percent, quoted
from thetalab.data.target import Target
from thetalab.evaluation.balance import balance_notes
from thetalab.evaluation.confidence_intervals import paired_difference
from thetalab.evaluation.decisions import PerClass, class_counts
from thetalab.evaluation.groups import with_gini
from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.options import Metric, higher_is_better, merit, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.report.content.parts import TextTable

# A drop is worth a warning if it loses this share of what the model gained over its baseline.
_MATERIAL_DROP = 0.1
# More classes or labels than this are listed with the weakest first.
_FEW = 10


def score_table(train: Mapping[str, float], cards: Mapping[str, Scorecard]) -> TextTable:
    """A row for each metric, under its key, and a column for each part of the rows."""
    parts = {"train": train} | {part: cards[part].scores for part in reversed(list(cards))}
    task = next(iter(cards.values())).predictions.task
    parts = {part: with_gini(task, found) for part, found in parts.items() if found}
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
        return by_class_table(target, found)
    metrics, rows = found.metrics, []
    for at, name in enumerate(target.labels):
        own = replace(found, Y=found.Y[:, [at]], outputs=found.outputs[:, [at]]).scores()
        rows.append([name, *(number(own[metric]) if metric in own else "–" for metric in metrics)])
    return TextTable(["Target", *map(metric_label, metrics)], rows)


def by_class_table(target: Target, found: AnyPredictions) -> TextTable:
    counts = found.total(lambda own: class_counts(own.task, own.Y, own.decisions, own.weights))
    names, figures = target.classes or target.labels, PerClass.of(counts)
    occurs, predicted = figures.support > 0, counts[2] > 0
    columns = {
        "Precision": np.where(predicted, figures.precision, np.nan),
        "Recall": np.where(occurs, figures.recall, np.nan),
        "F1": np.where(occurs | predicted, figures.f1, np.nan),
    }
    if found.task == "multilabel":
        always = found.total(lambda own: class_counts(own.task, own.Y, np.ones_like(own.Y), own.weights))
        columns["F1 of always yes"] = PerClass.of(always).f1
    many = len(names) > _FEW
    rows = [
        [
            names[at],
            *(f"{each[at]:.3f}".replace("nan", "–") for each in columns.values()),
            f"{figures.support[at]:,}",
        ]
        for at in (np.argsort(columns["F1"], kind="stable") if many else range(len(names)))
    ]
    header = ["Label" if found.task == "multilabel" else "Class", *columns, "Rows"]
    return TextTable(header, rows, "The lowest F1 comes first." * many, _FEW)


def weak_labels(target: Target, found: Predictions) -> str:
    """Of several labels, those that are predicted no better than by always saying yes."""
    weak = {}
    for at in np.flatnonzero(found.Y.any(axis=0) & (found.task == "multilabel")):
        Y, outputs, decisions = (each[:, [at]] for each in (found.Y, found.outputs, found.decisions))
        own = replace(found, task="binary", Y=Y, outputs=outputs, decisions=decisions)
        if (lead := paired_difference("f1", own, replace(own, decisions=np.ones_like(Y)))).least_gain <= 0:
            weak[target.labels[at]] = f" (F1 {number(lead.score)}, against {number(lead.other_score)})"
    figures = "".join(weak.values()) * (len(weak) == 1)
    return f"For {quoted(weak, 5)} it is not clearly better than always saying yes{figures}." * bool(weak)


def against_baseline(card: Scorecard, metric: Metric) -> str:
    name, baseline = card.baseline_name, merit(metric, card.baseline)
    is_constant = name == Scorecard.baseline_name and card.predictions.task == "binary"
    if is_constant and metric in ("f1", "precision", "recall") and card.baseline > 0:
        name = "flagging every row"
    low, high = sorted(merit(metric, end) for end in card.interval)
    verdict = (
        ", which is better" if baseline > high else ", which is within that interval" * (baseline >= low)
    )
    return f"{name[0].upper()}{name[1:]} scores {number(card.baseline)}{verdict}."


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


def meaning(target: Target, card: Scorecard, metric: Metric, *, in_series: bool = False) -> str:
    """The scores in a plain sentence."""
    scores, found = card.scores, card.scored.pooled
    balance = balance_notes(card.scored, target.columns)
    if found.deviance:  # A row's claims are mostly chance, so MAE and R² say little.
        return " ".join(balance)
    by_weight = "With rows counted by their weights, " * card.scored.is_weighted
    if target.task == "regression":
        said = _size_of_errors(target, card, metric, in_series)
    elif target.task == "multiclass":
        said = f"it names the right class for {percent(scores['accuracy'])} of the rows"
    elif not found.decisions.any():
        said = "it flags none of these rows"
    else:
        wanted = f"the {target.labels[0]!r} rows" if target.task == "binary" else "the labels that apply"
        said = f"{percent(scores['precision'])} of those that it flags are right"
        said = f"it finds {percent(scores['recall'])} of {wanted}, and {said}" if found.Y.any() else said
    return " ".join([f"{by_weight}{said}." if by_weight else f"{said[0].upper()}{said[1:]}.", *balance])


def _size_of_errors(target: Target, card: Scorecard, metric: Metric, in_series: bool) -> str:
    found = card.scored.mapped(lambda own: replace(own, Y=np.abs(own.outputs - own.Y))).pooled
    errors = np.average(found.Y, 0, found.weights)
    if len(errors) > 1:  # Each has units of its own.
        each = [
            f"{number(error)} for {name!r}" for name, error in zip(target.labels[:3], errors, strict=False)
        ]
        return f"on average its predictions are off by {', '.join(each[:-1])} and {each[-1]}"
    miss = f"its predictions are off by {number(errors[0])} on average"
    # R² is measured against one constant, and so flatters a model that has another baseline to beat.
    has_rule = card.baseline_name != Scorecard.baseline_name
    if has_rule and card.baseline and not higher_is_better(metric):
        change = card.scores[metric] / card.baseline - 1
        side = f"{percent(abs(change))} {'higher' if change > 0 else 'lower'}"
        return f"{miss}. Its {metric_label(metric)} is {side} than that of {card.baseline_name}"
    if has_rule or in_series or (r2 := card.scores.get("r2", 0)) <= 0:
        return miss
    return f"{miss}, and explain {percent(r2)} of the variation around one average for all rows"


def savings_of(costs: Sequence[float] | None, predictions: AnyPredictions, kind: str = "row") -> str:
    """Empty unless the mistakes have costs. `kind` is what the sentence calls one of the rows."""
    if not costs:
        return ""
    cost_fp, cost_fn = costs

    def totals(own: Predictions) -> Floats:
        weights = np.ones(own.count) if own.weights is None else own.weights
        ways = own.decisions, np.ones_like(own.Y), np.zeros_like(own.Y)
        return np.array(
            [weights @ replace(own, decisions=flags).mistakes(cost_fp, cost_fn) for flags in ways]
        )

    model, everyone, no_one = predictions.total(totals).tolist()

    def against(other: float, what: str) -> str:
        side = "less" if model <= other else "more"
        return f"{_amount(abs(other - model))} {side} than flagging {what} ({_amount(other)})"

    weighted = ", by weights that average 1," * predictions.is_weighted
    return (
        f"With a false alarm at {_amount(cost_fp)} and a miss at {_amount(cost_fn)}, its mistakes on "
        f"{counted(predictions.count, kind)}{weighted} cost {_amount(model)}: "
        f"{against(everyone, 'everyone')}, and {against(no_one, 'no one')}."
    )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
