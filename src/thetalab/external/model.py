"""A user's fitted estimator, with the scores and outputs that every model has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.external.archive import EstimatorArchive
from thetalab.models import Calibrator, Model, Output
from thetalab.objectives import softmax

# As in our own forest, this much of the classes' shares is mixed in, so that no class is ever ruled out.
_DOUBT = 1e-3
# Estimators need not be safe in threads. scikit-learn's forests would lose the program's warning filters.
_ONE_AT_A_TIME = RLock()


@contextmanager
def blaming(name: str, fault: str) -> Iterator[None]:
    """An error in the user's estimator is the user's to mend, so it is reported under that one's name."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".rstrip(". ")
        mend = " Install its library." * isinstance(error, ImportError)
        raise UserError(f"The estimator {name!r} {fault}. {cause}.{mend}") from error


def margins(estimator: Any, X: Any, classes: int) -> Floats:
    """(m, classes): how far a classifier with no probabilities leans to each class."""
    if not hasattr(estimator, "decision_function"):
        return np.asarray(np.eye(classes)[np.asarray(estimator.predict(X), int).ravel()])
    found = np.asarray(estimator.decision_function(X), np.float64)
    found = found.reshape(X.shape[0], 1 if classes == 2 else classes)
    return np.hstack([np.zeros_like(found), found]) if classes == 2 else found


@stored
@dataclass(frozen=True)
class FittedEstimator:
    """The estimator of one target."""

    archive: EstimatorArchive | None
    """None where the rows held a single class."""
    shares: "Floats | None" = None
    """Of each class among its rows. None for a number."""
    classes: "Ints | None" = None
    """Those that its rows held, in the order in which it knows them as 0, 1, 2 and so on."""
    calibrator: Calibrator | None = None
    """Turns the margins of a classifier with no probabilities into them."""

    def outputs(self, X: Any) -> Floats:
        """(m, 1) for a number, and otherwise each class's probability."""
        return self.outputs_of(self.archive and self.archive.open(), X)

    def outputs_of(self, estimator: Any, X: Any) -> Floats:
        X = X.copy()  # An estimator may write to what it is given, and others read the same rows.
        if self.shares is None or self.classes is None:
            return np.asarray(estimator.predict(X), np.float64).reshape(X.shape[0], 1)
        P = np.zeros((X.shape[0], len(self.shares)))
        if estimator is None:
            P[:, self.classes] = 1
        elif self.calibrator:
            P[:, self.classes] = softmax(self.calibrator.scores(margins(estimator, X, len(self.classes))))
        else:
            P[:, self.classes] = estimator.predict_proba(X)
        return np.asarray((1 - _DOUBT) * P + _DOUBT * self.shares)


@stored
@dataclass(frozen=True)
class EstimatorModel(Model):
    name: str
    by_target: tuple[FittedEstimator, ...]
    output: Output

    @property
    def archives(self) -> list[EstimatorArchive]:
        return [each.archive for each in self.by_target if each.archive]

    def scores(self, X: Any) -> Floats:
        """X is a matrix, or for an estimator that takes the raw frame, that frame."""
        if not X.shape[0]:
            shares = self.by_target[0].shares if self.output.loss == "softmax" else None
            return np.empty((0, len(self.by_target if shares is None else shares)))
        with _ONE_AT_A_TIME, blaming(self.name, "could not predict"):
            found = [each.outputs(X) for each in self.by_target]
            if not all(np.isfinite(each).all() for each in found):
                raise ValueError("It gave NaN or infinity")
        if self.output.loss == "logistic":
            return np.column_stack([np.log(P[:, 1] / P[:, 0]) for P in found])
        return np.log(found[0]) if self.output.loss == "softmax" else np.hstack(found)
