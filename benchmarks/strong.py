"""Boosted trees beside LightGBM, five networks beside one, and the time to predict. Prints Markdown.

The trees are timed on the tables that follow the command, each as PATH:TARGET.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benchmarks.measure import median_seconds
from benchmarks.synthetic import curved_classes
from thetalab.models import FoldRows, OptimizerSpec, PenaltySpec, fit_folds, fit_path, model_spec


def fit(task, X, Y, spec):
    with threadpool_limits(1):
        return fit_path(task, X, Y, spec, OptimizerSpec(), [PenaltySpec()])[0].model


def trees(path, target):
    """On a real table of two classes. Ours get the fewest rounds that do as well as LightGBM at its best."""
    import lightgbm

    table = pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path)
    table = table.sample(frac=1, random_state=0)
    y = (table[target] == table.pop(target).iloc[0]).to_numpy()
    X = np.column_stack([pd.factorize(own, sort=True)[0] for _, own in table.items()]).astype(float)
    (X, X_val), (y, y_val) = (np.split(each, [len(y) * 4 // 5]) for each in (X, y))
    leaves = 127 if len(y) > 50_000 else 31
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "num_leaves": leaves}
    stop = [lightgbm.early_stopping(30, verbose=False)]
    tuned = lightgbm.train(
        settings, lightgbm.Dataset(X, y), 2000, [lightgbm.Dataset(X_val, y_val)], callbacks=stop
    )
    their_loss = log_loss(y_val, tuned.predict(X_val))

    def ours(rounds):
        keys = {"depth": 14, "leaves": leaves, "bins": 64, "learning_rate": 0.1, "holdout": 0}
        return fit("binary", X, y[:, None] * 1.0, model_spec("boosted_trees", rounds=rounds, **keys))

    for rounds in (round(share * tuned.best_iteration) for share in (1, 1.5, 2.5)):
        started, model = time.perf_counter(), ours(rounds)
        our_time = time.perf_counter() - started
        if (our_loss := log_loss(y_val, model.predict(X_val))) <= their_loss:
            break
    started = time.perf_counter()
    lightgbm.train(settings, lightgbm.Dataset(X, y), tuned.best_iteration)
    their_time = time.perf_counter() - started
    print(
        f"| Boosted trees, {len(y):,} × {X.shape[1]}, one core | {our_time:.2f} s, log loss {our_loss:.4f} "
        f"| LightGBM {their_time:.2f} s, log loss {their_loss:.4f} | {our_time / their_time:.1f} |"
    )


def folds(rows):
    X, y = curved_classes(rows, 30)
    spec, kept = (
        model_spec("tabular_network", holdout=0, steps=500),
        np.arange(rows) % 5 != np.arange(5)[:, None],
    )
    parts = [FoldRows(X[each], y[each, None] * 1.0, seed_offset=at) for at, each in enumerate(kept)]
    train = partial(fit_folds, "binary", model=spec, optimizer=OptimizerSpec(), penalty=PenaltySpec())
    with threadpool_limits(1):
        five, one = median_seconds([lambda: train(parts, threads=2), lambda: train(parts[:1])], 3)
    print(f"| Five networks, {rows:,} rows, two cores | {five:.2f} s | One, {one:.2f} s | {five / one:.1f} |")


def predictions(rows):
    X, y = curved_classes(rows, 30)
    for name in ("boosted_trees", "forest", "tabular_network", "feature_machine"):
        model = fit("binary", X, y[:, None] * 1.0, model_spec(name))
        calls = [
            lambda model=model: model.predict(X),
            lambda model=model: [model.predict(X[:1]) for _ in range(100)],
        ]
        with threadpool_limits(1):
            together, alone = median_seconds(calls, 3)
        print(f"| `{name}` | {together / rows * 1e6:.1f} µs | {alone / 100 * 1e6:.0f} µs |")


def main(*tables):
    print("| Work | Ours | Beside | Times as long |\n|---|---|---|---|")
    for table in tables:
        trees(*table.rsplit(":", 1))
    folds(700)
    folds(5000)
    print("\n| Predicting, one core | A row among many | A row alone |\n|---|---|---|")
    predictions(4000)
