import re

import numpy as np
import pytest
from finished import BAGGED, finished_model, messages, model_and_dataset, normal_table
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression
from trials import TARGETS, parts_table

import thetalab
from thetalab.resampling import TRAIN
from thetalab.training import finish


def importance(model):
    return {each["column"]: each for each in model.explain()["importance"]}


def sentences(model):
    return {each["column"]: each["sentence"] for each in model.explain()["effects"]}


@pytest.mark.slow
def test_intervals_hold_the_true_rise_and_noise_is_seldom_taken_for_something():
    # Shuffling a column of variance 1 adds twice its weight squared to a squared error of 1.
    truth = {"x0": np.sqrt(1 + 2 * 2**2) - 1, "x1": np.sqrt(1 + 2) - 1}
    held, alarms = [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        table = normal_table(random, 500, 6)
        found = importance(
            finished_model(table.assign(y=2 * table.x0 + table.x1 + random.standard_normal(500)))
        )
        held += [found[name]["low"] < rise < found[name]["high"] for name, rise in truth.items()]
        alarms += [found[f"x{at}"]["matters"] for at in range(2, 6)]
    assert np.mean(held) >= 0.86
    assert np.mean(alarms) <= 0.06


@pytest.mark.slow
def test_a_column_that_enters_as_its_square_leads_among_many():
    random = np.random.default_rng(0)
    table = normal_table(random, 1000, 60)
    table["y"] = 2 * table.x55**2 + table.x3 + random.standard_normal(1000)
    model = finished_model(table, "features=polynomial features.interactions=false")
    assert list(importance(model))[:2] == ["x55", "x3"]
    assert len(importance(model)) == 60
    assert "falls" in sentences(model)["x55"]
    assert "and then rises" in sentences(model)["x55"]


@pytest.mark.slow
def test_the_order_holds_when_rows_are_added():
    random = np.random.default_rng(0)
    table = normal_table(random, 3500, 12)
    odds = table.to_numpy()[:, :4] @ [2, 1.4, 0.9, 0.5]
    table["y"] = np.where(odds + random.logistic(size=3500) > 0, "yes", "no")
    for rows in (3000, 3500):
        assert list(importance(finished_model(table[:rows])))[:4] == ["x0", "x1", "x2", "x3"]


def test_columns_that_say_the_same_name_each_other():
    random = np.random.default_rng(0)
    table = normal_table(random, 600, 3)
    table["twin"] = np.exp(table.x0 + random.normal(0, 0.1, 600))
    table["band"] = np.array(list("dbeac"))[np.digitize(table.x1, [-1, -0.3, 0.3, 1])]
    found = importance(finished_model(table.assign(y=table.x0 + table.x1 + random.standard_normal(600))))
    stand_ins = {name: each["stand_ins"] for name, each in found.items()}
    assert stand_ins == {"x0": ["twin"], "twin": ["x0"], "x1": ["band"], "band": ["x1"], "x2": []}


def test_effects_are_scikit_learns_partial_dependence():
    random = np.random.default_rng(0)
    table = normal_table(random, 400, 3)
    table["y"] = 3 * table.x0 - 2 * table.x1 + random.standard_normal(400)
    model, dataset = model_and_dataset(table, "regularization=none split.test=0")
    theirs = LinearRegression().fit(
        dataset.frame.iloc[dataset.rows(TRAIN)], dataset.Y[dataset.rows(TRAIN), 0]
    )
    for effect in model.explain()["effects"][:2]:
        grid = {effect["column"]: effect["values"]}
        expected = partial_dependence(theirs, dataset.frame, [effect["column"]], custom_values=grid)
        assert effect["curves"]["y"] == pytest.approx(expected["average"][0], abs=1e-6)
    assert "rises" in sentences(model)["x0"]
    assert "falls" in sentences(model)["x1"]


def test_a_time_of_day_is_spoken_of_by_the_clock():
    random = np.random.default_rng(0)
    hours = random.integers(8, 18, 300)
    table = normal_table(random, 300, 1).assign(
        at=[f"{hour:02}:30" for hour in hours], y=hours + random.random(300)
    )
    model = finished_model(table)
    assert sentences(model)["at"].startswith("As at goes from 08:30 to 17:30, the prediction of y rises")
    assert model.drift(table.assign(at="22:15"))["columns"][0]["change"].endswith("→ 22:15")


@pytest.mark.slow
@pytest.mark.parametrize("task", TARGETS)
def test_the_explanation_is_stored_and_the_same_each_time(task, tmp_path):
    words = f"model=svm_gaussian {BAGGED}" if task == "binary" else ""
    files = tmp_path / "first.npz", tmp_path / "second.npz"
    for file in files:
        model, dataset = model_and_dataset(parts_table(task), words, TARGETS[task])
        model.save(file)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert thetalab.load(files[0]).explain() == model.explain()
    assert set(list(importance(model))[:3]) == {"length", "weight", "metal"}
    assert "'tin'" in sentences(model)["metal"] or task == "multilabel"
    assert finish(model.predictor, dataset, [], None) is model.predictor


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "features.sparse=false", f"model=svm_gaussian {BAGGED}"])
def test_the_words_that_push_each_way(words):
    model = finished_model(messages(np.random.default_rng(0), 400), words)
    (found,) = model.explain()["words"]
    assert (found["column"], found["output"]) == ("message", "spam")
    assert set(found["up"][:2]) == {"prize", "winner"}
    assert set(found["down"][:2]) == {"lunch", "meeting"}
    assert next(iter(importance(model))) == "message"


