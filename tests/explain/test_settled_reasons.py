"""Reasons held against Shapley values that are worked out from `predict` on every mix of two rows."""

import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from finished import BAGGED, finished_model, messages, normal_table
from scipy.special import logit
from trials import TARGETS, parts_table

from thetalab.base.errors import UserError
from thetalab.explain import reasons, settling
from thetalab.explain.references import reference_rows
from thetalab.fitted_model import FittedModel


def shapley_values(model, rows, background=None):
    """Of the first output, or of the predicted class."""
    background = reference_rows(model.predictor) if background is None else background
    width, task = rows.shape[1], model.predictor.target.task
    subsets = np.array(list(itertools.product([False, True], repeat=width)))
    subset, row, other = np.indices((len(subsets), len(rows), len(background))).reshape(3, -1)
    mixed = pd.DataFrame(
        {
            name: np.where(
                subsets[subset, at], rows[name].to_numpy()[row], background[name].to_numpy()[other]
            )
            for at, name in enumerate(rows)
        }
    )
    if task == "regression":
        scores = model.predict(mixed).prediction.to_numpy()
    else:
        chances = model.predict_proba(mixed)
        named = (
            chances.columns.get_indexer(model.predict(rows).prediction)[row] if task == "multiclass" else 1
        )
        scores = logit(chances.to_numpy()[np.arange(len(row)), named])
    worth = scores.reshape(len(subsets), len(rows), -1).mean(axis=2)
    weights = [
        [(1 if is_in else -1) / width / math.comb(width - 1, sum(own) - is_in) for is_in in own]
        for own in subsets.tolist()
    ]
    return worth.T @ weights


def table_of(task, rows=600, seed=0):
    random = np.random.default_rng(seed)
    table = normal_table(random, rows, 4).assign(kind=random.choice(list("abc"), rows, p=[0.6, 0.3, 0.1]))
    score = table.x0 + table.x1 * table.x2 * (table.kind != "a") + np.abs(table.x1 + table.x3) - 1
    score += random.normal(0, 0.5, rows)
    table.loc[::9, "x3"] = np.nan
    classes = {"binary": [0], "multiclass": [-0.5, 0.7]}.get(task)
    return table.assign(
        y=np.array(list("pqr"))[np.digitize(score, classes)] if classes else np.exp(score / 3)
    )


def blend_of(table, *configs):
    models = [finished_model(table, f"{each} {BAGGED}").predictor for each in configs]
    members = [replace(each, weight=each.weight / len(models)) for own in models for each in own.members]
    return FittedModel(replace(models[0], members=tuple(members)))


def contributions(model, rows, **keywords):
    return model.explain(rows, **keywords).filter(like="contribution_").to_numpy()


TREES = "model=boosted_trees model.rounds=40 model.learning_rate=0.2"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("regression", TREES),
        ("binary", f"{TREES} evaluation.calibrate=true"),
        ("regression", f"{TREES} {BAGGED}"),
    ],
)
def test_the_reasons_of_trees_are_exact(task, words):
    model, rows = finished_model(table_of(task), words), table_of(task, 6, seed=1).drop(columns="y")
    np.testing.assert_allclose(contributions(model, rows), shapley_values(model, rows), atol=1e-9)


@pytest.mark.slow
def test_a_blend_of_linear_additive_and_tree_models_is_exact():
    model = blend_of(table_of("regression"), "model=linear", "model=additive", TREES)
    rows = table_of("regression", 6, seed=1).drop(columns="y")
    np.testing.assert_allclose(contributions(model, rows), shapley_values(model, rows), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_a_sampled_blend_is_settled_and_its_order_is_right(task):
    generated = f"{TREES} features.generated=6 training.log_target={str(task == 'regression').lower()}"
    model = blend_of(table_of(task), generated, TREES, "model=forest model.trees=10")
    rows = table_of(task, 40, seed=1).drop(columns="y")
    found, exact = contributions(model, rows, effort="thorough"), shapley_values(model, rows)
    assert np.linalg.norm(found - exact) < 0.05 * np.linalg.norm(exact)
    assert (np.abs(found).argmax(axis=1) == np.abs(exact).argmax(axis=1)).sum() >= 35
    np.testing.assert_allclose(contributions(model, rows[7:8], effort="thorough"), found[7:8], atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "words"),
    [("binary", "model=network"), ("multiclass", "model=network"), ("binary", "model=forest model.trees=10")],
)
def test_the_reasons_are_the_models_own_where_its_folds_disagree(task, words):
    model, rows = blend_of(table_of(task, 300), words), table_of(task, 20, seed=1).drop(columns="y")
    exact = shapley_values(model, rows)
    assert np.linalg.norm(contributions(model, rows) - exact) < 0.05 * np.linalg.norm(exact)


