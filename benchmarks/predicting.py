"""One row's prediction against a scikit-learn pipeline's, and the time for reasons. Prints a table."""

import logging
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import thetalab
from benchmarks.one_model import one_model


def table_of(rows, columns):
    """Its classes depend on products and steps, so that `fit` needs more than a linear model."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    y = (
        X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + (X[:, 3] > 0.5) + X[:, 4:10].mean(axis=1)
        > random.normal(0.3, 0.4, rows)
    ).astype(int)
    return pd.DataFrame(X, columns=[f"x{at}" for at in range(columns)]).assign(y=y)


def reloaded(model):
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.npz"))
        return thetalab.load(Path(folder, "model.npz"))


def cpu_seconds(call, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def one_row(work, model, table):
    """The pipeline fills gaps, scales and is logistic. The two take turns."""
    X = table.drop(columns="y")
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()).fit(X, table.y)
    row, model = X[:1].copy(), reloaded(model)
    calls = (lambda: model.predict(row)), (lambda: pipeline.predict_proba(row))
    ours, theirs = map(
        statistics.median, np.transpose([[cpu_seconds(call, 10) for call in calls] for _ in range(41)])
    )
    print(f"| {work} | {ours * 1e3:.2f} ms | {theirs * 1e3:.2f} ms | {theirs / ours:.1f}× |", flush=True)


def main(rows="3000"):
    logging.getLogger("thetalab").setLevel(logging.ERROR)
    print("| Work | thetalab | scikit-learn's pipeline | Speed |\n|---|---|---|---|")
    table = table_of(int(rows), 30)
    one_row("One row of 30 columns, linear model", one_model(table), table)
    blend = thetalab.fit(table, "y", track=False)
    one_row(f"The same, a default fit's {len(blend.predictor.members)} members", blend, table)
    table = table_of(int(rows), 20)
    blend = thetalab.fit(table, "y", track=False)
    seconds = cpu_seconds(lambda: blend.explain(table[:1000]))
    print(f"| Reasons for 1,000 rows of 20 columns, a default fit | {seconds:.1f} s | | |")
