"""The simulations behind simulations.md. The tests run them small; `measure.py` runs them large."""

from itertools import product

import numpy as np
from evaluation.problems import predicted, runs_of
from scipy.special import expit, logit, ndtr

from thetalab.evaluation.comparison import compare
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.options import ThresholdRule
from thetalab.postprocess import cross_fitted_decisions, threshold_curve, tune


def coverage(metric, problem, rows, repeats, *, copies=1, grouped=False):
    """The share of intervals that hold the true score, and their mean width. A group is a row's copies."""
    rng = np.random.default_rng(11)
    truth = predicted(problem.task, *problem.predictions(rng, 100_000)).score(metric)
    groups = np.arange(rows).repeat(copies)
    samples = ([part[groups] for part in problem.predictions(rng, rows)] for _ in range(repeats))
    ends = [
        interval(metric, predicted(problem.task, *sample, groups=groups if grouped else None))
        for sample in samples
    ]
    low, high = np.array([pair for pair in ends if np.isfinite(pair).all()]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


def sweep(rng, task, rows, noise_levels):
    """Runs that share half of their noise, as a sweep's do. Equal noise levels are equally good runs."""
    Y = (rng.random((rows, 1)) < 0.37).astype(float)
    shared = rng.normal(size=Y.shape)
    signals = [Y + level * (shared + rng.normal(size=Y.shape)) / np.sqrt(2) for level in noise_levels]
    outputs = signals if task == "regression" else [expit(3 * (signal - 0.5)) for signal in signals]
    return Y, outputs, [decide(task, output, None) for output in outputs]


def false_alarms_and_power(metric, task, rows, repeats, *, worse_by):
    """How often any of 50 equal runs is called worse, and how often one with more noise is."""
    rng = np.random.default_rng(12)
    noise_levels = [1 / 3] * 50 + [worse_by / 3]
    tied = np.array(
        [compare(metric, runs_of(task, *sweep(rng, task, rows, noise_levels))).tied for _ in range(repeats)]
    )
    return 1 - tied[:, :50].all(axis=1).mean(), 1 - tied[:, 50].mean()


def tuned(Y, outputs):
    return tune("binary", Y, outputs, ThresholdRule())[0]


def peak(Y, outputs):
    curve = threshold_curve(Y, outputs)
    return curve.thresholds[curve.f1.argmax()]


def half_of_best_f1(Y, outputs):
    return threshold_curve(Y, outputs).f1.max() / 2


# From calibrated log-odds and the positive share, to a model's log-odds: (slope, offset).
DISTORTIONS = {
    "calibrated": lambda share: (1, 0),
    "class-weighted": lambda share: (1, -logit(share)),
    "overconfident": lambda share: (3, 0),
    "heavily penalised": lambda share: (0.02, logit(share)),
}


SAMPLES = {
    "40": (40, (0.1, 0.4)),
    "114": (114, (0.1, 0.4)),
    "1,000, with 4 or 10 positive": (1000, (0.004, 0.01)),
}


def true_f1(cut, share, separation):
    """Of calling a row positive from `cut` up, when the signal is N(0, 1), or N(separation, 1) if it is."""
    hits = share * ndtr(separation - cut)
    return 2 * hits / (hits + (1 - share) * ndtr(-cut) + share)


def regret(choose, distortion, sample, repeats):
    """The F1 on unseen rows that a way of choosing thresholds loses against the ideal threshold."""
    rng = np.random.default_rng(13)
    rows, shares = SAMPLES[sample]
    losses = []
    for share, separation in product(shares, (1, 2, 3.5)):
        slope, offset = DISTORTIONS[distortion](share)
        slope, offset = slope * separation, slope * (logit(share) - separation**2 / 2) + offset
        ideal = true_f1(np.linspace(-3, 6, 500), share, separation).max()
        Y = (np.arange(rows)[:, None] < round(rows * share)).astype(float)
        for _ in range(repeats):
            outputs = expit(slope * (rng.normal(size=Y.shape) + separation * Y) + offset)
            losses.append(ideal - true_f1((logit(choose(Y, outputs)) - offset) / slope, share, separation))
    return np.mean(losses)


def flattery(rows, repeats, share=0.3, separation=1.5):
    """How far the reported F1 is above the F1 on unseen rows: at the peak, as tuned, and cross-fitted."""
    rng = np.random.default_rng(14)
    excesses = []
    for _ in range(repeats):
        Y = (rng.random((rows, 1)) < share).astype(float)
        outputs = expit(rng.normal(size=Y.shape) + separation * Y)
        at_peak, as_tuned = peak(Y, outputs), tuned(Y, outputs)
        ways = [
            (outputs >= at_peak, at_peak),
            (outputs >= as_tuned, as_tuned),
            (cross_fitted_decisions("binary", Y, outputs, ThresholdRule()), as_tuned),
        ]
        excesses.append(
            [
                predicted("binary", Y, outputs, decisions).score("f1")
                - true_f1(logit(threshold), share, separation)
                for decisions, threshold in ways
            ]
        )
    return np.mean(excesses, axis=0)