def test_twins_are_ranked_and_moved_as_one():
    random = np.random.default_rng(0)
    table = normal_table(random, 2000, 2)
    table["twin"] = 10 * table.x0 + random.normal(0, 0.01, 2000)
    table["y"] = 3 * table.x0 + 2 * table.x1 + random.standard_normal(2000)
    model = finished_model(table, "regularization.strength=10")
    leader, second, follower = model.explain()["importance"]
    assert {leader["column"], *leader["shuffled_with"]} == {"x0", "twin"}
    assert leader["value"] == pytest.approx(np.sqrt(1 + 2 * 3**2) - 1, rel=0.1)
    assert leader["alone"] < second["value"] > follower["value"]
    together, _ = model.explain()["effects"]
    per_x0 = np.ptp(together["values"]) / (10 if together["column"] == "twin" else 1)
    assert np.ptp(together["curves"]["y"]) / per_x0 == pytest.approx(3, rel=0.05)
    assert f"with {follower['column']!r} moving along" in together["sentence"]


def test_a_category_and_the_number_that_it_bands_move_together():
    random = np.random.default_rng(0)
    table = normal_table(random, 2000, 1)
    table["band"] = np.array(list("abcde"))[np.digitize(table.x0, [-1, -0.3, 0.3, 1])]
    table["y"] = table.x0 + 4 * (table.band == "e") + random.normal(0, 0.1, 2000)
    (effect,) = finished_model(table).explain()["effects"]
    means = table.groupby("band").y.mean()
    assert effect["curves"]["y"] == pytest.approx(means[effect["values"]].tolist(), abs=0.3)


@pytest.mark.parametrize("words", ["", "features.sparse=false"])
def test_numbers_are_named_by_their_shape_and_the_terms_are_explained(words):
    random = np.random.default_rng(0)
    table = messages(random, 400)
    table["message"] = [
        re.sub("prize|winner", str(random.integers(10**5, 10**9)), text) for text in table.message
    ]
    findings = finished_model(table, words).explain()
    assert findings["words"][0]["up"][0] == "(any long number)"
    assert ("“topic” is a mix" if words else "(0 is any digit)") in " ".join(repr(findings).split())


def test_a_column_that_the_model_does_not_use_shares_no_credit():
    random = np.random.default_rng(0)
    table = normal_table(random, 1000, 1)
    table = table.assign(
        echo=table.x0 + random.normal(0, 0.4, 1000), y=table.x0 + random.normal(0, 0.1, 1000)
    )
    model = finished_model(table, "regularization=l1 regularization.strength=100")
    assert model.predict(table.assign(echo=0.0)).equals(model.predict(table))
    assert [each.label for each in model.predictor.explanation.drivers] == ["x0"]


def test_a_text_that_does_not_matter_has_no_words():
    random = np.random.default_rng(0)
    table = messages(random, 400).assign(y=lambda table: table.hour + random.standard_normal(400))
    found = finished_model(table, "features.text=always").explain()
    assert ([each["matters"] for each in found["importance"]], found["words"]) == ([True, False], [])
