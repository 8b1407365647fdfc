"""Fitting counts and claims: the loss, the rows' weights, and the factor that balances the totals.

A model learns a total's rate per unit of exposure e. A loss of the power p has
loss(y, e·h) = e²⁻ᵖ · loss(y / e, h), so rates with the weights e²⁻ᵖ give the very fit of an offset log e.
"""

from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.features.matrices import Part
from thetalab.models import BoundedModel, Evidence, Model
from thetalab.objectives import find_loss

# A Poisson regression balances by itself, but for what its optimizer leaves.
_IN_BALANCE = 1e-6


def fitting_weights(config: Config, dataset: Dataset, rows: Part) -> Floats | None:
    """For `config.model_for(dataset.target)` on these rows' rates."""
    loss = config.log_link_loss(dataset.target)
    if dataset.exposure is None or loss is None or not len(rows.rows):
        return rows.weights
    weights = _offset_weights(loss, dataset, rows.rows)
    # Either way the exposure's unit leaves λ its meaning: other families bring the rates to a unit size.
    return weights if config.family("regression").linear else weights / weights.mean()


def in_totals(evidence: Evidence, config: Config, dataset: Dataset, rows: Ints) -> Evidence:
    """With the costs of the totals in these rows. A fit gives those of rates, at weights that average 1."""
    if dataset.exposure is None or (loss := config.log_link_loss(dataset.target)) is None:
        return evidence
    return replace(evidence, cost_history=evidence.cost_history * _offset_weights(loss, dataset, rows).mean())


def _offset_weights(loss: str, dataset: Dataset, rows: Ints) -> Floats:
    assert dataset.exposure is not None
    own, weights = dataset.weights_of(rows), dataset.exposure[rows, 0] ** (2 - find_loss(loss).power)
    return np.asarray(weights if own is None else own * weights)


def balanced(model: Model, config: Config, dataset: Dataset, rows: Part) -> Model:
    """With the factor that makes its predictions for its training rows add up to what their targets do."""
    target = dataset.target
    wanted = target.exposure or config.deviance(target) or config.log_link_loss(target)
    has_level = getattr(config.model, "fit_intercept", True) and not config.training.log_target
    if (
        not (wanted and config.training.balance and has_level and target.task == "regression")
        or rows.Y.min() < 0
    ):
        return model
    with np.errstate(all="ignore"):  # A fit that diverged is reported by its status.
        actual, predicted = (np.average(each, 0, rows.weights) for each in (rows.Y, model.predict(rows.X)))
        factors = np.where((actual > 0) & (predicted > 0), actual / predicted, 1)
    return model if (abs(factors - 1) < _IN_BALANCE).all() else _times(model, factors)


def _times(model: Model, factors: Floats) -> Model:
    if isinstance(model, BoundedModel):
        return replace(model, model=_times(model.model, factors))
    return replace(model, output=replace(model.output, balance=tuple(factors.tolist())))  # type: ignore[type-var]
