"""On legitimate tables, one fitting family is about as good as the better of two plain models."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside import ROOT

import thetalab

tables = runpy.run_path(str(Path(__file__).with_name("tables.py")))
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", tables["TABLES"])
def test_no_rule_does_harm(name):
    flags = {"models": [tables["TABLES"][name].family], "set": {"evaluation.curve_points": 0}}
    assert tables["error_beside_peer"](name, seed=0, **flags) <= 1.1


def predictions(name, family):
    model = thetalab.fit(ROOT / f"tests/faults/{name}.csv", "y", models=[family], track=False, jobs=1)
    return model.predict(pd.read_csv(ROOT / f"tests/faults/{name}_new.csv"))


def test_the_largest_amounts_have_the_highest_risk():
    risks = predictions("risk", "logistic").probability_1
    assert risks.is_monotonic_increasing
    assert risks[1] > 0.99


def test_a_trend_goes_on_past_the_training_range():
    np.testing.assert_allclose(predictions("profit", "linear").prediction, [-3, -40, -75], atol=4)
