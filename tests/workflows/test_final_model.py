"""The model that `fit` ships, judged on fresh rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_recall_curve
from trials import COMPOSER, configure, run_trial, saved

import thetalab
from thetalab.base.errors import UserError
from thetalab.resampling import TEST
from thetalab.training import Workbench, final_scheme, ingest
from thetalab.training.final_model import final_model

pytestmark = pytest.mark.slow

QUICK = {"track": False, "jobs": 1}


def people(rows, seed, offset=0.0):
    random = np.random.default_rng(seed)
    age, income = random.uniform(18, 80, rows).round(1), random.normal(50, 10, rows).round(2)
    odds = (age - 50) / 8 - (income - 50) / 10 + offset
    return pd.DataFrame(
        {"age": age, "income": income, "buys": (random.logistic(size=rows) < odds).astype(int)}
    )


def test_one_outlier_in_a_test_row_does_no_harm(tmp_path):
    table, fresh = people(600, seed=0), people(3000, seed=1)
    row = ingest(configure("", saved(table, tmp_path), "buys"), COMPOSER.project).rows(TEST)[0]
    table.loc[row, "age"] = 999_999
    model = thetalab.fit(table, "buys", models=["logistic"], positive=1, **QUICK)
    assert f1_score(fresh.buys, model.predict(fresh).prediction) > model.scores["validation"]["score"] - 0.04


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_twenty_positives_give_a_final_model_that_finds_the_rare_class(seed):
    table, fresh = people(12_000, seed, offset=-8.3), people(100_000, seed=9, offset=-8.3)
    model = thetalab.fit(table, "buys", models=["network"], set={"evaluation.curve_points": 0}, **QUICK)
    found = model.predict(fresh)
    precision, recall, _ = precision_recall_curve(fresh.buys, fresh.age / 8 - fresh.income / 10)
    best_possible = np.max(2 * precision * recall / (precision + recall + 1e-12))
    assert found.probability_1.mean() == pytest.approx(fresh.buys.mean(), rel=0.4)
    assert found.prediction.mean() > fresh.buys.mean() / 6
    assert f1_score(fresh.buys, found.prediction) > best_possible / 3


def test_costs_set_a_threshold_that_beats_both_the_default_and_flagging_everyone():
    table, fresh = people(1500, seed=0, offset=-2), people(20_000, seed=1, offset=-2)

    def cost(flagged):
        return 20 * np.sum(flagged & (fresh.buys == 0)) + 180 * np.sum(~flagged & (fresh.buys == 1))

    costed, usual = (
        thetalab.fit(table, "buys", models=["logistic"], **costs, **QUICK).predict(fresh).prediction == 1
        for costs in ({"cost_fp": 20, "cost_fn": 180}, {})
    )
    assert cost(costed) < 0.9 * min(cost(usual), cost(usual | True))


def test_weights_decide_which_rows_are_believed():
    true, false = people(500, seed=0).assign(trust=1.0), people(500, seed=1).assign(trust=0.001)
    table, fresh = pd.concat([true, false.assign(buys=1 - false.buys)]), people(2000, seed=2)
    model = thetalab.fit(table, "buys", weight="trust", models=["logistic"], positive=1, **QUICK)
    assert f1_score(fresh.buys, model.predict(fresh).prediction) == pytest.approx(
        model.scores["validation"]["score"], abs=0.05
    )
    assert model.scores["validation"]["score"] > 0.75
    in_other_units = table.assign(trust=table.trust * 1024)
    same = thetalab.fit(in_other_units, "buys", weight="trust", models=["logistic"], positive=1, **QUICK)
    pd.testing.assert_frame_equal(same.predict(fresh), model.predict(fresh))


@pytest.mark.parametrize("words", ["", "evaluation.folds=3", "evaluation.folds=3 training.bagging=true"])
def test_the_refit_learns_from_every_row_and_is_refused_if_it_is_worse(words, tmp_path):
    table = people(600, seed=0).assign(spend=lambda t: t.age + t.income + 5 * t.buys).drop(columns="buys")
    config = configure(f"{words} evaluation.curve_points=0", saved(table, tmp_path), "spend")
    judged, dataset = run_trial(config), ingest(config, COMPOSER.project)

    def refitted(dataset):
        return final_model(config, judged, dataset, final_scheme(config, dataset), Workbench(dataset).run)

    assert refitted(dataset).predictor.trained_rows.among(dataset).all()
    with pytest.raises(UserError, match="RMSE went from"):
        refitted(replace(dataset, Y=dataset.Y + 40 * (dataset.parts == TEST)[:, None]))


def test_a_sound_refit_in_time_is_kept_and_the_split_is_explained(caplog):
    days = np.arange(600)
    wave = 20 * np.sin(days / 70) + np.random.default_rng(0).normal(0, 1, 600)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=600), "y": wave})
    model = thetalab.fit(table, "y", models=["linear"], **QUICK)
    assert "--split random overrules" in caplog.text
    assert model.predictor.trained_rows.trained.all()


def test_a_level_that_changed_in_the_latest_rows_is_learned():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"week": np.arange(700), "x": random.normal(size=700)})
    table["y"] = table.x + 8 * (table.week >= 510) + random.normal(0, 0.5, 700)
    model = thetalab.fit(table[:600], "y", time_column="week", models=["linear"], **QUICK)
    assert model.predictor.trained_rows.trained.all()
    assert (table.y - model.predict(table).prediction)[600:].mean() < 5


@pytest.mark.parametrize("step", ["blend.evaluate", "search.with_curves", "search.final_model"])
def test_running_out_of_memory_after_the_search_still_gives_a_model(step, monkeypatch):
    def fail(*arguments, **keywords):
        raise MemoryError

    monkeypatch.setattr(f"thetalab.search.{step}", fail)
    model = thetalab.fit(people(200, seed=0), "buys", models=["logistic", "svm_linear"], **QUICK)
    assert model.scores["test"]["score"] > 0.6


def test_rows_of_no_weight_in_one_stretch_of_time_are_left_out():
    table = people(300, seed=0).assign(week=np.arange(300), trust=np.where(np.arange(300) // 100 == 0, 0, 1))
    model = thetalab.fit(table, "buys", weight="trust", time_column="week", models=["logistic"], **QUICK)
    assert len(model.predictor.trained_rows.hashes) == 200


def test_a_weighted_model_raises_no_alarm_on_rows_without_weights():
    def rows(seed):
        random = np.random.default_rng(seed)
        x, trust = random.normal(size=1500), random.choice([1, 20], 1500)
        return pd.DataFrame(
            {"x": x, "trust": trust, "y": x + random.normal(size=1500) * np.where(trust > 1, 1, 4)}
        )

    model = thetalab.fit(rows(0), "y", weight="trust", models=["linear"], **QUICK)
    assert not model.drift(rows(1))["alarm"]


@pytest.mark.parametrize("seed", [0, 6, 15])
def test_a_text_is_said_to_be_left_out_only_if_the_final_model_does_without_it(seed, caplog):
    random = np.random.default_rng(seed)
    late, size = random.random(150) < 0.5, random.normal(size=150)
    filler = ["".join(word) for word in random.choice(list("bcdfgaeiou"), (60, 5))]
    notes = [" ".join(["late" if each else "early", *random.choice(filler, 6)]) for each in late]
    table = pd.DataFrame({"note": notes, "size": size, "y": size + 0.6 * late + random.normal(size=150)})
    model = thetalab.fit(table, "y", models=["linear"], **QUICK)
    said = any("Left out" in message and "note" in message for message in caplog.messages)
    assert said == ("note" not in model.predictor.columns)
