"""The sentences that defend a search's choice, from its leaderboard and from earlier runs in the store."""

from contextlib import suppress

from thetalab.base.errors import UserError
from thetalab.config.commands import params_of
from thetalab.config.record import ConfigRecord
from thetalab.config.sections import BLEND
from thetalab.evaluation.options import merit
from thetalab.report.content.choice import (
    cost_against_blend,
    cost_unknown,
    readable_alternatives,
    why_not_first,
)
from thetalab.selection import Leaderboard
from thetalab.selection.leaderboard import ADDITIVE
from thetalab.tracking.runs.history import fetch_outcome
from thetalab.tracking.runs.trial_records import comparable_tags
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result

# A blend that read other columns, or under other constraints, does not show what the kind of model costs.
_SAME_PROBLEM = (
    "data.exposure",
    "features.keep",
    "features.drop",
    "features.engineered",
    "training.monotone",
)


def choice_notes(
    board: Leaderboard, search: ConfigRecord, workspace: Workspace | None, wider_fit: str | None
) -> list[str]:
    """`wider_fit` is the command that would search the same rows with every model."""
    notes = [why_not_first(board, search), *readable_alternatives(board)]
    if set(search.get("model.models") or ()) == {ADDITIVE}:
        notes.append((workspace and _against_stored_blend(workspace, board)) or cost_unknown(wider_fit))
    return [note for note in notes if note]


def _against_stored_blend(workspace: Workspace, board: Leaderboard) -> str:
    """Empty if the store has no blend that was validated on the same rows."""
    result, metric = board.pick.result, board.ranked_by
    own, score = params_of(result.config), f"val_{metric}"
    blends = [
        run
        for run in workspace.tracker.runs_if_reachable(comparable_tags(result) | {"model": BLEND})
        if score in run.metrics and all(run.params.get(key) == own.get(key) for key in _SAME_PROBLEM)
    ]
    for run in sorted(blends, key=lambda run: -merit(metric, run.metrics[score])):
        with suppress(UserError):  # Its result may be lost or damaged.
            if isinstance(blend := fetch_outcome(workspace, run), Result):
                return cost_against_blend(metric, result, blend, run.run_id)
    return ""
