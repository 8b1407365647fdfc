"""A run's diagnosis, judged against the user's target or the best comparable run."""

from collections.abc import Iterable, Sequence

import numpy as np

from thetalab.evaluation.diagnosis import Diagnosis, Figures, Reference, diagnose
from thetalab.evaluation.options import merit
from thetalab.trial.result import Failure, Outcome, Result

BEST_OTHER_RUN = "the best other run on these rows"


def review(outcome: Outcome, others: Iterable[Reference] = ()) -> Diagnosis:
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
        curve=outcome.curves.get(outcome.metric),
        reference=_reference(outcome, others),
    )
    return diagnose(figures)


def review_all(results: Sequence[Result]) -> list[Diagnosis]:
    """Each against the best of the others. A run that sees a leak which another does not sets it no fair mark."""
    best_first = sorted(results, key=lambda result: -merit(result.metric, result.score))

    def references(result: Result) -> list[Reference]:
        fair = (other for other in best_first if other is not result and other.leaks == result.leaks)
        other = next((other for other in fair if result.metric in other.val.scores), None)
        if other is None:
            return []
        return [
            Reference(other.val.scores[result.metric], BEST_OTHER_RUN, other.train.get(result.metric, np.nan))
        ]

    return [review(result, references(result)) for result in results]


def _reference(result: Result, others: Iterable[Reference]) -> Reference | None:
    if (target := result.config.get("evaluation.target_score")) is not None:
        return Reference(target, "your target", enough=True)
    return max(others, key=lambda other: merit(result.metric, other.score), default=None)
