"""From a plan to one chosen trial: the rounds, then the blend, then the choice among them all."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, number
from thetalab.config.commands import vary
from thetalab.config.schema import Config
from thetalab.config.search_space import Candidate
from thetalab.evaluation.options import metric_label
from thetalab.search.batches import Deadline, paths
from thetalab.search.blend import add_blend
from thetalab.search.budget import Budget, refit_seconds
from thetalab.search.plan import Plan
from thetalab.search.rounds import Contender, search
from thetalab.search.runner import Runner
from thetalab.selection import preferred, rank, run_name
from thetalab.training import Outcome, Result

# Further candidates are tried this many at a time, so that every core has work.
_WAVE = 6


@dataclass(frozen=True)
class Choice:
    config: Config
    results: list[Result]
    """Every trial that belongs on the leaderboard."""
    skipped: list[int]
    """The numbers of the trials that were proposed and not run, as when the budget ran out first."""
    further: int
    """How many candidates were tried beyond those of the effort."""
    sure_members: int
    """How many of a blend's first members are refitted even without weight."""


@dataclass
class _Trials:
    """Runs the trials that are proposed, and numbers them so that a search can be repeated."""

    plan: Plan
    runner: Runner
    asked: dict[str, Config] = field(default_factory=dict)

    def run(self, configs: Sequence[Config], deadline: Deadline) -> dict[str, Outcome]:
        runner, dataset = self.runner, self.plan.dataset
        configs = list({config.identity: config for config in configs}.values())
        self.asked |= {config.identity: config for config in configs}
        skipped = {identity for at, identity in enumerate(self.asked) if at in self.plan.spec.skip}
        if wanted := [config for config in configs if config.identity not in skipped]:
            runner.run(paths(wanted), dataset, deadline)
        # However small the budget, there must be a model to give back.
        spare = (config for config in configs if config.identity not in runner.outcomes)
        while not runner.results and (config := next(spare, None)):
            runner.run([[config]], dataset)
        _say_how_it_goes(runner, len(configs))
        return runner.outcomes

    def contest(
        self, candidates: Sequence[Candidate], survivors: Sequence[int], end: Deadline
    ) -> list[Contender]:
        return search(
            candidates, survivors, self.plan.space.steps, self.plan.configure, partial(self.run, deadline=end)
        )

    @property
    def skipped(self) -> list[int]:
        return [at for at, identity in enumerate(self.asked) if identity not in self.runner.outcomes]


def choose(plan: Plan, runner: Runner, budget: Budget) -> Choice:
    trials = _Trials(plan, runner)
    finalists = trials.contest(plan.candidates, plan.effort.survivors, budget.trials)
    if not finalists:
        causes = (f"\n- {run_name(each, plan.composer)}: {each.message}" for each in runner.failures)
        raise UserError("Every trial failed." + "".join(causes))
    own_members, own_seconds = len(finalists), time.time() - budget.began
    if set(trials.skipped) - set(plan.spec.skip):
        log.info(
            "The budget ran out after %s. With a larger one, it goes on.",
            counted(len(runner.outcomes), "trial"),
        )

    count = min(plan.spec.further, len(plan.further)) if plan.spec.further else 0
    finalists += trials.contest(plan.further[:count], (), budget.trials) if count else []
    refits_all = plan.spec.refit is True and (
        not plan.spec.budget or bool(budget.left_after(plan.refit_work * own_seconds))
    )
    while refits_all and plan.spec.budget and count < len(plan.further):
        spent = time.time() - budget.began - own_seconds
        if not (deadline := budget.left_after(refit_seconds(own_seconds, spent, count, plan.refit_work))):
            break
        wave = plan.further[count : count + _WAVE]
        finalists += trials.contest(wave, (), deadline)
        count += len(wave)

    skipped = trials.skipped
    if plan.blends and len(finalists) > 1:
        blend = add_blend(plan, [each.best_settings for each in finalists], runner)
        trials.asked[blend.identity] = blend
    config, results = _preferred(plan, runner, trials.asked)
    return Choice(config, results, skipped, count, own_members if refits_all else 0)


def _preferred(plan: Plan, runner: Runner, configs: dict[str, Config]) -> tuple[Config, list[Result]]:
    """One linear or additive model can be read, so it takes the place of the average of its folds."""
    results = runner.results
    while True:
        chosen = preferred(rank(results, {}, by=plan.ranked_by), plan.config.record).standing.result
        config = configs[chosen.config.identity]
        if config.members or not (config.is_bagged and config.family(plan.shape.task).is_read):
            return config, results
        single = vary(config.record, {"training.bagging": False}, plan.composer)
        runner.run([[single]], plan.dataset)
        if not isinstance(outcome := runner.outcomes[single.identity], Result):
            return config, results
        configs[single.identity] = single
        results = [outcome if each is chosen else each for each in results]


def _say_how_it_goes(runner: Runner, count: int) -> None:
    if runner.results:
        best = min(runner.results, key=lambda result: result.val_error)
        error = f"{metric_label(best.cost_metric)} {number(best.val_error)}"
        log.info(
            "A round of %s is done. The best so far is %s, with %s.",
            counted(count, "trial"),
            best.model_name,
            error,
        )
