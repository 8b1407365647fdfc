"""The solver table's rows: our fit, the peers' fits, and one objective to judge them all."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy.special import logsumexp
from sklearn import linear_model, neural_network, svm
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.synthetic import curved_classes, linear_classes, regression, word_classes
from thetalab import estimators
from thetalab.models import OptimizerSpec, PenaltySpec, fit_path, model_spec

# A peer's tolerance is tightened through these until it is near enough to the optimum.
TOLERANCES = [10.0**-power for power in range(1, 9)]
RIDGE_SOLVERS = ("cholesky", "lsqr", "sparse_cg")
NETWORK = {"rate": 0.001, "batch": 200, "strength": 1.0}


@dataclass
class Problem:
    ours: Callable
    """() → a fitted model."""
    peers: dict[str, list[Callable]]
    """For each peer, such fits from the loosest tolerance to the tightest."""
    objective: Callable
    """A fitted model → the value that it was to minimise."""
    reference: Callable
    """() → the model whose objective counts as the optimum."""
    within: float = 1e-5
    also: dict[str, list[Callable]] = field(default_factory=dict)
    """Shown beside the peer, and left out of the ratio."""
    excess: Callable | None = None
    """For peers with an objective of their own: a fitted peer → how far it is from that optimum."""


def fitting(X, y, estimator, **parameters):
    return lambda: estimator(**parameters).fit(X, y)


def tightening(X, y, estimator, tolerance="tol", **parameters):
    return [fitting(X, y, estimator, **parameters, **{tolerance: value}) for value in TOLERANCES]


def glum_peers(X, y, family):
    if not find_spec("glum"):
        return {}
    from glum import GeneralizedLinearRegressor

    settings = {"family": family, "alpha": 1 / len(X), "l1_ratio": 0}
    return {"glum": tightening(X, y, GeneralizedLinearRegressor, "gradient_tol", **settings)}


def ridge_cost(X, y, weights, intercept, strength):
    return (np.sum((X @ weights + intercept - y) ** 2) + strength * weights @ weights) / (2 * len(X))


def ridge(m, n):
    X, y = regression(m, n)
    peers = {solver: tightening(X, y, linear_model.Ridge, solver=solver) for solver in RIDGE_SOLVERS}
    return Problem(
        fitting(X, y, estimators.LinearRegression),
        peers | glum_peers(X, y, "normal"),
        lambda model: ridge_cost(X, y, model.coef_, model.intercept_, 1),
        reference=fitting(X, y, linear_model.Ridge, solver="cholesky"),
    )


def ridge_path(m, n):
    X, y = regression(m, n)
    strengths = np.logspace(-2, 4, 20)

    def ours():
        penalties = [PenaltySpec("l2", strength) for strength in strengths]
        fits = fit_path("regression", X, y[:, None], model_spec(), OptimizerSpec(), penalties)
        return [(fit.model.weights[:, 0], fit.model.intercept[0]) for fit in fits]

    def separately(**parameters):
        models = (linear_model.Ridge(strength, **parameters).fit(X, y) for strength in strengths)
        return [(model.coef_, model.intercept_) for model in models]

    return Problem(
        ours,
        {name: [partial(separately, solver=name, tol=tol) for tol in TOLERANCES] for name in RIDGE_SOLVERS},
        lambda fits: sum(ridge_cost(X, y, *fit, each) for fit, each in zip(fits, strengths, strict=True)),
        reference=partial(separately, solver="cholesky"),
    )


def words(m, n, tf_idf):
    X, y = word_classes(m, n, entries=40)
    return TfidfTransformer().fit_transform(X) if tf_idf else X, y


def logistic_cost(X, y, model):
    Z = X @ np.atleast_2d(model.coef_).T + model.intercept_
    Z = np.column_stack([np.zeros(len(y)), Z]) if Z.shape[1] == 1 else Z
    return np.mean(logsumexp(Z, axis=1) - Z[np.arange(len(y)), y]) + np.sum(model.coef_**2) / (2 * len(y))


def sparse_logistic(m, n, tf_idf):
    X, y = words(m, n, tf_idf)
    peer = partial(tightening, X, y, linear_model.LogisticRegression, max_iter=5000, random_state=0)
    peers = {solver: peer(solver=solver) for solver in ("newton-cg", "lbfgs", "liblinear")}
    peers["liblinear's dual"] = peer(solver="liblinear", dual=True)
    ours = fitting(X, y, estimators.LogisticRegression)
    return Problem(ours, peers, partial(logistic_cost, X, y), peers["newton-cg"][-1])


def logistic(m, n, classes=2, correlation=0.0):
    X, y = linear_classes(m, n, classes, correlation)
    cost = partial(logistic_cost, X, y)

    peers = {
        solver: tightening(X, y, linear_model.LogisticRegression, solver=solver, max_iter=5000)
        for solver in ("lbfgs", "newton-cg", "newton-cholesky")
    }
    glum = glum_peers(X, y, "binomial") if classes == 2 else {}
    return Problem(fitting(X, y, estimators.LogisticRegression), peers | glum, cost, peers["newton-cg"][-1])


def network(m, n, hidden, epochs):
    X, y = curved_classes(m, n, classes=10)
    X32, rate, batch, strength = X.astype(np.float32), *NETWORK.values()
    shared = {"batch_size": batch, "max_iter": epochs, "tol": 0, "random_state": 0}
    ours = {"hidden": hidden, "strength": strength, "learning_rate": rate}
    # scikit-learn divides its penalty by the batch's rows, and we by the table's.
    theirs = {"hidden_layer_sizes": hidden, "alpha": strength * batch / m, "learning_rate_init": rate}
    peer = fitting(X32, y, neural_network.MLPClassifier, **theirs, **shared)
    return Problem(
        fitting(X32, y, estimators.NeuralNetworkClassifier, **ours, **shared),
        {"MLPClassifier": [peer]},
        lambda model: log_loss(y, model.predict_proba(X32)),
        reference=peer,
        within=0.05,
    )


def network_against_torch(m, n, hidden, epochs):
    from benchmarks.torch_network import TorchNetwork

    X, y = curved_classes(m, n, classes=10)
    peer = fitting(X.astype(np.float32), y, TorchNetwork, hidden=hidden, epochs=epochs, **NETWORK)
    return replace(network(m, n, hidden, epochs), peers={"PyTorch": [peer]}, reference=peer)


def gaussian_svm(m, n, C):
    X, y = curved_classes(m, n)

    def negated_dual(model):
        beta, support = model.dual_coef_[0], X[model.support_]
        blocks = np.array_split(np.arange(len(beta)), 20)
        norm = sum(beta[rows] @ rbf_kernel(support[rows], support, gamma=1 / n) @ beta for rows in blocks)
        return (norm / 2 - np.abs(beta).sum()) / (C * m)

    def libsvm_like(estimator):
        settings = {"C": C, "gamma": 1 / n, "cache_size": 2000}
        return [fitting(X, y, estimator, **settings, tol=tol) for tol in (1e-2, 1e-3, 1e-4)]

    also = {}
    if find_spec("sklearnex"):
        from sklearnex.svm import SVC

        also["intelex"] = libsvm_like(SVC)
    ours = partial(fitting, X, y, estimators.SupportVectorClassifier, C=C, sigma=np.sqrt(n / 2))
    # A duality gap certifies the reference, so it need not be a slow peer.
    return Problem(ours(), {"libsvm": libsvm_like(svm.SVC)}, negated_dual, ours(tol=1e-6), also=also)


def linear_svm(table, *shape):
    X, y = table(*shape)

    def cost(model, intercept_penalty=0):
        losses = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
        squares = np.sum(model.coef_**2) + intercept_penalty * model.intercept_[0] ** 2
        return (losses.sum() + squares / 2) / len(y)

    ours = partial(fitting, X, y, estimators.SupportVectorClassifier, kernel="linear")
    # liblinear penalises its intercept. Our solution, scored that way, bounds its optimum from above.
    bound = cost(ours()(), intercept_penalty=1)
    peers = {"liblinear": tightening(X, y, svm.LinearSVC, loss="hinge", max_iter=10**6, random_state=0)}
    return Problem(ours(), peers, cost, ours(tol=1e-7), excess=lambda model: cost(model, 1) / bound - 1)


WIDE, DEEP, WORDS = (20_000, 784, (128,), 10), (20_000, 50, (64, 64), 20), (100_000, 50_000)
# name: (what the table calls it, the speed-up aimed for, how to set it up, and with what)
ROWS = {
    "ridge": ("Ridge, 200,000 × 100", ridge, (200_000, 100)),
    "ridge_path": ("The same for 20 values of λ", ridge_path, (200_000, 100)),
    "logistic_correlated": ("Logistic, 200,000 × 100, correlated", logistic, (200_000, 100, 2, 0.9)),
    "logistic": ("Logistic, 200,000 × 100, uncorrelated", logistic, (200_000, 100)),
    "logistic_wide": ("Logistic, 20,000 × 500, correlated", logistic, (20_000, 500, 2, 0.9)),
    "softmax": ("Softmax, 50,000 × 100, 10 classes, correlated", logistic, (50_000, 100, 10, 0.9)),
    "network_wide": ("Network 784-128-10, 20,000 rows, 10 epochs", network, WIDE),
    "network_deep": ("Network 50-64-64-10, 20,000 rows, 20 epochs", network, DEEP),
    "torch_wide": ("Network 784-128-10, against PyTorch", network_against_torch, WIDE),
    "torch_deep": ("Network 50-64-64-10, against PyTorch", network_against_torch, DEEP),
    "svm": ("Gaussian SVM, 20,000 × 50, C = 1", gaussian_svm, (20_000, 50, 1)),
    "svm_c10": ("Gaussian SVM, 20,000 × 50, C = 10", gaussian_svm, (20_000, 50, 10)),
    "svm_wide": ("Gaussian SVM, 10,000 × 400", gaussian_svm, (10_000, 400, 1)),
    "svm_linear": ("Linear SVM, 50,000 × 100", linear_svm, (linear_classes, 50_000, 100)),
    "sparse_logistic": ("Sparse logistic, 100,000 × 50,000, 0/1", sparse_logistic, (*WORDS, False)),
    "sparse_logistic_tf_idf": ("Sparse logistic, as TF-IDF", sparse_logistic, (*WORDS, True)),
    "sparse_svm": ("Sparse linear SVM, 100,000 × 50,000, 0/1", linear_svm, (words, *WORDS, False)),
    "sparse_svm_tf_idf": ("Sparse linear SVM, as TF-IDF", linear_svm, (words, *WORDS, True)),
    "small_ridge": ("Ridge, 500 × 20", ridge, (500, 20)),
    "small_logistic": ("Logistic, 500 × 20", logistic, (500, 20)),
    "small_svm": ("Gaussian SVM, 500 × 20", gaussian_svm, (500, 20, 1)),
}
