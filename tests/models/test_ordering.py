import numpy as np
import pytest

from thetalab.base.ordering import stratified_order


@pytest.mark.parametrize("one_hot", [True, False])
def test_every_start_holds_the_classes_in_their_shares(one_hot):
    classes = np.repeat([0, 1, 2], [900, 90, 10])
    order = stratified_order("multiclass", np.eye(3)[classes] if one_hot else classes[:, None], seed=1)
    assert sorted(order) == list(range(1000))
    assert set(classes[order[:3]]) == {0, 1, 2}
    seen = np.eye(3)[classes[order]].cumsum(axis=0)
    assert np.abs(seen - np.outer(np.arange(1, 1001), [0.9, 0.09, 0.01])).max() < 3


def test_rare_sets_of_labels_do_not_crowd_the_start():
    Y = (np.random.default_rng(0).random((4000, 14)) < 0.15).astype(float)
    assert Y[stratified_order("multilabel", Y, seed=0)[:400]].mean() == pytest.approx(0.15, abs=0.015)
