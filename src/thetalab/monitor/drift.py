"""Whether new rows differ from those that a model learned from: in its columns, its answers or its score.

A difference counts only if chance cannot explain it and it is large enough to matter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.errors import UserError
from thetalab.base.wording import number, quoted
from thetalab.data.columns.values import ColumnValues, as_dates, as_numbers, cell_text, commonest, value_text
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.options import Metric, merit
from thetalab.evaluation.predictions import Predictions
from thetalab.monitor.shifts import Shift, normal_tails, rank_shift, shape_shift, share_shift
from thetalab.predictor.predictor import Predictor
from thetalab.predictor.profile import ColumnProfile, Profile

# The chance of any false alarm on a table, which all columns share, and that of the answers.
_FALSE_ALARMS, _FALSE_ALARMS_OF_ANSWERS = 0.02, 0.005
# The least changes that matter: shares of a column's rows, and deviations of the target for the answers.
_LEAST_SHIFT, _LEAST_SHARE_SHIFT, LEAST_ANSWER_SHIFT = 0.1, 0.05, 0.1
# This many 95% margins leave the score a chance of 0.3% of a false alarm.
_SCORE_MARGINS = 1.4
_MOST_TEXTS = 20_000


@dataclass(frozen=True)
class ColumnDrift:
    """Of a column, or of one of the model's outputs."""

    name: str
    drifted: bool
    size: float
    """The share of rows that would have to change. For an output, the move in deviations of its target."""
    change: str
    profile: ColumnProfile
    rows: int
    counts: Ints
    """The new rows that were counted, and those in each of the profile's bins."""
    gaps: int = 0
    reliance: float | None = None
    """Its share of the importance of all columns."""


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
        return promised - now > _SCORE_MARGINS * math.hypot(room_above, room_below)


@dataclass(frozen=True)
class Drift:
    rows: int
    columns: list[ColumnDrift]
    """Those that drifted first, and within that those that the model leans on most."""
    answers: list[ColumnDrift]
    score: ScoreCheck | None

    @property
    def drifted(self) -> list[str]:
        return [each.name for each in self.columns if each.drifted]

    @property
    def answers_drifted(self) -> bool:
        return any(each.drifted for each in self.answers)

    @property
    def alarm(self) -> bool:
        return bool(self.drifted or self.answers_drifted or (self.score and self.score.worse))


def require_profile(predictor: Predictor) -> Profile:
    if predictor.profile is None:
        raise UserError(
            "This model has no profile of its training columns, since it is from release 0.1.0. "
            "Train it again to check for drift."
        )
    return predictor.profile


def measure_drift(predictor: Predictor, frame: pd.DataFrame, score: ScoreCheck | None = None) -> Drift:
    profile = require_profile(predictor)
    if not len(frame):
        raise UserError("The table has no rows of data.")
    importance = predictor.explanation.importance if predictor.explanation else []
    total = sum(max(each.own_value, 0) for each in importance)
    reliance = {each.column: max(each.own_value, 0) / total if total else 0.0 for each in importance}
    level = _FALSE_ALARMS / len(profile.columns)
    columns = [
        replace(_column_drift(frame[name], known, level), reliance=reliance.get(name))
        for name, known in profile.columns.items()
    ]
    columns.sort(key=lambda each: (not each.drifted, -(each.reliance or 0)))
    return Drift(len(frame), columns, _answer_drifts(predictor, profile, frame), score)


def check_score(predictor: Predictor, frame: pd.DataFrame, Y: Floats) -> ScoreCheck:
    """On the rows that the model did not learn from."""
    if predictor.trained_rows:
        unseen = ~predictor.trained_rows.among_labelled(frame, Y, predictor.target)
        if not unseen.any():
            raise UserError("The model was trained on every row that has a target.")
        frame, Y = frame[unseen], Y[unseen]
    part = "test" if "test" in predictor.summary else "validation"
    promised, outputs = predictor.summary[part], predictor.outputs(frame)
    answers = Predictions(predictor.target.task, np.arange(len(Y)), Y, outputs, predictor.decide(outputs))
    if not math.isfinite(score := answers.score(metric := promised["metric"])):
        raise UserError("The target is the same in every row.")
    bounds = interval(metric, answers.task, Y, outputs, answers.decisions)
    return ScoreCheck(
        metric,
        len(Y),
        score,
        bounds,
        {"part": part} | {key: promised.get("unweighted", promised)[key] for key in ("score", "interval")},
    )


