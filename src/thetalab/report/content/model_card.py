"""What a predictor is made of: its kind, a blend's members, and a linear model's coefficients."""

from collections import Counter
from collections.abc import Mapping

from thetalab.base.wording import counted
from thetalab.data.columns.values import value_text
from thetalab.explain.coefficients import FIGURES, coefficient_notes, coefficients, score_name
from thetalab.predictor import Predictor
from thetalab.predictor.trust import archives_in
from thetalab.report.content.parts import ModelCard, TextTable
from thetalab.report.content.procedure import decision_rule, threshold_rule
from thetalab.report.content.words import config_in_words, kind_in_words, model_in_words
from thetalab.selection import blend_shares
from thetalab.training import Result

_MOST_FEATURES, _MOST_OUTPUTS = 20, 6


def model_card(result: Result, predictor: Predictor) -> ModelCard:
    return ModelCard(
        config_in_words(result.model_name, result.config),
        [(kind_in_words(name), share) for name, share in blend_shares(result).items()],
        [_what_it_reads(predictor)],
        threshold_rule(result, predictor.thresholds),
        _terms(predictor, result.config.get("training.monotone") or {}),
    )


def saved_model_card(predictor: Predictor) -> ModelCard:
    """From what its file holds."""
    shares: Counter[str] = Counter()
    for member in predictor.members:
        shares.update({kind_in_words(member.name): member.weight})
    is_blend = len(shares) > 1
    why = "where mistakes are expected to cost least" * ("costs" in predictor.summary)
    return ModelCard(
        "blend" if is_blend else next(iter(shares)),
        shares.most_common() if is_blend else [],
        [_what_it_reads(predictor)],
        decision_rule(predictor.target, predictor.thresholds, why),
        {"Constraints": "None."} | _terms(predictor, predictor.summary.get("monotone") or {}),
    )


def _what_it_reads(predictor: Predictor) -> str:
    folds = len({member.fold for member in predictor.members})
    averaged = f", and averages fits to {folds} overlapping parts of the rows" if folds > 1 else ""
    own = " It holds your own estimator, so opening it needs --trust." * bool(archives_in(predictor.members))
    return f"This model reads {counted(len(predictor.columns), 'column')}{averaged}.{own}"


def _terms(predictor: Predictor, monotone: Mapping[str, str]) -> dict[str, str]:
    target, terms = predictor.target, {}
    if monotone:
        what = "the prediction" if target.task == "regression" else "each label's probability"
        what = f"the probability of {target.labels[0]!r}" if target.task == "binary" else what
        ways = [
            f"never {moves} as {' or '.join(map(repr, names))} rises"
            for way, moves in (("up", "falls"), ("down", "rises"))
            if (names := [name for name in monotone if monotone[name] == way])
        ]
        terms["Constraints"] = f"With the other columns unchanged, {what} {', and '.join(ways)}."
    if exposure := target.exposure:
        terms["Exposure"] = f"Predictions are totals, in proportion to {exposure.column!r}."
    return terms


def members_table(result: Result) -> TextTable | None:
    members = sorted((each for each in result.members if each.weight), key=lambda each: -each.weight)
    rows = [[model_in_words(each.model_name, each.settings), f"{each.weight:.0%}"] for each in members]
    return TextTable(["Member", "Weight"], rows) if rows else None


def coefficients_table(predictor: Predictor) -> TextTable | None:
    """The intercept and the features that move the score most. None unless the model is linear."""
    if not (found := [each for each in coefficients(predictor) if not each.is_reference]):
        return None
    outputs = predictor.target.labels
    shown = found[: (1 + _MOST_FEATURES) * len(outputs)]
    columns: dict[str, list[float | None]] = {
        output: [each.value for each in shown[at :: len(outputs)]]
        for at, output in enumerate(outputs[:_MOST_OUTPUTS])
    }
    notes = [
        "The intercept plus each coefficient times its feature, in the table's own units, is the "
        f"{score_name(predictor)}. The features that move it most come first.",
        *coefficient_notes(predictor),
    ]
    if (count := sum(map(len, columns.values()))) < len(found):
        notes.append(f"These are {count} of {len(found):,}; “thetalab explain MODEL --json” gives them all.")
    if len(outputs) == 1:
        known = {heading: [getattr(each, key) for each in shown] for key, heading in FIGURES.items()}
        columns = {heading: own for heading, own in known.items() if set(own) != {None}}
        notes += ["One unit more of a feature multiplies the odds by its odds ratio."] * (
            "Odds ratio" in columns
        )
    rows = [
        [each.label, *("–" if figure is None else value_text(figure + 0.0) for figure in figures)]
        for each, *figures in zip(shown[:: len(outputs)], *columns.values(), strict=True)
    ]
    return TextTable(["Feature", *columns], rows, " ".join(notes), 1 + _MOST_FEATURES // 2)
