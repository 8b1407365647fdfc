"""What is done once the choice is made: its learning curve, its refit on all rows, and its explanation."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.evaluation.predictions import Predictions
from thetalab.predictor.predictor import Predictor
from thetalab.search.batches import Deadline
from thetalab.search.plan import Plan
from thetalab.search.refit import RefitError, assemble, fold_jobs
from thetalab.search.runner import Runner
from thetalab.training.curves import with_curves
from thetalab.training.finalize import finish, unseen_rows
from thetalab.training.result import Result, Trial
from thetalab.training.workbench import Workbench, dataset_key

# However small the budget, the refit of a small table gets this long, which is enough.
_LEAST_SECONDS, _SMALL_TABLE_CELLS = 2, 1_000_000


@dataclass(frozen=True)
class FinalModel:
    predictor: Predictor
    answers: Predictions
    """Its own, out of fold."""
    problem: str | None = None
    """Why it is the judged model, and not one that learned from every row."""


@dataclass(frozen=True)
class _CurveJob:
    config: Config
    trial: Trial
    deadline: Deadline

    def __call__(self, bench: Workbench) -> Trial:
        with suppress(Exception):  # Out of time or of memory, the model is still good without its curve.
            return with_curves([self.config], [self.trial], bench, self.deadline.check)[0]
        return self.trial


def final_model(plan: Plan, config: Config, runner: Runner, deadline: Deadline) -> tuple[Trial, FinalModel]:
    """The judged trial with its learning curve, and the model to ship."""
    dataset, trial = plan.dataset, runner.cached(config)
    assert trial
    assert trial.predictor
    judged = trial.outcome
    assert isinstance(judged, Result)
    if deadline.moment and dataset.frame.size <= _SMALL_TABLE_CELLS:
        deadline = Deadline(max(deadline.moment, time.time() + _LEAST_SECONDS))
    jobs = fold_jobs(config, judged, dataset, plan.effort.refit_folds, deadline)
    curve = [] if judged.curves else [_CurveJob(config, replace(trial, training=None), deadline)]
    fits = []
    with progress("Refitting on all rows") as advance:
        # The curve is one long job, so it starts first, unless a budget may leave no time for both.
        queue = [*jobs, *curve] if deadline.moment else [*curve, *jobs]
        for done in runner.engine.run(queue, dataset, dataset_key(config)):  # type: ignore[arg-type, var-annotated]
            if isinstance(done, Trial):
                trial = replace(trial, outcome=done.outcome)
            else:
                fits.append(done)
            advance(len(fits), len(jobs))
    runner.add(trial)
    assert trial.predictor
    try:
        refit = assemble(config, judged, dataset, fits)
    except RefitError as error:
        unseen = unseen_rows(trial.predictor, judged, dataset)
        predictor = finish(trial.predictor, dataset, unseen, judged.val.answers)
        return trial, FinalModel(predictor, judged.val.answers, str(error))
    predictor = finish(refit.predictor, dataset, refit.unseen, refit.answers)
    return trial, FinalModel(predictor, refit.answers)
