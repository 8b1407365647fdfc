"""The bounds in conf/search.yaml must leave no table without its strong candidates, nor give one twice."""

from itertools import product

from trials import COMPOSER

from thetalab.config.search_space import SearchSpace, Shape


def test_every_shape_gets_each_family_that_is_meant_for_it_and_no_candidate_twice():
    candidates = SearchSpace.load(COMPOSER.project).candidates
    for rows, numeric, outputs, skew in product(
        [20, 8000, 39_999, 40_000, 150_000, 5_000_000], [0, 39, 40, 500], [1, 10, 39, 120], [-2, 0, 1]
    ):
        shape = Shape("regression", rows, numeric + 5, numeric, outputs=outputs, skew=skew)
        settings = [each.settings for each in candidates if each.suits(shape)]
        models = [each["model"] for each in settings]
        assert models[0] == "auto"
        assert "tabular_network" in models
        assert ("boosted_trees" in models) == (outputs < 40)
        assert models.count("feature_machine") == (outputs < 40 and rows < 40_000)
        assert all(settings.count(each) == 1 for each in settings)
