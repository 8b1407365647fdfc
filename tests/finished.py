"""Finished models of tables in memory, for the tests of what finishing adds."""

import numpy as np
import pandas as pd
from outside import ROOT
from trials import overrides_from

from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.fitted_model import FittedModel
from thetalab.training import Workbench, finished, ingest, run_trials

COMPOSER = Composer(Project(ROOT, ROOT), table_digest="in memory")
BAGGED = "evaluation.folds=3 training.bagging=true"
COMMON_WORDS = (
    "the",
    "a",
    "to",
    "you",
    "we",
    "for",
    "and",
    "at",
    "on",
    "it",
    "is",
    "now",
    "see",
    "call",
    "me",
)


def model_and_dataset(table, words="", target=("y",)):
    problem = {"data": "file", "data.target": list(target), "evaluation.curve_points": 0}
    config = COMPOSER.compose(problem | overrides_from(words))
    bench = Workbench(ingest(config, COMPOSER.project, table))
    (trial,) = run_trials([config], bench)
    return FittedModel(finished(config, trial, bench).predictor), bench.dataset


def finished_model(table, words="", target=("y",)):
    return model_and_dataset(table, words, target)[0]


def normal_table(random, rows, columns):
    return pd.DataFrame(random.standard_normal((rows, columns)), columns=[f"x{at}" for at in range(columns)])


def messages(random, rows, common=COMMON_WORDS):
    """Spam holds `prize` or `winner`, and other messages `lunch` or `meeting`."""
    is_spam = random.random(rows) < 0.4
    telling = np.where(
        is_spam, random.choice(["prize", "winner"], rows), random.choice(["lunch", "meeting"], rows)
    )
    texts = [" ".join(random.permutation([*random.choice(common, 8), word])) for word in telling]
    return pd.DataFrame(
        {"message": texts, "hour": random.uniform(0, 24, rows), "y": np.where(is_spam, "spam", "ham")}
    )