@pytest.mark.slow
def test_thorough_reasons_count_even_a_slight_disagreement_of_the_folds():
    model = blend_of(table_of("binary", 300), "model=logistic")
    rows = table_of("binary", 20, seed=1).drop(columns="y")
    exact = shapley_values(model, rows)
    assert np.linalg.norm(contributions(model, rows, effort="thorough") - exact) < 0.004 * np.linalg.norm(
        exact
    )


@pytest.mark.slow
def test_a_text_of_sparse_features_is_sampled_like_any_column():
    table = messages(np.random.default_rng(0), 200)
    model = finished_model(table.assign(y=table.y.mask(table.hour > 18, "late")), "features.sparse=true")
    rows = table[:4].drop(columns="y")
    assert model.predictor.members[0].preprocessor.is_sparse
    np.testing.assert_allclose(contributions(model, rows), shapley_values(model, rows), atol=1e-6)


@pytest.mark.slow
def test_the_reference_rows_stand_for_the_training_table():
    table = table_of("regression", 1500)
    model, rows = finished_model(table, TREES), table_of("regression", 4, seed=1).drop(columns="y")
    exact = shapley_values(model, rows, table.drop(columns="y"))
    assert np.linalg.norm(contributions(model, rows) - exact) < 0.1 * np.linalg.norm(exact)


def test_no_rare_category_is_given_away():
    table = table_of("regression", 300).assign(kind=[f"k{min(at, 60)}" for at in range(300)])
    model = finished_model(table, "data.kinds={kind:categorical}")
    assert set(reference_rows(model.predictor).kind) == {"k60", "(a rare value)"}


@pytest.mark.slow
def test_rows_that_the_limit_leaves_unsettled_are_counted(monkeypatch, caplog):
    monkeypatch.setattr(reasons, "_NANOSECONDS", 0)
    random = np.random.default_rng(0)
    monkeypatch.setattr(settling, "_QUICK_NANOSECONDS", 0)
    table = normal_table(random, 400, 8)
    model = finished_model(table.assign(y=table.x0 * table.x1 * table.x2), "model=feature_machine")
    rows = normal_table(random, 20, 8)
    thorough = contributions(model, rows, effort="thorough")
    assert not caplog.messages
    errors = np.linalg.norm(contributions(model, rows) - thorough, axis=1) / np.linalg.norm(thorough, axis=1)
    count, said = map(int, re.match(r"For (\d+) rows, .* (\d+)% off", caplog.messages[0]).groups())
    assert np.median(np.sort(errors)[-count:]) == pytest.approx(said / 100, rel=0.4)


@pytest.mark.slow
@pytest.mark.parametrize("task", TARGETS)
def test_top_names_the_columns_that_push_most(task):
    model, rows = finished_model(parts_table(task), "", TARGETS[task]), parts_table(task, 40, seed=1)
    found, predictions, columns = model.explain(rows, top=3), model.predict(rows), model.predictor.columns
    pd.testing.assert_frame_equal(found[list(model.explain(rows))], model.explain(rows))
    for at, target in enumerate(TARGETS[task]):
        ending = f"_{target}" if len(TARGETS[task]) > 1 else ""
        pushes = found[[f"contribution_{name}{ending}" for name in columns]].set_axis(columns, axis=1)
        if model.predictor.target.task == "regression":
            pushes = pushes.abs()
        elif task != "multiclass":
            is_positive = (
                predictions[f"prediction{ending}"].astype(str) == model.predictor.target.levels[at][1]
            )
            pushes = pushes.mul(np.where(is_positive, 1, -1), axis=0)
        for row, own in pushes.iterrows():
            named = found.loc[row, [f"reason_{n}{ending}" for n in (1, 2, 3)]].dropna().tolist()
            assert named == own[own > 0].nlargest(3).index.tolist()


@pytest.mark.parametrize("top", [0, -1, 99, 1.5, "2"])
def test_a_top_that_cannot_be_given_is_refused(top):
    with pytest.raises(UserError, match="1 to the model's 5 columns"):
        finished_model(table_of("binary", 100)).explain(table_of("binary", 3), top=top)


def test_a_time_of_day_is_a_reason_like_any_other():
    random = np.random.default_rng(0)
    hours = random.integers(8, 18, 300)
    table = normal_table(random, 300, 1).assign(at=[f"{hour:02}:30" for hour in hours])
    model = finished_model(table.assign(y=hours + random.random(300)), TREES)
    found = model.explain(table, top=1)
    assert np.corrcoef(found.contribution_at, hours)[0, 1] > 0.99
    assert (found.reason_1 == "at").mean() > 0.9
