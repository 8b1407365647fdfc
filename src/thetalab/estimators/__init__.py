"""The search and the models as scikit-learn estimators. The models take arrays, and scale nothing."""

from thetalab.estimators.auto import AutoClassifier, AutoRegressor
from thetalab.estimators.classifiers import (
    LogisticRegression,
    NeuralNetworkClassifier,
    SupportVectorClassifier,
)
from thetalab.estimators.regressors import KernelRidge, LinearRegression, NeuralNetworkRegressor

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "KernelRidge",
    "LinearRegression",
    "LogisticRegression",
    "NeuralNetworkClassifier",
    "NeuralNetworkRegressor",
    "SupportVectorClassifier",
]
