"""Blend weights, calibration, floors and target scales, each against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, log_loss
from trials import configure, model_of, run_trial, saved

from thetalab.base.errors import UserError
from thetalab.postprocess import Calibration
from thetalab.postprocess.blend_weights import blend_weights


def test_blend_weights_are_inverse_to_the_variances_of_independent_errors():
    random = np.random.default_rng(0)
    Y = random.normal(size=(20_000, 1))
    outputs = [Y + random.normal(0, spread, Y.shape) for spread in (1, 2, 30)]
    assert blend_weights("regression", Y, outputs, np.ones(len(Y))) == pytest.approx([0.8, 0.2, 0])


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_calibration_undoes_a_known_distortion(task):
    random = np.random.default_rng(0)
    Z = random.normal(0, 1.5, (30_000, 1 if task == "binary" else 3))
    link = (lambda Z: softmax(Z, axis=1)) if task == "multiclass" else expit
    P, distorted = link(Z), link(2 * Z + np.arange(1, Z.shape[1] + 1))
    Y = random.multinomial(1, P) if task == "multiclass" else random.random(P.shape) < P
    calibration = Calibration.fit(task, Y.astype(float), distorted, np.ones(len(Y)))
    assert np.abs(calibration.apply(task, distorted) - P).max() < 0.03


@pytest.mark.slow
def test_a_blend_of_useless_members_is_not_flattered_by_its_own_weights(tmp_path):
    members = [{"model": "auto", "features.keep": [f"x{at}"], "regularization": "none"} for at in range(12)]
    leads = []
    for seed in range(5):
        noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 13))).add_prefix("x")
        config = configure(
            "model=blend evaluation.curve_points=0",
            saved(noise, tmp_path, f"{seed}.csv"),
            "x12",
            model={"members": members},
        )
        trial = run_trial(config)
        val = trial.outcome.val.predictions
        own = trial.predictor.outputs(noise.iloc[val.rows])
        leads.append(trial.outcome.score - np.sqrt(np.mean((own - val.Y) ** 2)))
    assert min(leads) > 0


def grades(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    P = softmax(np.c_[np.full(rows, 2.6), X[:, 0], X[:, 1] - 0.5], axis=1)
    return pd.DataFrame(X, columns=["a", "b"]).assign(
        grade=np.array(list("xyz"))[random.multinomial(1, P).argmax(axis=1)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("words", ["model.class_weight=balanced", "evaluation.favour_rare=true"])
def test_favouring_rare_classes_changes_the_decisions_and_not_the_probabilities(words, tmp_path):
    path, fresh = saved(grades(3000, seed=0), tmp_path), grades(10_000, seed=1)
    favouring, plain = (model_of(configure(each, path, "grade")).predict(fresh) for each in (words, ""))
    shares = fresh.grade.value_counts(normalize=True).sort_index()
    assert favouring.filter(like="probability").mean().tolist() == pytest.approx(shares.tolist(), abs=0.025)
    recalled = [(answers.prediction[fresh.grade == "z"] == "z").mean() for answers in (favouring, plain)]
    assert recalled[0] > 2 * recalled[1]
    assert f1_score(fresh.grade, favouring.prediction, average="macro") > f1_score(
        fresh.grade, plain.prediction, average="macro"
    )


def test_a_target_that_was_never_negative_stays_so_unless_it_falls_with_time(tmp_path):
    random = np.random.default_rng(0)
    x, days = random.normal(size=300), pd.date_range("2024-01-01", periods=300)
    table = pd.DataFrame(
        {"x": x, "day": days, "claim": np.maximum(0, 50 * x + random.normal(0, 5, 300)).round(2)}
    )
    table["stock"] = (310.5 - np.arange(300) + random.normal(0, 2, 300)).round(2)
    later = table.assign(day=days + pd.Timedelta(days=300))
    claims, stock = (
        model_of(configure("features.keep=[x,day]", saved(table, tmp_path), name))
        for name in ("claim", "stock")
    )
    assert claims.predict(table).prediction.min() == claims.predict(later).prediction.min() == 0
    assert stock.predict(later).prediction.iloc[-1] == pytest.approx(-289, abs=15)


def test_a_log_target_answers_the_mean_in_the_targets_own_units(tmp_path):
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 4000)
    path = saved(pd.DataFrame({"x": x, "y": np.exp(x + random.normal(0, 0.5, 4000))}), tmp_path)
    answers = model_of(configure("training.log_target=true", path, "y")).predict(
        pd.DataFrame({"x": [0.5, 2.5]})
    )
    assert answers.prediction.tolist() == pytest.approx(np.exp(np.array([0.5, 2.5]) + 0.125), rel=0.04)
    with pytest.raises(UserError, match="for regression"):
        run_trial(configure("training.log_target=true"))


@pytest.mark.slow
def test_ordered_ratings_gain_from_their_order(tmp_path):
    def ratings(rows, seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, 12))
        stars = 1 + np.digitize(X.sum(axis=1) / 3 + random.normal(0, 0.7, rows), [-1.6, -0.5, 0.5, 1.6])
        return pd.DataFrame(X).add_prefix("x").assign(stars=stars)

    path, fresh = saved(ratings(400, seed=0), tmp_path), ratings(5000, seed=1)
    ordinal, plain = (
        log_loss(
            fresh.stars,
            model_of(configure(f"data.task=multiclass {words}", path, "stars")).predict_proba(fresh),
        )
        for words in ("training.ordinal=true", "")
    )
    assert ordinal < 0.95 * plain
