"""The models as scikit-learn estimators. They work on arrays, and scale nothing by themselves."""

from thetalab.estimators.classifiers import (
    LogisticRegression,
    NeuralNetworkClassifier,
    SupportVectorClassifier,
)
from thetalab.estimators.regressors import KernelRidge, LinearRegression, NeuralNetworkRegressor

__all__ = [
    "KernelRidge",
    "LinearRegression",
    "LogisticRegression",
    "NeuralNetworkClassifier",
    "NeuralNetworkRegressor",
    "SupportVectorClassifier",
]
