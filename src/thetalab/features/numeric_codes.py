"""Whole numbers that act as labels, as those of merchants do: each one's effect is unlike its neighbours'."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.features.supervision import Supervision

# A piecewise-linear encoding already has a knot for each of fewer values.
_FEWEST_CODES = 17


def may_be_codes(numbers: Floats) -> bool:
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    return bool((counts > 1).sum() >= _FEWEST_CODES and not (values % 1).any())


def act_as_codes(numbers: Floats, supervision: Supervision) -> bool:
    """Whether the second differences of the values' mean residuals are more than noise would give."""
    present = ~np.isnan(numbers)
    _, ranks, counts = np.unique(numbers[present], return_inverse=True, return_counts=True)
    residuals, Y, rows = supervision.residuals[present], supervision.Y[present], counts[counts > 1]

    def means_and_noise(values: Floats) -> tuple[Floats, Floats]:
        sums = [[np.bincount(ranks, own)[counts > 1] for own in (values**power).T] for power in (1, 2)]
        means, squares = np.array(sums) / rows
        return means, (squares - means**2).sum(axis=0) / (rows - 1)

    scale = 2 * residuals.std(axis=0) + 1e-9 * Y.std(axis=0) + 1e-100
    means, noise = means_and_noise(np.tanh(residuals / scale))  # Bounded, no few rows decide.
    trust = 1 / np.convolve(1 / rows, [1, 4, 1], "valid")
    jumps = np.average(np.square(np.diff(means, 2)).sum(axis=0), weights=trust) / 6
    chance = np.average(np.convolve(noise, [1, 4, 1], "valid"), weights=trust) / 6
    means, noise = means_and_noise((Y - Y.mean(axis=0)) / scale)
    between = np.average(np.square(means).sum(axis=0) - noise, weights=rows)
    # The first bar is four standard errors. The second is more than a step or a curve in an amount gives.
    return bool(jumps - chance > max(8 * chance / len(rows) ** 0.5, 3 * between / len(rows), 1e-9))
