import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from models.samples import fitted, rings

from thetalab.base.errors import UserError
from thetalab.models import model_spec


@pytest.fixture
def peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("task", "shape", "model", "optimizer", "alternative"),
    [
        ("regression", (100_000, 2), "kernel_ridge", "auto", "160.0 GB .* model=network"),
        ("binary", (10, 50_000), "logistic", "newton", "GB .* optimizer=lbfgs"),
        ("binary", (10, 50_000), "svm_linear", "interior_point", "GB .* optimizer=smo"),
        ("binary", (10, 2), model_spec("network", hidden=(10**5, 10**5)), "auto", "GB .* smaller layers"),
    ],
)
def test_what_would_not_fit_is_refused_before_it_is_allocated(
    task, shape, model, optimizer, alternative, peak_bytes, monkeypatch
):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8e9))
    X, Y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0])[:, None] % 2
    with pytest.raises(UserError, match=alternative):
        fitted(task, X, Y, model, optimizer)
    assert peak_bytes() < 1e8


@pytest.mark.slow
def test_a_gaussian_svm_holds_a_small_part_of_a_large_kernel(peak_bytes):
    X, Y = rings(30_000, noise=0)
    model = fitted("binary", X, Y, "svm_gaussian").model
    assert np.mean((model.predict(X) > 0.5) == Y) > 0.99
    assert peak_bytes() < 4 * len(X) ** 2 / 5
