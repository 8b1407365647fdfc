"""What counts and claims change in a search: the candidates' loss, and the size of a linear model's λ."""

import numpy as np

from thetalab.config.record import Overrides
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.models import Family
from thetalab.models.specs import WithLoss
from thetalab.objectives import find_loss
from thetalab.resampling import TRAIN


def with_loss(settings: Overrides, family: Family, search: Config, dataset: Dataset) -> Overrides | None:
    """A candidate's settings under the search's loss, or None if it has no log link and is left out."""
    loss = getattr(search.model_for(dataset.target), "loss", None)
    if loss is None:
        return settings
    if not issubclass(family.spec, WithLoss) or settings.get("training.log_target"):
        return None if find_loss(loss).log_link else settings
    name, _, power = loss.partition(":")
    return settings | {"model.loss": name} | ({"model.power": float(power)} if power else {})


def unit_of_strength(search: Config, dataset: Dataset) -> float:
    """What a linear model's λ is multiplied by, since a deviance grows with the scatter of the targets.

    It is their dispersion about one rate, to the nearest power of 10.
    """
    if (loss := search.log_link_loss(dataset.target)) is None:
        return 1.0
    rows, rates = dataset.rows(TRAIN), dataset.per_exposure
    exposure = np.ones((len(rows), 1)) if dataset.exposure is None else dataset.exposure[rows]
    expected = exposure * np.average(rates.Y[rows], axis=0, weights=rates.weights_of(rows))
    scatter = np.square(dataset.Y[rows] - expected).sum()
    if not scatter or expected.min() <= 0:
        return 1.0
    return float(10.0 ** round(np.log10(scatter / (expected ** find_loss(loss).power).sum())))
