import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from driving import STORED
from finished import BAGGED, finished_model, messages
from outside import ROOT
from scipy import stats

import thetalab
from thetalab.base.errors import UserError
from thetalab.monitor.shifts import rank_shift, shape_shift


def draw(random, rows, first_day=0):
    table = pd.DataFrame(
        {
            "height": random.normal(170, 10, rows),
            "charges": random.lognormal(4, 0.5, rows),
            "plan": random.choice(["basic", "plus", "rare"], rows, p=[0.7, 0.29, 0.01]),
            "town": np.char.add("town ", random.integers(0, 40, rows).astype(str)),
            "calls": np.where(random.random(rows) < 0.1, np.nan, random.poisson(2, rows)),
            "flag": (random.random(rows) < 0.03).astype(float),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(first_day + random.integers(0, 90, rows), "D"),
        }
    )
    return table.assign(y=table.height / 10 + table.charges / 30 + random.standard_normal(rows))


@cache
def trained(rows, seed=0):
    return finished_model(draw(np.random.default_rng([seed, rows]), rows))


@pytest.fixture
def random():
    return np.random.default_rng(1)


def test_the_tests_agree_with_scipys():
    before, after = np.array([[300.0, 500, 400, 250], [310, 420, 410, 330]])
    assert shape_shift(before, after).chance == pytest.approx(
        stats.chi2_contingency([before, after], lambda_=0).pvalue, rel=0.02
    )
    samples = (np.repeat(np.arange(4), counts.astype(int)) for counts in (before, after))
    assert rank_shift(before, after).chance == pytest.approx(stats.mannwhitneyu(*samples).pvalue, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [(300, 50), (300, 5000)])
def test_unchanged_tables_seldom_raise_an_alarm(old, new, random):
    alarms = [trained(old, seed).drift(draw(random, new, first_day=90))["alarm"] for seed in range(60)]
    assert np.mean(alarms) <= 0.05


@pytest.mark.slow
def test_half_a_deviation_in_200_rows_is_found(random):
    def shifted():
        return draw(random, 200).assign(height=lambda table: table.height + 5)

    assert (
        np.mean(["height" in trained(2000, seed % 10).drift(shifted())["drifted"] for seed in range(60)])
        >= 0.95
    )


@pytest.mark.slow
def test_a_trivial_shift_in_a_huge_table_is_no_alarm(random):
    table = draw(random, 50_000).drop(columns="y")
    assert not trained(20_000).drift(table.assign(height=table.height + 0.7))["alarm"]


@pytest.mark.parametrize(
    ("column", "change", "said"),
    [
        ("charges", lambda values: values * 100, "→ 6"),
        ("charges", lambda values: values / 100, "→ 0.6"),
        ("height", lambda values: 170 + 2.5 * (values - 170), "± 2"),
        ("height", lambda values: values.mask(values.index % 5 == 0), "missing 0% → 20%"),
        ("height", lambda values: values * np.nan, "missing 0% → 100%"),
        ("plan", lambda values: values.mask(values.index % 10 == 0, "gold"), "'gold'"),
        ("town", lambda values: "new " + values, "rare or new"),
        ("flag", lambda values: values.mask(values.index % 6 == 0, 1), "→ 0."),
        ("day", lambda values: values.mask(values.index % 2 == 0), "missing 0% → 50%"),
    ],
)
def test_each_kind_of_change_is_named(column, change, said, random):
    table = draw(random, 400)
    found = trained(2000).drift(table.assign(**{column: change(table[column])}))
    assert found["drifted"] == [column]
    assert said in found["columns"][0]["change"]
    assert said in repr(found)
    assert (found["columns"][0]["reliance"] > 0.1) == (column in ("height", "charges"))
    json.dumps(found, allow_nan=False)


def test_the_answers_and_the_score_are_checked(random):
    model, table = trained(2000), draw(random, 500)
    assert model.drift(table.assign(height=table.height + 10))["answers"][0]["drifted"]
    assert model.drift(table.drop(columns="y"))["score"] is None
    assert not model.drift(table)["score"]["worse"]
    found = model.drift(table.assign(y=table.y + 2))
    assert (found["drifted"], found["score"]["worse"], found["alarm"]) == ([], True, True)


