"""Scores by group, the search for weak groups, and gains."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from thetalab.evaluation.gains import gains
from thetalab.evaluation.grouping import grouping_of
from thetalab.evaluation.groups import scores_by
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.weak_groups import weak_groups
from thetalab.resampling import Splitter

pytestmark = pytest.mark.filterwarnings("error")


def classified(random, rows, shift=0.0, **structure):
    said = 1 / (1 + np.exp(-random.normal(shift, 2, (rows, 1))))
    Y = 1.0 * (random.random((rows, 1)) < said)
    return Predictions("binary", np.arange(rows), Y, said, 1.0 * (said >= 0.4), **structure)


def with_errors(errors, **structure):
    Y = np.zeros((len(errors), 1))
    return Predictions("regression", np.arange(len(Y)), Y, errors[:, None], errors[:, None], **structure)


def categories(values):
    return pd.Series(pd.Categorical(values))


@pytest.mark.parametrize("weighted", [False, True])
def test_each_groups_scores_are_scikit_learns(weighted):
    random = np.random.default_rng(0)
    weights = random.exponential(size=600) if weighted else None
    found, column = classified(random, 600, weights=weights), categories(random.choice(["a", "b", None], 600))
    groups = scores_by(column, found, "f1")
    assert {each.group.value for each in groups} == {"a", "b", None}
    for each in groups:
        own = (column == each.group.value if each.group.value else column.isna()).to_numpy()
        y, said, flags = found.Y[own, 0], found.outputs[own, 0], found.decisions[own, 0]
        by = {"sample_weight": weights[own] if weighted else None}
        (_, wrongly_flagged), (missed, _) = metrics.confusion_matrix(y, flags, normalize="true", **by)
        expected = {
            "f1": metrics.f1_score(y, flags, **by),
            "log_loss": metrics.log_loss(y, said, **by),
            "gini": 2 * metrics.roc_auc_score(y, said, **by) - 1,
            "flagged": np.average(flags, weights=by["sample_weight"]),
            "false_positive_rate": wrongly_flagged,
            "false_negative_rate": missed,
        }
        assert each.rows == own.sum()
        assert {name: each.scores[name] for name in expected} == pytest.approx(expected)
        if not weighted:
            binomial = proportion_confint(flags[y == 0].sum(), (y == 0).sum(), method="jeffreys")
            assert each.intervals["false_positive_rate"] == pytest.approx(binomial, abs=0.015)


def test_a_score_that_is_undefined_for_a_group_is_left_out_and_is_not_0():
    Y = np.array([[0.0], [0], [1]])
    found = Predictions("binary", np.arange(3), Y, 0.1 + Y / 2, Y)
    negatives, lone = scores_by(categories(["a", "a", "b"]), found, "f1")
    assert not {"f1", "recall", "precision", "roc_auc", "false_negative_rate"} & negatives.scores.keys()
    assert negatives.scores["false_positive_rate"] == 0 < negatives.intervals["false_positive_rate"][1]
    assert np.isfinite(list(lone.intervals.values())).all()


@pytest.mark.parametrize(("task", "score"), [("binary", "flagged"), ("regression", "mean_error")])
def test_ten_copies_of_a_row_in_one_group_are_no_more_evidence_than_one(task, score):
    random, copies = np.random.default_rng(1), np.repeat(np.arange(150), 10)
    found = classified(random, 150) if task == "binary" else with_errors(random.normal(size=150))

    def width(rows):
        (group,) = scores_by(categories(["all"] * len(rows.Y)), rows, "f1" if task == "binary" else "rmse")
        return np.ptp(group.intervals[score])

    assert width(replace(found.take(copies), groups=copies)) == pytest.approx(width(found), rel=0.1)
    assert width(found.take(copies)) < 0.4 * width(found)


@pytest.mark.parametrize(
    ("make", "bands"),
    [
        (lambda random: random.integers(18, 90, 2000), 5),
        (lambda random: random.lognormal(10, 2, 2000), 5),
        (lambda random: 1 + 1e-7 * random.normal(size=2000), 5),
        (lambda random: np.where(random.random(2000) < 0.9, 0, random.exponential(size=2000)), 2),
        (lambda random: np.minimum(random.normal(110, 10, 2000), 100), 2),
    ],
)
def test_a_band_holds_just_the_rows_that_its_ends_say(make, bands):
    values = make(np.random.default_rng(0)).astype(float)
    values[:7] = np.nan
    grouping = grouping_of(pd.Series(values))
    *groups, missing = grouping.groups
    assert (len(groups), missing.value) == (bands, None)
    for at, (low, high) in enumerate(each.ends for each in groups):
        inside = (values >= (-np.inf if low is None else low)) & (values < (np.inf if high is None else high))
        assert np.array_equal(inside, grouping.codes == at)
        assert bands != 5 or 0.15 < inside.mean() < 0.25
        assert high is None or float(groups[at].label.split()[-1].replace(",", "")) == high


def test_a_few_numbers_are_a_group_each_and_dates_are_cut_at_days():
    assert [each.value for each in grouping_of(pd.Series([1.0, 0, 1, 2.5])).groups] == [0, 1, 2.5]
    moments = pd.Series(pd.date_range("2024-01-01", periods=2400, freq="h"))
    grouping = grouping_of(moments)
    assert grouping.groups[1].label == "2024-01-21 to before 2024-02-10"
    assert np.array_equal(grouping.codes == 1, moments.between("2024-01-21", "2024-02-10", "left"))


def null_table(kind, random, rows=1000):
    """Predictions whose errors have nothing to do with the columns, of which some go by customer or time."""
    customer = np.arange(rows) // 10
    frame = pd.DataFrame(
        {
            "region": pd.Categorical(random.integers(0, 20, rows)),
            "plan": pd.Categorical(random.integers(0, 6, rows)[customer]),
            "mostly": 1.0 * (random.random(rows) < 0.95),
            "age": random.normal(size=rows)[customer],
            "spend": random.lognormal(size=rows),
        }
    )
    noise = random.normal(size=rows)
    if kind == "groups":
        return frame, with_errors(noise + 2 * random.normal(size=rows)[customer], groups=customer)
    if kind == "time":
        drift = np.convolve(random.normal(size=rows + 14), np.ones(15) / 2, "valid")
        units = Splitter(np.zeros(rows, int), times=np.arange(rows, dtype=float)).units
        return frame, with_errors(noise + drift, groups=units)
    if kind == "weights":
        return frame, classified(random, rows, weights=random.lognormal(0, 1.2, rows))
    if kind == "heavy tails":
        return frame, with_errors(noise * random.lognormal(0, 1.3, rows))
    return frame, classified(random, rows, -6 if kind == "rare class" else 0)


NULLS = ["two classes", "rare class", "heavy tails", "weights", "groups", "time"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", NULLS)
def test_a_table_without_a_weak_group_seldom_has_one_named(kind):
    random = np.random.default_rng(0)
    assert sum(bool(weak_groups(*null_table(kind, random))[0]) for _ in range(60)) <= 4


def with_weak_group(random, rows, share, factor):
    frame, _ = null_table("two classes", random, rows)
    frame["kind"] = pd.Categorical(np.where(random.random(rows) < share, "odd", "usual"))
    return frame, with_errors(random.normal(size=rows) * np.where(frame["kind"] == "odd", factor, 1))


def test_a_tenth_of_the_rows_with_errors_twice_as_large_is_named_first():
    random = np.random.default_rng(0)
    for _ in range(20):
        frame, found = with_weak_group(random, 1000, 0.1, 2)
        (worst, *_), looked_at = weak_groups(frame, found)
        assert (worst.column, worst.group.value, looked_at) == ("kind", "odd", 40)
        errors = pd.Series(np.abs(found.outputs[:, 0])).groupby(frame["kind"], observed=True).mean()
        assert [worst.loss, worst.others_loss] == pytest.approx(errors[["odd", "usual"]].tolist())


def test_gains_count_the_positives_among_the_likeliest_rows():
    found = classified(np.random.default_rng(0), 1586)
    ranked = found.Y[np.argsort(-found.outputs[:, 0]), 0]
    for step in gains(found):
        assert step.rows == round(step.share * 1586)
        assert (step.found, step.positives) == (ranked[: step.rows].sum(), ranked.sum())
        assert (found.outputs >= step.lowest_probability).sum() == step.rows
    # With equal probabilities, the order of the rows must earn nothing.
    tied = replace(found, Y=np.sort(found.Y, axis=0)[::-1], outputs=np.full((1586, 1), 0.5))
    assert [step.lift for step in gains(tied)] == pytest.approx([1] * 12)
