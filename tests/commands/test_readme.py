"""The README's recipes, run as they are written."""

import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from driving import call, copy_of_checkout, family_in, warm_path
from outside import ROOT

import thetalab
from thetalab.base.hashing import file_digest

pytestmark = pytest.mark.slow


@pytest.fixture
def checkout(tmp_path):
    return copy_of_checkout(tmp_path / "thetalab")


def follow(heading, folder):
    """Runs a section's commands and then its Python, whose variables it returns."""
    section = (ROOT / "README.md").read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    commands, code = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", section, re.S)) for kind in ("sh", "python")
    )
    call(folder, "bash -ec", commands, PATH=warm_path())
    variables = {}
    with chdir(folder):
        exec(code, variables)
    return variables


def test_a_constrained_credit_model_is_scored_in_sql(checkout):
    scored = follow("Score a constrained credit model in SQL", checkout)["scored"]
    model, loans = thetalab.load(checkout / "credit/model.npz"), pd.read_csv(checkout / "examples/loans.csv")
    risk = model.predict(loans).probability_yes
    np.testing.assert_allclose(scored.probability_yes, risk, atol=1e-6)
    assert (model.predict(loans.assign(income=loans.income * 1.1)).probability_yes <= risk).all()


def test_a_blend_is_served_by_onnxruntime(checkout):
    served = follow("Serve a blend with onnxruntime", checkout)
    model = thetalab.load(checkout / "blend/model.npz")
    assert len({member.name for member in model.predictor.members}) > 1
    np.testing.assert_allclose(served["probabilities"], model.predict_proba(served["rows"]), atol=1e-4)


def test_lightgbm_is_swept_beside_our_trees(checkout):
    follow("Sweep LightGBM beside our models", checkout)
    _, trials = family_in(checkout)
    assert sorted(trial.data.params["model.name"] for trial in trials) == 2 * ["boosted_trees"] + 2 * [
        "lightgbm"
    ]
    assert len({trial.data.metrics["val_log_loss"] for trial in trials}) == 4


def test_a_clone_reproduces_the_champion(checkout):
    follow("Reproduce the champion in a clone", checkout)
    trained_again = checkout.parent / "churn-clone/artifacts/result/model.npz"
    assert file_digest(trained_again) == file_digest(checkout.parent / "churn/result/model.npz")
