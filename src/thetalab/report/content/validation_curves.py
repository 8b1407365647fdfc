"""Train and validation scores against each setting that a sweep varied, with the others held still."""

import math

from thetalab.config.overrides import spell
from thetalab.report.content.parts import ValidationCurve
from thetalab.selection import NO_DIFFERENCE, Leaderboard, Standing

_MOST_CURVES = 4


def validation_curves(board: Leaderboard) -> list[ValidationCurve]:
    """Around the pick or, since a blend has no settings of its own, around the best single model."""
    anchor = board.best_single if board.pick.result.members else board.pick
    held_at = f"the {board.pick_name} run" if anchor is board.pick else "the best single model"
    # `fit` trains its choice again without bagging.
    own, ignored = anchor.result.settings, NO_DIFFERENCE | {"training.bagging"}
    neighbours: dict[str, list[Standing]] = {key: [] for key in anchor.settings if key not in ignored}
    for standing in board.standings:
        # A key that only one of the two has, such as a polynomial's degree, comes with another choice.
        other = standing.result.settings
        differing = [key for key in own.keys() & other.keys() - ignored if own[key] != other[key]]
        if len(differing) == 1 and differing[0] in neighbours and not standing.result.members:
            neighbours[differing[0]].append(standing)
    curves = [_curve(board, key, [anchor, *others], held_at) for key, others in neighbours.items() if others]
    return sorted(curves, key=lambda curve: -len(curve.values))[:_MOST_CURVES]


def _curve(board: Leaderboard, key: str, standings: list[Standing], held_at: str) -> ValidationCurve:
    values = [standing.result.settings[key] for standing in standings]
    label = float if all(type(value) in (int, float) for value in values) else spell
    # Later entries win, and the standings run from best to worst.
    by_value = {label(value): each.result for value, each in zip(values[::-1], standings[::-1], strict=True)}
    ordered, metric = sorted(by_value), board.ranked_by
    train = [by_value[value].train.get(metric, math.nan) for value in ordered]
    val = [by_value[value].val.scores.get(metric, math.nan) for value in ordered]
    return ValidationCurve(key, ordered, train, val, metric, held_at)  # type: ignore[arg-type]
