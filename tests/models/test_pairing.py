import math
import subprocess
import sys

import pytest
import yaml
from models.samples import TASKS, fitted, table
from outside import ROOT

from thetalab.base.errors import UserError
from thetalab.models.pairing import MODELS, check_pairing
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec
from thetalab.models.training.choice import optimizer_for_size
from thetalab.optimizers.optimizer import find_optimizer, optimizer_names

BAD_VALUES = {
    PenaltySpec: {"strength": [-1, math.nan, math.inf, "1"], "l1_ratio": [-0.1, 1.1, math.nan]},
    OptimizerSpec: {
        "learning_rate": [0, -1, math.nan, math.inf, "fast", True],
        "max_iter": [0, 2.5],
        "tol": [-1, math.nan],
        "batch_size": [0],
        "momentum": [-0.1, 1],
    },
    ModelSpec: {
        "sigma": [0, -1, math.nan],
        "sigma_factor": [0],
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
        check_pairing(ModelSpec(model), OptimizerSpec(optimizer), PenaltySpec(penalty), task)


@pytest.mark.parametrize(
    ("task", "model", "optimizer", "message"),
    [
        ("regression", ModelSpec(class_weight="balanced"), "auto", "no classes to weigh"),
        ("multiclass", ModelSpec(class_weight=(1, 2)), "auto", "3 numbers"),
        ("binary", ModelSpec(loss="squared"), "auto", "does not suit a binary task"),
        ("binary", ModelSpec("svm_linear", check_gradient=True), "auto", "no gradient"),
        ("binary", ModelSpec("svm_linear", fit_intercept=False), "auto", "always has an intercept"),
        ("binary", "svm_gaussian", OptimizerSpec(learning_rate=0.1), "uses optimizer.learning_rate"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(task, model, optimizer, message):
    with pytest.raises(UserError, match=message):
        fitted(task, *table(task), model, optimizer)


@pytest.mark.parametrize(
    ("model", "task", "penalty", "shape", "expected"),
    [
        ("linear", "regression", "l2", (10**6, 100, 1), "normal_equation"),
        ("linear", "regression", "l2", (10**6, 10**4, 1), "lbfgs"),
        ("linear", "regression", "l1", (100, 10, 1), "proximal"),
        ("logistic", "binary", "l2", (10**4, 30, 1), "newton"),
        ("softmax", "multiclass", "l2", (10**4, 200, 26), "lbfgs"),
        ("svm_linear", "binary", "l2", (10**4, 30, 1), "interior_point"),
        ("svm_linear", "binary", "l2", (10**4, 3000, 1), "smo"),
    ],
)
def test_auto_chooses_by_model_and_size(model, task, penalty, shape, expected):
    assert optimizer_for_size(task, ModelSpec(model), PenaltySpec(penalty), *shape) == expected


@pytest.mark.parametrize("task", TASKS)
def test_auto_takes_an_optimizer_that_uses_a_given_learning_rate(task):
    evidence = fitted(task, *table(task), optimizer=OptimizerSpec(learning_rate=0.1, max_iter=2)).evidence
    assert (evidence.optimizer, evidence.figures["learning_rate"]) == ("gradient_descent", 0.1)


def test_a_setting_that_the_optimizer_ignores_is_noted():
    evidence = fitted("binary", *table("binary"), optimizer=OptimizerSpec("newton", batch_size=8)).evidence
    assert evidence.notes == ("optimizer=newton has no use for batch_size.",)


def conf_files(group):
    return {path.stem: yaml.safe_load(path.read_text()) for path in (ROOT / "conf" / group).glob("*.yaml")}


def test_every_model_and_optimizer_has_a_file_in_conf():
    assert {settings["name"] for settings in conf_files("model").values()} == {"auto", *MODELS}
    assert set(conf_files("optimizer")) == {"auto", *optimizer_names()}


@pytest.mark.parametrize("name", optimizer_names())
def test_conf_repeats_each_optimizers_own_defaults(name):
    settings, optimizer = conf_files("optimizer")[name], find_optimizer(name)
    assert settings.pop("name") == name
    assert set(settings) == set(optimizer.reads)
    given = {key: value for key, value in settings.items() if value is not None}
    assert given == {key: getattr(optimizer.defaults, key) for key in given}


def test_checking_a_default_config_does_not_import_numpy():
    code = """
import sys
from thetalab.models import pairing, specs
pairing.check_pairing(specs.ModelSpec(), specs.OptimizerSpec(), specs.PenaltySpec())
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
