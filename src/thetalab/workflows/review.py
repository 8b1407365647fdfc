"""A run's diagnosis, judged against the user's target or the best comparable run."""

from collections.abc import Iterable

import numpy as np

from thetalab.base.hashing import digest
from thetalab.evaluation.diagnosis import Diagnosis, Figures, Reference, diagnose
from thetalab.evaluation.options import merit
from thetalab.tracking import tags
from thetalab.tracking.records import StoredRun
from thetalab.trial.result import Failure, Outcome, Result

_BEST_RIVAL = "the best other run on these rows"


def review(outcome: Outcome, rivals: Iterable[Reference] = ()) -> Diagnosis:
    """Of a trial that was trained, be it only until it diverged."""
    evidence = outcome.evidence
    assert evidence
    training = (evidence.cost_history, evidence.stochastic)
    if isinstance(outcome, Failure):
        return diagnose(Figures("f1", "diverged", *training, np.nan, np.nan, (np.nan, np.nan), np.nan, 0, 0))
    figures = Figures(
        outcome.metric,
        evidence.status,
        *training,
        train=outcome.train.get(outcome.metric, np.nan),
        val=outcome.score,
        val_interval=outcome.val.interval,
        baseline=outcome.val.baseline,
        train_rows=outcome.train_rows,
        val_rows=len(outcome.val.answers.Y),
        curve=outcome.curves.score if outcome.curves else None,
        reference=_reference(outcome, rivals),
    )
    return diagnose(figures)


def rivals_among(result: Result, others: Iterable[Result]) -> list[Reference]:
    """The runs to be judged by. A run that sees a leak which this one does not sets no fair mark."""
    return [
        Reference(other.val.scores[result.metric], _BEST_RIVAL, other.train.get(result.metric, np.nan))
        for other in others
        if (other.comparable, other.leaks) == (result.comparable, result.leaks)
        and other is not result
        and result.metric in other.val.scores
    ]


def rival_tags(result: Result) -> dict[str, str]:
    """What finds the same rivals in the store."""
    return {tags.COMPARABLE: result.comparable, tags.LEAKS: digest(result.leaks) if result.leaks else "none"}


def stored_rivals(result: Result, runs: Iterable[StoredRun]) -> list[Reference]:
    name = f"val_{result.metric}"
    return [
        Reference(run.metrics[name], _BEST_RIVAL, run.metrics.get(f"train_{result.metric}", np.nan))
        for run in runs
        if name in run.metrics and run.tags.get(tags.IDENTITY) != result.config.identity
    ]


def _reference(result: Result, rivals: Iterable[Reference]) -> Reference | None:
    if (target := result.config.evaluation.target_score) is not None:
        return Reference(target, "your target", enough=True)
    return max(rivals, key=lambda rival: merit(result.metric, rival.score), default=None)
