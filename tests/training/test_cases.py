"""The files in tests/cases, from the table to the predictions."""

import numpy as np
import pandas as pd
import pytest
from outside import CASES, outside
from trials import configure, run_trial

from thetalab.base.errors import UserError
from thetalab.evaluation.decisions import confusion
from thetalab.fitted_model import FittedModel


def trained(case, target, words=""):
    return run_trial(configure(words, CASES / case, target))


def test_a_class_with_one_row_is_learned_and_named():
    trial = trained("01_single_member_class.csv", "grade")
    assert "scrap" in " ".join(trial.outcome.notes)
    assert "probability_scrap" in FittedModel(trial.predictor).predict(CASES / "01_single_member_class.csv")


def test_a_class_absent_from_a_part_keeps_its_place():
    result = trained("02_class_absent_from_split.csv", "grade").outcome
    answers = result.val.predictions
    assert confusion("multiclass", answers.Y, answers.decisions).shape == (3, 3)
    assert np.isfinite(list(result.val.scores.values())).all()


def test_an_unseen_category_is_predicted_and_reported(caplog):
    predictor = FittedModel(trained("03_unseen_category_train.csv", "price").predictor)
    answers = predictor.predict(CASES / "03_unseen_category_predict.csv")
    assert answers.prediction.between(15, 35).tolist() == [True] * 3
    assert "'metal'" in caplog.text
    assert "'cobalt' in 1 row" in caplog.text


def test_columns_are_matched_by_name():
    predictor = FittedModel(trained("05_column_order_train.csv", "price").predictor)
    same, swapped = (
        predictor.predict(CASES / f"05_column_order_predict_{n}.csv") for n in ("same", "swapped")
    )
    pd.testing.assert_frame_equal(same, swapped)
    with pytest.raises(UserError, match="weight"):
        predictor.predict(CASES / "05_column_order_predict_missing.csv")


def test_labels_are_spelled_as_in_training():
    answers = FittedModel(trained("06_boolean_labels.csv", "passed").predictor).predict(
        CASES / "06_boolean_labels.csv"
    )
    assert set(answers.prediction.astype(str)) == {"True", "False"}


@pytest.mark.parametrize(("case", "target", "rows"), [("classes", "grade", 2), ("regression", "price", 3)])
def test_rows_without_a_target_are_left_out_and_counted(case, target, rows):
    result = trained(f"07_bad_target_{case}.csv", target).outcome
    assert f"Left out {rows} rows" in " ".join(result.notes)
    assert set(result.target.classes) <= {"pass", "fail"}


def test_an_exact_cubic_in_large_units():
    result = trained(
        "13_large_polynomial.csv", "wear", "features=polynomial features.degree=3 regularization=none"
    )
    assert result.outcome.val.scores["r2"] == pytest.approx(1, abs=1e-12)


def test_separable_classes_without_a_penalty():
    trial = trained("14_separable.csv", "grade", "regularization=none")
    assert np.isfinite(
        FittedModel(trial.predictor).predict(CASES / "14_separable.csv").probability_pass
    ).all()
    assert "λ > 0" in " ".join(trial.outcome.evidence.notes)


@pytest.mark.slow
def test_titanic_runs_as_it_is():
    result = run_trial(configure("", outside("tables/titanic.csv"), "Survived")).outcome
    assert result.val.interval[0] > result.val.baseline


def test_a_gap_where_training_had_none_is_reported(caplog):
    predictor = FittedModel(trained("05_column_order_train.csv", "price").predictor)
    assert np.isfinite(predictor.predict(pd.DataFrame({"length": [None], "weight": [5]})).prediction).all()
    assert caplog.messages == [
        "Column 'length' has 1 missing value, and training had none. The median stands in."
    ]
