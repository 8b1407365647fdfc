"""Problems whose condition is known by construction: is the verdict right, and does the advice help?"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from trials import COMPOSER, configure, run_trial, saved

from thetalab.selection.advice import remedies
from thetalab.selection.review import review, review_all

DESCENT = "optimizer=gradient_descent optimizer.max_iter=60 optimizer.learning_rate="
# The condition, the table's rows, columns and bend, the run to judge, and a sound run to judge it by.
PROBLEMS = [
    ("high_bias", (500, 2, True), "", "features=polynomial"),
    ("high_bias", (500, 4, False), "regularization.strength=1e5", ""),
    ("high_bias", (500, 2, True), "model={kernel} model.sigma=100", "model={kernel}"),
    ("high_variance", (200, 90, False), "regularization.strength=1e-3", "features.keep=[x0,x1]"),
    (
        "high_variance",
        (200, 4, False),
        "features=polynomial features.degree=5 regularization.strength=1e-3",
        "",
    ),
    ("high_variance", (300, 4, False), "model={kernel} model.sigma=0.15 regularization.strength=0.01", ""),
    ("not_converged", (300, 4, False), DESCENT + "0.001", ""),
    ("fine", (500, 4, False), "", "regularization.strength=0.1"),
    ("fine", (500, 2, True), "features=polynomial", "model={kernel}"),
]


def problem(rows, columns, bent, classes, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    signal = X[:, 0] ** 2 - X[:, 1] ** 2 + 0.5 * X[:, 0] if bent else 2 * X[:, 0] - X[:, 1]
    y = signal + random.normal(0, 0.6, rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=(y > 0.3).astype(int) if classes else y)


def judged(folder, seeds):
    """For each problem: whether the verdict was right, and whether its first advice helped, if it had any."""
    for seed in seeds:
        for classes in (False, True):
            kernel, merit = ("svm_gaussian", 1) if classes else ("kernel_ridge", -1)
            for number, (condition, shape, *runs) in enumerate(PROBLEMS):
                path = saved(problem(*shape, classes, seed), folder, f"{seed}-{classes}-{number}.csv")
                result, sound = (
                    run_trial(configure(w.format(kernel=kernel), path, "y")).outcome for w in runs
                )
                diagnosis = review_all([result, sound])[0]
                advised = [
                    run_trial(config).outcome for _, config in remedies(result, diagnosis, COMPOSER)[:1]
                ]
                yield diagnosis.verdict == condition, [merit * (a.score - result.score) > 0 for a in advised]


def shares(folder, seeds):
    right, helped = zip(*judged(folder, seeds), strict=True)
    return np.mean(right), np.concatenate(helped).mean()


@pytest.mark.slow
def test_verdicts_are_right_and_advice_helps(tmp_path):
    right, helped = shares(tmp_path, range(3))
    assert right >= 0.9
    assert helped >= 0.8


def test_the_advice_for_divergence_converges():
    failure = run_trial(configure(f"data=diabetes {DESCENT}5")).outcome
    diagnosis = review(failure)
    assert diagnosis.verdict == "diverged"
    for _, config in remedies(failure, diagnosis, COMPOSER):
        assert run_trial(config).outcome.val.scores["r2"] > 0.3


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(*shares(Path(folder), range(200, 220)))
