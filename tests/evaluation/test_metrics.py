import itertools

import numpy as np
import pytest
from evaluation.problems import ONE_OF_EACH, labelled, predicted
from sklearn import metrics as sk

from thetalab.evaluation.decisions import confusion, decide, per_class
from thetalab.evaluation.ranking import average_precision_pseudo_values, roc_auc_pseudo_values
from thetalab.evaluation.scorecard import baseline

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def constant_score(metric, task, Y_train, Y):
    return baseline(metric, predicted(task, Y, Y, Y), Y_train)


def as_labels(task, marks):
    return {"binary": marks[:, 0], "multiclass": marks.argmax(axis=1), "multilabel": marks}[task]


def reference_scores(task, Y, outputs, decisions):
    if task == "regression":
        return {
            "rmse": sk.root_mean_squared_error(Y, outputs),
            "mae": sk.mean_absolute_error(Y, outputs),
            "r2": sk.r2_score(Y, outputs),
        }
    pair = as_labels(task, Y), as_labels(task, decisions)
    average = {"binary": "binary", "multiclass": "macro", "multilabel": "micro"}[task]
    return {
        "f1": sk.f1_score(*pair, average=average),
        "f1_macro": sk.f1_score(*pair, average="macro"),
        "f1_micro": sk.f1_score(*pair, average="micro"),
        "precision": sk.precision_score(*pair, average=average),
        "recall": sk.recall_score(*pair, average=average),
        "accuracy": sk.accuracy_score(*pair),
        "log_loss": sk.log_loss(Y, outputs)
        if task == "multiclass"
        else sk.log_loss(Y.ravel(), outputs.ravel()),
        "roc_auc": sk.roc_auc_score(Y, outputs),
        "average_precision": sk.average_precision_score(Y, outputs),
    }


@pytest.mark.parametrize("problem", ONE_OF_EACH, ids=lambda problem: problem.task)
def test_scores_match_scikit_learn(problem):
    answers = problem.predictions(np.random.default_rng(0), 200)
    assert predicted(problem.task, *answers).scores() == pytest.approx(
        reference_scores(problem.task, *answers)
    )


def test_tied_and_certain_probabilities_match_scikit_learn():
    Y, outputs, decisions = labelled(1.5).predictions(np.random.default_rng(0), 300)
    answers = Y, outputs.round(1), decisions
    assert predicted("binary", *answers).scores() == pytest.approx(reference_scores("binary", *answers))


@pytest.mark.parametrize("problem", ONE_OF_EACH[:3], ids=lambda problem: problem.task)
def test_per_class_figures_and_confusion_match_scikit_learn(problem):
    Y, _, decisions = problem.predictions(np.random.default_rng(1), 200)
    pair = as_labels(problem.task, Y), as_labels(problem.task, decisions)
    matrix = sk.multilabel_confusion_matrix if problem.task == "multilabel" else sk.confusion_matrix
    np.testing.assert_allclose(
        per_class(problem.task, Y, decisions), sk.precision_recall_fscore_support(*pair)
    )
    np.testing.assert_array_equal(confusion(problem.task, Y, decisions), matrix(*pair))


def test_a_class_that_is_neither_present_nor_predicted_keeps_its_place_but_does_not_count():
    actual, chosen = [0, 0, 1, 1, 4], [0, 3, 1, 1, 1]
    Y, decisions = np.eye(5)[actual], np.eye(5)[chosen]
    found = predicted("multiclass", Y, decisions, decisions).scores()
    expected = sk.precision_recall_fscore_support(actual, chosen, average="macro", zero_division=0)
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(expected[:3])
    assert per_class("multiclass", Y, decisions).support.tolist() == [2, 2, 0, 0, 1]
    assert confusion("multiclass", Y, decisions).shape == (5, 5)


def test_undefined_metrics_are_left_out():
    zeros, outputs = np.zeros((5, 1)), np.full((5, 1), 0.2)
    assert not {"roc_auc", "average_precision"} & predicted("binary", zeros, outputs, zeros).scores().keys()
    assert predicted("regression", zeros, outputs, outputs).scores() == pytest.approx(
        {"rmse": 0.2, "mae": 0.2}
    )
    assert predicted("regression", zeros, outputs * np.inf, outputs * np.inf).scores() == {}


@pytest.mark.parametrize(
    ("pseudo_values", "weighted"),
    [
        (roc_auc_pseudo_values, sk.roc_auc_score),
        (average_precision_pseudo_values, sk.average_precision_score),
    ],
)
def test_pseudo_values_follow_a_small_change_of_weights(pseudo_values, weighted):
    rng = np.random.default_rng(2)
    Y, outputs = labelled(1).draw(rng, 60)
    truth, probabilities = Y[:, 0] == 1, outputs[:, 0].round(1)
    weights = 1 + 1e-5 * rng.normal(size=60)
    values = pseudo_values(truth, probabilities, np.ones(len(truth)))
    change = weighted(truth, probabilities, sample_weight=weights) - weighted(truth, probabilities)
    assert np.average(values, weights=weights) - values.mean() == pytest.approx(change, rel=1e-3)


def test_the_binary_baseline_depends_on_the_metric():
    Y = np.array([[1.0], [0], [0], [0]])
    assert constant_score("f1", "binary", Y, Y) == pytest.approx(0.4)
    assert constant_score("accuracy", "binary", Y, Y) == 0.75
    assert constant_score("roc_auc", "binary", Y, Y) == 0.5
    assert constant_score("log_loss", "binary", Y, Y) == pytest.approx(sk.log_loss(Y, [0.25] * 4))


def test_the_baseline_is_learned_from_the_training_rows():
    train, val = np.array([[0.0], [0], [9]]), np.array([[1.0]])
    assert constant_score("rmse", "regression", train, val) == 2
    assert constant_score("mae", "regression", train, val) == 1
    assert constant_score("accuracy", "multiclass", np.eye(3)[[2, 2, 0]], np.eye(3)[[0, 0, 0, 2]]) == 0.25


@pytest.mark.parametrize("metric", ["f1", "f1_macro", "accuracy", "precision", "recall"])
def test_no_constant_set_of_labels_beats_the_baseline(metric):
    Y = (np.random.default_rng(3).random((80, 4)) < [0.05, 0.7, 0.3, 0.45]).astype(float)
    answers = [np.tile(labels, (80, 1)) for labels in itertools.product([0.0, 1.0], repeat=4)]
    best = max(predicted("multilabel", Y, answer, answer).score(metric) for answer in answers)
    assert constant_score(metric, "multilabel", Y, Y) == pytest.approx(best)


def test_decisions_use_each_labels_own_threshold():
    outputs = np.array([[0.3, 0.6], [0.2, 0.7]])
    assert decide("multilabel", outputs, np.array([0.3, 0.65])).tolist() == [[1, 0], [0, 1]]
    assert decide("multilabel", outputs, None).tolist() == [[0, 1], [0, 1]]
