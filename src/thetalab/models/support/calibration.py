"""Making probabilities mean what they say: of the rows given 0.2, one in five is positive.

An SVM's margins, a feature machine's estimates and a blend's log-odds all go through the same `Calibrator`.
"""

from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.objectives import Loss

# A positive slope keeps the rows in the order that the model gave them.
_LEAST_SLOPE = 0.01


@stored
class Calibrator(NamedTuple):
    """Scores for a sigmoid or a softmax: each term times its slopes, plus the offsets."""

    slopes: Floats
    """(terms, k)"""
    offsets: Floats

    def scores(self, *terms: Floats) -> Floats:
        Z: Floats = sum(slopes * term for slopes, term in zip(self.slopes, terms, strict=True)) + self.offsets
        return Z


def calibrate(
    loss: Loss, terms: Floats, Y: Floats, weights: Floats, pull: float, offsets: bool = True
) -> Calibrator:
    """The calibrator with the least cross-entropy on held-out rows, whose terms are (terms, m, k).

    A Gaussian prior of precision `pull` draws it towards giving the first term unchanged, which steadies it
    on few rows. The outputs share each term's slope. The weights are (m, 1) or (m, k).
    """
    from scipy.optimize import minimize

    count, m, k = terms.shape
    unchanged = np.eye(1, count + k)[0]
    # A sigmoid's one offset is the difference of two classes' offsets, so its prior is twice as wide.
    pulls = pull * np.append(np.ones(count), np.full(k, 1 if loss.couples_outputs else 0.5))

    def cost_and_gradient(theta: Floats) -> tuple[float, Floats]:
        losses, errors = loss.evaluate(np.tensordot(theta[:count], terms, 1) + theta[count:], Y)
        errors, moved = weights * errors, theta - unchanged
        gradient = np.append(np.tensordot(terms, errors), errors.sum(axis=0)) + pulls * moved
        return float((weights * losses).sum() + pulls @ moved**2 / 2) / (m + 1), gradient / (m + 1)

    bounds = [(_LEAST_SLOPE, np.inf)] * count + [(-np.inf, np.inf) if offsets else (0.0, 0.0)] * k
    theta = minimize(cost_and_gradient, unchanged, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x
    return Calibrator(theta[:count, None].repeat(k, axis=1), theta[count:])


def calibrate_by_label(
    loss: Loss, Z: Floats, Y: Floats, weights: Floats, pull: float, offsets: bool = True
) -> Calibrator:
    """The same for one term, with a slope for each sigmoid. The classes of a softmax still share theirs."""
    outputs = np.arange(Y.shape[1]).reshape((1, -1) if loss.couples_outputs else (-1, 1))
    weights = np.broadcast_to(weights, Y.shape)
    each = [calibrate(loss, Z[None, :, own], Y[:, own], weights[:, own], pull, offsets) for own in outputs]
    return Calibrator(*map(np.hstack, zip(*each, strict=True)))


def doubted(loss: Loss, Y: Floats) -> Floats:
    """Labels that are doubted a little, as Platt's are, keep the slopes finite where no row is misjudged."""
    return (len(Y) * Y + 2 / (Y.shape[1] if loss.couples_outputs else 2)) / (len(Y) + 2)
