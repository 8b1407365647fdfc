"""Trials in this process, without a store."""

import numpy as np
import pandas as pd
from outside import ROOT

from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.config.overrides import grid, parse_sweep
from thetalab.fitted_model import FittedModel
from thetalab.training import Workbench, ingest, run_trials

COMPOSER = Composer(Project(ROOT, ROOT))
TARGETS = {
    "regression": ["price"],
    "several targets": ["price", "cost"],
    "binary": ["sold"],
    "multiclass": ["grade"],
    "multilabel": ["large", "shiny"],
}


def overrides_from(words):
    return grid(parse_sweep(words.split()))[0]


def configure(words="", path=None, target=None, **sections):
    """`words` as on the command line, and `sections` such as split={"column": "day"} for other values."""
    table = {"data": "file", "data.path": str(path), "data.target": target} if path else {}
    values = {f"{name}.{key}": value for name, keys in sections.items() for key, value in keys.items()}
    return COMPOSER.compose(table | overrides_from(words) | values)


def run_trial(config):
    (trial,) = run_trials([config], Workbench(ingest(config, COMPOSER.project)))
    return trial


def model_of(config):
    return FittedModel(run_trial(config).predictor)


def parts_table(task, rows=240, seed=0):
    """Made-up parts, with whole numbers, gaps, a category and a date, and the targets of this task."""
    random = np.random.default_rng(seed)
    length, weight = random.integers(30, 70, rows), random.normal(5, 1, rows).round(2)
    metal = random.choice(["tin", "zinc", "iron"], rows)
    size = (length - 50) / 12 + (weight - 5) + (metal == "tin") + random.normal(0, 0.2, rows)
    table = pd.DataFrame(
        {
            "length": length,
            "weight": np.where(random.random(rows) < 0.05, np.nan, weight),
            "metal": metal,
            "made": (pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, rows), "D")).date,
        }
    )
    targets = {
        "price": (100 + 20 * size).round(2),
        "cost": (-3 * size).round(2),
        "sold": np.where(size > 0.6, "yes", "no"),
        "grade": np.array(["low", "mid", "top"])[np.digitize(size, [-0.4, 1])],
        "large": (size > 0).astype(int),
        "shiny": ((metal == "zinc") | (length > 62)).astype(int),
    }
    return table.assign(**{name: targets[name] for name in TARGETS[task]})


def saved(table, folder, name="table.csv"):
    table.to_csv(folder / name, index=False)
    return folder / name
