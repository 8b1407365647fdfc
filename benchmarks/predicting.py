"""The time that default blends take to predict, on one core. Prints Markdown tables.

`predicting:public` sets them beside LightGBM in bulk, and their ONNX beside a scikit-learn pipeline for one
row, on public tables; `predicting:public,churn` takes that table alone. `predicting:simulated` times one row
in Python, and the reasons for a thousand.
"""

import json
import logging
import math
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import thetalab
from benchmarks.one_model import one_model
from benchmarks.ranges import PUBLIC_TABLES

TABLES = ("churn", "credit_scoring", "satellite", "diamonds", "hotel_rates", "hotel_rates_by_date")
TREES, BULK_ROWS = 500, 20_000


def reloaded(model):
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.npz"))
        return thetalab.load(Path(folder, "model.npz"))


def cpu_seconds(call, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def in_turns(calls, rounds, repeats=1):
    """Each call's median CPU time on one thread."""
    with threadpool_limits(1):
        timings = [[cpu_seconds(call, repeats) for call in calls] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*timings, strict=True)]


def with_dates(table):
    """The hotel's dates were published as years with a fraction. The peers get those as they are."""
    days = ((table.arrival_date_num - 1970) * 365.2425).round()
    dates = pd.to_datetime(days, unit="D").dt.strftime("%Y-%m-%d")
    return table.drop(columns="arrival_date_num").assign(arrival_date=dates)


def in_bulk(model, raw, X, y, task):
    """Seconds a row, for the blend and for LightGBM, which is handed its categories ready-made."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    coded = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    # With many classes, each round grows a tree for each.
    rounds = math.ceil(TREES / y.nunique()) if task == "multiclass" else TREES
    kind = LGBMRegressor if task == "regression" else LGBMClassifier
    booster = kind(n_estimators=rounds, n_jobs=1, verbose=-1).fit(coded, y).booster_
    drawn = np.random.default_rng(0).integers(len(X), size=BULK_ROWS)
    raw, coded = (each.iloc[drawn].reset_index(drop=True) for each in (raw, coded))
    calls = (lambda: model.predict(raw)), (lambda: booster.predict(coded, num_threads=1))
    return [seconds / BULK_ROWS for seconds in in_turns(calls, 3)]


def through_onnx(model, raw, X, y, task):
    """Seconds for one row, in onnxruntime and in a pipeline that imputes, scales, encodes and boosts."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with TemporaryDirectory() as folder:
        model.export(path := Path(folder, "model.onnx"))
        session = onnxruntime.InferenceSession(path.read_bytes(), options)
    row = X.dropna()[:1].copy()
    cells = raw.loc[row.index]
    inputs = {
        each.name: cells[[each.name]].to_numpy(object if each.type == "tensor(string)" else float)
        for each in session.get_inputs()
    }
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (one_hot, make_column_selector(dtype_exclude="number")),
    )
    kind = HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    with threadpool_limits(1):
        pipeline = make_pipeline(columns, kind(random_state=0)).fit(X, y)
    predict = pipeline.predict if task == "regression" else pipeline.predict_proba
    return in_turns([lambda: session.run(None, inputs), lambda: predict(row)], 21, 5)


def public(*names):
    index = json.loads((PUBLIC_TABLES / "index.json").read_text())
    print("| Table | Members | A row in bulk | LightGBM | Ratio | One row in ONNX | scikit-learn | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for name in names or TABLES:
        source = name.removesuffix("_by_date")
        table, target = pd.read_csv(PUBLIC_TABLES / f"{source}.csv.gz"), index[source]["target"]
        raw = table if name == source else with_dates(table)
        model = reloaded(thetalab.fit(raw, target, track=False))
        X, y = table.drop(columns=target), table[target]
        problem = model, raw.drop(columns=target), X, y, index[source]["task"]
        ours, lightgbm = in_bulk(*problem)
        bulk = f"{ours * 1e6:.0f} µs | {lightgbm * 1e6:.0f} µs | {ours / lightgbm:.1f}"
        if any(member.preprocessor.text_encoders for member in model.predictor.members):
            alone = "Text is not exported | |"
        else:
            onnx, pipeline = through_onnx(*problem)
            alone = f"{onnx * 1e3:.2f} ms | {pipeline * 1e3:.2f} ms | {onnx / pipeline:.2f}"
        print(f"| {name} | {len(model.predictor.members)} | {bulk} | {alone} |", flush=True)


def table_of(rows, columns):
    """Its classes depend on products and steps, so that `fit` needs more than a linear model."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    y = (
        X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + (X[:, 3] > 0.5) + X[:, 4:10].mean(axis=1)
        > random.normal(0.3, 0.4, rows)
    ).astype(int)
    return pd.DataFrame(X, columns=[f"x{at}" for at in range(columns)]).assign(y=y)


def one_row(work, model, table):
    """The pipeline fills missing values, scales and is logistic."""
    X = table.drop(columns="y")
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()).fit(X, table.y)
    row, model = X[:1].copy(), reloaded(model)
    ours, theirs = in_turns([lambda: model.predict(row), lambda: pipeline.predict_proba(row)], 41, 10)
    print(f"| {work} | {ours * 1e3:.2f} ms | {theirs * 1e3:.2f} ms | {theirs / ours:.1f}× |", flush=True)


def simulated(rows="3000"):
    print("| Work | thetalab | scikit-learn's pipeline | Speed |\n|---|---|---|---|")
    table = table_of(int(rows), 30)
    one_row("One row of 30 columns, linear model", one_model(table), table)
    blend = thetalab.fit(table, "y", track=False)
    one_row(f"The same, a default fit's {len(blend.predictor.members)} members", blend, table)
    table = table_of(int(rows), 20)
    blend = thetalab.fit(table, "y", track=False)
    seconds = cpu_seconds(lambda: blend.explain(table[:1000]))
    print(f"| Reasons for 1,000 rows of 20 columns, a default fit | {seconds:.1f} s | | |")


def main(part=None, *arguments):
    logging.getLogger("thetalab").setLevel(logging.ERROR)
    for name in [part] if part else ("simulated", "public"):
        {"simulated": simulated, "public": public}[name](*arguments)
        print()