def test_answers_that_follow_the_models_own_trend_are_no_drift(random):
    def growing(first_day):
        table = draw(random, 500, first_day)
        return table.assign(y=table.y + (table.day - pd.Timestamp("2024-01-01")).dt.days / 20)

    found = finished_model(growing(0)).drift(growing(90).drop(columns="y"))
    assert found["answers"][0]["size"] > 1
    assert not found["alarm"]


def test_the_score_leaves_out_the_rows_that_were_learned_from():
    assert trained(2000).drift(draw(np.random.default_rng([0, 2000]), 2000))["score"][
        "rows"
    ] == pytest.approx(800, abs=5)


@pytest.mark.slow
def test_new_groups_from_the_same_population_are_no_drift():
    def shops(random):
        table = draw(random, 60).drop(columns="town")
        table = table.loc[table.index.repeat(30)].rename_axis("shop").reset_index()
        return table.assign(y=table.y + random.standard_normal(len(table)))

    randoms = map(np.random.default_rng, range(20))
    found = [
        finished_model(shops(each), "split=group split.column=shop").drift(shops(each)) for each in randoms
    ]
    assert sum(each["alarm"] for each in found) <= 2


@pytest.mark.slow
def test_a_change_of_vocabulary_is_drift(random):
    model = finished_model(messages(random, 600), f"features.sparse=false {BAGGED}")
    assert not model.drift(messages(random, 300))["alarm"]
    german = messages(random, 300, ["der", "die", "und", "du", "wir", "mit", "ist", "jetzt"])
    assert model.drift(german)["drifted"] == ["message"]


def test_a_model_of_format_1_says_that_it_has_no_profile():
    with pytest.raises(UserError, match="no profile"):
        thetalab.load(STORED / "models/linear.npz").drift(STORED / "models/rows.csv")


def test_a_wild_cell_is_named_once_with_the_training_range(caplog):
    table = pd.read_csv(ROOT / "tests/faults/out_of_range_train.csv")
    finished_model(table, BAGGED, ["spend"]).predict(ROOT / "tests/faults/out_of_range_new.csv")
    note, on_income = caplog.messages
    assert "'income' has 2 values far outside" in on_income
    ends = f"{table.age.min()} to {table.age.max()}"
    assert f"'age' has 1 value far outside the training range of {ends}: -999" in note


def test_values_in_another_unit_are_named_and_ordinary_ones_are_not(random, caplog):
    model, table = trained(2000), draw(random, 200, first_day=300)
    model.predict(table)
    model.predict(table.assign(height=table.height * 2.54))
    (note,) = caplog.messages
    assert "'height' has 200 values far outside the training range" in note


@pytest.mark.slow
def test_what_one_fold_saw_is_not_new_and_what_none_saw_is_said_once(random, caplog):
    table = draw(random, 300)
    table.loc[:3, "plan"], table.loc[:3, "height"] = ["one", "two", "three", "four"], [np.nan, 170, 171, 172]
    model = finished_model(table, f"{BAGGED} split.test=0")
    model.predict(table)
    assert caplog.messages == []
    model.predict(table[:3].assign(plan=["one", "two", "gold"], charges=np.nan))
    gaps, categories = caplog.messages
    assert "'charges' has 3 missing values" in gaps
    assert categories.endswith(": 'gold' in 1 row.")


def test_a_column_that_shrinks_within_its_range_is_named_and_a_low_segment_is_not(random, caplog):
    table = pd.DataFrame(
        {"minutes": random.normal(180, 55, 3000).clip(0), "spend": random.lognormal(0, 2, 3000)}
    )
    model = finished_model(table.assign(y=table.minutes + table.spend + random.standard_normal(3000))[:2000])
    fresh = table[2000:]
    for rows in (*(fresh[at : at + 10] for at in range(0, 1000, 10)), fresh.nsmallest(30, "minutes")):
        model.predict(rows)
    assert "times smaller" not in caplog.text
    model.predict(fresh.assign(minutes=fresh.minutes / 60))
    assert re.search(r"'minutes' is about (59|60|61) times smaller", caplog.text)


def test_a_large_move_that_raises_no_alarm_is_still_called_a_move(random):
    table = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=400).astype(str)})
    model = finished_model(
        table.assign(y=np.arange(400) + random.standard_normal(400))[:300], "split=time split.column=day"
    )
    findings = model.drift(table[300:])
    assert not findings["alarm"]
    assert "has moved: " in repr(findings)
