"""Making probabilities mean what they say: of the rows given 0.2, one in five is positive.

The calibrated probabilities are softmax(slope · log p + offsets). A 0/1 label is its own pair of classes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored

_SMALLEST_PROBABILITY = 1e-12
# The slope and offsets are expected about this near to changing nothing, which steadies them on few rows.
_PRIOR_DEVIATION = 0.25
_LEAST_SLOPE = 0.05
_NEWTON_STEPS = 25


@stored
@dataclass(frozen=True)
class Calibration:
    slopes: Floats
    """One for a multiclass task, and otherwise one for each label."""
    offsets: Floats
    """(slopes, classes)"""

    @classmethod
    def fit(
        cls, task: Task, Y: Floats, outputs: Floats, weights: Floats, class_weights: Floats | None = None
    ) -> Self:
        """`class_weights`, shaped like `offsets`, are those that the model was trained with."""
        logs = _logs(task, outputs)
        known = np.zeros(logs.shape[::2]) if class_weights is None else -np.log(class_weights)
        fitted = np.array(
            [
                _newton(log_p + undo, truth, weights)
                for log_p, truth, undo in zip(logs, _by_class(task, Y), known, strict=True)
            ]
        )
        slopes = fitted[:, 0]
        return cls(slopes, fitted[:, 1:] + slopes[:, None] * known)

    def apply(self, task: Task, outputs: Floats) -> Floats:
        P = np.exp(_log_softmax(self.slopes[:, None, None] * _logs(task, outputs) + self.offsets[:, None, :]))
        calibrated: Floats = P[0] if task == "multiclass" else P[:, :, 1].T
        return calibrated


def _by_class(task: Task, values: Floats) -> Floats:
    """(labels, rows, classes)"""
    return values[None] if task == "multiclass" else np.stack([1 - values.T, values.T], axis=2)


def _logs(task: Task, outputs: Floats) -> Floats:
    return np.log(np.maximum(_by_class(task, outputs), _SMALLEST_PROBABILITY))


def _log_softmax(Z: Floats) -> Floats:
    shifted = Z - Z.max(axis=-1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return logs


def _newton(L: Floats, Y: Floats, weights: Floats) -> Floats:
    """The slope, then the offsets, with the least cross-entropy plus prior."""
    start, precision = np.r_[1.0, np.zeros(L.shape[1])], _PRIOR_DEVIATION**-2

    def cost_and_probabilities(theta: Floats) -> tuple[float, Floats]:
        log_P = _log_softmax(theta[0] * L + theta[1:])
        prior = precision / 2 * np.square(theta - start).sum()
        return float(prior - weights @ (Y * log_P).sum(axis=1)), np.exp(log_P)

    theta: Floats = start
    cost, P = cost_and_probabilities(theta)
    for _ in range(_NEWTON_STEPS):
        errors, weighted = weights[:, None] * (P - Y), weights[:, None] * P
        centred = L - (P * L).sum(axis=1, keepdims=True)
        gradient = np.r_[(errors * L).sum(), errors.sum(axis=0)] + precision * (theta - start)
        hessian = precision * np.eye(len(theta))
        hessian[0, 0] += (weighted * centred**2).sum()
        hessian[0, 1:] = hessian[1:, 0] = (weighted * centred).sum(axis=0)
        hessian[1:, 1:] += np.diag(weighted.sum(axis=0)) - weighted.T @ P
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-3:
            break
        for share in 0.5 ** np.arange(20):
            moved = theta - share * step
            moved[0] = max(moved[0], _LEAST_SLOPE)
            if (found := cost_and_probabilities(moved))[0] < cost:
                theta, (cost, P) = moved, found
                break
        else:
            break
    return theta
