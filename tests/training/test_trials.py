from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from finished import BAGGED, finished_model
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from trials import COMPOSER, TARGETS, configure, parts_table, run_trial, saved

from thetalab.base.archive import save_record
from thetalab.base.errors import UserError
from thetalab.base.hashing import file_digest
from thetalab.models import family_names, find_family
from thetalab.resampling import TEST, TRAIN, VAL
from thetalab.training import Failure, Workbench, ingest, load_outcome, run_trials, save_trial

PAIRS = [
    pytest.param(task, model, marks=() if task == "binary" else pytest.mark.slow)
    for task in TARGETS
    for model in family_names()
    if task.replace("several targets", "regression") in find_family(model).tasks
]


@pytest.mark.parametrize(("task", "model"), PAIRS)
def test_every_model_learns_every_task_that_it_accepts(task, model, tmp_path):
    table = parts_table(task, rows=400)
    trial = run_trial(
        configure(f"model={model} evaluation.curve_points=2", saved(table, tmp_path), TARGETS[task])
    )
    result = trial.outcome
    low, high = result.val.interval
    assert high < result.val.baseline if result.metric == "rmse" else low > result.val.baseline
    assert result.curves["cost"].sizes.tolist() == [result.train_rows // 2, result.train_rows]
    save_trial(trial, tmp_path / "trial")
    assert load_outcome(tmp_path / "trial").val.scores == result.val.scores


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "features=piecewise model=network", "scaling=mean model=svm_gaussian"])
def test_held_out_features_change_neither_the_scaling_nor_the_weights(words, tmp_path):
    table = parts_table("binary").assign(batch=7.5)
    config = configure(f"{words} evaluation.threshold=0.5", saved(table, tmp_path, "clean.csv"), "sold")
    held_out = ingest(config, COMPOSER.project).rows(VAL, TEST)
    changed = table.copy()
    changed.loc[held_out, ["length", "weight", "metal", "batch"]] = [9000, np.nan, "gold", -1.5]
    changed.loc[held_out, "length"] += held_out  # Copies of a row would be put in one part.
    other = configure(f"{words} evaluation.threshold=0.5", saved(changed, tmp_path, "changed.csv"), "sold")
    trials = [run_trial(config), run_trial(other)]
    assert trials[0].outcome.score != trials[1].outcome.score
    for name, trial in zip("ab", trials, strict=True):
        # How a column is spelled is not learned, and includes the new category.
        member = trial.predictor.members[0]
        save_record(tmp_path / name, [replace(member.preprocessor, formats=None), member.model])
    assert file_digest(tmp_path / "a") == file_digest(tmp_path / "b")


@pytest.mark.slow
def test_the_test_rows_change_no_score(tmp_path):
    table = parts_table("regression")
    config = configure("evaluation.folds=3", saved(table, tmp_path, "clean.csv"), "price")
    table.loc[ingest(config, COMPOSER.project).rows(TEST), ["price", "length"]] = [170, 1]
    table.loc[table.length == 1, "length"] -= np.flatnonzero(table.length == 1)
    other = configure("evaluation.folds=3", saved(table, tmp_path, "changed.csv"), "price")
    assert run_trial(config).outcome.val.scores == run_trial(other).outcome.val.scores


@pytest.mark.slow
def test_cross_validation_refits_the_scaling_in_each_fold():
    config = configure("data=diabetes evaluation.folds=4 regularization.strength=50")
    dataset = ingest(config, COMPOSER.project)
    rows = dataset.rows(TRAIN, VAL)
    cuts = [[np.searchsorted(rows, part) for part in cut] for cut in dataset.folds(4, seed=0)]
    peer = make_pipeline(StandardScaler(), Ridge(50))
    expected = cross_val_predict(peer, dataset.frame.iloc[rows], dataset.Y[rows, 0], cv=cuts)
    answers = run_trial(config).outcome.val.predictions
    np.testing.assert_allclose(answers.outputs[np.argsort(answers.rows), 0], expected, rtol=1e-8)


@pytest.mark.slow
def test_a_path_of_lambdas_gives_the_answers_of_separate_trials():
    configs = [configure(f"regularization.strength={strength}") for strength in (0.1, 100, 3)]
    together = run_trials(configs, Workbench(ingest(configs[0], COMPOSER.project)))
    for config, trial in zip(configs, together, strict=True):
        alone = run_trial(config).outcome
        assert trial.outcome.val.scores == pytest.approx(alone.val.scores, rel=1e-3)


def test_divergence_fails_early_and_suggests_a_smaller_rate():
    failure = run_trial(
        configure("data=diabetes optimizer=gradient_descent optimizer.learning_rate=3")
    ).outcome
    assert isinstance(failure, Failure)
    assert "smaller" in failure.message
    assert failure.evidence.iterations < 50


def test_a_model_that_cannot_fit_the_task_is_refused_before_training():
    with pytest.raises(UserError, match="model=softmax"):
        run_trial(configure("data=iris model=linear"))


@pytest.mark.slow
def test_given_parts_that_share_rows_are_reported_where_it_changes_the_score(tmp_path):
    table = parts_table("binary", rows=90)
    table["sold"] = np.random.default_rng(0).permutation(table.sold)
    rows = table.loc[np.r_[0:60, 0:90]].assign(part=["train"] * 60 + ["val"] * 90)
    words = "split=given split.column=part model=svm_gaussian model.sigma=0.3 regularization.strength=0.01"
    (warning,) = run_trial(
        configure(f"{words} evaluation.metric=accuracy", saved(rows, tmp_path), "sold")
    ).outcome.warnings
    assert "60 of the 90 validation rows repeat a training row exactly. Without them" in warning
    one_repeat = saved(rows.iloc[np.r_[0:60, 119:150]], tmp_path, "one.csv")
    assert not run_trial(configure(words, one_repeat, "sold")).outcome.warnings


@pytest.mark.parametrize("folds", [0, 3])
def test_the_learning_curve_ends_at_the_runs_own_scores(folds):
    result = run_trial(configure(f"data=diabetes evaluation.folds={folds}")).outcome
    curve = result.curves["rmse"]
    assert (curve.train[-1], curve.val[-1]) == (result.train["rmse"], result.score)
    assert curve.train[0] < curve.train[-1]
    assert curve.val[0] > curve.val[-1]


def test_a_trend_of_less_than_a_year_carries_into_the_future(tmp_path):
    days = pd.date_range("2024-01-01", periods=300)
    table = pd.DataFrame(
        {"day": days, "y": np.arange(300) / 10 + np.random.default_rng(0).normal(0, 0.3, 300)}
    )
    config = configure("split=time split.column=day regularization.strength=0.1", saved(table, tmp_path), "y")
    assert run_trial(config).outcome.score < 0.4


@pytest.mark.slow
def test_dropping_the_group_column_is_harmless(tmp_path):
    path = saved(parts_table("binary"), tmp_path)
    plain, dropped = (
        run_trial(configure(f"split=group split.column=length {more}", path, "sold")).outcome
        for more in ("", "features.drop=[Length]")
    )
    assert plain.val.scores == dropped.val.scores


@pytest.mark.slow
@pytest.mark.parametrize("model", ["boosted_trees model.rounds=20", "tabular_network model.steps=40"])
def test_a_log_target_with_one_zero_is_learned_by_the_fold_that_holds_it_out_too(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200)})
    table["y"] = np.exp(table.x) * (table.index > 0)
    found = finished_model(table, f"model={model} training.log_target=true {BAGGED}").predict(table)
    assert np.corrcoef(found.prediction, table.y)[0, 1] > 0.8
