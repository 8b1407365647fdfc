"""What the page says, held against the model's own predictions."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation.problems import predicted
from report.reading import Page, evidence_of, report_of, trial_and_report
from sklearn.metrics import f1_score
from trials import configure, parts_table, saved

from thetalab.base import messages
from thetalab.base.errors import UserError
from thetalab.base.wording import percent
from thetalab.data.target import Target
from thetalab.evaluation.scorecard import Scorecard
from thetalab.fitted_model import FittedModel
from thetalab.predictor import Effect
from thetalab.report.content.procedure import training_sentences
from thetalab.report.content.scores import against_baseline, meaning
from thetalab.report.plots.model import effect_charts
from thetalab.report.plots.training import cost_by_iteration

QUICK = "evaluation.curve_points=0"


def validation_rows(trial, table):
    rows = table.iloc[trial.outcome.val.predictions.rows]
    return rows.join(FittedModel(trial.predictor).predict(rows))


@pytest.mark.slow
def test_a_noisy_group_is_named_unasked_even_if_its_column_is_dropped(tmp_path):
    table, random = parts_table("regression", 1500), np.random.default_rng(5)
    table["site"] = random.choice(list("abcde"), len(table))
    assert not report_of(configure(QUICK, saved(table.dropna(), tmp_path), ["price"])).cautions
    table = table.dropna().reset_index(drop=True)
    table["price"] += (table["site"] == "c") * random.normal(0, 15, len(table))
    trial, report = trial_and_report(
        configure(f"{QUICK} features.drop=[site]", saved(table, tmp_path), ["price"])
    )
    rows = validation_rows(trial, table)
    errors = (rows["prediction"] - rows["price"]).abs().groupby(rows["site"] == "c").mean()
    (caution,) = report.cautions
    said = re.fullmatch(r".* where 'site' is 'c' \(MAE (\S+), against (\S+) elsewhere\)\.", caution)
    assert list(map(float, said.groups())) == pytest.approx([errors[True], errors[False]], rel=1e-3)
    assert caution in Page(report).texts


@pytest.mark.slow
def test_by_takes_any_column_and_leaves_the_model_as_it_is(tmp_path):
    table = parts_table("regression").assign(batch=np.arange(240) // 24)
    words, path = f"{QUICK} features.drop=[metal] split=group split.column=batch", saved(table, tmp_path)
    plain, _ = trial_and_report(configure(words, path, ["price"]))
    trial, report = trial_and_report(configure(f"{words} evaluation.by=[metal,batch]", path, ["price"]))
    rows = validation_rows(trial, table)
    assert rows.equals(validation_rows(plain, table))
    for name, groups in report.by.items():
        errors = (rows["prediction"] - rows["price"]).abs().groupby(rows[name].astype(str)).mean()
        assert {each.group.value: each.scores["mae"] for each in groups} == pytest.approx(errors.to_dict())
    assert {"By metal", "By batch"} <= set(Page(report).texts)
    with pytest.raises(UserError, match="no column 'colour' for --by"):
        report_of(configure("evaluation.by=[colour]", path, ["price"]))


def test_a_label_that_is_no_better_than_always_yes_is_named(tmp_path):
    table = parts_table("multilabel", 900).assign(lucky=1 * (np.random.default_rng(1).random(900) < 0.43))
    trial, report = trial_and_report(configure(QUICK, saved(table, tmp_path), ["large", "lucky"]))
    truth = validation_rows(trial, table)["lucky"]
    always = f"{f1_score(truth, np.ones(len(truth))):.3f}"
    assert report.by_output.rows[1][report.by_output.header.index("F1 of always yes")] == always
    assert re.match(rf"For 'lucky' it is not clearly better .* against {always}\)", report.cautions[0])


def test_a_series_is_held_against_yesterday_though_no_one_named_its_column(tmp_path):
    random, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=200)
    wide = pd.DataFrame(
        np.cumsum(random.normal(size=(200, 2)), axis=0) + np.array([9000, 80]), days, ["CA", "VT"]
    )
    table = wide.stack().rename_axis(["day", "state"]).reset_index(name="cases")
    words = f"{QUICK} split=time split.column=day regularization=none"
    trial, report = trial_and_report(configure(words, saved(table, tmp_path), ["cases"]))
    held = table.iloc[trial.outcome.val.predictions.rows]["day"].unique()
    last_known = wide.loc[held[0] - pd.Timedelta(days=1)]
    expected = [
        np.sqrt(np.square(each.loc[held].to_numpy()).mean()) for each in (wide - last_known, wide.diff())
    ]
    shown = {name: cells for name, *cells in report.series.table.rows}["The last value of each 'state'"]
    assert list(map(float, shown)) == pytest.approx(expected, rel=1e-3)
    assert "the last value of each 'state' does better than the model" in report.cautions[0]
    assert trial.outcome.val.baseline <= expected[0] * (1 + 1e-9)
    assert "of the variation" not in report.meaning


def test_an_early_stop_is_put_down_to_the_held_out_rows_which_the_plot_shows(tmp_path):
    trial, report = trial_and_report(configure(f"{QUICK} data=diabetes model=boosted_trees"))
    evidence = trial.outcome.evidence
    assert evidence.status == "stopped_early"
    learned, held_out = report.charts["training"][0].series
    assert learned.y[-1] < learned.y[-5]
    assert held_out.y[-1] > held_out.y.min()
    said = " ".join(training_sentences(trial.outcome))
    assert "no longer helped on rows that were held out" in said
    assert "final cost" not in said
    assert "when to stop" not in next(cost_by_iteration(evidence_of([3, 2, 1]))).caption


def test_the_weakest_of_many_classes_come_first_and_each_has_one_colour(tmp_path):
    table = parts_table("regression", 900)[["length", "weight", "price"]].dropna()
    table["price"] = [f"band {at:02}" for at in table["price"].rank(method="first").astype(int) % 900 // 60]
    trial, report = trial_and_report(configure(QUICK, saved(table, tmp_path), ["price"]))
    rows = validation_rows(trial, table.reset_index(drop=True))
    scores = f1_score(rows["price"], rows["prediction"], average=None)
    assert [float(row[3]) for row in report.by_output.rows] == pytest.approx(sorted(scores), abs=1e-3)
    charts = [*report.charts["effects"], *report.charts["model"]]
    pairs = {(each.name, each.colour) for chart in charts for each in chart.series}
    assert len(charts) == 3
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) > 10


def test_a_class_drawn_alone_or_as_bars_keeps_its_colour(tmp_path):
    target = trial_and_report(configure(f"{QUICK} data=iris"))[0].predictor.target
    first, second, _ = target.classes
    effects = [
        Effect("a", "number", [1, 2], {first: [0.1, 0.9], second: [0.9, 0.1]}, ""),
        Effect("b", "number", [1, 2], {second: [0.2, 0.3]}, ""),
        Effect("c", "category", ["x"], {second: [0.2]}, ""),
    ]
    both, alone, bars = effect_charts(target, effects)
    assert both.series[0].colour != both.series[1].colour == alone.series[0].colour == bars.bars[0].colour


def test_a_model_that_flags_nothing_is_not_said_to_be_wrong_in_what_it_flags():
    Y = np.array([[1.0], [0], [0]])
    card = Scorecard.of(predicted("binary", Y, Y / 4, 0 * Y), "f1", Y, 0)
    assert meaning(Target("binary", ("y",), ()), card, "f1") == "It flags none of these rows."
    assert [percent(each) for each in (0, 0.004, 0.05, 0.5, 0.9999)] == [
        "0%",
        "0.40%",
        "5.0%",
        "50%",
        "99.9%",
    ]


@pytest.mark.parametrize(
    ("ends", "ending"), [((0.6, 0.7), "0.500."), ((0.4, 0.7), "interval."), ((0.2, 0.4), "better.")]
)
def test_a_baseline_that_is_not_beaten_says_so(ends, ending):
    Y = np.array([[1.0], [0], [0]])
    said = against_baseline(
        replace(Scorecard.of(predicted("binary", Y, Y / 4, Y), "f1", Y, 0), interval=ends), "f1"
    )
    assert said.startswith("Flagging every row scores 0.500")
    assert said.endswith(ending)


def test_progress_never_passes_its_total(monkeypatch):
    said = []
    monkeypatch.setattr(messages, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(messages.log, "info", lambda text, *values: said.append(text % values))
    with messages.progress("Finding reasons") as advance:
        advance(1000, 500)
    assert said == ["Finding reasons: 500 of 500."]
