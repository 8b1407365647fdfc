"""From probabilities to answers: the threshold, what it saves, and whether the probabilities come true."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.wording import number
from thetalab.config.record import ConfigRecord
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess.thresholds import threshold_curve
from thetalab.predictor.predictor import Predictor
from thetalab.report.content.parts import Decisions, Reliability, Thresholds

_MOST_BINS, _FEWEST_IN_A_BIN = 10, 25


def decisions_of(predictor: Predictor, config: ConfigRecord, answers: Predictions) -> Decisions | None:
    """`answers` are the predictor's own, on rows that it, or each of its folds, did not learn from."""
    if answers.task == "regression":
        return None
    by_label = None if answers.task == "multiclass" else predictor.thresholds
    chosen = [] if by_label is None else by_label.tolist()
    thresholds = [
        Thresholds(label, threshold_curve(y, probabilities, answers.weights), threshold)
        for label, y, probabilities, threshold in zip(
            predictor.target.labels, answers.Y.T, answers.outputs.T, chosen, strict=False
        )
    ]
    rule, savings = threshold_rule(predictor, config), savings_of(config.costs, answers)
    return Decisions(len(answers.Y), _reliability(answers), thresholds, config.costs, rule, savings)


def threshold_rule(predictor: Predictor, config: ConfigRecord) -> str:
    """Empty where there is no threshold."""
    target, thresholds = predictor.target, predictor.thresholds
    if thresholds is None:
        return ""
    if target.task == "multiclass":
        return "It leans to the rare classes, so its answer is not always the likeliest class."
    low, high = number(thresholds.min()), number(thresholds.max())
    if target.task == "binary":
        return f"It says {target.labels[0]!r} from a probability of {low}, {_reason(config)}."
    span = low if low == high else f"between {low} and {high}"
    return f"It gives each label from a probability of {span}, {_reason(config)}."


def savings_of(costs: Sequence[float] | None, answers: Predictions) -> str:
    """Empty unless the mistakes have costs."""
    if not costs:
        return ""
    Y, (cost_fp, cost_fn) = answers.Y, costs
    weights = np.ones(len(Y)) if answers.weights is None else answers.weights
    model, everyone, no_one = (
        float(weights @ replace(answers, decisions=flags).mistakes(cost_fp, cost_fn))
        for flags in (answers.decisions, np.ones_like(Y), np.zeros_like(Y))
    )

    def against(other: float, what: str) -> str:
        side = "less" if model <= other else "more"
        return f"{_amount(abs(other - model))} {side} than flagging {what} ({_amount(other)})"

    return (
        f"With a false alarm at {_amount(cost_fp)} and a miss at {_amount(cost_fn)}, its mistakes on "
        f"{len(Y):,} unseen rows cost {_amount(model)}: {against(everyone, 'everyone')}, and "
        f"{against(no_one, 'no one')}."
    )


def _reason(config: ConfigRecord) -> str:
    if config.costs:
        return "where mistakes are expected to cost least"
    if config.get("evaluation.threshold") != "f1":
        return "as you asked"
    minimums = ((name, config.get(f"evaluation.min_{name}")) for name in ("precision", "recall"))
    wanted = " and ".join(f"a {name} of at least {least:g}" for name, least in minimums if least)
    return f"tuned for {wanted}" if wanted else "tuned for the best F1"


def _reliability(answers: Predictions) -> Reliability:
    """Labels are pooled. Of many classes, each row's likeliest is taken."""
    said, seen = answers.outputs, answers.Y
    if answers.task == "multiclass":
        likeliest = said.argmax(axis=1, keepdims=True)
        said, seen = np.take_along_axis(said, likeliest, 1), np.take_along_axis(seen, likeliest, 1)
    weights = np.ones(said.size) if answers.weights is None else np.repeat(answers.weights, said.shape[1])
    said, seen = said.ravel(), seen.ravel()
    # Half of the bins go by rows and half by probability, or a rare label's would all lie near 0.
    count = int(np.clip(len(said) // _FEWEST_IN_A_BIN, 2, _MOST_BINS))
    order = np.argsort(said, kind="stable")
    progress = (np.arange(len(said)) / len(said) + said[order].cumsum() / max(said.sum(), 1e-12)) / 2
    bins = np.empty(len(said), int)
    bins[order] = np.minimum(progress * count, count - 1)
    totals, *sums = (np.bincount(bins, weights * each) for each in (1, said, seen))
    return Reliability(*(each[totals > 0] / totals[totals > 0] for each in sums))


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
