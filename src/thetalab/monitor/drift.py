"""Whether new rows differ from those that a model learned from: in its columns, predictions or score."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import number
from thetalab.data.columns.values import as_dates
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.options import ReadOptions
from thetalab.monitor.column_drift import FALSE_ALARMS, LEAST_SHIFT, ColumnDrift, column_drifts
from thetalab.monitor.harm import Harm, harms
from thetalab.monitor.new_rows import NewRows, NewTable
from thetalab.monitor.score_check import ScoreCheck, scoring
from thetalab.monitor.shifts import normal_tails
from thetalab.predictor import Predictor, Profile
from thetalab.resampling import draw


@dataclass(frozen=True)
class Drift:
    rows: int
    columns: list[ColumnDrift]
    """Those that drifted first, and within that those that the model leans on most."""
    predictions: list[ColumnDrift]
    score: ScoreCheck | None
    incomplete: str | None
    """Why the score could not be checked in full, though the table has the target."""
    unchecked: str
    """Why there is no score, where that is no fault."""
    notes: list[str]
    """On what the rows hold that training never saw, and on how they were read."""
    harms: Sequence[Harm] = ()

    @property
    def drifted(self) -> list[str]:
        return [each.name for each in self.columns if each.drifted]

    @property
    def found(self) -> int:
        """How many of the columns, the outputs and the score have drifted."""
        worse = bool(self.score and self.score.worse)
        return sum(each.drifted for each in (*self.columns, *self.predictions)) + worse


def table_drift(predictor: Predictor, source: Path | MemoryTable, options: ReadOptions) -> Drift:
    if (profile := predictor.profile) is None:
        raise UserError(
            "This model has no profile of its training columns, since it is from release 0.1.0. "
            "Train it again to check for drift."
        )
    table = NewTable.open(predictor, source, options)
    rows = table.rows(labelled=False)
    scored = scoring(table)
    notes = list(dict.fromkeys([*rows.notes, *predictor.notes(rows.frame), *scored.notes]))

    def against(profile: Profile, weighted: bool) -> Drift:
        columns, outputs = column_drifts(predictor, profile, rows), _output_drifts(predictor, profile, rows)
        score = scored.check(predictor, profile, weighted)
        return Drift(len(rows.frame), columns, outputs, score, scored.incomplete, scored.unchecked, notes)

    drift = against(profile, weighted=True)
    # Rows without weights may be the population that the weights stood for, or be drawn as the table was.
    if drift.found and rows.weights is None and predictor.layout.weight:
        plain = against(profile.unweighted or profile, weighted=False)
        if plain.found < drift.found:
            notes.append(
                "These rows are compared with the unweighted training rows, which they resemble more."
            )
            drift = plain
    for note in notes:
        log.warning(note)
    return replace(drift, harms=harms(predictor, rows, drift.columns, scored))


def _output_drifts(predictor: Predictor, profile: Profile, rows: NewRows) -> list[ColumnDrift]:
    """A move that vanishes once the dates are set back is the model's own trend, and no drift."""
    drifts = list(_mean_drifts(predictor, profile, rows))
    if not profile.prediction_times or not any(each.drifted for each in drifts):
        return drifts
    then = rows.frame.copy()
    for name, reference in profile.prediction_times.items():
        moments = np.array(reference, float)[draw(np.arange(len(then)), len(then)) % len(reference)]
        then[name] = as_dates(moments) if profile.columns[name].kind == "date" else moments
    for at, set_back in enumerate(_mean_drifts(predictor, profile, replace(rows, frame=then))):
        if drifts[at].drifted and not set_back.drifted:
            drifts[at] = replace(drifts[at], drifted=False, change=f"{drifts[at].change}, as time went on")
    return drifts


def _mean_drifts(predictor: Predictor, profile: Profile, rows: NewRows) -> Iterator[ColumnDrift]:
    """By their means alone, since the predictions of averaged fold models vary less than each fold's did."""
    text = number if predictor.target.task == "regression" else "{:.1%}".format
    known = zip(predictor.target.labels, profile.predictions, profile.target_deviations, strict=False)
    for (name, before, scale), values in zip(known, predictor.outputs(rows.frame).T, strict=False):
        after = before.of_new_rows(pd.Series(values), rows.splitter.units, rows.weights)
        old, new = (math.sqrt(each.design_effect / each.filled) for each in (before, after))
        error = math.hypot(before.deviation * old, max(before.deviation, after.deviation) * new)
        # Only what lies beyond half the least change is tested, which leaves room for the refit's own.
        change = abs(after.mean - before.mean)
        beyond, size = max(change - LEAST_SHIFT / 2 * scale, 0), change / scale if scale else 0.0
        chance = normal_tails(beyond / error) if error else float(not beyond)
        drifted = chance < FALSE_ALARMS / 4 / len(profile.predictions) and size >= LEAST_SHIFT
        yield ColumnDrift(name, drifted, size, f"{text(before.mean)} → {text(after.mean)}", before, after)
