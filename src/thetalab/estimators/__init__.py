"""The models as scikit-learn estimators. They work on arrays, and scale nothing by themselves."""

from thetalab.estimators.kernel_ridge import KernelRidge
from thetalab.estimators.linear import LinearRegression, LogisticRegression
from thetalab.estimators.network import NeuralNetworkClassifier, NeuralNetworkRegressor
from thetalab.estimators.svm import SupportVectorClassifier

__all__ = [
    "KernelRidge",
    "LinearRegression",
    "LogisticRegression",
    "NeuralNetworkClassifier",
    "NeuralNetworkRegressor",
    "SupportVectorClassifier",
]
