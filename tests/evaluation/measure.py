"""Prints the tables of simulations.md: `PYTHONPATH=tests uv run python -m evaluation.measure`."""

import sys

import numpy as np
from evaluation import conditions, simulations
from evaluation.problems import labelled, multiclass, regression

COVERED = [
    ("binary, weak model", labelled(1.5), ["f1", "precision", "recall", "roc_auc", "average_precision"]),
    ("binary, good model", labelled(3), ["f1", "accuracy", "log_loss"]),
    ("binary, almost no errors", labelled(4.2), ["f1"]),
    ("binary, 10% positive", labelled(2.5, share=0.1), ["f1"]),
    ("3 classes", multiclass(2, 3), ["f1"]),
    ("10 classes", multiclass(2, 10), ["f1"]),
    ("5 labels", labelled(2, labels=5), ["f1"]),
    ("normal errors", regression(), ["rmse", "mae", "r2"]),
    ("heavy tails (t, 5 d.f.)", regression(5), ["rmse"]),
    ("very heavy tails (t, 3 d.f.)", regression(3), ["rmse"]),
]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def intervals():
    for name, problem, metrics in COVERED:
        for metric in metrics:
            found = [simulations.coverage(metric, problem, rows, 1000) for rows in (30, 114)]
            row(name, f"`{metric}`", *(f"{covered:.1%} ({width:.2f})" for covered, width in found))
    for grouped in (False, True):
        covered, _ = simulations.coverage("f1", labelled(2), 30, 1000, copies=10, grouped=grouped)
        row("30 groups of 10 equal rows", f"grouped={grouped}", f"{covered:.1%}")


def thresholds():
    ways = [lambda Y, outputs: 0.5, simulations.half_of_best_f1, simulations.peak, simulations.tuned]
    for distortion in simulations.DISTORTIONS:
        for sample in simulations.SAMPLES:
            regrets = [simulations.regret(way, distortion, sample, 300) for way in ways]
            row(distortion, sample, *(f"{regret:.3f}" for regret in regrets))
    for rows in (30, 114):
        row(rows, *(f"{excess:+.3f}" for excess in simulations.flattery(rows, 3000)))


def ties():
    for metric, task, worse_by in [("f1", "binary", 2), ("rmse", "regression", 1.5)]:
        for rows in (30, 114, 1000):
            rates = simulations.false_alarms_and_power(metric, task, rows, 500, worse_by=worse_by)
            row(f"`{metric}`", rows, *(f"{rate:.1%}" for rate in rates))


def verdicts():
    for name, case in conditions.CASES.items():
        found = [conditions.judged(name, task, seed) for task in conditions.TASKS for seed in range(300, 320)]
        alone, in_sweep, helps = zip(*found, strict=True)
        right = [f"{each.count(case.truth) / len(each):.0%}" for each in (alone, in_sweep)]
        row(name, f"`{case.truth}`", *right, "" if None in helps else f"{np.mean(helps):.0%}")


if __name__ == "__main__":
    for table in (intervals, thresholds, ties, verdicts):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{table.__name__}")
            table()
