"""Train and validation scores against each setting that a sweep varied."""

import math

from thetalab.config.overrides import GROUPS, spell
from thetalab.report.content import ValidationCurve
from thetalab.selection.leaderboard import Leaderboard, Standing

_MOST_CURVES = 4


def validation_curves(board: Leaderboard) -> list[ValidationCurve]:
    """Each value is shown by its best run. A numeric setting is followed within the best run's choices."""
    best = board.best.settings
    alike = [s for s in board.standings if all(s.settings.get(group) == best.get(group) for group in GROUPS)]
    curves = [_curve(board, key, board.standings if key in GROUPS else alike) for key in best]
    drawn = [curve for curve in curves if len(curve.values) > 1]
    return sorted(drawn, key=lambda curve: -len(curve.values))[:_MOST_CURVES]


def _curve(board: Leaderboard, key: str, standings: list[Standing]) -> ValidationCurve:
    having = [standing for standing in standings if key in standing.settings]
    numeric = all(type(standing.settings[key]) in (int, float) for standing in having)
    label = float if numeric else spell
    # Later entries win, and the standings run from best to worst.
    by_value = {label(standing.settings[key]): standing.result for standing in reversed(having)}
    values = sorted(by_value)
    return ValidationCurve(
        key,
        values,  # type: ignore[arg-type]
        [by_value[value].train.get(board.metric, math.nan) for value in values],
        [by_value[value].val.scores.get(board.metric, math.nan) for value in values],
    )
