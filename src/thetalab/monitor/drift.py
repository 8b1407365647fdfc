"""Whether new rows differ from those that a model learned from: in its columns, predictions or score.

A difference counts only if chance cannot explain it and it is large enough to matter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import number, quoted
from thetalab.data.columns.values import ColumnValues, as_dates, cell_text, commonest, value_text
from thetalab.data.files.typed_tables import MemoryTable
from thetalab.data.options import ReadOptions
from thetalab.monitor.new_rows import NewRows, NewTable
from thetalab.monitor.score_check import ScoreCheck, score_check
from thetalab.monitor.shifts import Shift, normal_tails, rank_shift, shape_shift, share_shift
from thetalab.predictor import ColumnProfile, Predictor, Profile
from thetalab.resampling import draw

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
    score, incomplete = score_check(table, rows.notes)

    def against(profile: Profile, score: ScoreCheck | None) -> Drift:
        columns, outputs = _column_drifts(predictor, profile, rows), _output_drifts(predictor, profile, rows)
        return Drift(len(rows.frame), columns, outputs, score, incomplete)

    drift = against(profile, score)
    unweighted = score and predictor.summary[score.promised["part"]].get("unweighted")
    if not drift.found or rows.weights is not None or not (profile.unweighted or unweighted):
        return drift
    # Rows without weights may be the population that the weights stood for, or be drawn as the table was.
    if score and unweighted:
        score = replace(score, promised=score.promised | unweighted)
    if (plain := against(profile.unweighted or profile, score)).found >= drift.found:
        return drift
    log.warning("These rows are compared with the unweighted training rows, which they resemble more.")
    return plain


def _column_drifts(predictor: Predictor, profile: Profile, rows: NewRows) -> list[ColumnDrift]:
    importance = predictor.explanation.importance if predictor.explanation else []
    total = sum(max(each.own_value, 0) for each in importance)
    reliance = {each.column: max(each.own_value, 0) / total if total else 0.0 for each in importance}
    columns = [_column_drift(rows, name, profile, reliance.get(name)) for name in profile.columns]
    return sorted(columns, key=lambda each: (not each.drifted, -(each.reliance or 0)))


def _column_drift(rows: NewRows, name: str, profile: Profile, reliance: float | None) -> ColumnDrift:
    before, level = profile.columns[name], _FALSE_ALARMS / len(profile.columns)
    after = before.of_new_rows(rows.frame[name], rows.splitter.units, rows.weights)
    # Rows of one group tell less than independent ones.
    m, n = (each.rows / each.design_effect for each in (before, after))
    was, now = (each.missing / each.rows for each in (before, after))
    missing = share_shift(was, m, now, n)
    shifts = _value_shifts(before, after)
    moved = any(shift.chance < 0.9 * share * level and shift.size >= least for shift, share, least in shifts)
    missing_moved = missing.chance < 0.1 * level and missing.size >= LEAST_SHIFT / 2
    changes = []
    if before.filled and after.filled and (moved or not missing_moved):
        changes.append(_largest_change(rows.frame[name], before, after))
    if missing_moved or not changes:
        changes.append(f"missing {was:.0%} → {now:.0%}")
    size = max([missing.size, *(shift.size for shift, _, _ in shifts)])
    return ColumnDrift(name, moved or missing_moved, size, "; ".join(changes), before, after, reliance)


def _value_shifts(before: ColumnProfile, after: ColumnProfile) -> list[tuple[Shift, float, float]]:
    """Each test, with its share of the chance of a false alarm and the least size that matters."""
    if before.kind in ("date", "counter") or not (before.filled and after.filled):
        return []  # Time always moves on.
    old, new = (np.array(each.counts) / each.filled for each in (before, after))
    m, n = (each.filled / each.design_effect for each in (before, after))
    singly = [share_shift(was, m, now, n) for was, now in zip(old, new, strict=True)]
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

    def summary(of: ColumnProfile) -> str:
        if kind in ("date", "counter"):
            return " to ".join(cell_text(kind, end) for end in of.range or ())
        return cell_text(kind, of.mean) + f" ± {value_text(of.deviation)}" * (kind == "number")

    return f"{'mean ' * (kind == 'time')}{summary(before)} → {summary(after)}"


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
        drifted = chance < _FALSE_ALARMS / 4 / len(profile.predictions) and size >= LEAST_SHIFT
        yield ColumnDrift(name, drifted, size, f"{text(before.mean)} → {text(after.mean)}", before, after)
