"""The registered model of a table and target, and how a challenger does against it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from thetalab.base.arrays import Ints, Mask
from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.base.wording import counted, listed, number
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import Metric, cost_metric
from thetalab.evaluation.paired import Difference, paired_cost, paired_difference
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor.predictor import Predictor
from thetalab.selection.naming import slug
from thetalab.tracking.records import RegisteredVersion
from thetalab.tracking.runs.history import fetch_outcome, fetch_predictor, trial_run
from thetalab.tracking.workspace import Workspace
from thetalab.training.result import Result
from thetalab.workflows.rerun import was_in_memory

ALIAS = "champion"

_FEWEST_ROWS = 10
_NO_ROWS = "there are no rows, or too few, that neither was trained on"
# A challenger whose headline score ties is still refused if its log loss is surely worse by this share.
_MATERIAL = 0.1


@dataclass(frozen=True)
class Champion:
    version: RegisteredVersion
    predictor: Predictor
    result: Result | None
    """None if its run has been deleted."""


@dataclass(frozen=True)
class Contest:
    """A challenger against the champion, on the same rows, which neither was trained on."""

    version: str
    rows: int = 0
    differences: tuple[Difference, ...] = ()
    """The challenger's score less the champion's: the headline metric or the cost, then log loss."""
    obstacle: str = ""
    """Why they could not be compared."""
    out_of_fold: bool = False
    """Whether the champion's stored validation answers stood in for it."""

    @property
    def challenger_is_worse(self) -> bool:
        if not self.differences:
            return False
        headline, *_ = self.differences
        cost = self.differences[-1]
        return headline.most_gain < 0 or (
            cost.most_gain < -_MATERIAL * cost.other_score and not headline.least_gain > 0
        )

    def sentences(self) -> list[str]:
        if not self.differences:
            return [f"It could not be compared with the champion (version {self.version}): {self.obstacle}"]
        better = self.differences[0].least_gain > 0
        verdict = (
            "clearly worse than" if self.challenger_is_worse else "clearly better than" if better else None
        )
        rows = counted(self.rows, "row")
        opening = f"Against the champion (version {self.version}), on {rows} that neither was trained on:"
        if self.out_of_fold:
            opening = (
                f"The champion (version {self.version}) has learned from these rows, so {_NO_ROWS}. "
                f"Its validation answers on {rows}, given before it saw them, stand in:"
            )
        return [
            opening,
            *(
                f"  {each.label}: challenger {number(each.score)}, "
                f"champion {number(each.other_score)}, "
                f"difference {number(each.score - each.other_score)} "
                f"(95% interval {number(each.interval[0])} to {number(each.interval[1])})"
                for each in self.differences
            ),
            f"The challenger is {verdict} the champion."
            if verdict
            else "These rows cannot tell the two apart.",
        ]


def find_champion(
    workspace: Workspace, result: Result, predictor: Predictor, name: str | None = None
) -> tuple[str, Champion | None]:
    """The registered name for this table and target, and what it holds. Two of them never share a name."""
    targets = result.target.columns
    if name:
        champion = _champion(workspace, name)
        if champion and champion.predictor.target.columns != targets:
            raise UserError(
                f"{name!r} predicts {listed(champion.predictor.target.columns)}. Give another --name."
            )
        return name, champion
    words = [result.config.data_name, *result.config.get("data.target", [])]
    plain = slug("-".join(words))
    table = result.config.get("data.path") or result.config.hashes["data"]
    names = [
        plain,
        f"{plain}-{digest(table, targets)[:6]}",
        f"{plain}-{digest(table, targets, predictor.layout.columns)[:6]}",
    ]
    found = {each: _champion(workspace, each) for each in names}
    for each, champion in found.items():
        if champion and _is_of_same_table(champion, result, predictor):
            return each, champion
    # A name that has lost letters says too little, and is left to whoever has it.
    free = [each for each in names[not all(word.isascii() for word in words) :] if not found[each]]
    if not free:
        raise UserError(f"{plain!r} is the name of another table's model. Give this one a --name.")
    return free[0], None


def hold_contest(
    champion: Champion,
    challenger: Predictions,
    dataset: Dataset,
    metric: Metric,
    costs: tuple[float, float] | None,
) -> Contest:
    """`challenger` has answers on rows that it was not trained on. Its `costs` replace the metric."""
    version = champion.version.version
    try:
        ours = challenger.take(unseen_by(champion, dataset)[challenger.rows])
        if out_of_fold := len(ours.rows) < _FEWEST_ROWS:
            ours, theirs = _stored_answers_on_shared_rows(champion, challenger, dataset)
        else:
            theirs = champion_answers(champion, dataset, ours.rows)
    except UserError as error:
        return Contest(version, obstacle=str(error))
    found = [paired_cost(costs, ours, theirs) if costs else paired_difference(metric, ours, theirs)]
    if found[0].metric != cost_metric(ours.task):
        found.append(paired_difference(cost_metric(ours.task), ours, theirs))
    defined = tuple(each for each in found if np.isfinite(each.score))
    return Contest(
        version,
        len(ours.rows),
        defined,
        "" if defined else "no score is defined on the rows left.",
        out_of_fold,
    )


