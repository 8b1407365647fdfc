"""Fits by scikit-learn that are known, by construction, to underfit, to overfit or to be right."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import PolynomialFeatures

from thetalab.evaluation.diagnosis import Figures, Reference, diagnose
from thetalab.evaluation.intervals import interval
from thetalab.evaluation.metrics import baseline, score
from thetalab.evaluation.options import default_metric, higher_is_better

TASKS = ("regression", "binary", "multiclass")
NOISE_LEVELS = {"clean": 0.2, "noisy": 1.0}
_RIVALS = 5


def figures_of(task, model, train, val, metric=None):
    """Fit a scikit-learn model on `train` = (X, y), and gather what a diagnosis reads."""
    metric = metric or default_metric(task)
    model.fit(*train)

    def matrix(y):
        return np.eye(train[1].max() + 1)[y] if task == "multiclass" else y[:, None].astype(float)

    def answers(X, y):
        predicted = matrix(model.predict(X))
        return matrix(y), predicted, predicted

    on_val = answers(*val)
    return Figures(
        metric=metric,
        status="converged",
        cost_history=np.array([1.0, 0.5]),
        stochastic=False,
        train=score(metric, task, *answers(*train)),
        val=score(metric, task, *on_val),
        val_interval=interval(metric, task, *on_val),
        baseline=baseline(metric, task, matrix(train[1]), on_val[0]),
        train_rows=len(train[1]),
        val_rows=len(val[1]),
    )


def beside_the_best(runs):
    """Give every run but the best the best one's score as its reference."""
    best = max(runs, key=lambda run: run.val if higher_is_better(run.metric) else -run.val)
    reference = Reference(best.val, "the best run", best.train)
    return [run if run is best else replace(run, reference=reference) for run in runs]


def verdicts(task, noise, seed):
    """(case, true condition, verdict) for several models of a random quadratic problem."""
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([300, 600, 1200]))
    X = rng.normal(size=(rows, 3))
    signal = X[:, 0] * X[:, 1] + rng.uniform(0.5, 1) * (X[:, 2] ** 2 - 1) + rng.uniform(0.3, 0.8) * X[:, 0]
    y = signal / signal.std() + noise * rng.normal(size=rows)
    if task != "regression":
        y = np.digitize(y, np.quantile(y, [0.6] if task == "binary" else [1 / 3, 2 / 3]))
    quadratic = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    cut = rows * 3 // 4
    with_junk = np.hstack([quadratic, rng.normal(size=(rows, min(cut * 2 // 3, 300)))])

    def linear(strength):
        return Ridge(strength) if task == "regression" else LogisticRegression(C=1 / strength, tol=1e-2)

    memoriser = KNeighborsRegressor(1) if task == "regression" else KNeighborsClassifier(1)
    cases = {
        "the right model": ("fine", linear(1), quadratic),
        "too few features": ("high_bias", linear(1), X),
        "too much penalty": ("high_bias", linear(1e5), quadratic),
        "many junk features": ("high_variance", linear(0.01), with_junk),
        "one nearest neighbour": ("high_variance", memoriser, with_junk[:, :14]),
    }
    runs = [figures_of(task, model, (Z[:cut], y[:cut]), (Z[cut:], y[cut:])) for _, model, Z in cases.values()]
    # Rivals as good as the right model, so that luck picks the best run, as it does in a real sweep.
    spares = [np.column_stack([quadratic, rng.normal(size=(rows, 2))]) for _ in range(_RIVALS)]
    rivals = [figures_of(task, linear(1), (Z[:cut], y[:cut]), (Z[cut:], y[cut:])) for Z in spares]
    in_sweep = beside_the_best(runs + rivals)[: len(runs)]
    found = []
    for (case, (truth, *_)), alone, compared in zip(cases.items(), runs, in_sweep, strict=True):
        found.append((f"{case}, in a sweep", truth, diagnose(compared).verdict))
        # Alone, a model that lacks features cannot be told from a good one on a noisier problem.
        if case != "too few features":
            found.append((f"{case}, alone", truth, diagnose(alone).verdict))
    return found
