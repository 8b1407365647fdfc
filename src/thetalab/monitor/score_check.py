"""Whether a model scores as well on new rows as it did on the rows that it was tested on."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, quoted
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.scorecard import Scorecard
from thetalab.monitor.new_rows import NewTable

# This many 95% margins leave the score a chance of 0.3% of a false alarm.
_MARGINS = 1.4


@dataclass(frozen=True)
class ScoreCheck:
    metric: Metric
    rows: int
    score: float
    interval: tuple[float, float]
    promised: State
    """The model's own `score` and `interval`, and the `part` of its table that they are from."""

    @property
    def worse(self) -> bool:
        """Whether it falls short of the promised score by more than the two intervals allow."""
        now, promised = merit(self.metric, self.score), merit(self.metric, self.promised["score"])
        room_above = max(merit(self.metric, end) for end in self.interval) - now
        room_below = promised - min(merit(self.metric, end) for end in self.promised["interval"])
        return promised - now > _MARGINS * math.hypot(room_above, room_below)


def score_check(table: NewTable, said: list[str]) -> tuple[ScoreCheck | None, str | None]:
    """The score on the rows that can be scored, and why the check is incomplete, if it is.

    A table without the target, or of trained rows alone, has nothing to check. Notes on the rows are
    logged, unless they have been `said`.
    """
    predictor = table.predictor
    if not any(map(table.has, predictor.target.columns)):
        return None, None
    part = "test" if "test" in predictor.summary else "validation"
    promised, problem = predictor.summary[part], None
    try:
        scorable, odd = table.without_odd_targets()
        if odd:
            example = quoted([Counter(odd).most_common(1)[0][0]])
            problem = f"{counted(len(odd), 'row')} cannot be scored, with a target such as {example}."
        if not len(scorable.cells.rows):
            return None, problem
        rows = scorable.rows(labelled=True)
        found, trained = rows.predictions(predictor)
        card = Scorecard.of(found, metric := promised["metric"], found.Y, found.cost)
    except UserError as error:
        return None, problem or str(error)
    for note in rows.notes:
        if note not in said:
            log.warning(note)
    before = {"part": part, "score": promised["score"], "interval": promised["interval"]}
    check = ScoreCheck(metric, len(found.Y), card.scores[metric], card.interval, before)
    if trained == len(rows.Y) and not check.worse:  # Trained rows flatter the model, so they cannot clear it.
        whole = trained == len(table.cells.rows)
        return None, None if whole else problem or "The model was trained on every row that has a target."
    # The score stands if a few rows are left out, but not if a whole class may be.
    if found.task != "regression" and not np.ptp(found.Y, axis=0).any():
        return check, problem or "The rows that can be scored are all of one class."
    if problem and 20 * len(odd) <= len(found.Y):
        log.warning("%s The score is that of the others.", problem)
        return check, None
    return check, problem
