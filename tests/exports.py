"""Tables that are hard to export, and exported models run as their users would run them."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
from finished import COMPOSER
from trials import TARGETS, overrides_from, parts_table

from thetalab.fitted_model import FittedModel
from thetalab.training import Workbench, ingest, run_trials

# Few trees and steps translate as many do.
SMALL = {
    "boosted_trees": "model.rounds=12",
    "forest": "model.trees=4",
    "additive": "model.rounds=15 model.bins=16 model.pairs=2",
    "tabular_network": "model.steps=15 model.hidden=[8,6]",
    "network": "model.hidden=[6,4] model.average=2",
    "feature_machine": "model.rounds=1",
}


def trained(table, target, words="", **settings):
    problem = {"data": "file", "data.target": target, "evaluation.curve_points": 0}
    config = COMPOSER.compose(problem | overrides_from(words) | settings)
    (trial,) = run_trials([config], Workbench(ingest(config, COMPOSER.project, table)))
    return FittedModel(trial.predictor)


def parts_model(task, model, words="", **settings):
    return trained(parts(task), TARGETS[task], f"model={model} {SMALL.get(model, '')} {words}", **settings)


def parts(task, rows=240, seed=0):
    """With a truth, a moment, an outlier, and a category that is often rare or missing."""
    table, random = parts_table(task, rows, seed), np.random.default_rng(seed + 100)
    seconds = pd.to_timedelta(random.integers(0, 400 * 86_400, rows), "s")
    return table.assign(
        made=pd.to_datetime(table["made"]),
        checked=(pd.Timestamp("2023-11-05") + seconds).where(random.random(rows) < 0.9),
        painted=random.random(rows) < 0.4,
        maker=pd.Series([f"maker {at}" for at in random.geometric(0.15, rows)]).mask(
            random.random(rows) < 0.1
        ),
        heat=np.where(random.random(rows) < 0.03, 9999, random.normal(20, 2, rows).round(1)),
    )


def shops(seed, rows=5000):
    """Sales depend on a ratio, and on combinations of a shop, a day and a numbered item."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(12, 7, 9))
    shop, day, item = (random.integers(0, size, rows) for size in effects.shape)
    table = pd.DataFrame(random.lognormal(size=(rows, 2)), columns=["stock", "price"])
    sales = (
        np.log(table["stock"] / table["price"]).clip(-1, 1) + effects[shop, day, 0] + effects[shop, 0, item]
    )
    return table.assign(shop=[f"s{at}" for at in shop], day=[f"d{at}" for at in day], item=item * 3, y=sales)


def encoders_of(model):
    return {type(e) for each in model.predictor.members for e in each.preprocessor.encoding.encoders}


def fresh(table, seed=1):
    """The table with a tenth of each column missing, and a tenth unseen or far out."""
    random, table = np.random.default_rng(seed), table.copy()
    for name, cells in table.items():
        if cells.dtype.kind in "if":
            others = cells * random.choice([-1e12, -50, 0, 0.5, 1.01, 3, 1e4, 1e12], len(cells))
        elif cells.dtype.kind == "M":
            others = cells + pd.to_timedelta(random.integers(-30_000, 30_000, len(cells)), "D")
        else:
            cells, others = cells.astype(object), "never 'seen'"
        luck = random.random(len(cells))
        table[name] = cells.astype(getattr(others, "dtype", object)).mask(luck < 0.1, others).mask(luck > 0.9)
    return table


def feed_of(session, rows):
    return {
        each.name: (
            rows[[each.name]].to_numpy(float)
            if each.type == "tensor(double)"
            else np.array(["" if pd.isna(cell) else str(cell) for cell in rows[each.name]], object)[:, None]
        )
        for each in session.get_inputs()
    }


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options)


def by_onnx(path, rows):
    session = session_of(path)
    return pd.concat(map(pd.DataFrame, session.run(None, feed_of(session, rows))), axis=1)


def by_duckdb(query, rows, table="parts"):
    with duckdb.connect(config={"threads": 1}) as database:
        return database.register(table, rows).execute(query).df()


def by_sqlite(query, rows, table="parts"):
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql(table, connection, index=False)
        return pd.read_sql(query, connection)


def assert_predicts_alike(found, expected, tolerance):
    assert found.shape == expected.shape
    for at, (name, own) in enumerate(expected.items()):
        if own.dtype.kind == "f":
            np.testing.assert_allclose(
                found.iloc[:, at].astype(float), own, tolerance, tolerance, err_msg=name
            )
        else:
            assert found.iloc[:, at].tolist() == own.tolist(), name
