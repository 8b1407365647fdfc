"""The whole search: choose among trials, score the choice on the test rows, and refit it on all rows."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.messages import log, progress
from thetalab.config.commands import vary
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.resampling import TRAIN
from thetalab.search.batches import Deadline, OutOfTimeError, failure_message
from thetalab.search.budget import Budget
from thetalab.search.choice import Choice, choose
from thetalab.search.plan import Plan
from thetalab.search.runner import Runner
from thetalab.selection import Leaderboard, rank
from thetalab.training import (
    OUT_OF_TIME,
    FinalModel,
    FoldFits,
    FoldJob,
    Outcome,
    Result,
    SearchOutcome,
    Trial,
    Workbench,
    data_notes,
    dataset_key,
    final_scheme,
    score_test_rows,
    with_curves,
)
from thetalab.training.final_model import final_model


@dataclass(frozen=True)
class Searched:
    final: Trial
    """The final model, with the chosen trial's scores and its own weights and thresholds."""
    board: Leaderboard


def search(plan: Plan, runner: Runner, budget: Budget) -> Searched:
    choice = choose(plan, runner, budget)
    log.info("Scoring the choice on the test rows, and refitting it on all rows.")
    final, problem = _refit(plan, choice, runner, budget.refit)
    trial = runner.cached(choice.config)
    assert trial
    assert trial.predictor
    judged = runner.outcomes[choice.config.identity]
    assert isinstance(judged, Result)
    final = final or FinalModel.as_judged(trial.predictor, judged, plan.dataset)
    test = score_test_rows(trial.predictor, plan.dataset, judged.metric)
    results = [judged if each.config.identity == judged.config.identity else each for each in choice.results]
    board = rank(results, {}, by=plan.ranked_by, chosen=judged.config.identity)
    # What the budget left undone takes its place, so that this config gives this model on any machine.
    refit = problem != OUT_OF_TIME and (bool(choice.sure_members) or "weighted")
    undone = {
        "model.budget": None,
        "model.further": choice.further,
        "model.skip": choice.skipped,
        "model.refit": refit,
    }
    config = vary(plan.config.record, undone, plan.composer).record
    thresholds = final.predictor.thresholds
    result = replace(
        judged,
        members=final.members,
        notes=data_notes(plan.dataset, final.predictor),
        thresholds=[] if thresholds is None else thresholds.tolist(),
        search=SearchOutcome(config, test, final.out_of_fold, judged.members, problem),
    )
    # Ids and times stay out of the model file, so that one config gives one file.
    runs = [
        {key: value for key, value in run.items() if key not in ("run_id", "fit_seconds")}
        for run in board.to_json()["runs"]
    ]
    summary = result.summary() | {"test": test.summary(result.metric), "leaderboard": runs}
    return Searched(Trial(result, replace(final.predictor, summary=summary)), board)


@dataclass(frozen=True)
class _CurveJob:
    config: Config
    trial: Trial
    deadline: Deadline

    def __call__(self, bench: Workbench) -> Outcome:
        with suppress(Exception):  # Out of time or of memory, the model is still good without its curve.
            return with_curves([self.config], [self.trial], bench, self.deadline.check)[0].outcome
        return self.trial.outcome


def _curve_job(config: Config, trial: Trial, runner: Runner, deadline: Deadline) -> _CurveJob:
    """A blend's curve is its heaviest member's. On a holdout, that one's trial has the last point already."""
    assert isinstance(trial.outcome, Result)
    if config.members and not config.evaluation.folds:
        member = config.members[trial.outcome.members.index(trial.outcome.leader)]
        if own := runner.cached(member):
            config, trial = member, own
    return _CurveJob(config, replace(trial, cross_fit=None), deadline)


def _fit_of_trial(job: FoldJob, runner: Runner, dataset: Dataset) -> FoldFits | None:
    """What the job would give, if a trial has fitted the same config to the same rows."""
    (config,), split = job.configs, job.splits.get(0)
    if (
        config.evaluation.folds
        or job.averaged
        or not split
        or not np.array_equal(split.train, dataset.rows(TRAIN))
    ):
        return None
    fit = getattr(runner.cached(config), "cross_fit", None)
    is_same = fit and not fit.shared and np.array_equal(fit.held_out.rows, split.held_out)
    return {(job.path, 0): [fit]} if fit and is_same else None


def _refit(plan: Plan, choice: Choice, runner: Runner, deadline: Deadline) -> tuple[FinalModel | None, str]:
    """The final model, or else why there is none. The choice's learning curve is drawn beside its fits."""
    config = choice.config
    dataset, trial = plan.dataset, runner.cached(config)
    assert trial
    judged = trial.outcome
    assert isinstance(judged, Result)
    if deadline.moment and dataset.frame.size <= 1_000_000:  # A small table's refit is always worth its time.
        deadline = Deadline(max(deadline.moment, time.time() + 2))
    curve = [] if judged.curves else [_curve_job(config, trial, runner, deadline)]

    def run(jobs: Sequence[FoldJob]) -> Iterator[FoldFits]:
        known = [_fit_of_trial(job, runner, dataset) for job in jobs]
        yield from filter(None, known)
        jobs = [job for job, fit in zip(jobs, known, strict=True) if not fit]
        # The curve is one long job, so it starts first, unless the fits are longer or time may run out.
        queue = [*jobs, *curve] if deadline.moment or any(known) else [*curve, *jobs]
        with progress("Refitting on all rows") as advance:
            for count, done in enumerate(runner.engine.run(queue, dataset, dataset_key(config))):  # type: ignore[arg-type, var-annotated]
                advance(count + 1, len(queue))
                if isinstance(done, Result):
                    runner.add(replace(trial, outcome=replace(judged, curves=done.curves)), again=True)
                else:
                    yield done

    try:
        if not plan.spec.refit:
            raise OutOfTimeError
        scheme = final_scheme(config, dataset, plan.effort.refit_folds, plan.holds_out_every_row)
        return final_model(config, trial, dataset, scheme, run, deadline.check, choice.sure_members), ""
    except OutOfTimeError:
        return None, OUT_OF_TIME
    except Exception as error:  # It is the largest fit of all, and the judged model is still there.
        return None, f"The refit on all rows failed. {failure_message(error)}"
