"""Trials as units of work. Those that differ only in λ go together, and share what they can."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.config.schema import Config
from thetalab.models import shares_work
from thetalab.training import Failure, Trial, Workbench, features_key, run_trials

_LONGEST_PATH = 10
# However few the trials, there is work for this many processes. It must not depend on how many there are,
# or a parallel sweep would share other work than a serial one, and give slightly other numbers.
_FEWEST_BATCHES = 4


class OutOfTimeError(Exception):
    """Raised inside a fit whose deadline has passed."""


@dataclass(frozen=True)
class Deadline:
    moment: float | None = None

    def check(self, done: int = 0, most: int = 0) -> None:
        """It has the signature of `on_step`, so that a fit is stopped between two iterations."""
        if self.moment is not None and time.time() > self.moment:
            raise OutOfTimeError


@dataclass(frozen=True)
class Batch:
    configs: Sequence[Config]
    deadline: Deadline = Deadline()
    for_blend: bool = False
    """Keep what a blend needs of each trial, and draw no learning curves, which double the work."""

    def __call__(self, bench: Workbench) -> list[Trial]:
        """A trial that fails does so alone. Past the deadline, there are none."""
        try:
            self.deadline.check()
            trials = run_trials(self.configs, bench, self.deadline.check, curves=not self.for_blend)
        except OutOfTimeError:
            return []
        except Exception as error:
            if len(self.configs) > 1:
                return [trial for config in self.configs for trial in replace(self, configs=[config])(bench)]
            return [Trial(Failure(self.configs[0].record, failure_message(error)))]
        return trials if self.for_blend else [replace(trial, cross_fit=None) for trial in trials]


def failure_message(error: Exception) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def paths(configs: Sequence[Config]) -> list[list[Config]]:
    """The configs by what they can share, with those that use the same features next to each other."""
    by_features: dict[str, dict[str, list[Config]]] = {}
    for config in configs:
        shared = not (config.members or config.is_estimator) and shares_work(config.model, config.optimizer)
        rest = config.digest_of("model", "optimizer", "training", "evaluation") if shared else config.identity
        key = digest(rest, config.regularization.name, config.regularization.l1_ratio)
        by_features.setdefault(features_key(config), {}).setdefault(key, []).append(config)
    return [path for by_path in by_features.values() for path in by_path.values()]


def batches_of(configs: Sequence[Config]) -> list[list[Config]]:
    size = max(1, min(_LONGEST_PATH, len(configs) // _FEWEST_BATCHES))
    return [path[start : start + size] for path in paths(configs) for start in range(0, len(path), size)]
