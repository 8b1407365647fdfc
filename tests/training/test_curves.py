import numpy as np
import pytest
from trials import configure, parts_table, run_trial, saved

from thetalab.base.positions import union
from thetalab.training import curves


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "evaluation.folds=3", "evaluation.folds=3 training.bagging=true"])
def test_a_curve_that_is_scored_on_a_sample_is_close_to_the_whole(words, tmp_path, monkeypatch):
    config = configure(words, saved(parts_table("regression", 3000), tmp_path), ["price"])
    whole = run_trial(config).outcome.curves["rmse"]
    monkeypatch.setattr(curves, "_MOST_HELD_OUT", 450)
    sampled = run_trial(config).outcome.curves["rmse"]
    assert (sampled.val != whole.val).all()
    np.testing.assert_allclose(sampled.val, whole.val, rtol=0.2)
    np.testing.assert_allclose(sampled.sizes, whole.sizes, rtol=0.15)


def test_the_union_of_positions_is_numpys():
    first, second = np.random.default_rng(0).integers(50, size=(2, 30))
    np.testing.assert_array_equal(union(first, second, np.arange(0)), np.union1d(first, second))