def _stored_answers_on_shared_rows(
    champion: Champion, challenger: Predictions, dataset: Dataset
) -> tuple[Predictions, Predictions]:
    """A champion from `fit` has learned from every row, but gave its validation answers before that."""
    stored = champion.result.val.answers if champion.result else None
    if stored and stored.are_rows_of(dataset.Y):
        _, ours, theirs = np.intersect1d(challenger.rows, stored.rows, return_indices=True)
        if len(ours) >= _FEWEST_ROWS:
            shared = challenger.take(ours)
            return shared, replace(stored.take(theirs), groups=shared.groups, weights=shared.weights)
    raise UserError(f"{_NO_ROWS}.")


def unseen_by(champion: Champion, dataset: Dataset) -> Mask:
    if champion.predictor.trained_rows:
        return ~champion.predictor.trained_rows.among(dataset)
    # A model of format 1 kept no hashes, but its validation rows are still known if the table has only grown.
    unseen, result = np.zeros(len(dataset.Y), bool), champion.result
    if result and not result.config.get("evaluation.folds") and result.val.answers.are_rows_of(dataset.Y):
        unseen[result.val.answers.rows] = True
    return unseen


def champion_answers(champion: Champion, dataset: Dataset, rows: Ints) -> Predictions:
    """In the terms of today's table, whose classes may be more, or in another order."""
    predictor, target = champion.predictor, dataset.target
    for name, format in predictor.formats.items():
        if name not in dataset.formats or dataset.formats[name].storage != format.storage:
            raise UserError(f"it reads the column {name!r}, which this table lacks or holds in another form.")
    before = predictor.target
    if (before.task == "regression") != (target.task == "regression") or not all(
        set(old) <= set(new) for old, new in zip(before.levels, target.levels, strict=True)
    ):
        raise UserError("it predicts other classes, or another kind of target.")
    outputs = predictor.outputs(dataset.frame.iloc[rows])
    decisions = predictor.decide(outputs)
    if target.task != "regression":
        outputs, decisions = (_by_todays_classes(predictor, dataset, each) for each in (outputs, decisions))
    return Predictions(
        target.task,
        rows,
        dataset.Y[rows],
        outputs,
        decisions,
        dataset.groups_of(rows),
        dataset.weights_of(rows),
    )


def _by_todays_classes(predictor: Predictor, dataset: Dataset, values: np.ndarray) -> np.ndarray:
    before, now = predictor.target, dataset.target
    if before.task == "multilabel":
        same = [old == new for old, new in zip(before.levels, now.levels, strict=True)]
        return np.where(same, values, 1 - values)
    by_class = pd.DataFrame(
        np.hstack([1 - values, values]) if before.task == "binary" else values, columns=before.classes
    )
    return by_class.reindex(columns=now.labels, fill_value=0.0).to_numpy()


def _champion(workspace: Workspace, name: str) -> Champion | None:
    version = workspace.tracker.registered(name, ALIAS) or workspace.tracker.registered(name)
    if version is None:
        return None
    result = None
    with suppress(UserError):
        result = fetch_outcome(workspace, trial_run(workspace, version.run_id or "-"))
    return Champion(
        version, fetch_predictor(workspace, version.address), result if isinstance(result, Result) else None
    )


def _is_of_same_table(champion: Champion, result: Result, predictor: Predictor) -> bool:
    """The same contents or, as in a table that has grown, the same path and mostly the same columns."""
    if champion.predictor.target.columns != result.target.columns:
        return False
    then = champion.result.config if champion.result else None
    if then and then.hashes["data"] == result.config.hashes["data"]:
        return True
    if was_in_memory(result.config):  # It has no path, so only its rows can tell.
        old_rows, new_rows = champion.predictor.trained_rows, predictor.trained_rows
        return bool(old_rows and new_rows and np.isin(old_rows.hashes, new_rows.hashes).mean() > 0.5)
    old, new = set(champion.predictor.layout.columns), set(predictor.layout.columns)
    same_place = not then or then.get("data.path") == result.config.get("data.path")
    return same_place and 2 * len(old & new) > len(old | new)
