"""The leaderboard of runs that are in the store, with the champion among them."""

from contextlib import suppress
from dataclasses import dataclass, replace

from thetalab.base.errors import UserError
from thetalab.evaluation.options import Metric, cost_metric
from thetalab.evaluation.predictions import Scorecard
from thetalab.resampling.parts import TRAIN
from thetalab.selection.leaderboard import Leaderboard, rank
from thetalab.tracking import tags
from thetalab.tracking.runs.history import (
    comparable_runs,
    fetch_predictor,
    results_of,
    shortlist,
    standing_choice,
)
from thetalab.tracking.workspace import Workspace
from thetalab.training.result import Result
from thetalab.workflows.champion import (
    Champion,
    Contest,
    champion_answers,
    find_champion,
    hold_contest,
    unseen_by,
)
from thetalab.workflows.rerun import dataset_of


@dataclass(frozen=True)
class Compared:
    board: Leaderboard
    runs: int
    """How many there are, on the leaderboard or not."""
    champion: Champion | None = None
    contest: Contest | None = None
    """Of the picked run against a champion from another version of the table."""


def stored_leaderboard(
    workspace: Workspace, metric: Metric | None = None, like: str | None = None, *, every_run: bool = False
) -> Compared:
    """Of the runs that were validated on the same rows as `like`, or as the last command's here."""
    runs, chosen = comparable_runs(workspace, like), ""
    if metric is None and not like and (choice := standing_choice(workspace, runs)):
        # It goes first, so that it stands for its config although the pipeline has run that since.
        runs, chosen = [choice, *(run for run in runs if run is not choice)], choice.tags[tags.IDENTITY]
    leading = shortlist(runs, metric, chosen)
    results = results_of(workspace, leading)
    board = _rank(results, metric, chosen)
    if len(leading) == len(runs):
        return Compared(board, len(results))
    if not every_run:
        return Compared(board, len(runs))
    whole = _rank(results_of(workspace, runs), metric, chosen)
    # The pick is the one that `promote` takes, however many runs are listed.
    pick = next((each for each in whole.standings if each.run_id == board.simplest.run_id), whole.simplest)
    return Compared(replace(whole, simplest=pick), len(whole.standings))


def with_champion(workspace: Workspace, compared: Compared) -> Compared:
    """A champion from before rows were appended is scored on today's validation rows."""
    board, pick = compared.board, compared.board.pick
    assert pick.run_id
    with suppress(UserError):  # The table or the registry may be out of reach, and the runs still compare.
        _, champion = find_champion(workspace, pick.result, fetch_predictor(workspace, pick.run_id))
        compared = replace(compared, champion=champion)
        if not champion or not champion.result or champion.result.comparable == pick.result.comparable:
            return compared
        _, dataset = dataset_of(workspace, pick.result.config)
        answers = pick.result.val.answers
        contest = hold_contest(champion, answers, dataset, board.metric, pick.result.config.costs)
        compared = replace(compared, contest=contest)
        if unseen_by(champion, dataset)[answers.rows].all() and champion.version.run_id:
            theirs = champion_answers(champion, dataset, answers.rows)
            val = Scorecard.of(theirs, pick.result.metric, dataset.Y[dataset.rows(TRAIN)], theirs.cost)
            results = {each.run_id or "": each.result for each in board.standings}
            results[champion.version.run_id] = replace(
                champion.result, val=val, metric=pick.result.metric, curves={}
            )
            both = _rank(
                results, board.metric, pick.result.config.identity if board.chosen else "", board.ranked_by
            )
            simplest = next(each for each in both.standings if each.run_id == board.simplest.run_id)
            return replace(compared, board=replace(both, simplest=simplest), runs=compared.runs + 1)
    return compared


def _rank(
    results: dict[str, Result], metric: Metric | None, chosen: str, by: Metric | None = None
) -> Leaderboard:
    """After a `fit`, the runs are in its order, and its choice stands."""
    run_ids = {result.config.identity: run_id for run_id, result in results.items()}
    if by is None and chosen in run_ids:
        result = results[run_ids[chosen]]
        by = result.config.get("evaluation.metric") or cost_metric(result.target.task)
    return rank(list(results.values()), run_ids, metric, by=by, chosen=chosen)
