"""How good a model is on rows that it did not learn from."""

from thetalab.base.wording import number
from thetalab.data.target import Target
from thetalab.evaluation.metrics import per_class
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.scorecard import Scorecard
from thetalab.report.content.parts import Headline, Scores

# A drop is worth a warning if it loses this share of what the model gained over a constant answer.
_MATERIAL_DROP = 0.1


def scores_of(
    target: Target, metric: Metric, train: dict[str, float], val: Scorecard, test: Scorecard | None = None
) -> Scores:
    cards = {"test": test, "validation": val} if test else {"validation": val}
    answers = val.answers
    return Scores(
        [headline(part, card, metric) for part, card in cards.items()],
        train,
        val.scores,
        test.scores if test else None,
        None
        if target.task == "regression"
        else per_class(target.task, answers.Y, answers.decisions, answers.weights),
        _meaning(target, (test or val).scores),
    )


def headline(part: str, card: Scorecard, metric: Metric) -> Headline:
    return Headline(
        part, card.scores[metric], card.interval, card.baseline, card.baseline_name, len(card.answers.Y)
    )


def surprises(metric: Metric, val: Scorecard, test: Scorecard) -> list[str]:
    """A warning, if the test score is both surely and materially worse than the validation score."""
    tested, validated = ([merit(metric, end) for end in card.interval] for card in (test, val))
    drop = merit(metric, val.scores[metric]) - merit(metric, test.scores[metric])
    if max(tested) >= min(validated) or drop < _MATERIAL_DROP * abs(val.scores[metric] - val.baseline):
        return []
    useless = merit(metric, test.scores[metric]) <= merit(metric, test.baseline)
    return [
        "The test score is far worse than the validation score, on which the verdict rests. Trust the test "
        "score: those rows may differ in kind, as later ones often do, or the choice was a lucky one."
        + (
            f" On them it does no better than {test.baseline_name}, so do not use this model."
            if useless
            else ""
        )
    ]


def _meaning(target: Target, scores: dict[str, float]) -> str:
    match target.task:
        case "regression":
            miss = f"Its answers are off by {number(scores['mae'])} on average"
            explained = scores.get("r2", 0)
            return (
                f"{miss}, and explain {_percent(explained)} of the variation."
                if explained > 0
                else f"{miss}."
            )
        case "multiclass":
            return f"It names the right class for {_percent(scores['accuracy'])} of the rows."
    wanted = f"the {target.labels[0]!r} rows" if target.task == "binary" else "the labels that apply"
    found, right = _percent(scores["recall"]), _percent(scores["precision"])
    return f"It finds {found} of {wanted}, and {right} of those that it flags are right."


def _percent(share: float) -> str:
    """Nearly all is never written as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"
