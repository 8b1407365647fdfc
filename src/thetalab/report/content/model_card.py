"""What a predictor is made of: its kind, a blend's members, and a linear model's coefficients."""

from thetalab.base.wording import counted
from thetalab.explain.coefficients import Coefficient, coefficient_notes, coefficients, score_name
from thetalab.predictor.predictor import Predictor
from thetalab.report.content.parts import ModelCard, TextTable
from thetalab.report.content.words import config_in_words, model_in_words, shares_by_kind
from thetalab.training.result import Result

_MOST_FEATURES, _MOST_OUTPUTS = 20, 6


def model_card(result: Result, predictor: Predictor) -> ModelCard:
    folds = len({member.fold for member in predictor.members})
    averaged = f", and averages {folds} fits that each left out other rows" if folds > 1 else ""
    shares = shares_by_kind((member.name, member.weight) for member in predictor.members)
    return ModelCard(
        config_in_words(result.model_name, result.config),
        shares if result.members else (),
        [f"It reads {counted(len(predictor.columns), 'column')}{averaged}."],
    )


def members_table(result: Result) -> TextTable | None:
    members = sorted((each for each in result.members if each.weight), key=lambda each: -each.weight)
    rows = [[model_in_words(each.model_name, each.settings), f"{each.weight:.0%}"] for each in members]
    return TextTable(["Member", "Weight"], rows) if rows else None


def coefficients_table(predictor: Predictor) -> TextTable | None:
    """The intercept and the features that move the score most. None unless the model is linear."""
    found = [each for each in coefficients(predictor) if not each.is_reference]
    outputs = predictor.target.labels
    if not found:
        return None
    by_feature = [found[at : at + len(outputs)] for at in range(0, len(found), len(outputs))]
    shown = by_feature[: 1 + _MOST_FEATURES]
    note = (
        f"The intercept plus each coefficient times its feature, in the table's own units, is the "
        f"{score_name(predictor)}. The features that move it most come first."
    )
    note = " ".join([note, *coefficient_notes(predictor)])
    if len(shown) < len(by_feature) or len(outputs) > _MOST_OUTPUTS:
        count = len(shown) * min(len(outputs), _MOST_OUTPUTS)
        note += f" These are {count} of {len(found):,}; “thetalab explain MODEL --json” gives them all."
    if len(outputs) == 1:
        return _of_one_output([own for (own,) in shown], note)
    rows = [[own[0].label, *(_figure(each.value) for each in own[:_MOST_OUTPUTS])] for own in shown]
    return TextTable(["Feature", *outputs[:_MOST_OUTPUTS]], rows, note)


def _of_one_output(found: list[Coefficient], note: str) -> TextTable:
    columns: dict[str, list[float | None]] = {
        "Coefficient": [each.value for each in found],
        "Standard error": [each.standard_error for each in found],
        "Odds ratio": [each.odds_ratio for each in found],
    }
    known = {name: values for name, values in columns.items() if any(each is not None for each in values)}
    if "Odds ratio" in known:
        note += " One unit more of a feature multiplies the odds by its odds ratio."
    rows = [[each.label, *map(_figure, row)] for each, *row in zip(found, *known.values(), strict=True)]
    return TextTable(["Feature", *known], rows, note)


def _figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:z.4g}"
