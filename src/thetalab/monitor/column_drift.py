"""Whether a column has moved since training, and how.

A difference counts only if chance cannot explain it and it is large enough to matter.
"""

import math
from dataclasses import dataclass

import numpy as np

from thetalab.base.wording import quoted
from thetalab.data.columns.values import ColumnValues, as_numbers, cell_text, commonest, value_text
from thetalab.monitor.new_rows import NewRows
from thetalab.monitor.shifts import Shift, rank_shift, shape_shift, share_shift
from thetalab.predictor import ColumnProfile, Predictor, Profile
from thetalab.resampling import draw

# The chance of any false alarm on a table, which all columns share. The predictions have a quarter as much.
FALSE_ALARMS = 0.02
# The least change that matters: a share of a column's rows, or of the target's deviation for predictions.
LEAST_SHIFT = 0.1
# A smaller change of size is no sign of another unit.
_LEAST_FACTOR = 1.5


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
    missing_moved: bool = False
    values_moved: bool = False
    factor: float | None = None
    """If dividing the column by one number undoes its drift, as for another unit, that number."""


def column_drifts(predictor: Predictor, profile: Profile, rows: NewRows) -> list[ColumnDrift]:
    importance = predictor.explanation.importance if predictor.explanation else []
    total = sum(max(each.own_value, 0) for each in importance)
    reliance = {each.column: max(each.own_value, 0) / total if total else 0.0 for each in importance}
    columns = [_column_drift(rows, name, profile, reliance.get(name)) for name in profile.columns]
    return sorted(columns, key=lambda each: (not each.drifted, -(each.reliance or 0)))


def _column_drift(rows: NewRows, name: str, profile: Profile, reliance: float | None) -> ColumnDrift:
    before, level = profile.columns[name], FALSE_ALARMS / len(profile.columns)
    after = before.of_new_rows(rows.frame[name], rows.splitter.units, rows.weights)
    # Rows of one group tell less than independent ones.
    m, n = (each.rows / each.design_effect for each in (before, after))
    was, now = (each.missing / each.rows for each in (before, after))
    missing = share_shift(was, m, now, n)
    shifts = _value_shifts(before, after)
    moved, factor = _have_moved(shifts, level), None
    missing_moved = missing.chance < 0.1 * level and missing.size >= LEAST_SHIFT / 2
    changes = []
    if before.filled and after.filled and (moved or not missing_moved):
        changes.append(_largest_change(rows.frame[name], before, after))
    if moved and before.kind == "number" and (factors := _likely_factors(rows, name, before, after)):
        for each in factors:
            undone = before.of_new_rows(rows.frame[name] / each, rows.splitter.units, rows.weights)
            if not _have_moved(_value_shifts(before, undone), level):
                factor = each
                break
        changes[0] = f"about {times(factor or factors[0])}: {changes[0]}"
    if missing_moved or not changes:
        changes.append(f"missing {was:.0%} → {now:.0%}")
    size = max([missing.size, *(shift.size for shift, _, _ in shifts)])
    drifted, change = moved or missing_moved, "; ".join(changes)
    return ColumnDrift(name, drifted, size, change, before, after, reliance, missing_moved, moved, factor)


def times(factor: float) -> str:
    return f"{max(factor, 1 / factor):,.12g} times {'larger' if factor > 1 else 'smaller'}"


def _have_moved(shifts: list[tuple[Shift, float, float]], level: float) -> bool:
    return any(shift.chance < 0.9 * share * level and shift.size >= least for shift, share, least in shifts)


def _likely_factors(rows: NewRows, name: str, before: ColumnProfile, after: ColumnProfile) -> list[float]:
    """How many times their former size the values may be, to within chance. The roundest comes first."""
    cells = np.array(before.reference or [], float)
    drawn = as_numbers(rows.frame[name])[draw(np.arange(len(rows.frame)), len(rows.frame), rows.weights)]
    # No unit changes a 0, and percentiles are safe from a lone outlier.
    old, new = (sizes[sizes > 0] for sizes in (np.abs(cells), np.abs(drawn)))
    if not len(old) or not len(new):
        return []
    ratio = np.percentile(new, np.arange(100) + 0.5, method="nearest").mean() / old.mean()
    if (size := max(ratio, 1 / ratio)) < _LEAST_FACTOR:
        return []
    evidence = sum(each.design_effect / each.rows for each in (before, after)) * len(cells) / len(old)
    margin = 0.02 + 3 * old.std() / old.mean() * math.sqrt(evidence)
    rounded = [10.0 ** round(math.log10(size)), *(float(f"{size:.{digits}g}") for digits in (1, 2, 3))]
    likely = [each for each in rounded if each >= _LEAST_FACTOR and abs(math.log(each / size)) < margin]
    return [each if ratio > 1 else 1 / each for each in dict.fromkeys(likely)]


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
