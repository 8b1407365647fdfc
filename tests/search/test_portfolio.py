"""The portfolio in conf/search.yaml, and how far an effort or a budget goes down it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from trials import COMPOSER, parts_table, saved

import thetalab
from thetalab.config.search_space import SearchSpace, Shape
from thetalab.search.plan import Plan
from thetalab.training import ingest

SPACE = SearchSpace.load(COMPOSER.project)
EFFORTS = ("quick", "standard", "thorough")


def tried(effort, shape):
    tiers = SPACE.effort_for(effort, shape).tiers
    return [each.settings for each in SPACE.candidates if each.suits(shape) and each.tier <= tiers]


def test_every_shape_gets_its_strong_families_once_and_more_effort_only_adds_candidates():
    assert [each.tier for each in SPACE.candidates] == sorted(each.tier for each in SPACE.candidates)
    for rows, numeric, outputs, skew in product(
        [20, 8000, 59_999, 60_000, 150_000, 5_000_000], [0, 39, 60, 500], [1, 10, 39, 120], [-2, 0, 1]
    ):
        shape = Shape("regression", rows, numeric + 5, numeric, outputs=outputs, skew=skew)
        quick, standard, thorough = (tried(effort, shape) for effort in EFFORTS)
        assert quick == standard[: len(quick)] != standard
        assert standard == thorough[: len(standard)] != thorough
        models = [each["model"] for each in standard]
        assert models[0] == "auto"
        assert "tabular_network" in models
        assert ("boosted_trees" in models) == (outputs < 40)
        assert models.count("feature_machine") == (outputs < 40 and rows < 60_000)
        assert all(thorough.count(each) == 1 for each in thorough)


def test_spare_time_has_over_a_hundred_more_candidates_that_are_valid_and_all_different(tmp_path):
    problem = {
        "data": "file",
        "data.path": str(saved(parts_table("binary"), tmp_path)),
        "data.target": "sold",
    }
    config = COMPOSER.compose(problem | {"model": "search"})
    plan = Plan(COMPOSER, config, ingest(config, COMPOSER.project))
    configs = [plan.configure(each.settings) for each in [*plan.candidates, *plan.further]]
    assert len({each.identity for each in configs}) == len(configs) > len(plan.candidates) + 100


@pytest.mark.slow
def test_a_budget_goes_past_the_effort_and_its_saved_config_gives_the_same_model(tmp_path):
    X = np.random.default_rng(0).normal(size=(150, 2))
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X[:, 0] + np.abs(X[:, 1])})

    def fit(**keywords):
        model = thetalab.fit(
            table, "y", models=["linear", "forest"], effort="quick", jobs=1, track=False, **keywords
        )
        return model, len(model.predictor.summary["leaderboard"])

    (_, usual), (spent, more), (again, _) = fit(), fit(budget=600), fit(set={"model.further": 2})
    assert more > usual
    pd.testing.assert_frame_equal(spent.predict(table), again.predict(table))
