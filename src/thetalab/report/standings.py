"""A leaderboard as rows of text, the same for the page and the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from thetalab.base.wording import number
from thetalab.evaluation.options import metric_label
from thetalab.report.content import Mark, Standings, TextTable
from thetalab.report.words import config_in_words, model_in_words, short_id

if TYPE_CHECKING:
    from thetalab.selection.leaderboard import Leaderboard, Standing

_VERDICTS = {"no_signal": "no pattern"}


def standings_of(board: Leaderboard, most: int | None, failures: Sequence[tuple[str, str]] = ()) -> Standings:
    """The first few runs, and wherever they stand the pick and the alternatives to it."""
    others = _alternatives(board)
    ranks = {each.rank for each in (*board.top(most), *others.values())}
    shown = [each for each in board.standings if each.rank in ranks]
    metrics = list(dict.fromkeys([board.metric, board.ranked_by]))
    scores = [f"train {metric_label(board.metric)}", *(f"val {metric_label(each)}" for each in metrics)]

    def row(standing: Standing) -> list[str]:
        result, verdict = standing.result, standing.diagnosis.verdict
        found = [result.train.get(board.metric), *map(result.val.scores.get, metrics)]
        return [
            str(standing.rank),
            short_id(standing.run_id or "–"),
            _model(standing),
            *("–" if score is None else number(score) for score in found),
            "–" if result.seconds is None else _duration(result.seconds),
            "leak" if result.leaks else _VERDICTS.get(verdict, verdict.replace("_", " ")),
        ]

    header = ["#", "run", "model", *scores, "fit time", "verdict"]
    table = TextTable(header, [row(each) for each in shown], _how_to_read(board))
    return Standings(table, [_marks(board, each) for each in shown], _offers(others), failures)


def _model(standing: Standing) -> str:
    """A blend's settings are only those that its members start from."""
    result = standing.result
    return model_in_words(result.model_name, {} if result.members else standing.settings)


def _marks(board: Leaderboard, standing: Standing) -> list[Mark]:
    marks: list[Mark] = ["best"] if standing is board.best else ["tied"] if standing.tied else []
    return [*marks, board.pick_name] if standing is board.pick else marks


def _how_to_read(board: Leaderboard) -> str:
    rows = len(board.best.result.val.answers.Y)
    order = f"Ranked by {metric_label(board.ranked_by)} on {rows:,} validation rows"
    if board.ranked_by != board.metric:
        order += f", since luck moves it less than {metric_label(board.metric)}"
    pick = "" if board.chosen else " The recommended run is the simplest that is close to the best."
    return f"{order}. A tied run cannot be told from the best on these rows.{pick}"


def _alternatives(board: Leaderboard) -> dict[str, Standing]:
    """By the value of `--choose` that takes each."""
    found = {"best": board.best, "single": board.best_single, "simplest": board.simplest}
    if not board.best.result.members:
        del found["best"]
    return {flag: each for flag, each in found.items() if board.chosen and each is not board.pick}


def _offers(alternatives: dict[str, Standing]) -> list[str]:
    names = {"best": "best model", "single": "best single model", "simplest": "simplest that ties"}
    offers = []
    for standing in {each.rank: each for each in alternatives.values()}.values():
        flag, *also = (flag for flag, each in alternatives.items() if each is standing)
        role = names[flag] + "".join(f", which is also the {names[each]}," for each in also[:1])
        what = config_in_words(standing.result.model_name, standing.result.config)
        offers.append(f"The {role} is number {standing.rank} ({what}): --choose {flag} takes it.")
    return offers


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
