import itertools
import math

import numpy as np
import pandas as pd
import pytest
from driving import STORED
from finished import BAGGED, finished_model, messages, model_and_dataset, normal_table
from scipy.special import logit
from trials import TARGETS, parts_table

import thetalab
from thetalab.explain.references import reference_rows
from thetalab.resampling import TRAIN


def explained_scores(model, rows):
    """From `predict`, with a column for each target."""
    answers, target = model.predict(rows), model.predictor.target
    if target.task == "regression":
        return answers.to_numpy()
    if target.task == "multiclass":
        chosen = [answers.loc[at, f"probability_{name}"] for at, name in answers.prediction.items()]
        return logit(chosen)[:, None]
    return logit(answers[[f"probability_{label}" for label in target.labels]].to_numpy())


def assert_reasons_add_up(model, rows):
    found, expected = model.explain(rows), explained_scores(model, rows)
    totals = found.to_numpy().reshape(len(rows), expected.shape[1], -1).sum(axis=2)
    # A probability this near to 0 or 1 has lost the digits that its log-odds need.
    certain = np.abs(expected) > (np.inf if model.predictor.target.task == "regression" else 20)
    np.testing.assert_allclose(totals[~certain], expected[~certain], rtol=1e-6, atol=1e-6)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize(
    "words", ["", "features=polynomial", f"model=feature_machine evaluation.calibrate=true {BAGGED}"]
)
def test_reasons_add_up_and_do_not_depend_on_the_other_rows(task, words):
    model, rows = finished_model(parts_table(task), words, TARGETS[task]), parts_table(task, 12, seed=1)
    rows.loc[3, "metal"] = "gold"
    found = assert_reasons_add_up(model, rows)
    ending = f"_{TARGETS[task][0]}" if len(TARGETS[task]) > 1 else ""
    assert list(found)[:3] == [
        name + ending for name in ("baseline", "contribution_length", "contribution_weight")
    ]
    pd.testing.assert_frame_equal(model.explain(rows[5:6]), found[5:6], atol=1e-6)


def test_a_linear_models_reasons_are_its_coefficients_times_the_distance_from_the_mean():
    random = np.random.default_rng(0)
    table = 10 + 3 * normal_table(random, 300, 3)
    model, dataset = model_and_dataset(table.assign(y=table.x0 - 2 * table.x1 + random.standard_normal(300)))
    theta = {each["feature"]: each["value"] for each in model.explain()["coefficients"]}
    expected = (table - table.iloc[dataset.rows(TRAIN)].mean()) * [theta[name] for name in table]
    np.testing.assert_allclose(model.explain(table).iloc[:, 1:], expected, atol=1e-9)


def exact_shapley_values(model, rows):
    references, names = pd.DataFrame(reference_rows(model.predictor)), list(rows)
    pairs = rows.merge(references, how="cross", suffixes=("", "_reference"))
    values = np.zeros(rows.shape)
    for own in itertools.product([False, True], repeat=len(names)):
        mixed = pd.DataFrame(
            {
                name: pairs[name if is_own else f"{name}_reference"]
                for name, is_own in zip(names, own, strict=True)
            }
        )
        worth = explained_scores(model, mixed).reshape(len(rows), -1).mean(axis=1)
        for at, is_own in enumerate(own):
            values[:, at] += (
                (1 if is_own else -1) * worth / len(names) / math.comb(len(names) - 1, sum(own) - is_own)
            )
    return values


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "tolerance"),
    [("features=polynomial", 1e-9), ("model=kernel_ridge", 0.05), (f"model=kernel_ridge {BAGGED}", 0.05)],
    ids=["pairs", "kernel", "bagged"],
)
def test_sampled_values_are_near_the_exact_ones(words, tolerance):
    random = np.random.default_rng(0)
    table = normal_table(random, 600, 5)
    y = 2 * table.x0 + table.x1**2 + table.x0 * table.x2 + np.sin(table.x1 + table.x2 + table.x3)
    model, rows = finished_model(table.assign(y=y), words), normal_table(random, 20, 5)
    exact, sampled = exact_shapley_values(model, rows), model.explain(rows).to_numpy()[:, 1:]
    assert np.linalg.norm(sampled - exact) < tolerance * np.linalg.norm(exact)


def test_reasons_add_up_to_a_prediction_at_the_floor():
    random = np.random.default_rng(0)
    table = normal_table(random, 300, 2)
    model = finished_model(table.assign(y=np.maximum(table.x0 + 1, 0)))
    assert (model.predict(table).prediction == 0).any()
    assert_reasons_add_up(model, table)


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "model=boosted_trees"])
def test_a_text_is_one_reason(words):
    random = np.random.default_rng(0)
    model, rows = finished_model(messages(random, 300), words), messages(random, 20)
    rows.loc[0, "message"] = None
    found = assert_reasons_add_up(model, rows)[1:]
    pushes = found.contribution_message.groupby(rows.y)
    assert pushes.min()["spam"] > pushes.max()["ham"]


@pytest.mark.parametrize("file", sorted(STORED.glob("models/*.npz")), ids=lambda file: file.stem)
def test_a_stored_model_that_was_not_finished_gives_reasons_and_coefficients(file):
    model = thetalab.load(file)
    assert_reasons_add_up(model, pd.read_csv(file.with_name("rows.csv")))
    found = model.explain()
    assert found["importance"] == []
    assert bool(found["coefficients"]) == (
        file.stem in ("linear", "logistic", "one_vs_all", "softmax", "svm_linear")
    )


def test_the_reference_rows_have_the_tables_means_and_none_of_its_rows():
    table = np.exp(normal_table(np.random.default_rng(0), 300, 3))
    model, dataset = model_and_dataset(table.assign(y=table.x0 + table.x1))
    references = pd.DataFrame(reference_rows(model.predictor))
    np.testing.assert_allclose(references.mean(), table.iloc[dataset.rows(TRAIN)].mean(), rtol=0.05)
    assert not np.isin(references, table).any()


def test_one_typo_does_not_move_the_reference_rows():
    table = normal_table(np.random.default_rng(0), 1000, 2).assign(y=lambda table: table.x1)
    table.loc[0, "x0"] = 999_999
    assert max(reference_rows(finished_model(table).predictor)["x0"]) < 3


def test_the_reasons_for_a_count_far_beyond_the_training_range_are_exact():
    random = np.random.default_rng(0)
    table = normal_table(random, 400, 2)
    model = finished_model(table.assign(y=random.poisson(np.exp(1 + table.x0 / 2))), "model.loss=poisson")
    rows = pd.DataFrame({"x0": [300.0, 0.5], "x1": [1.0, 200]})
    np.testing.assert_allclose(model.explain(rows).iloc[:, 1:], exact_shapley_values(model, rows), rtol=1e-6)
