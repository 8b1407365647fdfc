"""Training rows that a fit sets aside, to learn from them when to stop."""

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.ordering import stratified_order

_FEWEST_ROWS, _MOST_ROWS = 8, 10_000


def hold_out(task: Task, Y: Floats, share: float, seed: int) -> tuple[Ints, Ints]:
    """The rows to learn from, shuffled, and those to judge by. A tiny table has none to spare."""
    order = stratified_order(task, Y, seed)
    held = min(int(share * len(Y)), _MOST_ROWS)
    # The order starts with a row of every class, so the end can be spared.
    end = len(Y) - held if held >= _FEWEST_ROWS else len(Y)
    return order[:end], order[end:]
