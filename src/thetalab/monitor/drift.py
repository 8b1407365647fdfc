"""Whether new rows differ from those that a model learned from: in its columns, predictions or score.

A difference counts only if chance cannot explain it and it is large enough to matter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import number, quoted
from thetalab.data.columns.values import ColumnValues, as_dates, cell_text, commonest, value_text
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.options import ReadOptions
from thetalab.monitor.new_rows import NewRows, NewTable
from thetalab.monitor.score_check import ScoreCheck, score_check
from thetalab.monitor.shifts import Shift, normal_tails, rank_shift, shape_shift, share_shift
from thetalab.predictor.predictor import Predictor
from thetalab.predictor.profile import ColumnProfile, Profile

# The chance of any false alarm on a table, which all columns share. The predictions have a quarter as much.
_FALSE_ALARMS = 0.02
# The least change that matters: a share of a column's rows, or of the target's deviation for predictions.
LEAST_SHIFT = 0.1


@dataclass(frozen=True)
class ColumnDrift:
    """Of a column, or of one of the model's outputs."""

    name: str
    drifted: bool
    size: float
    """The share of rows that would have to change. For an output, the move in deviations of its target."""
    change: str
    before: ColumnProfile
    after: ColumnProfile
    reliance: float | None = None
    """Its share of the importance of all columns."""


@dataclass(frozen=True)
class Drift:
    rows: int
    columns: list[ColumnDrift]
    """Those that drifted first, and within that those that the model leans on most."""
    predictions: list[ColumnDrift]
    score: ScoreCheck | None
    incomplete: str | None
    """Why the score could not be checked in full, though the table has the target."""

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
    for note in (*rows.notes, *predictor.notes(rows.frame)):
        log.warning(note)
    outputs, (score, incomplete) = predictor.outputs(rows.frame), score_check(table, rows.notes)

    def against(profile: Profile, score: ScoreCheck | None) -> Drift:
        predictions = _prediction_drifts(predictor, profile, rows, outputs)
        return Drift(len(outputs), _column_drifts(predictor, profile, rows), predictions, score, incomplete)

    drift = against(profile, score)
    unweighted = score and predictor.summary[score.promised["part"]].get("unweighted")
    if not drift.found or rows.weights is not None or not (profile.unweighted or unweighted):
        return drift
    # Rows without weights may be the population that the weights stood for, or be drawn as the table was.
    if score and unweighted:
        score = replace(score, promised=score.promised | unweighted)
    if (plain := against(profile.unweighted or profile, score)).found >= drift.found:
        return drift
    log.warning("They are compared with the training rows unweighted, which they resemble more.")
    return plain


def _column_drifts(predictor: Predictor, profile: Profile, rows: NewRows) -> list[ColumnDrift]:
    importance = predictor.explanation.importance if predictor.explanation else []
    total = sum(max(each.own_value, 0) for each in importance)
    reliance = {each.column: max(each.own_value, 0) / total if total else 0.0 for each in importance}
    level, columns = _FALSE_ALARMS / len(profile.columns), []
    for name, before in profile.columns.items():
        after = before.of_new_rows(rows.frame[name], rows.splitter.units, rows.weights)
        columns.append(
            replace(_column_drift(rows.frame[name], before, after, level), reliance=reliance.get(name))
        )
    return sorted(columns, key=lambda each: (not each.drifted, -(each.reliance or 0)))


def _column_drift(
    column: ColumnValues, before: ColumnProfile, after: ColumnProfile, level: float
) -> ColumnDrift:
    # Rows of one group tell less than independent ones.
    missing = share_shift(
        *(count / each.design_effect for each in (before, after) for count in (each.missing, each.rows))
    )
    shifts = _value_shifts(before, after)
    moved = any(shift.chance < 0.9 * share * level and shift.size >= least for shift, share, least in shifts)
    missing_moved = missing.chance < 0.1 * level and missing.size >= LEAST_SHIFT / 2
    changes = []
    if before.filled and after.filled and (moved or not missing_moved):
        changes.append(_largest_change(column, before, after))
    if missing_moved or not changes:
        changes.append(f"missing {before.missing / before.rows:.0%} → {after.missing / after.rows:.0%}")
    size = max([missing.size, *(shift.size for shift, _, _ in shifts)])
    return ColumnDrift(str(column.name), moved or missing_moved, size, "; ".join(changes), before, after)


