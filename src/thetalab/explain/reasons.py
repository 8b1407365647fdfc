"""Why a row got its prediction: a baseline, and what each column adds to it.

The contributions are Shapley values against made-up reference rows. The parts of the model that allow it are
solved exactly, and the rest are sampled until the answer is settled.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.messages import progress
from thetalab.base.notes import Note, tell
from thetalab.base.thread_pool import ThreadPool
from thetalab.base.wording import counted
from thetalab.explain.coefficients import is_plain_regression, linear_parts
from thetalab.explain.exact_reasons import Exact
from thetalab.explain.hybrid_rows import column_scores, sample_of
from thetalab.explain.parts import Remainder, remainder, taken_apart
from thetalab.explain.references import explained_scores, followed_by, reference_rows
from thetalab.explain.settling import adding_up, pushes_of, settled
from thetalab.explain.shapes import additive_reasons
from thetalab.explain.walks import Rows, Turns
from thetalab.objectives import row_blocks
from thetalab.predictor import Predictor

Effort = Literal["standard", "thorough"]

# The work on a row of up to 20 columns is limited to this. It grows with the cube of their number.
_NANOSECONDS, _COLUMNS, _MOST_NANOSECONDS = 2.2e7, 20, 1e9
# The typical row's work is done only once.
_TYPICAL_NANOSECONDS = 8e9
# A greater error than this share of the length of a row's contributions is remarked on.
_LARGE_ERROR = 0.1
_CELLS_AT_ONCE, _MOST_ROWS_AT_ONCE, _SAMPLED_CELLS_AT_ONCE, _THREADS = 1_000_000, 1000, 5000, 2


class _Found(NamedTuple):
    reasons: Floats
    """(rows, 1 + columns, targets), with the baseline first."""
    pushes: Floats
    errors: Floats
    """For each row, the standard error of its contributions as a share of their length."""


class Reasons:
    """It keeps the work that is the same for all rows."""

    def __init__(self, predictor: Predictor) -> None:
        # The exposure is no reason. Those for the rate are multiplied by it.
        self._exposure, self._predictor = predictor.target.exposure, predictor.per_exposure
        self._references = reference_rows(self._predictor)

    def check(self, top: int | None, effort: Effort) -> None:
        names = self._predictor.columns
        if top is not None and not (isinstance(top, Integral) and 1 <= top <= len(names)):
            raise UserError(
                f"Ask for a top of 1 to the model's {counted(len(names), 'column')}, not {top!r}."
            )
        if effort not in ("standard", "thorough"):
            raise UserError(f"The effort for reasons is 'standard' or 'thorough', not {effort!r}.")

    @cached_property
    def rows_at_once(self) -> int:
        """Sampled reasons take long, so they come in small blocks."""
        width, target = len(self._predictor.columns), self._predictor.target
        most = min(_CELLS_AT_ONCE // ((1 + width) * len(target.labels)), _MOST_ROWS_AT_ONCE)
        if self._parts[1]:
            most = min(most, _SAMPLED_CELLS_AT_ONCE // ((1 + width) * len(target.columns)))
        return max(most, 1)

    @property
    def chunk_rows(self) -> int | None:
        """The most rows for a worker at a time, unless the reasons are as quick as predictions."""
        return self.rows_at_once if any(self._parts) else None

    def columns(
        self,
        frame: pd.DataFrame,
        top: int | None,
        effort: Effort,
        *,
        is_part: bool = False,
        threaded: bool = True,
    ) -> dict[str, Any]:
        """`baseline`, `contribution_<column>` and `reason_<n>`. Of several targets, each ends in its own.

        Rows that are part of a table get no progress bar and no threads of their own.
        """
        self.check(top, effort)
        names, targets = self._predictor.columns, self._predictor.target.columns
        reasons, pushes, errors = self._in_blocks(frame[names], effort, is_part, threaded)
        if effort == "standard" and len(large := errors[errors > _LARGE_ERROR]):
            percents = np.minimum(np.round(100 * large), 1000).astype(int)
            tell(Note(("reasons",), _on_large_errors, np.bincount(percents, minlength=1001)))
        if self._exposure:
            reasons *= self._exposure.of(frame)[:, :, None]
        order = np.argsort(-pushes, axis=1, kind="stable")[:, : top or 0]
        # A column that pushes the other way, or not at all, is no reason.
        named = np.array([*names, None], object)[
            np.where(np.take_along_axis(pushes, order, 1) > 0, order, -1)
        ]
        terms = ["baseline", *(f"contribution_{name}" for name in names)]
        found: dict[str, Any] = {}
        for at, ending in enumerate([f"_{name}" for name in targets] if len(targets) > 1 else [""]):
            found |= {term + ending: own for term, own in zip(terms, reasons[:, :, at].T, strict=True)}
            found |= {
                f"reason_{n}{ending}": pd.array(own, "str") for n, own in enumerate(named[:, :, at].T, 1)
            }
        return found

    def _in_blocks(self, frame: pd.DataFrame, effort: Effort, is_part: bool, threaded: bool) -> _Found:
        (count, width), targets, most = frame.shape, len(self._predictor.target.columns), self.rows_at_once
        budget = min(_NANOSECONDS * max(width / _COLUMNS, 1) ** 3, _MOST_NANOSECONDS)
        budget = math.inf if effort == "thorough" else budget
        if self._parts[1] and not is_part:
            most = min(most, math.ceil(count / _THREADS))
        blocks = [np.arange(*some.indices(count)) for some in row_blocks(count, 1, most)]
        found = _Found(*map(np.empty, [(count, 1 + width, targets), (count, width, targets), (count,)]))
        with progress("Finding reasons", only_bar=True, wanted=not is_part) as advance, ExitStack() as stack:
            run: Callable[..., Iterator[_Found]] = map
            if any(self._parts) and len(blocks) > 1 and not is_part:
                from threadpoolctl import threadpool_limits

                # NumPy lets go of the interpreter for most of this work, so threads keep the cores busy.
                stack.enter_context(threadpool_limits(1))
                stack.callback((pool := ThreadPool(_THREADS if threaded else 1)).close)
                run = pool.map
            done = run(lambda rows: self._of(sample_of(frame, rows), budget), blocks)
            for rows, own in zip(blocks, done, strict=True):
                found.reasons[rows], found.pushes[rows], found.errors[rows] = own
                advance(int(rows[-1]) + 1, count)
        return found

    def _of(self, frame: pd.DataFrame, budget: float) -> _Found:
        predictor, task, count = self._predictor, self._predictor.target.task, len(frame)
        outputs = predictor.outputs(frame)
        decisions, chosen = predictor.decide(outputs), np.tile(np.arange(outputs.shape[1]), (count, 1))
        sides = None if task == "regression" else 2 * decisions[:, None] - 1
        if task == "multiclass":
            chosen, sides = decisions.argmax(axis=1, keepdims=True), np.ones((count, 1, 1))
        scores, errors = np.take_along_axis(explained_scores(task, outputs), chosen, 1), np.zeros(count)
        if (reasons := self._own_terms(frame)) is not None:
            baseline, found = reasons[:, 0], reasons[:, 1:]
            # Only a floor comes between such terms and the prediction. Extreme odds would lose their digits.
            scores = scores if predictor.bounds else reasons.sum(axis=1)
        else:
            (exact, sampled), baseline = self._parts, self._baseline[chosen]
            rows = Rows(frame, self._references)
            found = np.zeros((count, frame.shape[1], chosen.shape[1]))
            for weight, each in exact:
                found += weight * each.contributions(rows.frame, count)
            if math.isinf(budget):
                sampled = [*sampled, *self._slight_remainder]
            if sampled:
                budget = max(budget - sum(each.nanoseconds for _, each in exact), budget / 2)
                found, doubts = settled(sampled, found, rows, chosen, sides, budget)
                errors = np.sqrt(doubts.sum(axis=1) / (np.square(found).sum(axis=1) + 1e-300)).max(axis=1)
        found = adding_up(found, scores - baseline, np.abs(found))
        return _Found(np.concatenate([baseline[:, None], found], axis=1), pushes_of(found, sides), errors)

    def _own_terms(self, frame: pd.DataFrame) -> Floats | None:
        """The baseline and the contributions of a model whose coefficients or tables show them."""
        reasons = additive_reasons(self._predictor, frame)
        return _linear_reasons(self._predictor, frame, self._references) if reasons is None else reasons

    @cached_property
    def _baseline(self) -> Floats:
        outputs = self._predictor.outputs(self._references)
        return np.asarray(explained_scores(self._predictor.target.task, outputs).mean(axis=0))

    @cached_property
    def _parts(self) -> tuple[list[tuple[float, Exact]], list[tuple[float, Turns]]]:
        """With their weights, the models that are solved exactly, and the sets of folds that are sampled."""
        if self._references.empty or self._own_terms(self._references[:1]) is not None:
            return [], []
        exact, sampled = taken_apart(self._predictor, self._references)
        if self._remainder and not self._remainder.is_slight:
            sampled.append((1, [self._remainder.part]))
        return exact, [
            (weight, Turns(parts, self._references, seed, _TYPICAL_NANOSECONDS / len(sampled)))
            for seed, (weight, parts) in enumerate(sampled)
        ]

    @cached_property
    def _remainder(self) -> Remainder | None:
        return remainder(self._predictor, self._references)

    @cached_property
    def _slight_remainder(self) -> list[tuple[float, Turns]]:
        """Within a limit of work it is left out, since the turns that it takes do more good elsewhere."""
        if not (self._remainder and self._remainder.is_slight):
            return []
        seed = len(self._parts[1])
        return [(1, Turns([self._remainder.part], self._references, seed, _TYPICAL_NANOSECONDS))]


def _on_large_errors(rows_by_percent: Floats) -> str:
    rows = rows_by_percent.cumsum()
    return (
        f"For {counted(int(rows[-1]), 'row')}, the contributions are typically "
        f"{rows.searchsorted(rows[-1] / 2)}% off, since the work on a row is limited. "
        "With --effort thorough (effort='thorough') the sampling goes on until they are settled."
    )


def _linear_reasons(predictor: Predictor, rows: pd.DataFrame, references: pd.DataFrame) -> Floats | None:
    """Each weight × (feature − its centre), if the score is a sum of terms that each come from one column."""
    parts, task = linear_parts(predictor), predictor.target.task
    if not parts or task == "multiclass" or (task == "regression" and not is_plain_regression(parts[0][0])):
        return None
    frame, count = followed_by(rows, references), len(rows)
    reasons = np.zeros((1 + frame.shape[1], count, len(predictor.target.labels)))
    for member, model in parts:
        if (terms := column_scores(member, model.weights, frame)) is None:
            return None
        # Scaling has put the training rows' centre at 0, or else the reference rows stand in for it.
        centre = (not member.preprocessor.centre.any()) * terms[:, count:].mean(axis=1, keepdims=True)
        reasons[0] += member.weight * (model.intercept + centre.sum(axis=0))
        reasons[1:] += member.weight * (terms[:, :count] - centre)
    return reasons.swapaxes(0, 1)
