from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from thetalab.data.columns.formats import ColumnFormat
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.features.preprocessor import Preprocessor
from thetalab.resampling import Splitter


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def prepare():
    """Fits on the first two thirds of the rows, and gives the matrices and targets of those and the rest."""

    def fit(
        columns,
        y,
        task="regression",
        *,
        scaling="zscore",
        sparse=False,
        groups=None,
        times=None,
        weights=None,
        kinds=(),
        **features,
    ):
        frame = pd.DataFrame(columns)
        storage = {name: "number" if pd.api.types.is_numeric_dtype(frame[name]) else "text" for name in frame}
        frame = frame.astype({name: float if storage[name] == "number" else "category" for name in frame})
        formats = {name: ColumnFormat(storage[name], dict(kinds).get(name)) for name in frame}
        y, cut = np.asarray(y), 2 * len(frame) // 3
        Y = (pd.get_dummies(y).to_numpy() if task == "multiclass" else y.reshape(len(y), -1)).astype(float)
        train, new = frame[:cut], frame[cut:]
        groups, times, weights = (None if each is None else each[:cut] for each in (groups, times, weights))
        options = FeatureOptions(**features), ScalingOptions(scaling)
        splitter = Splitter.of(task, Y[:cut], groups, times)
        preprocessor = Preprocessor.fit(
            train, formats, *options, task=task, Y=Y[:cut], splitter=splitter, weights=weights, sparse=sparse
        )
        return SimpleNamespace(
            preprocessor=preprocessor,
            names=[feature.name for feature in preprocessor.features],
            notes=" ".join(preprocessor.notes),
            new=new,
            X=preprocessor.transform_training(train, Y[:cut], splitter, weights),
            y=y[:cut],
            X_new=preprocessor.transform(new),
            y_new=y[cut:],
        )

    return fit
