"""From a plan to one chosen trial: the rounds, then the blend, then the choice among them all."""

from collections.abc import Sequence
from dataclasses import dataclass

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted, number
from thetalab.config.commands import vary
from thetalab.config.schema import Config
from thetalab.evaluation.options import metric_label
from thetalab.search.batches import Deadline, paths
from thetalab.search.blend import add_blend
from thetalab.search.plan import Plan
from thetalab.search.rounds import search
from thetalab.search.runner import Runner
from thetalab.selection import preferred, rank, run_name
from thetalab.training import Outcome, Result


@dataclass(frozen=True)
class Choice:
    config: Config
    results: list[Result]
    """Every trial that belongs on the leaderboard."""
    skipped: list[int]
    """The numbers of the trials that were proposed and not run, as when the budget ran out first."""


def choose(plan: Plan, runner: Runner, deadline: Deadline) -> Choice:
    asked: dict[str, Config] = {}

    def run(configs: Sequence[Config]) -> dict[str, Outcome]:
        configs = list({config.identity: config for config in configs}.values())
        asked.update({config.identity: config for config in configs})
        skipped = {identity for at, identity in enumerate(asked) if at in plan.spec.skip}
        if wanted := [config for config in configs if config.identity not in skipped]:
            runner.run(paths(wanted), plan.dataset, deadline)
        # However small the budget, there must be a model to give back.
        spare = (config for config in configs if config.identity not in runner.outcomes)
        while not runner.results and (config := next(spare, None)):
            runner.run([[config]], plan.dataset)
        _say_how_it_goes(runner, len(configs))
        return runner.outcomes

    finalists = search(plan.candidates, plan.effort.survivors, plan.space.steps, plan.configure, run)
    if not finalists:
        causes = (f"\n- {run_name(each, plan.composer)}: {each.message}" for each in runner.failures)
        raise UserError("Every trial failed." + "".join(causes))
    skipped = [at for at, identity in enumerate(asked) if identity not in runner.outcomes]
    if set(skipped) - set(plan.spec.skip):
        log.info(
            "The budget ran out after %s. With a larger one, it goes on.",
            counted(len(runner.outcomes), "trial"),
        )
    if plan.blends and len(finalists) > 1:
        blend = add_blend(plan, [each.best_settings for each in finalists], runner)
        asked[blend.identity] = blend

    board = rank(runner.results, {}, by=plan.ranked_by)
    chosen = preferred(board, plan.config.record).standing.result
    config = asked[chosen.config.identity]
    if config.members or not (config.is_bagged and config.family(plan.shape.task).is_read):
        return Choice(config, runner.results, skipped)
    # One linear or additive model can be read, and is as good as the average of its folds.
    single = vary(config.record, {"training.bagging": False}, plan.composer)
    runner.run([[single]], plan.dataset)
    if not isinstance(runner.outcomes[single.identity], Result):
        return Choice(config, runner.results, skipped)
    return Choice(single, [result for result in runner.results if result is not chosen], skipped)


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
