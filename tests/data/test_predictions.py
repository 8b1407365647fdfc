"""However a table is saved or handed over, in training or in prediction, the predictions are the same."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.features.preprocessor import Preprocessor
from thetalab.resampling import TRAIN

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "price": RNG.uniform(-900, 4000, 30).round(2),
        "visits": RNG.integers(1, 40, 30),
        "garage": RNG.choice(["None", "Köln side", "Attached"], 30),
        "member": RNG.random(30) < 0.5,
        "date": pd.date_range("2024-01-05", periods=30, freq="5D"),
        "y": RNG.normal(size=30).round(4),
    }
)
CLEAN = FRAME.to_csv(index=False)


def csv(**how):
    return FRAME.to_csv(index=False, **how)


def typed(**spellings):
    return FRAME.assign(**{name: FRAME[name].map(how) for name, how in spellings.items()}).to_csv(index=False)


def binary(write, **how):
    write(buffer := io.BytesIO(), index=False, **how)
    return buffer.getvalue()


SAVED_AS = {
    "German Excel": "\ufeff" + csv(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n"),
    "tabs, all quoted": csv(sep="\t", quoting=1),
    "aligned": FRAME.to_string(index=False, col_space=12),
    "title and source": f"Customers, spring\n\n{CLEAN}\nSource: our own books\n",
    "totals": f"{CLEAN}Total,{FRAME['visits'].sum()},,,,\n",
    "empty rows and columns": CLEAN.replace("\n", ",,\n") + ",,,,,,,\n" * 3,
    "spaces": CLEAN.replace(",", " , "),
    "other order": FRAME.iloc[:, ::-1].to_csv(index=False),
    "accounting": typed(price=lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})", visits="{:.1f}".format),
    "American dates": csv(date_format="%m/%d/%Y"),
    "month names": csv(date_format="%d %b %Y"),
    "capitals": typed(garage=str.upper, member=lambda flag: str(flag).upper()),
    "gzip": gzip.compress(CLEAN.encode()),
    "workbook": binary(FRAME.to_excel, startrow=2),
    "Parquet": binary(FRAME.to_parquet),
}
IN_MEMORY = {
    "typed": FRAME,
    "read by pandas": pd.read_csv(io.StringIO(CLEAN)),
    "all text": pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False),
    "JSON": pd.DataFrame(json.loads(FRAME.to_json(orient="records", date_format="iso")), dtype=object),
}


def predictor(dataset):
    """Least squares on the usual features, as a function of raw rows."""
    frame, Y = dataset.frame[dataset.parts == TRAIN], dataset.Y[dataset.parts == TRAIN]
    features = Preprocessor.fit(
        frame, dataset.formats, FeatureOptions(), ScalingOptions(), task="regression", Y=Y
    )
    theta = np.linalg.lstsq(features.transform(frame), Y, rcond=1e-8)[0]
    return lambda new: (
        features.transform(read_like(new, features.formats, dataset.layout, ReadOptions()).frame) @ theta
    )


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVED_AS)
def test_files_give_the_clean_files_predictions(load, saved, way):
    clean, other = saved(CLEAN, "clean.csv"), saved(SAVED_AS[way])
    from_clean, from_other = predictor(load(clean, "y")), predictor(load(other, "y"))
    for predictions in (from_clean(other), from_other(clean), from_other(other)):
        np.testing.assert_allclose(predictions, from_clean(clean), atol=1e-9)


@pytest.mark.parametrize("way", IN_MEMORY)
def test_frames_give_the_files_predictions_whole_and_row_by_row(load, saved, way):
    predict, frame = predictor(load(CLEAN, "y")), IN_MEMORY[way]
    expected = predict(saved(CLEAN))
    np.testing.assert_allclose(predict(frame), expected, atol=1e-9)
    np.testing.assert_allclose([predict(frame[at : at + 1])[0] for at in range(5)], expected[:5], atol=1e-9)
