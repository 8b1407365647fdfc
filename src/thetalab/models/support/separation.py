"""Noticing that a plane parts some class from the rest, which leaves an unpenalised fit no optimum."""

from dataclasses import replace

import numpy as np

from thetalab.models.support.evidence import Fit
from thetalab.objectives import Examples

_SEPARABLE = (
    "The classes are separable, so without a penalty no optimum exists: larger weights always cost less. "
    "Any λ > 0 gives one, such as regularization=l2 with regularization.strength=1."
)


def note_separation(fit: Fit, examples: Examples) -> Fit:
    model, status = fit.model, fit.evidence.status
    if status == "diverged":
        return fit
    Z, members = model.scores(examples.X), examples.Y > 0.5
    present = members.any(axis=0) & ~members.all(axis=0)
    if model.output.loss == "softmax":
        # A class can win all its rows at a finite optimum while others overlap, but not with certainty.
        certain = (np.abs(model.outputs(Z) - members) < 1e-3).all(axis=0)
        separated = (certain & present).any() or (Z.argmax(axis=1) == members.argmax(axis=1)).all()
    else:
        separated = (((Z > 0) == members).all(axis=0) & present).any()
    status = "stalled" if status == "converged" else status
    return Fit(model, replace(fit.evidence, status=status, notes=(_SEPARABLE,))) if separated else fit
