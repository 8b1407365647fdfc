import pytest

from thetalab.base.errors import UserError
from thetalab.evaluation.options import ThresholdRule, check_metric


def test_a_metric_of_another_task_is_refused_with_those_that_would_work():
    check_metric("r2", "regression")
    with pytest.raises(UserError, match="rmse, mae, r2"):
        check_metric("f1", "regression")


def test_a_misspelt_metric_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'accuracy'"):
        check_metric("acuracy", "binary")


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 1.5},
        {"threshold": "best"},
        {"threshold": float("nan")},
        {"min_precision": 0},
        {"min_recall": 90},
        {"threshold": 0.5, "min_recall": 0.9},
    ],
)
def test_a_bad_threshold_rule_is_refused_by_name(settings):
    with pytest.raises(UserError, match=list(settings)[-1]):
        ThresholdRule(**settings)
