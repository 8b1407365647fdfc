"""Boosted trees beside LightGBM, five networks beside one, and the time to predict. Prints Markdown."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benchmarks.measure import median_seconds
from benchmarks.synthetic import curved_classes
from thetalab.models import OptimizerSpec, PenaltySpec, fit_path, model_spec


def fit(task, X, Y, spec, epochs=None):
    with threadpool_limits(1):
        return fit_path(task, X, Y, spec, OptimizerSpec(max_iter=epochs), [PenaltySpec()])[0].model


def trees(rows):
    """LightGBM runs to its best round. Ours get the fewest rounds, of those tried, that do as well."""
    import lightgbm

    X, y = curved_classes(rows * 3 // 2, 30)
    (X, X_val), (y, y_val) = np.split(X, [rows]), np.split(y, [rows])
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    tuned = lightgbm.train(
        settings,
        lightgbm.Dataset(X, y),
        2000,
        valid_sets=[lightgbm.Dataset(X_val, y_val)],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    their_loss = log_loss(y_val, tuned.predict(X_val))

    def ours(rounds):
        spec = model_spec("boosted_trees", rounds=rounds, learning_rate=0.1, holdout=0)
        return fit("binary", X, y[:, None] * 1.0, spec)

    for rounds in (100, 150, 200, 300, 450, 700, 1000, 1500):
        if (our_loss := log_loss(y_val, ours(rounds).predict(X_val))) <= their_loss:
            break
    our_time, their_time = median_seconds(
        [
            lambda: ours(rounds),
            lambda: lightgbm.train(settings, lightgbm.Dataset(X, y), tuned.best_iteration),
        ],
        3,
    )
    print(
        f"| Boosted trees, {rows:,} × 30, one core | {our_time:.2f} s, log loss {our_loss:.4f} "
        f"| LightGBM {their_time:.2f} s, log loss {their_loss:.4f} | {our_time / their_time:.1f} | 5 |"
    )


def folds(rows):
    X, y = curved_classes(rows, 50, classes=10)
    X, Y = X.astype(np.float32), np.eye(10)[y]
    spec = model_spec("network", hidden=(64, 64), early_stopping=False)
    kept = [np.arange(rows) % 5 != fold for fold in range(5)]
    jobs = [delayed(fit)("multiclass", X[each], Y[each], spec, epochs=20) for each in kept]
    with Parallel(2, batch_size=1) as workers:
        workers(jobs)  # `fit` starts its workers once, so their start is not timed.
        five, one = median_seconds([lambda: workers(jobs), lambda: Parallel(1)(jobs[:1])], 3)
    print(f"| Five networks, two cores | {five:.2f} s | One network {one:.2f} s | {five / one:.1f} | 2.5 |")


def predictions(rows):
    X, y = curved_classes(rows, 30)
    for name in ("boosted_trees", "tabular_network", "feature_machine"):
        model = fit("binary", X, y[:, None] * 1.0, model_spec(name))
        calls = [
            lambda model=model: model.predict(X),
            lambda model=model: [model.predict(X[:1]) for _ in range(100)],
        ]
        with threadpool_limits(1):
            together, alone = median_seconds(calls, 3)
        print(f"| `{name}` | {together / rows * 1e6:.1f} µs | {alone / 100 * 1e6:.0f} µs |")


def main(rows="20000"):
    print("| Work | Ours | Beside | Times as long | Target |\n|---|---|---|---|---|")
    trees(int(rows))
    folds(int(rows))
    print("\n| Predicting, one core | A row among many | A row alone |\n|---|---|---|")
    predictions(int(rows))
