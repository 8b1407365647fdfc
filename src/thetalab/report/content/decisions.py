"""Sentences on a classifier's threshold, and on what it saves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.wording import number
from thetalab.config.record import ConfigRecord
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor.predictor import Predictor


def threshold_rule(predictor: Predictor, config: ConfigRecord) -> str:
    """Empty where there is no threshold."""
    target, thresholds = predictor.target, predictor.thresholds
    if thresholds is None:
        return ""
    if target.task == "multiclass":
        return "It leans to the rare classes, so its prediction is not always the likeliest class."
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


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
