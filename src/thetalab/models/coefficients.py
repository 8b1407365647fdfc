"""A linear model's plain coefficients."""

from thetalab.models.linear import LinearModel
from thetalab.models.support.bounded import unbounded
from thetalab.models.support.model import Model
from thetalab.models.svm import SupportVectorModel


def as_linear(model: Model) -> LinearModel | None:
    """The `weights` and `intercept` that give the same predictions, or None if the model is not linear.

    An SVM's calibration is folded in, so its scores become log-odds like those of logistic regression.
    A `BoundedModel` agrees with them within its bounds.
    """
    model = unbounded(model)
    if isinstance(model, SupportVectorModel) and isinstance(model.margins, LinearModel):
        margins, calibrator = model.margins, model.calibrator
        return LinearModel(
            margins.weights * calibrator.slopes, calibrator.scores(margins.intercept), model.output
        )
    return model if isinstance(model, LinearModel) else None
