import math
from dataclasses import asdict

import numpy as np
import pytest
import yaml
from models.samples import TASKS, fitted, table
from outside import ROOT

from thetalab.base.errors import UserError
from thetalab.models import (
    OptimizerSpec,
    PenaltySpec,
    check_pairing,
    family_names,
    find_family,
    model_spec,
    optimizer_keys,
    penalty_keys,
)
from thetalab.models.kernel_ridge import KernelRidgeSpec
from thetalab.models.network import NetworkSpec
from thetalab.objectives import Examples
from thetalab.optimizers import optimizer_names

BAD_VALUES = {
    PenaltySpec: {"strength": [-1, math.nan, math.inf, "1"], "l1_ratio": [-0.1, 1.1, math.nan]},
    OptimizerSpec: {
        "learning_rate": [0, -1, math.nan, math.inf, "fast", True],
        "max_iter": [0, 2.5],
        "tol": [-1, math.nan],
        "batch_size": [0],
        "momentum": [-0.1, 1],
    },
    KernelRidgeSpec: {"sigma": [0, -1, math.nan], "sigma_factor": [0]},
    NetworkSpec: {
        "hidden": [(), (8, 0), (2.5,)],
        "activation": ["gelu"],
        "output": ["sigmoid"],
        "class_weight": ["auto", (1, 0), (1, math.nan)],
        "seed": [-1],
        "patience": [0],
        "average": [0],
    },
}


@pytest.mark.parametrize(
    ("spec", "key", "value"),
    [(spec, key, value) for spec, keys in BAD_VALUES.items() for key in keys for value in keys[key]],
)
def test_a_bad_value_is_refused_by_name(spec, key, value):
    with pytest.raises(UserError, match=rf"\.{key}\b"):
        spec(**{key: value})


@pytest.mark.parametrize(
    ("model", "optimizer", "penalty", "task", "message"),
    [
        ("logistc", "auto", "l2", None, "Did you mean 'logistic'"),
        ("auto", "adm", "l2", None, "Did you mean 'adam'"),
        ("auto", "auto", "l3", None, "no regularization 'l3'.*elastic_net"),
        ("logistic", "normal_equation", "l2", None, "cannot fit model=logistic.*optimizer=newton"),
        ("auto", "normal_equation", "l2", "binary", "cannot fit model=logistic"),
        ("network", "newton", "l2", None, "optimizer=adam"),
        ("svm_gaussian", "lbfgs", "l2", None, "Use optimizer=auto or optimizer=smo"),
        ("linear", "newton", "l1", None, "optimizer=proximal.*regularization=l2"),
        ("svm_linear", "auto", "none", None, "needs an L2 penalty"),
        ("linear", "auto", "l2", "binary", "cannot fit a binary task.*model=logistic"),
        ("logistic", "auto", "l2", "multiclass", "model=one_vs_all, model=softmax"),
    ],
)
def test_a_bad_pair_is_refused_with_what_would_work(model, optimizer, penalty, task, message):
    with pytest.raises(UserError, match=message):
        check_pairing(model_spec(model), OptimizerSpec(optimizer), PenaltySpec(penalty), task)


@pytest.mark.parametrize(
    ("task", "model", "optimizer", "message"),
    [
        ("regression", model_spec(class_weight="balanced"), "auto", "no classes to weigh"),
        ("multiclass", model_spec(class_weight=(1, 2)), "auto", "3 numbers"),
        ("binary", model_spec(loss="squared"), "auto", "does not suit a binary task"),
        ("binary", "svm_gaussian", OptimizerSpec(learning_rate=0.1), "uses optimizer.learning_rate"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(task, model, optimizer, message):
    with pytest.raises(UserError, match=message):
        fitted(task, *table(task), model, optimizer)


@pytest.mark.parametrize(
    ("model", "task", "shape", "expected"),
    [
        ("linear", "regression", (10**6, 100, 1), "normal_equation"),
        ("linear", "regression", (10**6, 10**4, 1), "lbfgs"),
        ("logistic", "binary", (10**4, 30, 1), "newton"),
        ("softmax", "multiclass", (10**4, 200, 26), "lbfgs"),
        ("svm_linear", "binary", (10**4, 30, 1), "interior_point"),
        ("svm_linear", "binary", (10**4, 3000, 1), "smo"),
    ],
)
def test_auto_chooses_by_model_and_size(model, task, shape, expected):
    X, Y = (np.broadcast_to(0.0, (shape[0], width)) for width in shape[1:])
    assert find_family(model).default_optimizer(task, model_spec(model), Examples(X, Y)) == expected


def test_auto_takes_the_proximal_method_for_l1():
    assert fitted("regression", *table("regression"), penalty="l1").evidence.optimizer == "proximal"


@pytest.mark.parametrize("task", TASKS)
def test_auto_takes_an_optimizer_that_uses_a_given_learning_rate(task):
    evidence = fitted(task, *table(task), optimizer=OptimizerSpec(learning_rate=0.1, max_iter=2)).evidence
    assert (evidence.optimizer, evidence.figures["learning_rate"]) == ("gradient_descent", 0.1)


def test_a_setting_that_the_optimizer_ignores_is_noted():
    evidence = fitted("binary", *table("binary"), optimizer=OptimizerSpec("newton", batch_size=8)).evidence
    assert evidence.notes == ("optimizer=newton has no use for batch_size.",)


def conf_files(group):
    """A blend and the search are left out, since they are made of models and are no families."""
    paths = (path for path in (ROOT / "conf" / group).glob("*.yaml") if path.stem not in ("blend", "search"))
    return {path.stem: yaml.safe_load(path.read_text()) for path in paths}


def test_every_model_and_optimizer_has_a_file_in_conf():
    assert {settings["name"] for settings in conf_files("model").values()} == {"auto", *family_names()}
    assert set(conf_files("optimizer")) == {"auto", *optimizer_names()}


def test_conf_repeats_the_typed_defaults():
    for name, settings in conf_files("optimizer").items():
        assert settings == optimizer_keys(name)
    for name, settings in conf_files("regularization").items():
        assert name == "l2_c" or settings == penalty_keys(name)
    for name, settings in conf_files("model").items():
        typed = asdict(model_spec(name)).items()
        defaults = {key: list(value) if isinstance(value, tuple) else value for key, value in typed}
        assert settings == {key: defaults[key] for key in settings}
