"""Early stopping: keep the weights that did best on rows set aside, and stop when none do better."""

import math

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.ordering import shuffled_by_class
from thetalab.objectives.examples import Examples
from thetalab.objectives.objective import Objective

_ONE_IN, _FEWEST_ROWS = 10, 5
# A smaller gain than this share of the cost is kept, but earns no more patience.
_WORTHWHILE = 1e-3


def set_aside(task: Task, examples: Examples, seed: int) -> tuple[Examples, Examples | None]:
    """Rows to train on, and a tenth to judge by. A tiny table has none to spare."""
    if len(examples) < _ONE_IN * _FEWEST_ROWS:
        return examples, None
    order = shuffled_by_class(task, examples.Y, seed)
    aside = np.arange(len(order)) % _ONE_IN == _ONE_IN // 2
    return examples.take(order[~aside]), examples.take(order[aside])


class EarlyStopping:
    def __init__(self, objective: Objective, held_out: Examples, patience: int, start: Floats) -> None:
        self.objective, self.held_out, self.patience = objective, held_out, patience
        self.best, self.best_cost = start, math.inf
        self.milestone, self.milestone_cost = 0, math.inf

    def should_stop(self, iteration: int, theta: Floats) -> bool:
        objective, rows = self.objective, self.held_out
        cost, _ = objective.loss.mean(objective.scores(theta, rows.X), rows.Y, rows.row_weights)
        if cost < self.best_cost:
            self.best, self.best_cost = theta, cost
        if cost < self.milestone_cost * (1 - _WORTHWHILE):
            self.milestone, self.milestone_cost = iteration, cost
        return iteration - self.milestone >= self.patience
