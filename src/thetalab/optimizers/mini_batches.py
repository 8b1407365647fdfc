"""Epochs of mini-batch updates, for any update rule."""

from collections.abc import Callable, Iterator

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective
from thetalab.optimizers.ladder import Update, climb_ladder
from thetalab.optimizers.optimizer import Iterate, Settings
from thetalab.resampling import sample

# The cost is on a plateau once it has set no record in this many epochs, and this many updates.
_PLATEAU_EPOCHS, _PLATEAU_UPDATES = 5, 50
# Each plateau halves the rate, which halves the noise. After this many there is little left to gain.
_MOST_HALVINGS = 8
_SNAPSHOTS_PER_EPOCH = 16
# While an epoch takes the cost below this share of the last, the mean of θ only lags behind.
_FAST_FALL = 0.85


def default_batch_size(rows: int) -> int:
    """Large enough for fast matrix products, and small enough for several updates in an epoch."""
    return int(np.clip(rows // 16, 32, 256))


def flush_tiny(values: Floats) -> None:
    """What decays for long becomes a denormal number, on which arithmetic is many times slower."""
    if values.dtype == np.float32:
        values *= np.abs(values) > 1e-15


def epochs(
    objective: Objective, start: Floats, settings: Settings, rule: Callable[[], Update]
) -> Iterator[Iterate[Floats]]:
    """A step per epoch: the mean of its mini-batch costs, and the mean of θ over it, which has less noise."""
    rng, examples = np.random.default_rng(settings.seed), objective.examples
    m = len(examples)
    size = min(m, settings.batch_size or default_batch_size(m))
    batches = -(-m // size)
    rate = settings.learning_rate
    if rate == "auto":
        some = examples.take(sample(m, max(size, 256), settings.seed))
        # A batch smaller than the sample has a noisier gradient than the ladder saw.
        rate = climb_ladder(objective, some, start, rule) * min(1, size / 32)
    yield Iterate(start, objective.evaluate(start)[0], None, learning_rate=rate)

    theta, update, first_rate = start.copy(), rule(), rate
    last_cost, record, waited, halvings = np.inf, np.inf, 0, 0
    while True:
        cost, total, snapshots = 0.0, np.zeros_like(theta), 0
        # Batches of equal size, since a short last one would end each epoch with its noisiest update.
        for number, rows in enumerate(np.array_split(rng.permutation(m), batches), start=1):
            batch_cost, gradient = objective.evaluate(theta, examples.take(rows))
            update(theta, gradient, rate)
            cost += batch_cost * len(rows) / m
            if (batches - number) % max(1, batches // _SNAPSHOTS_PER_EPOCH) == 0:
                total += theta
                snapshots += 1
        flush_tiny(theta)

        record, waited = (cost, 0) if cost < record * (1 - settings.tol) else (record, waited + 1)
        if waited >= _PLATEAU_EPOCHS and waited * batches >= _PLATEAU_UPDATES:
            rate, record, waited, halvings = rate / 2, cost, 0, halvings + 1
        point, last_cost = theta.copy() if cost < _FAST_FALL * last_cost else total / snapshots, cost
        yield Iterate(point, cost, None, halvings > _MOST_HALVINGS, first_rate)
