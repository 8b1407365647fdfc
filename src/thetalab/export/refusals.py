"""Which models cannot be exported, and the command that gives one that can."""

import shlex
from collections.abc import Collection

from thetalab.base.errors import UserError
from thetalab.base.wording import listed, number
from thetalab.evaluation.options import metric_label
from thetalab.external.model import EstimatorModel
from thetalab.predictor import Predictor

_WITHOUT_TREES = ("linear", "logistic", "softmax", "one_vs_all", "svm_linear", "additive")
SQL_MODELS = (*_WITHOUT_TREES, "boosted_trees", "forest")


def refuse_estimators(predictor: Predictor) -> None:
    names = (member.name for member in predictor.members if isinstance(member.model, EstimatorModel))
    if own := list(dict.fromkeys(names)):
        raise UserError(
            f"This model holds your own estimator {listed(own)}, and only thetalab's models can be exported. "
            "Fit it again without that estimator."
        )


def refuse_text(predictor: Predictor) -> None:
    encoders = (encoder for member in predictor.members for encoder in member.preprocessor.text_encoders)
    if columns := list(dict.fromkeys(encoder.column for encoder in encoders)):
        raise UserError(
            f"This model reads {listed(columns)} as free text, which cannot be exported. "
            + _fit_again(predictor, "--set", "features.text=never")
        )


def refuse_other_than_sql_models(predictor: Predictor) -> None:
    """The average of one family's models passes, since `fit --models` gives that."""
    names = list(dict.fromkeys(member.name for member in predictor.members))
    if len(names) == 1 and names[0] in SQL_MODELS:
        return
    what = f"a blend of {listed(names)}" if len(names) > 1 else f"a {names[0]}"
    raise UserError(
        f"This model is {what}. SQL takes a linear model, an additive model or one model of trees, and ONNX "
        f"takes them all. {_other_model(predictor, [*_WITHOUT_TREES, 'boosted_trees'])}"
    )


def smaller_model(predictor: Predictor) -> str:
    """What to do about a query that would be too large."""
    name, is_average = predictor.members[0].name, len(predictor.members) > 1
    if name in _WITHOUT_TREES:
        return "ONNX takes it. For SQL, fit it on fewer columns."
    return f"ONNX takes it. {_other_model(predictor, [*_WITHOUT_TREES, *['boosted_trees'] * is_average])}"


def _other_model(predictor: Predictor, allowed: Collection[str]) -> str:
    """The command for the best of these models that the search tried, and how much worse that one was."""
    board = predictor.summary.get("leaderboard", [])
    best = next((run for run in board if run["model"] in allowed), None)
    own = next((run for run in board if run["recommended"]), None)
    name = best["model"] if best else "additive"
    if best and own:
        scores = (
            f"{metric_label(key.removeprefix('val_'))} was {number(best[key])} against {number(own[key])}"
            for key in own
            if key.startswith("val_")
        )
        cost = f"On the validation rows its {', and its '.join(scores)} for this model."
    else:
        cost = "It was not tried beside this model, so compare the two validation scores."
    # The average of the folds' trees would make a query several times as long.
    unbagged = ["--set", "training.bagging=false"] * (name == "boosted_trees")
    command = _fit_again(predictor, "--models", name, "--choose", "single", *unbagged)
    return f"For SQL, take {name}. {cost} {command}"


def _fit_again(predictor: Predictor, *flags: str) -> str:
    """The model knows which columns and constraints it was fitted with, though not every setting."""
    target, layout, summary = predictor.target, predictor.layout, predictor.summary
    roles = {
        "--group": layout.group,
        "--time-column": layout.time,
        "--weight": layout.weight,
        "--exposure": target.exposure and target.exposure.column,
    }
    used = {*predictor.columns, *target.columns, *roles.values()}
    pairs = [
        *(("--target", name) for name in target.columns),
        *((flag, name) for flag, name in roles.items() if name),
        *(("--drop", name) for name in layout.columns if name not in used),
        *(("--missing", mark) for mark in layout.missing),
        *(("--monotone", f"{name}={way}") for name, way in (summary.get("monotone") or {}).items()),
        *zip(("--cost-fp", "--cost-fn"), (f"{cost:g}" for cost in summary.get("costs", ())), strict=False),
        *([("--positive", target.classes[1])] if target.task == "binary" else []),
    ]
    words = (word for pair in pairs for word in (["=".join(pair)] if pair[1].startswith("-") else pair))
    command = shlex.join(["thetalab", "fit", "TABLE", *words, *flags, "--out", "exportable"])
    return f"Run this with your file as TABLE, and your other flags, such as --effort:\n  {command}"
