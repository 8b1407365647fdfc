import numpy as np
import pytest

from thetalab.resampling import Splitter, sample

ROWS = 300


def splitter(seed, **structure):
    random = np.random.default_rng(seed)
    Y = (random.random((ROWS, 1)) < 0.2).astype(float)
    return Splitter.of(
        "binary", Y, **{name: random.integers(count, size=ROWS) for name, count in structure.items()}
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_group_is_on_both_sides_of_a_fold_or_a_holdout(seed):
    rows = splitter(seed, groups=40)
    for train, held_out in [*rows.folds(4, seed), rows.holdout(0.2, seed)]:
        assert len(train) + len(held_out) == ROWS
        assert 0.1 * ROWS < len(held_out) < 0.35 * ROWS
        assert not set(rows.groups[train]) & set(rows.groups[held_out])


@pytest.mark.parametrize("seed", range(3))
def test_held_out_rows_are_later_than_all_that_are_learned_from(seed):
    rows = splitter(seed, times=50)
    for train, held_out in [*rows.folds(4, seed), rows.holdout(0.2, seed)]:
        assert rows.times[train].max() < rows.times[held_out].min()
    assert (np.diff(rows.times[rows.order()]) <= 0).all()
    assert (np.diff(rows.units[np.argsort(rows.times)]) >= 0).all()


@pytest.mark.parametrize("period", [2, 3, 5, 10])
def test_a_sample_holds_each_of_several_interleaved_kinds_of_row(period):
    drawn = [
        sample(6000, 6000 // period),
        Splitter.of("regression", np.zeros((6000, 1))).sample(6000 // period),
    ]
    for rows in drawn:
        assert len(set(rows)) == 6000 // period
        assert np.bincount(rows % period) / len(rows) == pytest.approx(1 / period, abs=0.04)


def test_a_sample_keeps_a_rare_class():
    Y = np.zeros((5000, 1))
    Y[1234] = 1
    assert 1234 in Splitter.of("binary", Y).sample(20)
