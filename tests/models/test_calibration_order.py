import numpy as np
import pytest

from thetalab.postprocess import Calibration


@pytest.mark.parametrize("class_weights", [None, np.array([[1.0, 9.0]] * 2)])
def test_calibration_keeps_the_order_even_of_a_label_that_is_predicted_backwards(class_weights):
    random = np.random.default_rng(0)
    P = random.random((20_000, 2))
    Y = 1.0 * (random.random(P.shape) < np.c_[P[:, 0], 1 - P[:, 1]])
    calibration = Calibration.fit("multilabel", Y, P, np.ones(len(P)), class_weights)
    tails = np.geomspace(1e-300, 1e-3, 300)
    rising = np.sort([0, *tails, *np.linspace(0.001, 0.999, 300), *(1 - tails), 1])
    calibrated = calibration.apply("multilabel", np.c_[rising, rising])
    assert (np.diff(calibrated, axis=0) >= 0).all()
    assert (calibrated[-1] > calibrated[0]).all()
