"""A leaderboard as rows of text, the same for the page and the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from thetalab.base.wording import number
from thetalab.evaluation.options import metric_label
from thetalab.report.content.parts import Mark, Standings, TextTable
from thetalab.report.content.words import glossary, model_in_words, models_told_apart, short_id

if TYPE_CHECKING:
    from thetalab.selection import Leaderboard, Standing

STANDINGS_SHOWN = 15


def standings_of(board: Leaderboard, most: int | None, failures: Sequence[tuple[str, str]] = ()) -> Standings:
    """The first few runs, and wherever they stand the pick and the alternatives to it."""
    models, others = _models(board), _alternatives(board)
    readable = (board.best_readable, board.best_additive) if board.chosen else ()
    ranks = {board.pick.rank, *others, *(each.rank for each in readable if each)}
    shown = [each for each in board.standings if most is None or each.rank <= most or each.rank in ranks]
    metrics = list(dict.fromkeys([board.metric, board.ranked_by]))
    if board.best.result.target.task == "binary" and "roc_auc" not in metrics:
        metrics.append("roc_auc")
    scores = [f"train {metric_label(board.metric)}", *(f"val {metric_label(each)}" for each in metrics)]

    def row(standing: Standing) -> list[str]:
        result, verdict = standing.result, standing.diagnosis.verdict
        found = [result.train.get(board.metric), *map(result.val.scores.get, metrics)]
        return [
            str(standing.rank),
            short_id(standing.run_id or "–"),
            models[standing.rank],
            *("–" if score is None else number(score) for score in found),
            "–" if result.seconds is None else _duration(result.seconds),
            "leak" if result.leaks else verdict.replace("no_signal", "no pattern").replace("_", " "),
        ]

    header = ["#", "run", "model", *scores, "fit time", "verdict"]
    table = TextTable(header, [row(each) for each in shown], _how_to_read(board))
    offers = [
        f"The {role} is number {rank} ({models[rank]}): --choose {flag} takes it."
        for rank, (flag, role) in others.items()
    ]
    results = [each.result for each in shown]
    own = {each.model_name: each.config.estimator_class for each in results if each.config.is_estimator}
    kinds = glossary({each.model_name for each in results}, own)
    return Standings(table, [_marks(board, each) for each in shown], offers, failures, kinds)


def _models(board: Leaderboard) -> dict[int, str]:
    """By rank. A sweep shows every setting that the user varied, and `fit` as few of its own as will do."""
    models = [
        (each.result.model_name, {} if each.result.members else each.settings) for each in board.standings
    ]
    described = models_told_apart(models) if board.chosen else [model_in_words(*each) for each in models]
    return dict(enumerate(described, start=1))


def _marks(board: Leaderboard, standing: Standing) -> list[Mark]:
    marks: list[Mark] = ["best"] if standing is board.best else ["tied"] if standing.tied else []
    return [*marks, board.pick_name] if standing is board.pick else marks


def _how_to_read(board: Leaderboard) -> str:
    rows = len(board.best.result.val.predictions.Y)
    order = f"Ranked by {metric_label(board.ranked_by)} on {rows:,} validation rows"
    if board.ranked_by != board.metric:
        order += f", since luck moves it less than {metric_label(board.metric)}"
    pick = "" if board.chosen else " The recommended run is the simplest that is close to the best."
    return f"{order}. A tied run cannot be told from the best on these rows.{pick}"


def _alternatives(board: Leaderboard) -> dict[int, tuple[str, str]]:
    """By rank, what else `fit` could have chosen: the value of `--choose` that takes it, and what it is."""
    roles = [
        ("single", board.best_single, "best single model"),
        ("simplest", board.simplest, "simplest that ties"),
    ]
    if board.best.result.members:
        roles.insert(0, ("best", board.best, "best model"))
    found: dict[int, tuple[str, str]] = {}
    for flag, each, role in roles:
        if first := found.get(each.rank):
            found[each.rank] = first[0], f"{first[1]}, which is also the {role},"
        elif board.chosen and each is not board.pick:
            found[each.rank] = flag, role
    return found


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
