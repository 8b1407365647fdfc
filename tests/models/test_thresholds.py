"""The last bit of a computed feature never chooses a tree's branch."""

import numpy as np
import pytest

from thetalab.models import OptimizerSpec, PenaltySpec, fit_path, model_spec


@pytest.mark.parametrize(("family", "keys"), [("forest", {"trees": 5}), ("boosted_trees", {"rounds": 5})])
def test_rounding_does_not_change_a_prediction(family, keys):
    """Odd numbers lie midway between training's, and each even one is there in two spellings."""
    rng = np.random.default_rng(0)
    x, is_nudged = 2.0 * rng.integers(1, 9, 400), rng.random(400) < 0.5
    X, Y = np.where(is_nudged, np.nextafter(x, np.inf), x)[:, None], (x + 3 * is_nudged)[:, None]
    model = fit_path("regression", X, Y, model_spec(family, **keys), OptimizerSpec(), [PenaltySpec()])[
        0
    ].model
    new = np.arange(1.0, 18)[:, None]
    assert len(np.unique(model.predict(new))) > 4
    np.testing.assert_array_equal(model.predict(new * (1 - 1e-14)), model.predict(new * (1 + 1e-14)))
