"""Running trials that are not in the cache, and telling a listener of each. The same run again resumes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.search.batches import Batch, Deadline
from thetalab.search.engines import Engine
from thetalab.training import Cache, Failure, Outcome, Result, Trial, dataset_key

Listener = Callable[[Outcome, bool], None]
"""It is told of an outcome, and whether that adds to one that it may know."""


@dataclass
class Runner:
    cache: Cache
    engine: Engine
    listener: Listener = lambda outcome, again: None
    for_blend: bool = False
    """As in `Batch`."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By identity, in the order in which they were asked for."""
    batches: dict[str, Sequence[Config]] = field(default_factory=dict)
    """That of each identity. Its fits start from each other, so only in it does one get the same bits."""

    @property
    def results(self) -> list[Result]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Result)]

    @property
    def failures(self) -> list[Failure]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Failure)]

    def run(
        self, batches: Sequence[Sequence[Config]], dataset: Dataset, deadline: Deadline | None = None
    ) -> None:
        configs = [config for batch in batches for config in batch]
        self.batches = {config.identity: batch for batch in batches for config in batch} | self.batches
        found: dict[str, Outcome] = {}
        for config in configs:
            if trial := self.cached(config):
                found[config.identity] = trial.outcome
                self.listener(trial.outcome, False)
        left = ([config for config in batch if config.identity not in found] for batch in batches)
        jobs = [Batch(batch, deadline or Deadline(), self.for_blend) for batch in left if batch]
        with progress("Trials") as advance:
            advance(len(found), len(configs))
            for trials in self.engine.run(jobs, dataset, dataset_key(configs[0])) if jobs else ():
                for trial in trials:
                    self.cache.put(trial)
                    self.listener(trial.outcome, False)
                    found[trial.outcome.config.identity] = trial.outcome
                advance(len(found), len(configs))
        self.outcomes |= {each.identity: found[each.identity] for each in configs if each.identity in found}

    def add(self, trial: Trial, *, again: bool = False) -> None:
        """Take in a trial that was made elsewhere, or `again` one that was added to."""
        self.cache.put(trial)
        self.listener(trial.outcome, again)
        self.outcomes[trial.outcome.config.identity] = trial.outcome

    def cached(self, config: Config) -> Trial | None:
        trial = self.cache.get(config.identity)
        wants_curves = config.evaluation.curve_points and not self.for_blend
        lacks_curves = (
            trial and isinstance(trial.outcome, Result) and wants_curves and not trial.outcome.curves
        )
        return None if lacks_curves else trial
