"""What a reader is told about a search's choice: why it is not first, and what a simpler model would cost."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thetalab.base.wording import number
from thetalab.evaluation.confidence_intervals import paired_difference
from thetalab.evaluation.options import Metric, higher_is_better, metric_label
from thetalab.report.content.words import kind_in_words, short_id
from thetalab.selection.choice import extra_error, preferred, readable_equal

if TYPE_CHECKING:
    from thetalab.config.record import ConfigRecord
    from thetalab.selection import Leaderboard
    from thetalab.training import Result

_REASONS = {
    "blend": "a near tie goes to the blend, as the best of many single models owes part of its lead to luck",
    "plain": "a near tie goes to the model of the columns as they are, which is easier to read",
    "single": "--choose single asks for the best model that is no blend",
    "simplest": "--choose simplest asks for the simplest model that ties",
}


def why_not_first(board: Leaderboard, search: ConfigRecord) -> str:
    """Empty if the chosen run is ranked first."""
    if board.pick is board.best:
        return ""
    standing, rule = preferred(board, search)
    if standing is board.pick:
        reason = _REASONS[rule]
    elif board.pick.is_readable and len(set(search.get("model.models") or ())) != 1:
        reason = "it was chosen as an average of folds, and then fitted as one model so that it can be read"
    else:  # A leaderboard of the store may hold runs that the search never saw.
        reason = "its search chose among its own trials only"
    scores = _against(board.ranked_by, board.pick.result, board.best.result)
    return f"Number {board.pick.rank} is chosen over number 1 ({scores}) because {reason}."


def readable_alternatives(board: Leaderboard) -> list[str]:
    """Whether a model that can be read does as well as the choice, and what the additive model gives up."""
    pick, metric, said = board.pick.result, board.ranked_by, []
    subject = "the blend" if pick.members else "the choice"
    if simple := readable_equal(board):
        name = simple.result.model_name
        said.append(
            f"On these rows {subject} is no better than a simple model, beyond what luck explains: "
            f"{_against(metric, pick, simple.result)} for number {simple.rank} ({kind_in_words(name)}). "
            f"--models {name} gives a model that can be read."
        )
    if (additive := board.best_additive) and additive is not board.pick:
        said.append(
            f"The additive model (--models additive) can be read in full. It is number {additive.rank}, and "
            f"has {_cost(metric, additive.result, pick, subject)}."
        )
    return said


def cost_against_blend(metric: Metric, result: Result, blend: Result, run_id: str) -> str:
    """For an additive model that was fitted alone, where the store has a blend of the same rows."""
    other = f"the blend of an earlier search of these rows (run {short_id(run_id)})"
    return f"It has {_cost(metric, result, blend, other)}."


def cost_unknown(command: str | None) -> str:
    """For an additive model that was fitted alone. `command` is the same `fit` with every model."""
    return (
        "What it costs against a blend is not known, as none has been fitted to these rows. A search of all "
        f"models tells{f': {command}' if command else '.'}"
    )


def _cost(metric: Metric, result: Result, other: Result, other_name: str) -> str:
    found = paired_difference(metric, result.val.predictions, other.val.predictions)
    extra = extra_error(metric, result, other)
    error = f"error by {metric_label(metric)}" if higher_is_better(metric) else metric_label(metric)
    low, high = map(number, found.interval)
    return (
        f"{abs(extra):.1%} {'less' if extra < 0 else 'more'} {error} than {other_name}: "
        f"{number(found.score)} against {number(found.other_score)}, and the 95% interval of the difference "
        f"is {low} to {high}"
    )


def _against(metric: Metric, result: Result, other: Result) -> str:
    own, theirs = (number(each.val.predictions.score(metric)) for each in (result, other))
    return f"{metric_label(metric)} {own} against {theirs}"
