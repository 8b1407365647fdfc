"""One request to fit, with `auto` resolved and the optimizer's defaults filled in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from thetalab.base.arrays import Ints, Task
from thetalab.models.specs import ModelSpec, OptimizerSpec
from thetalab.models.support.evidence import Evidence
from thetalab.objectives import Examples
from thetalab.optimizers import FitStatus, Optimizer, Settings, Solution, find_optimizer
from thetalab.resampling import Split, Splitter

_WORST_FIRST = ("diverged", "out_of_iterations", "stalled", "stopped_early", "converged")
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 8, 10_000

Spec = TypeVar("Spec", bound=ModelSpec, covariant=True)


@dataclass(frozen=True)
class FitRequest(Generic[Spec]):
    task: Task
    examples: Examples
    spec: Spec
    optimizer_spec: OptimizerSpec
    on_step: Callable[[int, int], None]
    splitter: Splitter
    sources: Sequence[tuple[str, ...]] | None
    """For each feature, the columns of the table that it is made from, if those are known."""
    monotone: "Ints | None" = None
    """For each feature: no score may fall as it grows (1), none may rise (-1), or they are free (0)."""
    held_out: Examples | None = None
    """Where folds are fitted together, this one's held-out rows, which only tell the others when to stop."""
    threads: int = 1

    def holdout(self, share: float, seed_offset: int = 0) -> Split:
        """Rows to learn from, and rows that judge when to stop. A tiny table has none to spare."""
        rows = len(self.examples)
        share = min(share, _MOST_HELD_OUT / rows) if share * rows >= _FEWEST_HELD_OUT else 0
        return self.splitter.holdout(share, self.spec.seed + seed_offset)

    @property
    def in_time(self) -> bool:
        """Whether a holdout takes the latest rows, from which the model that is kept must still learn."""
        return self.splitter.times is not None

    @cached_property
    def optimizer(self) -> Optimizer:
        return find_optimizer(self.optimizer_spec.name)

    @property
    def _given(self) -> dict[str, Any]:
        keys = vars(self.optimizer_spec).items()
        return {key: value for key, value in keys if key != "name" and value is not None}

    def settings(self, **family_defaults: Any) -> Settings:
        given = {key: value for key, value in self._given.items() if key in self.optimizer.reads}
        return replace(self.optimizer.defaults, seed=self.spec.seed, **(family_defaults | given))

    def evidence(
        self,
        solutions: Sequence[Solution[Any]],
        figures: dict[str, float],
        *,
        measure: str = "gradient_norm",
        cost_factor: float = 1.0,
    ) -> Evidence:
        """Several solutions, one for each class or seed, give the sum of their costs and the worst status."""
        worst = min(solutions, key=lambda solution: (_WORST_FIRST.index(solution.status), -solution.distance))
        length = max(len(solution.costs) for solution in solutions)
        padded = [each.costs + each.costs[-1:] * (length - len(each.costs)) for each in solutions]
        figures = {measure: worst.distance, **figures}
        if worst.learning_rate is not None:
            figures["learning_rate"] = worst.learning_rate
        name = self.optimizer_spec.name
        ignored = [key for key in self._given if key not in self.optimizer.reads]
        unused = [f"optimizer={name} has no use for {key}." for key in ignored]
        return Evidence(
            status=worst.status,
            optimizer=name,
            iterations=length - 1,
            cost_history=cost_factor * np.sum(padded, axis=0),
            figures={key: float(value) for key, value in figures.items() if np.isfinite(value)},
            notes=(*self._advice(worst, measure.replace("_", " ")), *unused),
            stochastic=self.optimizer.stochastic,
        )

    def own_evidence(self, status: FitStatus, costs: Sequence[float], **figures: float) -> Evidence:
        """For a family with a method of its own, which learns from samples of the rows."""
        name, floats = self.optimizer_spec.name, {key: float(value) for key, value in figures.items()}
        return Evidence(status, name, len(costs) - 1, np.array(costs), floats, stochastic=True)

    def _advice(self, solution: Solution[Any], measure: str) -> list[str]:
        state = f"after {len(solution.costs) - 1:,} iterations, with a {measure} of {solution.distance:.1e}"
        other = "scale the features, or try optimizer=auto"
        match solution.status:
            case "diverged" if solution.learning_rate:
                return [
                    f"The cost diverged: the learning rate {solution.learning_rate:g} is too large. Try a "
                    f"smaller one, such as optimizer.learning_rate={solution.learning_rate / 10:g}, or "
                    "optimizer.learning_rate=auto, and scale the features."
                ]
            case "diverged":
                return ["The cost overflowed. Scale the features and the targets."]
            case "out_of_iterations":
                return [f"The fit had not converged {state}. Raise optimizer.max_iter, {other}."]
            case "stalled":
                return [f"Progress stalled short of the optimum {state}. Lower optimizer.tol, {other}."]
        return []