def _column_drift(column: ColumnValues, known: ColumnProfile, level: float) -> ColumnDrift:
    if known.kind == "text":
        column = column.iloc[:: 1 + len(column) // _MOST_TEXTS]
    counts, gaps = known.count(column), int(column.isna().sum())
    # Rows of one group tell less than independent ones. New rows are taken to be grouped as the old were.
    worth = 1 / known.design_effect
    before, after = worth * np.array(known.counts), worth * counts
    filled = worth * known.filled, worth * (len(column) - gaps)
    gap_shift = share_shift(
        worth * known.gaps, filled[0] + worth * known.gaps, worth * gaps, worth * len(column)
    )
    shifts = _value_shifts(known, before, after, filled)
    moved = [
        shift for shift, share, least in shifts if shift.chance < 0.9 * share * level and shift.size >= least
    ]
    gaps_moved = gap_shift.chance < 0.1 * level and gap_shift.size >= _LEAST_SHARE_SHIFT

    changes = (
        [_describe(column, known, counts)]
        if gaps < len(column) and known.filled and (moved or not gaps_moved)
        else []
    )
    if gaps_moved or not changes:
        changes.append(f"gaps {known.gaps / (known.gaps + known.filled):.0%} → {gaps / len(column):.0%}")
    size = max([gap_shift.size, *(shift.size for shift, _, _ in shifts)])
    return ColumnDrift(
        str(column.name),
        bool(moved or gaps_moved),
        size,
        "; ".join(changes),
        known,
        len(column),
        counts,
        gaps,
    )


def _value_shifts(
    known: ColumnProfile, before: Floats, after: Floats, filled: tuple[float, float]
) -> list[tuple[Shift, float, float]]:
    """Each test, with its share of the chance of a false alarm and the least size that matters."""
    if known.kind in ("date", "counter") or not all(filled):
        return []  # Time always moves on.
    singly = [share_shift(old, filled[0], new, filled[1]) for old, new in zip(before, after, strict=True)]
    likeliest = min(each.chance for each in singly)
    if known.kind == "text":
        old, new = before / filled[0], after / filled[1]
        vocabulary = Shift(likeliest, float(np.abs(old - new).sum() / (old + new).sum()))
        return [(vocabulary, 0.8 / len(singly), _LEAST_SHIFT), (singly[-1], 0.2, _LEAST_SHIFT)]
    is_ordered = known.kind != "category"
    whole = [shape_shift(before, after), *([rank_shift(before, after)] if is_ordered else [])]
    shares = [0.15, 0.65] if is_ordered else [0.8]
    # A rare category or flag that has become common matters before a tenth of the rows have changed.
    multiplied = np.maximum(before / filled[0], after / filled[1]) > 2.5 * np.minimum(
        before / filled[0], after / filled[1]
    )
    return [(shift, share, _LEAST_SHIFT) for shift, share in zip(whole, shares, strict=True)] + [
        (shift, 0.2 / len(singly), _LEAST_SHARE_SHIFT if many_times else _LEAST_SHIFT)
        for shift, many_times in zip(singly, multiplied, strict=True)
    ]


def _describe(column: ColumnValues, known: ColumnProfile, counts: Ints) -> str:
    """The largest change, from training to now."""
    if known.kind in ("category", "text"):
        old, new = np.array(known.counts) / known.filled, counts / column.count()
        at = int(np.abs(new - old).argmax())
        if known.kind == "text":
            what = f"texts with {quoted(known.bins[at : at + 1]) or 'none of the common words'}"
        elif at < len(known.bins):
            what = quoted([known.bins[at]])
        else:
            others = [name for name in commonest(column, len(known.bins) + 1) if name not in known.bins]
            what = f"rare or new values{f' such as {quoted(others[:1])}' if others else ''}"
        return f"{what} {old[at]:.0%} → {new[at]:.0%}"
    numbers = as_numbers(column.dropna())
    if known.kind == "number":
        before, after = (known.mean, known.deviation), (numbers.mean(), numbers.std())
        return " → ".join(
            f"{value_text(mean)} ± {value_text(deviation)}" for mean, deviation in (before, after)
        )
    if known.kind == "time":
        return f"mean {cell_text('time', known.mean)} → {cell_text('time', numbers.mean())}"
    spans = (known.range or [np.nan, np.nan], [numbers.min(), numbers.max()])
    return " → ".join(
        f"{cell_text(known.kind, first)} to {cell_text(known.kind, last)}" for first, last in spans
    )


def _answer_drifts(predictor: Predictor, profile: Profile, frame: pd.DataFrame) -> list[ColumnDrift]:
    """A move that vanishes once the dates are set back is the model's own trend, and no drift."""
    drifts = list(_mean_drifts(predictor, profile, predictor.outputs(frame)))
    if not profile.answer_times or not any(each.drifted for each in drifts):
        return drifts
    then = frame.copy()
    for name, reference in profile.answer_times.items():
        moments = np.resize(np.array(reference, float), len(frame))
        then[name] = as_dates(moments) if profile.columns[name].kind == "date" else moments
    return [
        replace(now, drifted=False, change=f"{now.change}, as time went on")
        if now.drifted and not still.drifted
        else now
        for now, still in zip(drifts, _mean_drifts(predictor, profile, predictor.outputs(then)), strict=True)
    ]


def _mean_drifts(predictor: Predictor, profile: Profile, outputs: Floats) -> Iterator[ColumnDrift]:
    """By their means alone, since an average of fold models spreads its answers less than each fold's did."""
    named = zip(predictor.target.labels, profile.answers, profile.target_deviations, outputs.T, strict=False)
    for name, known, deviation, answers in named:
        change, mean = float(answers.mean() - known.mean), float(answers.mean())
        variance = known.deviation**2 / known.filled + max(known.deviation, answers.std()) ** 2 / len(answers)
        error = math.sqrt(variance * known.design_effect)
        # Only what lies beyond half the least change is tested, which leaves room for the refit's own.
        beyond = max(abs(change) - LEAST_ANSWER_SHIFT / 2 * deviation, 0)
        chance = normal_tails(beyond / error) if error else float(not beyond)
        size = abs(change) / deviation if deviation else 0.0
        drifted = chance < _FALSE_ALARMS_OF_ANSWERS / len(profile.answers) and size >= LEAST_ANSWER_SHIFT
        text = number if predictor.target.task == "regression" else "{:.1%}".format
        yield ColumnDrift(
            name,
            drifted,
            size,
            f"{text(known.mean)} → {text(mean)}",
            known,
            len(answers),
            known.count(pd.Series(answers)),
        )
