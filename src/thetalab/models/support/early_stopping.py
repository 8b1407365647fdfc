"""Early stopping: keep the weights that did best on rows set aside, and stop when none do better."""

import math

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples
from thetalab.objectives.objective import Objective

# A smaller gain than this share of the cost is kept, but earns no more patience.
_WORTHWHILE = 1e-3


class EarlyStopping:
    def __init__(self, objective: Objective, held_out: Examples, patience: int, start: Floats) -> None:
        self.objective, self.held_out, self.patience = objective, held_out, patience
        self.best, self.best_iteration, self.best_cost = start, 0, math.inf
        self.milestone, self.milestone_cost = 0, math.inf

    def should_stop(self, iteration: int, theta: Floats) -> bool:
        objective, rows = self.objective, self.held_out
        cost, _ = objective.loss.mean(objective.scores(theta, rows.X), rows.Y, rows.row_weights)
        if cost < self.best_cost:
            self.best, self.best_iteration, self.best_cost = theta, iteration, cost
        if cost < self.milestone_cost * (1 - _WORTHWHILE):
            self.milestone, self.milestone_cost = iteration, cost
        return iteration - self.milestone >= self.patience
