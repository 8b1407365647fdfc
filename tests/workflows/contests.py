"""Simulated months: a champion of 2,000 rows meets a challenger that has seen 500 more.

To print the refusals for each split and case: python tests/workflows/contests.py SEEDS [MODELS]
"""

import sys

import numpy as np
import pandas as pd

from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.workflows.contest import Contestant, hold_contest
from thetalab.workflows.fit import plan_of
from thetalab.workflows.fit_options import FitOptions
from thetalab.workflows.search import run_search

OLD, NEW, FRESH = 2000, 500, 3000
SPLITS = {"random": {"split": "random"}, "group": {"group": "site"}, "time": {"time_column": "day"}}


def months(seed, split, classes):
    """The old rows, the new ones and fresh ones. Half of the new rows are of sites that the old ones have."""
    random, rows = np.random.default_rng(seed), OLD + NEW + FRESH
    site = np.r_[
        random.integers(100, size=OLD), random.integers(75, 125, NEW), random.integers(125, 400, FRESH)
    ]
    table = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    signal = 3 * table.a + 1.5 * table.b - 0.75 * table.c * (2 if classes else 1)
    if split == "group":
        table = table.assign(site=site, altitude=random.normal(size=400)[site])
        signal += random.normal(0, 0.5, 400)[site]
    if split == "time":
        table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) // 5, "D")
    y = random.logistic(size=rows) < signal if classes else signal + random.normal(size=rows)
    table["y"] = y.astype(int if classes else float)
    return table[:OLD], table[OLD : OLD + NEW], table[OLD + NEW :]


def contestant(table, split, models, seed=0, **flags):
    options = FitOptions(
        flags={"target": "y", **flags},
        table=table,
        models=models,
        set={"evaluation.curve_points": 0, "model.seed": seed},
        **SPLITS[split],
    )
    plan, _ = plan_of(options, Composer(Project.find()))
    found = run_search(plan, [], FitOptions(jobs=1), None)
    return Contestant(found.predictor, found.result), plan.dataset


def error(model, fresh):
    outputs = model.predictor.outputs(fresh)[:, 0]
    if fresh.y.dtype == float:
        return np.sqrt(np.mean((outputs - fresh.y) ** 2))
    return -np.log(np.where(fresh.y == 1, outputs, 1 - outputs)).mean()


def contests(
    seed, split, classes, models, cases=("equal", "lacks a column", "shuffled labels", "shifted labels")
):
    """For each case: the contest, and the challenger's error on fresh rows over the champion's."""
    old, new, fresh = months(seed, split, classes)
    champion, _ = contestant(old, split, models)
    spoiled = {
        "shuffled labels": np.random.default_rng(seed).permutation(new.y),
        "shifted labels": 1 - new.y if classes else new.y + 3,
    }
    found = {}
    for case in cases:
        table = pd.concat([old, new.assign(y=spoiled.get(case, new.y))])
        flags = {"drop": ["c"]} if case == "lacks a column" else {}
        challenger, dataset = contestant(table, split, models, seed=1, **flags)
        contest = hold_contest(champion, challenger, challenger.out_of_fold, dataset)
        found[case] = contest, error(challenger, fresh) / error(champion, fresh)
    return found


if __name__ == "__main__":
    for split in sys.argv[3:] or SPLITS:
        for classes in (False, True):
            models = tuple(sys.argv[2].split(",")) if sys.argv[2:] else ("auto",)
            runs = [contests(seed, split, classes, models) for seed in range(int(sys.argv[1]))]
            for case in runs[0]:
                refused = np.array([run[case][0].challenger_is_worse for run in runs])
                ratios = np.array([run[case][1] for run in runs])
                print(
                    f"{split:7}{'classes' if classes else 'numbers':8}{case:16} "
                    f"error × {np.median(ratios):.2f}, "
                    f"refused {refused.sum()} of {len(runs)}; of those with 15% more error, "
                    f"{refused[ratios >= 1.15].sum()} of {(ratios >= 1.15).sum()}",
                    flush=True,
                )
