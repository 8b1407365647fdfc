"""The rows that a fit holds out keep the groups and the time of the splitter that it is handed."""

import numpy as np
import pytest
from models.samples import fitted, table
from sklearn.metrics import log_loss

from thetalab.models import OptimizerSpec, model_spec
from thetalab.resampling import Splitter

STOPPING = ["boosted_trees", "tabular_network", "feature_machine", "network"]


def customers(count, visits, seed):
    """Five columns tell the customers apart, and each customer's luck can be memorised from them."""
    rng, groups = np.random.default_rng(seed), np.arange(count * visits) % count
    traits, luck, x = rng.normal(size=(count, 5)), rng.normal(size=count), rng.normal(size=len(groups))
    Y = (traits[groups, 0] + 1.5 * luck[groups] + x / 2 > 0)[:, None] * 1.0
    return np.column_stack([traits[groups], x]), Y, groups


@pytest.mark.parametrize("name", [*STOPPING, "svm_gaussian"])
def test_memorised_groups_do_not_make_it_confident_on_new_ones(name):
    (X, Y, groups), (fresh, truth, _) = customers(150, 8, seed=0), customers(3000, 1, seed=1)
    model = fitted("binary", X, Y, name, splitter=Splitter.of("binary", Y, groups)).model
    assert log_loss(truth, model.predict(fresh)) < np.log(2)


@pytest.mark.slow
def test_trees_stop_far_sooner_on_groups_than_on_rows():
    X, Y, groups = customers(100, 12, seed=0)
    by_row, by_group = (
        fitted("binary", X, Y, "boosted_trees", splitter=Splitter.of("binary", Y, each)).evidence.figures
        for each in (None, groups)
    )
    assert by_group["trees"] < by_row["trees"] / 3


@pytest.mark.slow
@pytest.mark.parametrize("name", STOPPING)
def test_the_kept_model_learns_from_the_latest_rows(name):
    """A discount is first given within the rows that the holdout takes."""
    rng, times = np.random.default_rng(0), np.arange(800.0)
    X = np.column_stack([rng.normal(size=800), (times > 740) & (rng.random(800) < 0.5)])
    Y = X @ [[3], [2]] + 0.1 * rng.normal(size=(800, 1))
    spec = model_spec(name, **{"steps": 300} if name == "tabular_network" else {})
    model = fitted("regression", X, Y, spec, splitter=Splitter.of("regression", Y, times=times)).model
    with_discount, without = (
        model.predict(np.column_stack([X[:, 0], np.full(800, on)])) for on in (1.0, 0.0)
    )
    assert np.mean(with_discount - without) > 1


@pytest.mark.parametrize("name", [*STOPPING, "svm_linear"])
@pytest.mark.parametrize("structure", ["groups", "times"])
@pytest.mark.parametrize("distinct", [1, 2, 7])
def test_very_few_groups_or_moments_are_enough(name, structure, distinct):
    X, Y = table("binary")
    splitter = Splitter.of("binary", Y, **{structure: np.arange(120) % distinct})
    model = fitted("binary", X, Y, name, OptimizerSpec(max_iter=20), splitter=splitter).model
    assert log_loss(Y, model.predict(X)) < 1
