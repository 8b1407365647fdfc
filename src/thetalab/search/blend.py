"""The blend of a search's finalists, made from the trials that they already are."""

from collections.abc import Sequence

from thetalab.base.errors import UserError
from thetalab.config.record import Overrides
from thetalab.config.schema import Config
from thetalab.config.sections import BLEND
from thetalab.search.batches import Batch, failure_message
from thetalab.search.plan import Plan
from thetalab.search.runner import Runner
from thetalab.training import CrossFit, Failure, Result, Trial, dataset_key, evaluate, workbench_for


def add_blend(plan: Plan, finalists: Sequence[Overrides], runner: Runner) -> Config:
    """The config names every finalist, weighted or not, so that its score pays for the choice among them."""
    config = plan.configure({"model": BLEND, "model.members": list(finalists)})
    trial = runner.cached(config)
    if trial is None:
        bench = workbench_for(plan.dataset, dataset_key(config))
        try:
            trial = evaluate(config, _cross_fits(config.members, plan, runner), bench)
        except Exception as error:  # It fails alone, as any other trial does.
            trial = Trial(Failure(config.record, failure_message(error)))
    if not isinstance(trial.outcome, Result) or sum(bool(each.weight) for each in trial.outcome.members) > 1:
        runner.add(trial)
    return config


def _cross_fits(members: Sequence[Config], plan: Plan, runner: Runner) -> list[CrossFit]:
    trials: dict[str, Trial | None] = {member.identity: runner.cached(member) for member in members}
    # A search that was finished earlier has kept no held-out predictions.
    jobs = [
        Batch(runner.batches.get(each.identity, [each]), for_blend=True)
        for each in members
        if not getattr(trials[each.identity], "cross_fit", None)
    ]
    done = runner.engine.run(jobs, plan.dataset, dataset_key(members[0])) if jobs else ()
    trials |= {trial.outcome.config.identity: trial for batch in done for trial in batch}
    found = [trial for member in members if (trial := trials[member.identity])]
    for trial in found:
        if isinstance(trial.outcome, Failure):
            raise UserError(trial.outcome.message)
    return [trial.cross_fit for trial in found if trial.cross_fit]
