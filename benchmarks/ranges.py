"""Coverage and width of 90% ranges, in simulation and on public tables. Prints Markdown tables.

`ranges:simulated`, `ranges:series` and `ranges:public` run one of the three. `ranges:fit` takes the public
tables with a whole `fit`.
"""

import json
import logging
import os
from pathlib import Path

import numpy as np
import pandas as pd

import thetalab
from benchmarks.one_model import ROOT, one_model

LEVEL = 0.9
PUBLIC_TABLES = Path(os.environ.get("THETALAB_TEST_DATA", ROOT.parent / "shared/data")) / "arena"
NOISES = {
    "the same everywhere": lambda table: np.ones(len(table)),
    "five times larger in one category": lambda table: np.where(table.kind == "c", 2.5, 0.5),
    "five times larger past a step": lambda table: np.where(table.x3 > 0, 2.5, 0.5),
    "growing along a column": lambda table: 0.3 + 0.6 * (table.x3 + 2),
    "growing towards both ends": lambda table: 0.3 + table.x3.abs(),
    "growing with the prediction": lambda table: np.exp(0.2 * signal(table)),
}

MODELS = {
    "Linear": {},
    "Piecewise-linear": {"features": "piecewise", "features.knots": 8},
    "Log target": {"training.log_target": True},
}
SERIES = [
    ("Random walk", "Linear", np.cumsum),
    ("Random walk", "Piecewise-linear", np.cumsum),
    ("Random walk with drift", "Piecewise-linear", lambda steps: (0.2 + steps).cumsum()),
    ("Trend with noise", "Linear", lambda steps: np.arange(500) / 20 + steps),
    ("Trend with noise", "Piecewise-linear", lambda steps: np.arange(500) / 20 + steps),
    ("Growth of 0.3% a day", "Log target", lambda steps: 100 * np.expm1(0.003 * np.arange(500) + steps / 20)),
]


def signal(table):
    return 2 * table.x0 - table.x1 + (table.kind == "a")


def draw(random, rows, noise):
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 8)), columns=[f"x{at}" for at in range(8)])
    table["kind"] = random.choice(list("abc"), rows)
    return table.assign(y=signal(table) + noise(table) * random.standard_normal(rows))


def covered(model, table, target="y"):
    ranges = model.predict(table, interval=LEVEL)
    return table[target].between(ranges.low, ranges.high).to_numpy(), ranges


def simulated(repeats=20):
    print("| Noise | Rows | All rows | Calmest third | Noisiest third |\n|---|---|---|---|---|")
    for name, noise in NOISES.items():
        for rows in (1000, 5000):
            shares = []
            for seed in range(repeats):
                random = np.random.default_rng(seed)
                model, fresh = one_model(draw(random, rows, noise)), draw(random, 6000, noise)
                inside = covered(model, fresh)[0][np.argsort(np.asarray(noise(fresh)), kind="stable")]
                shares.append([inside.mean(), inside[:2000].mean(), inside[-2000:].mean()])
            cells = (f"{each.mean():.1%} ± {each.std():.1%}" for each in np.transpose(shares))
            print(f"| {name} | {rows:,} | {' | '.join(cells)} |", flush=True)


def series(repeats=40):
    """Each has 320 days to learn from, and its five folds check 53 days ahead."""
    print(
        "| Series | Model | Days 1 to 20 | Days 1 to 80 | Days 81 to 180 | Series with 75% of days 1 to 80 |"
    )
    print("|---|---|---|---|---|---|")
    in_time = {
        "split": "time",
        "split.column": "day",
        "split.test": 0,
        "split.val": 0.02,
        "evaluation.folds": 5,
    }
    for name, model, level in SERIES:
        shares = []
        for seed in range(repeats):
            random = np.random.default_rng(seed)
            table = pd.DataFrame(
                {"day": pd.date_range("2022-01-01", periods=500), "x": random.normal(size=500)}
            )
            table["y"] = 100 + table.x + level(random.standard_normal(500))
            inside = covered(one_model(table[:320], "y", in_time | MODELS[model]), table[320:])[0]
            shares.append(
                [inside[:20].mean(), inside[:80].mean(), inside[80:].mean(), inside[:80].mean() >= 0.75]
            )
        print(
            f"| {name} | {model} | {' | '.join(f'{each:.0%}' for each in np.mean(shares, axis=0))} |",
            flush=True,
        )


def public(train=lambda table, target: one_model(table, target, {"model": "boosted_trees"})):
    """The constant width is the one that covers the same share of the held-out rows, known with hindsight."""
    print(
        "| Table | Coverage | Of the widest third | Mean width | Constant: of that third | Constant: width |"
    )
    print("|---|---|---|---|---|---|")
    for name, facts in json.loads((PUBLIC_TABLES / "index.json").read_text()).items():
        if facts["task"] != "regression":
            continue
        table = pd.read_csv(PUBLIC_TABLES / f"{name}.csv.gz").sample(frac=1, random_state=0)
        target = facts["target"]
        cut = len(table) * 3 // 4
        inside, ranges = covered(train(table[:cut], target), table[cut:], target)
        errors, widths = (table[cut:][target] - ranges.prediction).abs(), ranges.high - ranges.low
        margin, widest = errors.quantile(inside.mean()), (widths >= widths.quantile(2 / 3)).to_numpy()
        ours = f"{inside.mean():.1%} | {inside[widest].mean():.1%} | {widths.mean():.4g}"
        print(f"| {name} | {ours} | {(errors[widest] <= margin).mean():.1%} | {2 * margin:.4g} |", flush=True)


def fit():
    public(lambda table, target: thetalab.fit(table, target, track=False))


def main(*names):
    logging.getLogger("thetalab").setLevel(logging.ERROR)
    for name in names or ("simulated", "series", "public"):
        {"simulated": simulated, "series": series, "public": public, "fit": fit}[name]()
