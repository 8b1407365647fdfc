"""`evaluate` and `drift` keep the groups, times and weights of new rows, and never pass an unmade check."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from driving import start
from finished import finished_model, normal_table
from outside import ROOT
from scipy.signal import lfilter
from sklearn.metrics import root_mean_squared_error

import thetalab
from thetalab.base.errors import UserError
from thetalab.data.options import ReadOptions
from thetalab.monitor.evaluation import evaluate_table

FAULTS = ROOT / "tests/faults"


def evaluate(model, table, metric="rmse"):
    found = evaluate_table(model.predictor, table, ReadOptions(), metric)
    return found.card, found.notes


def shops(random, count=40, size=25):
    shop = np.repeat(range(count), size)
    x = random.normal(size=count)[shop] + random.normal(0, 0.2, len(shop))
    noise = random.normal(size=count)[shop] + random.normal(0, 0.3, len(shop))
    return pd.DataFrame({"shop": shop, "x": x, "y": x + noise})


def days(random, count=150, size=10):
    """Each day has its weather and its luck, which all of its rows share and the next day half keeps."""
    x, noise = np.repeat(lfilter([1], [1, -0.5], random.normal(size=(2, count))), size, axis=1)
    return pd.DataFrame({"day": np.repeat(range(count), size), "x": x, "y": x + noise})


STRUCTURED = {
    "shop": (shops, "split=group split.column=shop"),
    "day": (days, "split=time split.column=day features.drop=[day]"),
}


@pytest.mark.slow
@pytest.mark.parametrize("column", STRUCTURED)
def test_the_interval_holds_the_true_score_and_a_missing_column_is_named(column):
    (draw, words), random = STRUCTURED[column], np.random.default_rng(0)
    model, many = finished_model(draw(random), words), draw(random, 50_000, 1)
    truth = root_mean_squared_error(many.y, model.predict(many).prediction)
    intervals = (evaluate(model, draw(random))[0].interval for _ in range(60))
    assert np.mean([low < truth < high for low, high in intervals]) >= 0.87
    assert not any(repr(column) in note for note in evaluate(model, draw(random))[1])
    assert f"no values of {column!r}" in " ".join(evaluate(model, draw(random).drop(columns=column))[1])


@pytest.mark.slow
@pytest.mark.parametrize("column", STRUCTURED)
def test_drift_allows_for_the_size_of_the_new_tables_own_groups(column):
    (draw, words), random = STRUCTURED[column], np.random.default_rng(0)
    model = finished_model(draw(random, 300), words)
    assert sum(model.drift(draw(random, 8, 200).drop(columns="y"))["alarm"] for _ in range(20)) <= 2
    lone = draw(random, 200, 1).drop(columns="y")
    assert model.drift(lone.assign(x=lone.x + 1.5))["drifted"] == ["x"]


def weighted(random, rows=1500):
    """Rows with a high `b` weigh more, and only there does `a` matter."""
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"]).assign(
        w=lambda table: np.where(table.b > 0.5, 9, 1)
    )
    return table.assign(y=table.a * (table.b > 0.5) + table.b + random.normal(0, 0.1 + table.w / 10))


def test_a_weight_in_evaluate_is_a_repeated_row():
    random = np.random.default_rng(0)
    model, new = finished_model(weighted(random), "data.weight=w"), weighted(random)
    card, (repeated, notes) = (
        evaluate(model, new)[0],
        evaluate(model, new.loc[new.index.repeat(new.w)].drop(columns="w")),
    )
    assert card.scores == pytest.approx(repeated.scores)
    assert card.baseline == pytest.approx(repeated.baseline)
    assert "no weights in 'w'" in " ".join(notes)
    with pytest.raises(UserError, match=r"'w'.* negative number"):
        evaluate(model, new.assign(w=-new.w))


@pytest.mark.slow
def test_effects_and_importance_are_those_of_the_weighted_rows():
    random = np.random.default_rng(0)
    model = finished_model(weighted(random, 4000), "data.weight=w model=boosted_trees")
    rows = weighted(random, 5000)
    rows, found = rows.sample(5000, replace=True, weights="w", random_state=0), model.explain()
    effect = next(each for each in found["effects"] if each["column"] == "a")
    expected = [model.predict(rows.assign(a=value)).prediction.mean() for value in effect["values"]]
    assert effect["curves"]["y"] == pytest.approx(expected, abs=0.15)
    shuffled = rows.assign(b=random.permutation(rows.b))
    after, before = (
        root_mean_squared_error(rows.y, model.predict(each).prediction) for each in (shuffled, rows)
    )
    rise = next(each["value"] for each in found["importance"] if each["column"] == "b")
    assert rise == pytest.approx(after - before, rel=0.25)


def test_a_downsampled_table_stands_for_its_population():
    table, population = (pd.read_csv(FAULTS / f"{name}.csv") for name in ("downsampled", "population"))
    model = finished_model(table, "data.weight=w data.positive=bad")
    found = model.drift(population)
    assert not found["alarm"]
    assert found["score"]["promised"]["score"] == model.scores["validation"]["score"]
    assert model.drift(population.assign(x=population.x - 0.5))["drifted"] == ["x"]


@pytest.mark.slow
def test_rows_that_are_drawn_like_a_weighted_table_raise_no_alarm_with_or_without_weights():
    random = np.random.default_rng(0)
    model, new = finished_model(weighted(random), "data.weight=w"), weighted(random)
    for rows in (new, new.drop(columns="w"), new.assign(w=np.nan)):
        assert not model.drift(rows)["alarm"]
    assert model.drift(new.assign(w=1))["drifted"] == ["b"]


def test_a_cent_is_no_drift_and_nine_dollars_is():
    model = finished_model(pd.read_csv(FAULTS / "prices.csv"))
    assert not model.drift(FAULTS / "prices_cent_up.csv")["alarm"]
    assert model.drift(FAULTS / "prices_9_down.csv")["drifted"] == ["price"]


@pytest.mark.parametrize(
    ("draw", "slight", "real"),
    [
        (lambda random: random.choice([10.0, 20.0], 800), -0.05, 3),
        (lambda random: random.choice(np.arange(12) * 5 + 4.99, 800), 0.01, -9),
        (
            lambda random: np.where(random.random(800) < 0.4, 9.99, random.uniform(1, 50, 800).round(2)),
            0.01,
            6,
        ),
        (lambda random: (random.random(800) < 0.3) * random.lognormal(3, 2, 800), 1e-6, 15),
        (lambda random: random.choice([0.1, 0.2, 0.3], 800), 1e-9, 0.1),
    ],
    ids=["two values", "a price list", "one common price", "mostly zero", "rounding"],
)
def test_common_values_drift_by_how_far_they_move(draw, slight, real):
    random = np.random.default_rng(0)
    model = finished_model(pd.DataFrame({"x": draw(random), "y": random.normal(size=800)}))
    assert model.drift(pd.DataFrame({"x": draw(random) + slight}))["drifted"] == []
    assert model.drift(pd.DataFrame({"x": draw(random) + real}))["drifted"] == ["x"]


def answers(seed, rows=600):
    table = normal_table(np.random.default_rng(seed), rows, 2)
    return table.assign(y=np.where(table.x0 + table.x1 / 4 > 0.5, "yes", "no")).drop(columns="x1")


@cache
def classifier():
    return finished_model(answers(100, 1500))


def with_odd_label(table, label="maybe"):
    return table.assign(y=table.y.astype(object).mask(table.index == 7, label))


@pytest.mark.slow
def test_one_odd_target_hides_no_fall_in_the_score_and_raises_no_alarm(caplog):
    new = answers(1)
    found = classifier().drift(with_odd_label(new.assign(y=new.y[::-1].to_numpy())))
    assert (found["alarm"], found["score"]["worse"], found["score"]["rows"]) == (True, True, 599)
    assert not classifier().drift(with_odd_label(new))["alarm"]
    assert "1 row cannot be scored, with a target such as 'maybe'" in caplog.text
    model, numbers = (
        finished_model(shops(np.random.default_rng(0), 900, 1)),
        shops(np.random.default_rng(1), 300, 1),
    )
    found = model.drift(with_odd_label(numbers.assign(y=numbers.y + 3), "pending"))
    assert (found["score"]["worse"], found["score"]["rows"]) == (True, 299)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda y: y.map({"yes": "left", "no": "stayed"}),
        lambda y: y.replace("yes", "left"),
        lambda y: y.mask(y.index % 5 == 0, "unsure"),
        lambda y: y.mask((y == "yes") & (y.index > 20)).replace("yes", "left"),
        lambda y: np.nan,
    ],
    ids=["all renamed", "one class renamed", "many odd", "a rare class renamed", "empty"],
)
def test_a_score_that_cannot_be_checked_is_no_pass(spoil):
    found = classifier().drift(answers(1).assign(y=lambda table: spoil(table.y)))
    assert found["alarm"]
    assert "The check of the score is incomplete" in repr(found).splitlines()[0]
    assert "No drift" not in repr(found)


def test_a_table_without_new_targets_says_that_the_score_is_not_checked():
    found = classifier().drift(answers(1).drop(columns="y"))
    assert not found["alarm"]
    assert "score is not checked" in repr(found).splitlines()[0]


@pytest.mark.slow
def test_an_incomplete_check_has_an_exit_code_of_its_own(tmp_path):
    classifier().save(tmp_path / "model.npz")
    answers(1).assign(y="unknown").to_csv(tmp_path / "new.csv", index=False)
    process = start(tmp_path, "thetalab drift model.npz new.csv")
    assert process.communicate()[0].startswith("The check of the score is incomplete")
    assert process.returncode == 4


def test_the_training_rows_with_new_outcomes_are_scored():
    again = answers(100, 1500)
    model = finished_model(again, "split.test=0 evaluation.folds=3 training.bagging=true")
    assert (model.drift(again)["alarm"], model.drift(again)["score"]) == (False, None)
    assert model.drift(again.assign(y=again.y.sample(frac=1, random_state=0).to_numpy()))["score"]["worse"]


def test_a_model_of_release_0_2_0_is_still_checked():
    folder = ROOT / "tests/stored/release_0_2_0/known_rows"
    model, rows = thetalab.load(folder / "model.npz"), pd.read_csv(folder / "table.csv")
    assert not model.drift(rows)["alarm"]
    assert model.drift(rows.assign(size=rows["size"] + 3))["drifted"] == ["size"]