def _value_shifts(before: ColumnProfile, after: ColumnProfile) -> list[tuple[Shift, float, float]]:
    """Each test, with its share of the chance of a false alarm and the least size that matters."""
    if before.kind in ("date", "counter") or not (before.filled and after.filled):
        return []  # Time always moves on.
    old, new = (np.array(each.counts) / each.filled for each in (before, after))
    m, n = (each.filled / each.design_effect for each in (before, after))
    singly = [share_shift(m * was, m, n * now, n) for was, now in zip(old, new, strict=True)]
    if before.kind == "text":
        likeliest = min(each.chance for each in singly)
        vocabulary = Shift(likeliest, float(np.abs(old - new).sum() / (old + new).sum()))
        return [(vocabulary, 0.8 / len(singly), LEAST_SHIFT), (singly[-1], 0.2, LEAST_SHIFT)]
    tests = [(shape_shift, 0.8)] if before.kind == "category" else [(shape_shift, 0.15), (rank_shift, 0.65)]
    # A rare category or flag that has become common matters before a tenth of the rows have changed.
    multiplied = np.maximum(old, new) > 2.5 * np.minimum(old, new)
    return [(test(m * old, n * new), share, LEAST_SHIFT) for test, share in tests] + [
        (shift, 0.2 / len(singly), LEAST_SHIFT / 2 if many_times else LEAST_SHIFT)
        for shift, many_times in zip(singly, multiplied, strict=True)
    ]


def _largest_change(column: ColumnValues, before: ColumnProfile, after: ColumnProfile) -> str:
    kind, bins = before.kind, before.bins
    if kind in ("category", "text"):
        old, new = (np.array(each.counts) / each.filled for each in (before, after))
        at = int(np.abs(new - old).argmax())
        if kind == "text":
            what = f"texts with {quoted(bins[at : at + 1]) or 'none of the common words'}"
        elif at < len(bins):
            what = quoted([bins[at]])
        else:
            others = [name for name in commonest(column, len(bins) + 1) if name not in bins]
            what = f"rare or new values{f' such as {quoted(others[:1])}' if others else ''}"
        return f"{what} {old[at]:.0%} → {new[at]:.0%}"
    if kind == "number":
        return " → ".join(
            f"{value_text(each.mean)} ± {value_text(each.deviation)}" for each in (before, after)
        )
    if kind == "time":
        return f"mean {cell_text(kind, before.mean)} → {cell_text(kind, after.mean)}"
    return " → ".join(
        " to ".join(cell_text(kind, end) for end in each.range or ()) for each in (before, after)
    )


def _prediction_drifts(
    predictor: Predictor, profile: Profile, rows: NewRows, outputs: Floats
) -> list[ColumnDrift]:
    """A move that vanishes once the dates are set back is the model's own trend, and no drift."""
    drifts = list(_mean_drifts(predictor, profile, rows, outputs))
    if not profile.prediction_times or not any(each.drifted for each in drifts):
        return drifts
    then = rows.frame.copy()
    for name, reference in profile.prediction_times.items():
        moments = np.random.default_rng(0).permutation(np.resize(np.array(reference, float), len(then)))
        then[name] = as_dates(moments) if profile.columns[name].kind == "date" else moments
    set_back = _mean_drifts(predictor, profile, rows, predictor.outputs(then))
    return [
        replace(now, drifted=False, change=f"{now.change}, as time went on")
        if now.drifted and not still.drifted
        else now
        for now, still in zip(drifts, set_back, strict=True)
    ]


def _mean_drifts(
    predictor: Predictor, profile: Profile, rows: NewRows, outputs: Floats
) -> Iterator[ColumnDrift]:
    """By their means alone, since the predictions of averaged fold models vary less than each fold's did."""
    labels, text = (
        predictor.target.labels,
        number if predictor.target.task == "regression" else "{:.1%}".format,
    )
    for name, before, scale, values in zip(
        labels, profile.predictions, profile.target_deviations, outputs.T, strict=False
    ):
        after = before.of_new_rows(pd.Series(values), rows.splitter.units, rows.weights)
        error = math.hypot(
            *(
                max(before.deviation, each.deviation) * math.sqrt(each.design_effect / each.filled)
                for each in (before, after)
            )
        )
        # Only what lies beyond half the least change is tested, which leaves room for the refit's own.
        change = abs(after.mean - before.mean)
        beyond, size = max(change - LEAST_SHIFT / 2 * scale, 0), change / scale if scale else 0.0
        chance = normal_tails(beyond / error) if error else float(not beyond)
        drifted = chance < _FALSE_ALARMS / 4 / len(labels) and size >= LEAST_SHIFT
        yield ColumnDrift(name, drifted, size, f"{text(before.mean)} → {text(after.mean)}", before, after)
