"""Tables and runs that are known, by construction, to underfit, to overfit, to be right or to be hopeless."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from trials import COMPOSER, configure, run_trial, saved

from thetalab.selection import review_all
from thetalab.selection.advice import remedies
from thetalab.selection.review import review
from thetalab.training import Workbench, ingest, run_trials

TASKS = ("regression", "binary", "multiclass")
DESCENT = "optimizer=gradient_descent optimizer.max_iter=60 optimizer.learning_rate="
STRENGTH = "regularization.strength="


def line(X):
    return 2 * X[:, 0] - X[:, 1]


def parabola(X):
    return X[:, 0] ** 2 + 0.6 * X[:, 0]


def product(X):
    return X[:, 0] * X[:, 1] + 0.5 * X[:, 2]


def wave(X):
    return np.sin(2.5 * X[:, 0]) + 0.3 * X[:, 1]


def nothing(X):
    return np.zeros(len(X))


class Case(NamedTuple):
    truth: str
    signal: Callable
    columns: int
    words: str
    """The run to judge."""
    rival: str
    """Another run on the same rows, which is sound if any is."""
    rows: tuple[int, ...] = (300, 600, 1200)
    noise: tuple[float, float] = (0.2, 0.8)


CASES = {
    "a line through a line": Case("fine", line, 4, "", STRENGTH + "0.1"),
    "a line through a line, in folds": Case(
        "fine", line, 4, "evaluation.folds=5", "evaluation.folds=5 features=polynomial"
    ),
    "a line through a faint line": Case("fine", line, 4, "", STRENGTH + "10", noise=(1.2, 2)),
    "a quadratic through a product": Case("fine", product, 3, "features=polynomial", "model={kernel}"),
    "a line through a parabola": Case("high_bias", parabola, 3, "", "features=polynomial"),
    "a line through a product": Case(
        "high_bias", product, 10, "", "features=polynomial features.keep=[x0,x1,x2]"
    ),
    "a line through a wave": Case("high_bias", wave, 3, "", "features=piecewise features.knots=8"),
    "far too large a λ": Case("high_bias", line, 4, STRENGTH + "1e5", ""),
    "far too wide a kernel": Case(
        "high_bias", parabola, 2, "model={kernel} model.sigma=100", "model={kernel}", (400,)
    ),
    "many useless columns": Case(
        "high_variance", line, 90, STRENGTH + "1e-3", "features.keep=[x0,x1]", (200, 300)
    ),
    "too high a degree": Case(
        "high_variance", line, 4, f"features=polynomial features.degree=5 {STRENGTH}1e-3", "", (200, 300)
    ),
    "far too narrow a kernel": Case(
        "high_variance", line, 4, f"model={{kernel}} model.sigma=0.15 {STRENGTH}0.01", "", (300,)
    ),
    "too small a learning rate": Case("not_converged", line, 4, DESCENT + "0.001", ""),
    "pure noise": Case("no_signal", nothing, 6, "", "features=polynomial features.keep=[x0,x1]"),
}


def table_of(signal, task, rows, columns, noise, random):
    """`noise` is a multiple of the signal's spread."""
    X = random.normal(size=(rows, columns))
    y = signal(X) + noise * (signal(X).std() or 1) * random.normal(size=rows)
    if task != "regression":
        y = np.array(["a", "b", "c"])[
            np.digitize(y, np.quantile(y, [0.6] if task == "binary" else [1 / 3, 2 / 3]))
        ]
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def results_of(table, *runs):
    """The product's own trials of the table's `y`, each given as words of the command line."""
    with TemporaryDirectory() as folder:
        return _results(saved(table, Path(folder)), runs)


def _results(path, runs):
    configs = [configure(words, path, "y") for words in runs]
    bench = Workbench(ingest(configs[0], COMPOSER.project))
    return [run_trials([config], bench)[0].outcome for config in configs]


class Judged(NamedTuple):
    alone: str
    in_sweep: str
    advice_helps: bool | None
    """Whether the first remedy for the lone run lowers its cost. A missing remedy does not."""


def judged(name, task, seed, *, advice=True):
    case, random = CASES[name], np.random.default_rng([seed, TASKS.index(task), list(CASES).index(name)])
    rows, noise = random.choice(case.rows), random.uniform(*case.noise)
    kernel = "kernel_ridge" if task == "regression" else "svm_gaussian"
    runs = [f"{words.format(kernel=kernel)} evaluation.curve_points=0" for words in (case.words, case.rival)]
    with TemporaryDirectory() as folder:
        path = saved(table_of(case.signal, task, rows, case.columns, noise, random), Path(folder))
        result, rival = _results(path, runs)
        alone, helps = review(result), None
        if advice and case.truth not in ("fine", "no_signal"):
            helps = any(
                run_trial(config).outcome.val_error < result.val_error
                for _, config in remedies(result, alone, COMPOSER)[:1]
            )
    return Judged(alone.verdict, review_all([result, rival])[0].verdict, helps)
