"""A challenger against the champion, like against like.

Both predict the same rows, each by a model that did not learn from the row, its group or its future. Where
the challenger speaks through single folds, so does the champion.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, number
from thetalab.data.dataset import Dataset
from thetalab.data.target import Target
from thetalab.evaluation.confidence_intervals import Difference, paired_cost, paired_difference
from thetalab.evaluation.options import higher_is_better
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor import Predictor
from thetalab.training import Result, predict_rows, predictions_for

_FEWEST_ROWS = 10
# Two fits of one config differ by a few percent, which enough rows would show beyond doubt.
_MATERIAL = 0.06


class Contestant(NamedTuple):
    predictor: Predictor
    result: Result | None
    """None if the champion's run has been deleted."""

    @property
    def out_of_fold(self) -> Predictions | None:
        if not (result := self.result):
            return None
        if not (search := result.search):
            return result.val.predictions
        if search.problem and not self.folds:  # It was not refitted, so it has not seen the test rows either.
            return Predictions.joined([search.out_of_fold, search.test.predictions])
        return search.out_of_fold

    @property
    def folds(self) -> list[int]:
        """Empty unless it is an average of fold models."""
        return sorted({each.fold for each in self.predictor.members if each.fold is not None})

    @property
    def split(self) -> list[object]:
        return [self.result.config.get(f"split.{key}") for key in ("name", "column")] if self.result else []


@dataclass(frozen=True)
class Finding:
    """The challenger's scores less the champion's, on one kind of rows."""

    rows: str
    headline: Difference
    loss: Difference

    @property
    def loss_is_worse(self) -> bool:
        loss = self.loss
        return loss.most_gain < 0 and loss.score > (1 + _MATERIAL) * loss.other_score and not self.is_better

    @property
    def headline_is_worse(self) -> bool:
        """Each model tunes its own threshold, whose luck no interval holds, so this too needs a margin."""
        found = self.headline
        error = 1 - found.other_score if higher_is_better(found.metric) else found.other_score
        return found != self.loss and found.most_gain < -_MATERIAL / 2 * error

    @property
    def is_better(self) -> bool:
        return self.headline.least_gain > 0

    def lines(self) -> list[str]:
        return [
            f"On {self.rows}:",
            *(
                f"  {each.label}: challenger {number(each.score)}, champion {number(each.other_score)}, "
                f"difference {number(each.score - each.other_score)} "
                f"(95% interval {number(each.interval[0])} to {number(each.interval[1])})"
                for each in dict.fromkeys([self.headline, self.loss])
            ),
        ]


@dataclass(frozen=True)
class Contest:
    findings: tuple[Finding, ...] = ()
    """On all rows. Then, if the table has grown, on the earlier rows and on the new ones."""
    obstacle: str = ""
    """Why they could not be compared."""

    @property
    def challenger_is_worse(self) -> bool:
        by_headline = any(each.headline_is_worse for each in self.findings[:1])
        return by_headline or any(each.loss_is_worse for each in self.findings)

    def sentences(self, version: str) -> list[str]:
        if not self.findings:
            return [f"It could not be compared with the champion (version {version}): {self.obstacle}"]
        overall, *parts = self.findings
        if self.challenger_is_worse:
            where = (
                ""
                if overall.loss_is_worse
                else next((f" on {each.rows}" for each in parts if each.loss_is_worse), "")
            )
            verdict = f"The challenger is clearly worse than the champion{where}."
            if any(each.is_better for each in parts):
                verdict += (
                    " The new rows disagree with the earlier ones: they are faulty, or the world has changed."
                )
        elif overall.is_better:
            verdict = "The challenger is clearly better than the champion."
        else:
            verdict = "The challenger is not clearly better or worse than the champion."
        opening = (
            f"Against the champion (version {version}), each by models that had not learned from the row."
        )
        return [opening, *(line for each in self.findings for line in each.lines()), verdict]


def hold_contest(
    champion: Contestant, challenger: Contestant, ours: Predictions, dataset: Dataset
) -> Contest:
    """`ours` are the challenger's predictions for rows of its own table that it was not trained on."""
    assert challenger.result
    metric, costs = challenger.result.metric, challenger.result.config.costs
    try:
        places = _places_in_its_table(champion, dataset)
        theirs = _champions_predictions(champion, challenger, dataset, ours.rows, places)
    except UserError as error:
        return Contest(obstacle=str(error))
    order = np.argsort(ours.rows)
    ours = ours.take(order[np.searchsorted(ours.rows, theirs.rows, sorter=order)])

    def finding(kind: str, own: Predictions, among: Mask) -> list[Finding]:
        if among.sum() < _FEWEST_ROWS:
            return []
        rows = theirs.rows[among]
        pair = [
            predictions_for(dataset, rows, each.outputs[among], each.decisions[among])
            for each in (own, theirs)
        ]
        loss = paired_difference(ours.cost_metric, *pair)
        headline = paired_cost(costs, *pair) if costs else paired_difference(metric, *pair)
        return [Finding(counted(len(rows), kind), headline if np.isfinite(headline.score) else loss, loss)]

    earlier = places[theirs.rows] >= 0
    findings = finding("row", ours, np.ones(len(earlier), bool))
    if (places < 0).any() and earlier.any():
        if dataset.times is not None and challenger.result.search:
            # No fold in time learns from the latest rows, so only the model itself shows what they did.
            # It may have tied that to their dates, so the earlier rows are also given the latest date, unless
            # the champion's predictions show that the date matters anyway.
            for kind, table in (("earlier row", dataset), ("redated earlier row", _dated_latest(dataset))):
                own = finding(kind, predict_rows(challenger.predictor, table, theirs.rows), earlier)
                if own and own[0].loss_is_worse:
                    with suppress(UserError):  # The champion may read a column that is gone.
                        control = champion_predictions(champion.predictor, table, theirs.rows)
                        own = [] if finding(kind, control, earlier)[0].loss_is_worse else own
                    findings += own
                    break
        if not earlier.all():
            findings += [*finding("earlier row", ours, earlier), *finding("new row", ours, ~earlier)]
    return Contest(tuple(findings))


