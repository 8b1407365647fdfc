"""What `drift` says that a change costs, held against the model's real predictions and real targets."""

import html
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from finished import finished_model
from sklearn.metrics import f1_score, root_mean_squared_error

from thetalab.data.files.sources import table_source
from thetalab.data.options import ReadOptions
from thetalab.monitor import drift_findings, table_drift
from thetalab.report.drift_page import write_drift_page


def customers(seed, rows=4000, level=-1.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "charges": random.lognormal(4, 0.4, rows).round(2),
            "tenure": random.integers(1, 72, rows) * 1.0,
            "plan": random.choice(["basic", "plus", "gold"], rows),
        }
    )
    odds = level + (table.charges - 60) / 30 - (table.tenure - 36) / 20 + 1.5 * (table.plan == "gold")
    return table.assign(y=np.where(odds + random.logistic(size=rows) > 0, "yes", "no"))


@cache
def churn_model():
    return finished_model(customers(0), "evaluation.cost_fp=20 evaluation.cost_fn=60")


def real_cost(rows, truth):
    flagged, positive = churn_model().predict(rows).prediction == "yes", truth == "yes"
    return 20 * (flagged & ~positive).sum() + 60 * (~flagged & positive).sum()


@pytest.mark.parametrize(
    ("factor", "said"),
    [(100, "100 times larger"), (1 / 60, "60 times smaller"), (1e6, "1,000,000 times larger")],
)
def test_another_unit_is_named_and_its_cost_is_measured(factor, said):
    model, sound = churn_model(), customers(1)
    spoiled = sound.assign(charges=sound.charges * factor)
    found = model.drift(spoiled)
    assert found["columns"][0]["factor"] == pytest.approx(factor)
    assert said in repr(found)
    (harm,), (now, undone) = found["harms"], (model.predict(each).prediction for each in (spoiled, sound))
    assert harm["change"] == pytest.approx((now != undone).mean())
    assert harm["score_undone"] == pytest.approx(f1_score(sound.y, undone, pos_label="yes"))
    costs = [real_cost(each, sound.y) for each in (spoiled, sound)]
    assert f"cost {costs[0]:,} instead of {costs[1]:,}" in " ".join(repr(found).split())
    assert found["score"]["money"]["worse"]
    json.dumps(found, allow_nan=False)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.assign(charges=table.charges / 100),
        lambda table: table.assign(charges=table.charges + 50),
        lambda table: table.assign(tenure=table.tenure.mask(table.index % 4 > 0)),
        lambda table: table.assign(plan=table.plan.replace("gold", "premium")),
    ],
    ids=["unit", "offset", "missing", "renamed"],
)
def test_without_targets_the_estimate_is_near_the_real_cost(spoil):
    sound = customers(1, 20_000)
    (harm,) = churn_model().drift(spoil(sound).drop(columns="y"))["harms"]
    real = real_cost(spoil(sound), sound.y) - real_cost(sound, sound.y)
    assert not harm["measured"]
    estimate = harm["rows"] * (harm["money"]["model"] - harm["money_undone"]["model"])
    assert estimate == pytest.approx(real, rel=0.3)


def test_the_estimated_error_of_a_number_is_near_the_real_one():
    def bills(seed):
        table = customers(seed)
        return table.assign(y=table.charges + table.tenure + np.random.default_rng(9).normal(0, 20, 4000))

    model, new = finished_model(bills(0)), bills(1).assign(tenure=lambda table: table.tenure / 12)
    (harm,) = model.drift(new.drop(columns="y"))["harms"]
    assert harm["score"] == pytest.approx(root_mean_squared_error(new.y, model.predict(new)), rel=0.05)


def test_a_shift_is_not_taken_for_a_unit():
    (column, *_) = churn_model().drift(customers(1).assign(charges=lambda table: table.charges + 60))[
        "columns"
    ]
    assert (column["drifted"], column["factor"]) == (True, None)


def test_the_page_says_all_that_the_terminal_does_and_gives_no_comfort(tmp_path, caplog):
    spoiled = customers(1, 60).assign(charges=lambda table: table.charges * 100)
    drift = table_drift(churn_model().predictor, table_source(spoiled), ReadOptions())
    write_drift_page(drift, "new.csv", tmp_path / "drift.html")
    page, findings = html.unescape((tmp_path / "drift.html").read_text()), drift_findings(drift)
    assert "Check the column's unit" in caplog.text
    for sentence in (*caplog.messages, *findings["actions"], "100 times larger", "divide it by 100"):
        assert sentence in page
    for comfort in ("too little to matter", "not clearly worse"):
        assert comfort not in page + repr(findings)


@pytest.mark.slow
def test_sound_rows_seldom_cost_more_beyond_chance():
    found = [churn_model().drift(customers(seed, 300)) for seed in range(1, 31)]
    assert sum(each["score"]["worse"] for each in found) <= 1
    assert all(each["actions"] == each["harms"] == [] for each in found if not each["alarm"])


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
def test_one_class_is_an_alarm_only_where_chance_cannot_explain_it(metric):
    model = finished_model(customers(0, level=-6), f"evaluation.metric={metric}")
    new = customers(1, 6000, level=-6)
    batches = [batch for at in range(0, 600, 40) if (batch := new[at : at + 40]).y.nunique() == 1]
    found = [model.drift(batch) for batch in batches]
    assert len(found) > 3
    assert not any(each["incomplete"] or each["score"] for each in found)
    assert "not checked, since the targets are all of one class" in repr(found[0])
    assert "all of one class" in model.drift(new.assign(y="no"))["incomplete"]
