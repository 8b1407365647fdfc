"""A full report for each kind of task, from made-up models."""

from dataclasses import replace

import numpy as np
from evaluation import problems

from thetalab.evaluation import metrics, thresholds
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.diagnosis import Figures, LearningCurve, diagnose
from thetalab.evaluation.intervals import interval
from thetalab.evaluation.options import ThresholdRule, default_metric
from thetalab.report import content


def common(problem, classes, rows):
    rng, task, metric = np.random.default_rng(0), problem.task, default_metric(problem.task)
    train = problem.answers(rng, 3 * rows)
    Y, outputs = problem.draw(rng, rows)
    chosen = thresholds.tune(task, Y, outputs, ThresholdRule())
    val = Y, outputs, decide(task, outputs, chosen)
    on_train, on_val = metrics.scores(task, *train), metrics.scores(task, *val)
    ends, baseline = interval(metric, task, *val), metrics.baseline(metric, task, train[0], Y)
    fading = np.geomspace(0.2, 0.005, 6) * (-1 if task == "regression" else 1)
    trains, vals = on_train[metric] + fading / 3, on_val[metric] - fading
    curve = LearningCurve(np.geomspace(20, 3 * rows, 6).round().astype(int), trains, vals)
    costs = 0.2 + 0.5 * 0.9 ** np.arange(80)
    figures = Figures(
        metric,
        "converged",
        costs,
        False,
        on_train[metric],
        on_val[metric],
        ends,
        baseline,
        3 * rows,
        rows,
        curve,
    )
    trials = [
        [name, "1", f"{score:.3f}", "0.02 s"]
        for name, score in zip(["network", "linear", "svm"], vals[::-1], strict=False)
    ]
    report = content.Report(
        title=f"A {task} model of customers.csv",
        subtitle=f"{5 * rows:,} rows, 14 columns",
        metric=metric,
        classes=classes,
        verdict=diagnose(figures),
        advice=[("Try a network.", "thetalab run model=network"), ("Or collect more rows.", "")],
        scores=content.Scores(
            [content.Headline("validation", on_val[metric], ends, baseline, rows)], on_train, on_val
        ),
        procedure=["The test rows have not been scored."],
        leaderboard=content.Leaderboard(
            content.Table(["model", "λ", "validation", "fit time"], trials),
            [["best", "tied"], ["tied", "recommended"], []],
            [("optimizer.learning_rate=10", "diverged")],
        ),
        cost_history=costs,
        learning_curve=curve,
        validation_curves=[
            content.ValidationCurve("regularization.strength", [10, 3, 1, 0.1, 0.01, 0], trains[::-1], vals),
            content.ValidationCurve(
                "model",
                ["logistic", "svm_gaussian", "svm_linear", "network", "softmax"],
                trains[1:],
                vals[1:],
            ),
        ],
        importances={"Age": 0.04, "Monthly charges": 0.21, "Contract": 0.12, "Region": -0.0001},
        importance_label="The score that is lost when the column is shuffled",
        mistakes=content.Table(
            ["row", "actual", "predicted", "Contract", "Age"], [["17", "1", "0", "monthly", "41"]] * 3
        ),
        data_notes=["'Customer' was left out: it is an identifier."],
        commands=["thetalab run --data customers.csv --target Churn"],
        settings={"model": "linear", "regularization.strength": "1", "split.seed": "0", "scaling": "zscore"},
    )
    if task == "regression":
        return replace(report, residuals=[content.Residuals("price", Y[:, 0], outputs[:, 0])])
    labels = [] if chosen is None else enumerate(classes[-len(chosen) :])
    return replace(
        report,
        scores=replace(report.scores, per_class=metrics.per_class(task, Y, val[2])),
        confusion=metrics.confusion(task, Y, val[2]),
        thresholds=[
            content.Thresholds(name, thresholds.threshold_curve(Y[:, j], outputs[:, j]), chosen[j])
            for j, name in labels
        ],
    )


def binary(classes=("stayed", "left"), feature="Age"):
    axis = np.linspace(-3, 3, 150)
    points = np.random.default_rng(0).normal(size=(120, 2))
    grid = content.Grid(feature, "Tenure", axis, axis, (np.hypot(*np.meshgrid(axis, axis)) < 1.2).astype(int))
    return replace(
        common(problems.labelled(2.5), classes, 114),
        warnings=["12 validation rows repeat training rows."],
        decision_boundary=content.DecisionBoundary(grid, points, (np.hypot(*points.T) < 1.2).astype(int)),
    )


def multiclass(classes=10):
    return common(
        problems.multiclass(3, classes), [f"kind {index}" for index in range(classes)], 40 * classes
    )


def multilabel(labels=3):
    return common(problems.labelled(2, labels=labels), [f"mood {index}" for index in range(labels)], 150)


def regression():
    rng = np.random.default_rng(0)
    x, axis = rng.uniform(0, 2, 90), np.linspace(-1, 5, 40)
    y = 1 + 2 * x + rng.normal(size=90) / 2
    intercepts, slopes = np.meshgrid(axis, axis)
    costs = np.square(intercepts[..., None] + slopes[..., None] * x - y).mean(axis=-1) / 2
    path = [1, 2] - np.outer(0.8 ** np.arange(60), [1.5, 1.5]) + np.outer(0.95 ** np.arange(60), [0.5, -0.5])
    return replace(
        common(problems.regression(), (), 300),
        fitted_curve=content.FittedCurve("area", "price", x, y, np.array([0, 2]), np.array([1, 5])),
        cost_surface=content.CostSurface(content.Grid("intercept", "slope", axis, axis, costs), path),
    )
