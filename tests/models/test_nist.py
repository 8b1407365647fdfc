"""NIST's certified least-squares coefficients, from raw powers."""

import json

import numpy as np
import pytest
from outside import outside

from thetalab.estimators import LinearRegression

SETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SETS)
def test_certified_digits(name):
    certified = json.loads(outside("nist/certified.json").read_text())["sets"][name]
    rows = np.loadtxt(outside(f"nist/{certified['file']}"), delimiter=",", skiprows=1)
    X = np.hstack([rows[:, 1:] ** power for power in range(1, certified["degree"] + 1)])
    model = LinearRegression(strength=0, fit_intercept=certified["intercept"]).fit(X, rows[:, 0])
    ours = np.append(model.intercept_, model.coef_) if certified["intercept"] else model.coef_
    digits = 5 if name == "Wampler5" else 6.5
    np.testing.assert_allclose(ours, certified["coefficients"], rtol=10**-digits)


def test_wampler_1_needs_no_file():
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    model = LinearRegression(strength=0).fit(X, 1 + X.sum(axis=1))
    np.testing.assert_allclose(np.append(model.intercept_, model.coef_), 1, rtol=1e-8)