def _dated_latest(dataset: Dataset) -> Dataset:
    column = str(dataset.layout.time)
    return replace(dataset, frame=dataset.frame.assign(**{column: dataset.frame[column].max()}))


def unseen_by(champion: Contestant, dataset: Dataset) -> Mask:
    """The rows that it learned nothing of: not the row, nor its group, nor its time."""
    _require_its_columns(champion.predictor, dataset)
    if champion.predictor.trained_rows:
        seen = champion.predictor.trained_rows.among(dataset)
    else:  # Format 1 kept no hashes, but its validation rows are known if the table has only grown.
        seen, stored = np.ones(len(dataset.Y), bool), champion.out_of_fold
        if champion.result and not champion.result.config.get("evaluation.folds"):
            assert stored
            seen[stored.rows if stored.are_rows_of(dataset.Y) else []] = False
    if dataset.groups is not None:
        seen = np.isin(dataset.groups, dataset.groups[seen])
    if dataset.times is not None and seen.any():
        seen = dataset.times <= dataset.times[seen].max()
    return ~seen


def champion_predictions(predictor: Predictor, dataset: Dataset, rows: Ints) -> Predictions:
    """In the terms of today's table, whose classes may be more, or in another order."""
    _require_its_columns(predictor, dataset)
    outputs = predictor.outputs(dataset.frame.iloc[rows])
    return _in_todays_terms(predictor.target, dataset, rows, outputs, predictor.decide(outputs))


def _require_its_columns(predictor: Predictor, dataset: Dataset) -> None:
    for name, format in predictor.formats.items():
        if name not in dataset.formats or dataset.formats[name].storage != format.storage:
            raise UserError(f"it reads the column {name!r}, which this table lacks or holds in another form.")


def _champions_predictions(
    champion: Contestant, challenger: Contestant, dataset: Dataset, rows: Ints, places: Ints
) -> Predictions:
    """For those of these rows that it can predict as the challenger did: now, or once out of fold."""
    parts, obstacle = (
        [],
        "too few rows are new to it, and it was validated on other rows or by another split.",
    )
    try:
        fresh = rows[unseen_by(champion, dataset)[rows]]
        models = [champion.predictor.of_fold(fold) for fold in champion.folds if challenger.folds] or [
            champion.predictor
        ]
        pieces = dataset.splitter.take(fresh).pieces(len(models)) if len(fresh) else fresh
        parts = [champion_predictions(models[at], dataset, fresh[pieces == at]) for at in np.unique(pieces)]
    except UserError as error:
        fresh, obstacle = rows[:0], str(error)
    if (stored := champion.out_of_fold) and champion.split == challenger.split:
        rest = np.setdiff1d(rows, fresh)
        at = pd.Index(stored.rows).get_indexer(pd.Index(places[rest]))
        then = stored.take(at[at >= 0])
        parts.append(
            _in_todays_terms(champion.predictor.target, dataset, rest[at >= 0], then.outputs, then.decisions)
        )
    if sum(len(each.rows) for each in parts) < _FEWEST_ROWS:
        raise UserError(obstacle)
    return Predictions.joined(parts)


def _places_in_its_table(champion: Contestant, dataset: Dataset) -> Ints:
    """Each row's position in the table that the champion was trained on, or -1."""
    known, stored = champion.predictor.trained_rows, champion.out_of_fold
    if known and set(known.columns) <= set(dataset.frame.columns):
        return known.locate(dataset.frame, dataset.Y, dataset.target)
    places = np.full(len(dataset.Y), -1)
    if stored and stored.are_rows_of(dataset.Y):
        places[stored.rows] = stored.rows
    return places


def _in_todays_terms(
    before: Target, dataset: Dataset, rows: Ints, outputs: Floats, decisions: Floats
) -> Predictions:
    now = dataset.target
    if (before.task == "regression") != (now.task == "regression") or not all(
        set(old) <= set(new) for old, new in zip(before.levels, now.levels, strict=True)
    ):
        raise UserError("it predicts other classes, or another kind of target.")

    def by_class(values: Floats) -> Floats:
        if before.task == "regression":
            return values
        if before.task == "multilabel":
            return np.where(
                [old == new for old, new in zip(before.levels, now.levels, strict=True)], values, 1 - values
            )
        both = np.hstack([1 - values, values]) if before.task == "binary" else values
        return (
            pd.DataFrame(both, columns=before.classes).reindex(columns=now.labels, fill_value=0.0).to_numpy()
        )

    return predictions_for(dataset, rows, by_class(outputs), by_class(decisions))
