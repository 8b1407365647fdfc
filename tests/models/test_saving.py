import subprocess
import sys

import numpy as np
import pytest
from models.samples import fitted, table

from thetalab.base.archive import load_record, save_record
from thetalab.base.codec import decode
from thetalab.base.errors import UserError
from thetalab.models import OptimizerSpec, family_names, find_family


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each model, fitted to each task that it suits: {file: (model, X, Y)}."""
    folder, models = tmp_path_factory.mktemp("models"), {}
    for name in family_names():
        for task in find_family(name).tasks:
            X, Y = table(task)
            model = fitted(task, X, Y, name, OptimizerSpec(max_iter=3)).model
            save_record(folder / f"{name}-{task}.npz", model)
            models[folder / f"{name}-{task}.npz"] = model, X, Y
    return models


def test_a_loaded_model_gives_the_same_bits(saved):
    for path, (model, X, Y) in saved.items():
        loaded = load_record(path)
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X), err_msg=path.name)
        assert loaded.cost(loaded.scores(X), Y) == model.cost(model.scores(X), Y)
        assert loaded.predict(X[:0]).shape == (0, Y.shape[1])


@pytest.mark.slow
def test_predicting_imports_neither_scipy_nor_scikit_learn(saved):
    code = """
import pathlib, sys, numpy
from thetalab.base.archive import load_record
from thetalab.models.families import family_names
family_names()
for path in sys.argv[1:]:
    load_record(pathlib.Path(path)).predict(numpy.ones((2, 5)))
assert not {"scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, *saved], check=True)


def test_an_unknown_family_is_named():
    with pytest.raises(UserError, match="'ForestOfTomorrow'"):
        decode({"$record": "ForestOfTomorrow"})
