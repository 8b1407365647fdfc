"""Seeded tables, and J written out a second time to judge any fit of a linear model."""

import numpy as np
from scipy.special import logsumexp

from thetalab.models import OptimizerSpec, PenaltySpec, fit_path, model_spec, spec_type

TASKS = ("regression", "binary", "multiclass", "multilabel")


def table(task, m=120, n=5, seed=0):
    """Correlated features off the origin, and noisy targets. The last feature is irrelevant."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n)) + 0.5 * rng.normal(size=(m, 1)) + 0.3
    scores = X[:, :-1] @ rng.normal(size=(n - 1, 3)) + [0.5, 0, -0.5] + 1.5 * rng.normal(size=(m, 3))
    targets = {
        "regression": scores[:, :2],
        "binary": scores[:, :1] > 0,
        "multiclass": np.eye(3)[scores.argmax(axis=1)],
        "multilabel": scores > 0,
    }
    return X, targets[task].astype(float)


def rings(m, seed=0, noise=0.3, radius=1.2):
    """Two classes that no line can part: outside a circle, and inside it."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 2))
    return X, (np.hypot(*X.T) + noise * rng.normal(size=m) > radius).astype(float)[:, None]


def with_sigma(name, sigma, **keys):
    """The model's spec, with this width if it has a kernel."""
    return model_spec(name, **keys | ({"sigma": sigma} if hasattr(spec_type(name), "sigma") else {}))


def fitted(task, X, Y, model="auto", optimizer="auto", penalty="l2", **options):
    """One fit, where a name stands for a spec with its defaults."""
    given = {model_spec: model, OptimizerSpec: optimizer, PenaltySpec: penalty}
    model, optimizer, penalty = (
        kind(spec) if isinstance(spec, str) else spec for kind, spec in given.items()
    )
    return fit_path(task, X, Y, model, optimizer, [penalty], **options)[0]


def cost(loss, X, Y, W, b, ridge=0.0, lasso=0.0):
    Z = X @ W + b
    losses = {
        "squared": lambda: (Z - Y) ** 2 / 2,
        "logistic": lambda: np.logaddexp(0, Z) - Y * Z,
        "softmax": lambda: logsumexp(Z, axis=1) - (Y * Z).sum(axis=1),
        "hinge": lambda: np.maximum(0, 1 - (2 * Y - 1) * Z),
    }[loss]()
    return (losses.sum() + ridge * np.sum(W**2) / 2 + lasso * np.abs(W).sum()) / len(X)
