"""Whether a model scores as well on new rows as it did on the rows that it was tested on."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.scorecard import Scorecard
from thetalab.evaluation.tallies import probability_of_truth
from thetalab.monitor.new_rows import NewTable
from thetalab.predictor import Predictor, Profile
from thetalab.resampling import units_of

# This many 95% margins leave the score this chance of a false alarm.
_MARGINS, _FALSE_ALARMS = 1.4, 0.003


@dataclass(frozen=True)
class Money:
    """What the mistakes on a row cost on average: the model's, and those of flagging everyone or no one."""

    model: float
    everyone: float
    no_one: float

    @classmethod
    def of(cls, costs: list[float], outcomes: list[float]) -> Self:
        """`outcomes` are as `Profile.outcomes` has them."""
        (cost_fp, cost_fn), (false_alarms, misses, negatives, positives) = costs, outcomes
        return cls(cost_fp * false_alarms + cost_fn * misses, cost_fp * negatives, cost_fn * positives)

    @property
    def saving(self) -> float:
        """Against the cheaper way to do without a model."""
        return min(self.everyone, self.no_one) - self.model


@dataclass(frozen=True)
class MoneyCheck:
    now: Money
    promised: Money | None
    """On the model's held-out rows. Models of earlier releases did not keep it."""
    worse: bool


@dataclass(frozen=True)
class ScoreCheck:
    metric: Metric
    rows: int
    score: float
    interval: tuple[float, float]
    promised: State
    """The model's own `score` and `interval`, and the `part` of its table that they are from."""
    money: MoneyCheck | None = None

    @property
    def has_fallen(self) -> bool:
        """Whether it falls short of the promised score by more than the two intervals allow."""
        now, promised = merit(self.metric, self.score), merit(self.metric, self.promised["score"])
        room_above = max(merit(self.metric, end) for end in self.interval) - now
        room_below = promised - min(merit(self.metric, end) for end in self.promised["interval"])
        return promised - now > _MARGINS * math.hypot(room_above, room_below)

    @property
    def worse(self) -> bool:
        return self.has_fallen or bool(self.money and self.money.worse)


@dataclass(frozen=True)
class Scoring:
    """What a table's targets show."""

    card: Scorecard | None = None
    frame: pd.DataFrame | None = None
    """The rows of the card."""
    incomplete: str | None = None
    unchecked: str = "no new row has a target"
    notes: list[str] = field(default_factory=list)

    def check(self, predictor: Predictor, profile: Profile, weighted: bool = True) -> ScoreCheck | None:
        if self.card is None:
            return None
        found, part = self.card.predictions, promised_part(predictor)
        known = predictor.summary[part]
        metric, own = known["metric"], known if weighted else known.get("unweighted", known)
        promised = {"part": part, "score": own["score"], "interval": own["interval"]}
        costs = predictor.summary.get("costs")
        money = _money_check(costs, found, profile) if costs else None
        return ScoreCheck(metric, len(found.Y), self.card.scores[metric], self.card.interval, promised, money)


def promised_part(predictor: Predictor) -> str:
    return "test" if "test" in predictor.summary else "validation"


def scoring(table: NewTable) -> Scoring:
    """A table without the target, or of trained rows alone, has nothing to score."""
    predictor, problem = table.predictor, None
    if not any(map(table.has, predictor.target.columns)):
        return Scoring()
    try:
        scorable, odd = table.without_odd_targets()
        if odd:
            example = quoted([Counter(odd).most_common(1)[0][0]])
            problem = f"{counted(len(odd), 'row')} cannot be scored, with a target such as {example}."
        if not len(scorable.cells.rows):
            return Scoring(incomplete=problem)
        rows = scorable.rows(labelled=True)
        found, trained = rows.predictions(predictor)
        # Then the odd targets may be a whole class, under another name.
        if found.task != "regression" and not np.ptp(found.Y, axis=0).any():
            if not problem and _chance_of_targets(found) < _FALSE_ALARMS:
                problem = "The rows that can be scored are all of one class, though the model expects others."
            unchecked = "the targets are all of one class, as can happen by chance in such rows"
            return Scoring(incomplete=problem, unchecked=unchecked, notes=rows.notes)
        metric = predictor.summary[promised_part(predictor)]["metric"]
        card = Scorecard.of(found, metric, found.Y, found.cost)
    except UserError as error:
        return Scoring(incomplete=problem or str(error))
    scored = Scoring(card, rows.frame.iloc[found.rows], problem, notes=rows.notes)
    assert predictor.profile
    check = scored.check(predictor, predictor.profile)
    if trained == len(rows.Y) and not (check and check.worse):  # Trained rows cannot clear the model.
        problem = problem or "The model was trained on every row that has a target."
        return Scoring(incomplete=None if trained == len(table.cells.rows) else problem, notes=rows.notes)
    if problem and 20 * len(odd) <= len(found.Y):  # The score stands if a few rows are left out.
        notes = [*rows.notes, f"{problem} The score is that of the others."]
        return replace(scored, incomplete=None, notes=notes)
    return scored


def _chance_of_targets(found: Predictions) -> float:
    """By the model's probabilities, at most. The rows of a group may all go one way together."""
    units = units_of(len(found.Y), found.groups)
    least = np.ones(units.max() + 1)
    np.minimum.at(least, units, probability_of_truth(found.task, found.Y, found.outputs).min(axis=1))
    return float(least.prod())


def _money_check(costs: list[float], found: Predictions, profile: Profile) -> MoneyCheck:
    now = Money.of(costs, Profile.outcomes_of(found))
    if not profile.outcomes:
        return MoneyCheck(now, None, False)
    promised, known = Money.of(costs, profile.outcomes), profile.predictions[0]
    # The mean cost of a row's mistakes is the MAE of those costs against none at all.
    mistakes = found.mistakes(*costs)[:, None]
    least, _ = interval("mae", replace(found, task="regression", Y=0 * mistakes, outputs=mistakes))
    variance = Money.of([each**2 for each in costs], profile.outcomes).model * found.Y.shape[1]
    room_above = 2 * math.sqrt(max(variance - promised.model**2, 0) * known.design_effect / known.filled)
    rise = now.model - promised.model
    return MoneyCheck(now, promised, bool(rise > _MARGINS * math.hypot(now.model - least, room_above)))
