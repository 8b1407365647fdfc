"""The stored effects, held against the model's real predictions on every row."""

import numpy as np
import pandas as pd
import pytest
from finished import BAGGED, finished_model, normal_table

from thetalab.explain import effects


@pytest.fixture(autouse=True)
def as_for_a_slow_model(monkeypatch):
    """A quick model would simply get all the rows."""
    monkeypatch.setattr(effects, "_FIRST_NANOSECONDS", 0)


@pytest.mark.slow
def test_with_32_classes_the_curves_are_true_and_the_class_that_changes_most_is_named():
    random = np.random.default_rng(0)
    table = normal_table(random, 3000, 5)
    scores = table.to_numpy() @ random.normal(0, 2, (5, 32)) + random.gumbel(size=(3000, 32))
    model = finished_model(table.assign(y=[f"c{at}" for at in scores.argmax(axis=1)]), BAGGED)
    for effect in model.explain()["effects"]:
        rows = (table.assign(**{effect["column"]: value}) for value in effect["values"])
        real = pd.DataFrame([model.predict_proba(each).mean() for each in rows])
        (named, curve), heights = next(iter(effect["curves"].items())), real.max() - real.min()
        assert repr(named) in effect["sentence"]
        assert heights[named] > 0.85 * heights.max()
        assert curve == pytest.approx(real[named].tolist(), abs=0.035)


@pytest.mark.parametrize("count", [20, 68, 300])
def test_the_highest_and_the_lowest_are_of_all_categories(count):
    random = np.random.default_rng(count)
    shares = np.linspace(2, 1, count)
    codes = random.choice(count, 30 * count, p=shares / shares.sum())
    table = normal_table(random, len(codes), 1).assign(zip=[f"z{code}" for code in codes])
    worth = np.r_[random.normal(0, 0.3, count - 2), 8, -8]
    model = finished_model(table.assign(y=table.x0 + worth[codes] + random.normal(0, 0.1, len(codes))))
    (effect,) = (each for each in model.explain()["effects"] if each["column"] == "zip")
    assert f"highest for 'z{count - 2}'" in effect["sentence"]
    assert f"lowest for 'z{count - 1}'" in effect["sentence"]
    assert "commonest" not in effect["sentence"]
    real = [model.predict(table.assign(zip=name)).prediction.mean() for name in effect["values"]]
    assert effect["curves"]["y"] == pytest.approx(real, abs=0.15)
    assert len(real) == 13


def test_where_not_all_categories_are_tried_the_sentence_says_so(monkeypatch):
    monkeypatch.setattr(effects, "_MOST_FIRST_PREDICTIONS", 600)
    random = np.random.default_rng(0)
    codes = random.integers(0, 40, 1200)
    model = finished_model(pd.DataFrame({"zip": [f"z{code}" for code in codes], "y": codes + 0.5}))
    assert model.explain()["effects"][0]["sentence"].endswith("among its 20 commonest values.")


def test_a_group_of_correlated_columns_is_one_driver():
    random = np.random.default_rng(0)
    table = normal_table(random, 1000, 3)
    twins = {f"twin{at}": table.x0 + random.normal(0, 0.2, 1000) for at in range(3)}
    y = table.x0 + sum(twins.values()) + table.x1 / 2 + table.x2 / 3 + random.normal(0, 0.1, 1000)
    model = finished_model(table.assign(**twins, y=y))
    group, *others = model.predictor.explanation.drivers
    assert {group.column, *group.shuffled_with} == {"x0", *twins}
    assert [each.column for each in others] == ["x1", "x2"]
    assert len(repr(model.explain()).split("\n\n")[0].splitlines()) == 2 + 3
    assert len(model.explain()["importance"]) == 6
