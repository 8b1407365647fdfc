"""The leaderboard of runs that are in the store, with the champion among them."""

from contextlib import suppress
from dataclasses import dataclass, replace

from thetalab.base.errors import UserError
from thetalab.evaluation.options import Metric
from thetalab.selection import Leaderboard, rank
from thetalab.tracking.runs.history import (
    comparable_runs,
    fetch_predictor,
    results_of,
    shortlist,
    standing_choice,
)
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result, scorecard, trial_scheme
from thetalab.workflows.champion import Champion, find_champion
from thetalab.workflows.contest import Contest, Contestant, champion_predictions, hold_contest, unseen_by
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
        # It goes first, so that it stands for its config rather than the trial that it was made from.
        runs, chosen = [choice, *(run for run in runs if run is not choice)], choice.run_id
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
        challenger = Contestant(fetch_predictor(workspace, pick.run_id), pick.result)
        _, champion = find_champion(workspace, pick.result, challenger.predictor)
        compared = replace(compared, champion=champion)
        if (
            not champion
            or not champion.model.result
            or champion.model.result.comparable == pick.result.comparable
        ):
            return compared
        config, dataset = dataset_of(workspace, pick.result.config)
        assert challenger.out_of_fold
        compared = replace(
            compared, contest=hold_contest(champion.model, challenger, challenger.out_of_fold, dataset)
        )
        rows = pick.result.val.predictions.rows
        if unseen_by(champion.model, dataset)[rows].all() and champion.version.run_id:
            theirs = champion_predictions(champion.model.predictor, dataset, rows)
            val = scorecard(
                theirs, pick.result.metric, theirs.cost, dataset, trial_scheme(config, dataset).folds
            )
            results = {each.run_id or "": each.result for each in board.standings}
            results[champion.version.run_id] = replace(
                champion.model.result, val=val, metric=pick.result.metric, curves={}
            )
            both = _rank(results, board.metric, pick.run_id if board.chosen else "", board.ranked_by)
            simplest = next(each for each in both.standings if each.run_id == board.simplest.run_id)
            return replace(compared, board=replace(both, simplest=simplest), runs=compared.runs + 1)
    return compared


def _rank(
    results: dict[str, Result], metric: Metric | None, chosen: str, by: Metric | None = None
) -> Leaderboard:
    """After a `fit`, the runs are in its order, and its final model, whose run's id is `chosen`, stands."""
    run_ids = {result.config.identity: run_id for run_id, result in results.items()}
    if (final := results.get(chosen)) and by is None:
        by = final.config.get("evaluation.metric") or final.cost_metric
    return rank(
        list(results.values()), run_ids, metric, by=by, chosen=final.config.identity if final else None
    )
