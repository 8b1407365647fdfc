"""Which run of a search is chosen, and which simpler run does as well."""

from typing import Literal, NamedTuple

from thetalab.config.record import ConfigRecord
from thetalab.evaluation.confidence_intervals import paired_difference
from thetalab.evaluation.options import Metric, higher_is_better
from thetalab.selection.leaderboard import Leaderboard, Standing
from thetalab.training import Result

# A run with this share more error than another is clearly worse to a reader, whatever a test says. Log loss
# grows as a squared error does, and so twice as fast as RMSE.
_CLEARLY_MORE, _CLEARLY_MORE_LOG_LOSS = 0.05, 0.1

Rule = Literal["best", "single", "simplest", "blend", "plain"]


class Preferred(NamedTuple):
    standing: Standing
    rule: Rule
    """The value of `--choose` that took it, or else what it was favoured for."""


def preferred(board: Leaderboard, search: ConfigRecord) -> Preferred:
    """The run that this `model=search` takes from its leaderboard.

    A near tie goes to the blend, since the best of many trials owes part of its lead to luck. Whoever names
    one linear model wants to read it, so there a near tie goes to the columns as they are.
    """
    match search.get("model.choose"):
        case "single":
            return Preferred(board.best_single, "single")
        case "simplest":
            return Preferred(board.simplest, "simplest")
    best, metric = board.best, board.ranked_by
    near = [each for each in board.standings if each.tied and _is_near(metric, each.result, best.result)]
    if (
        len(set(search.get("model.models") or ())) == 1
        and not search.get("model.estimators")
        and best.is_linear
    ):
        favoured = [Preferred(each, "plain") for each in near if _is_plain(each.result.config, search)]
    elif search.get("evaluation.metric"):  # A blend's weights do not aim at the user's own metric.
        favoured = []
    else:
        favoured = [Preferred(each, "blend") for each in near if each.result.members]
    return favoured[0] if favoured else Preferred(best, "best")


def readable_equal(board: Leaderboard) -> Standing | None:
    """The best linear or additive run, where the pick is neither and these rows show no gain from it."""
    pick, simple, metric = board.pick.result, board.best_readable, board.ranked_by
    if not simple or board.pick.is_readable or not _is_near(metric, simple.result, pick):
        return None
    gain = paired_difference(metric, pick.val.predictions, simple.result.val.predictions).least_gain
    return None if gain > 0 else simple


def extra_error(metric: Metric, result: Result, other: Result) -> float:
    """As a share of the other's. The error of a score such as F1 is what it lacks of 1."""
    scores = (each.val.predictions.score(metric) for each in (result, other))
    own, theirs = (1 - score if higher_is_better(metric) else score for score in scores)
    return own / theirs - 1 if theirs else float("inf") if own else 0.0


def _is_near(metric: Metric, result: Result, other: Result) -> bool:
    return extra_error(metric, result, other) < (
        _CLEARLY_MORE_LOG_LOSS if metric == "log_loss" else _CLEARLY_MORE
    )


def _is_plain(config: ConfigRecord, search: ConfigRecord) -> bool:
    return all(config.get(key) == search.get(key) for key in ("features.name", "training.log_target"))
