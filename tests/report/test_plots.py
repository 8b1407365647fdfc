import subprocess
import sys

import numpy as np
import pytest

from thetalab.evaluation.thresholds import threshold_curve
from thetalab.report import plots
from thetalab.report.canvas import house_style
from thetalab.report.content import DecisionBoundary, Grid, Residuals, Thresholds, ValidationCurve

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("file_format", "signature"), [("png", b"\x89PNG"), ("svg", b"<?xml")])
@pytest.mark.parametrize("values", [[1.0], np.geomspace(1e-4, 1e4, 20), range(12), ["a", "日本語" * 9]])
def test_a_validation_curve_is_a_file_of_its_own(values, file_format, signature):
    errors = np.geomspace(1, 1000, len(values)).tolist()
    curve = ValidationCurve("λ", list(values), errors, errors)
    assert plots.validation_curve_image(curve, "rmse", file_format).startswith(signature)


@pytest.mark.parametrize(("metric", "best"), [("rmse", "0"), ("f1", "10")])
def test_the_ring_is_on_the_best_setting(metric, best):
    with house_style():
        axes = plots.validation_curve(ValidationCurve("λ", [10, 0, 0.1], [1, 1, 1], [0.9, 0.2, 0.5]), metric)
    names = [label.get_text() for label in axes.get_xticklabels()]
    assert names == ["0", "0.1", "10"]
    assert names[axes.lines[-1].get_xdata()[0]] == best


def test_equally_good_settings_each_get_a_ring_on_an_axis_that_stops_near_1():
    with house_style():
        axes = plots.validation_curve(ValidationCurve("λ", [1, 2], [1, 1], [1, 1]), "f1")
    assert axes.lines[-1].get_xdata().tolist() == [0, 1]
    assert 1 < axes.get_ylim()[1] < 1.01


def test_a_training_error_of_0_does_not_flatten_the_curves():
    with house_style():
        axes = plots.validation_curve(ValidationCurve("degree", [1, 9], [3, 1e-15], [3, 500]), "rmse")
    low, high = axes.get_ylim()
    assert axes.get_yscale() == "log"
    assert 0.01 < low < 3 < 500 < high < 1000


def test_thinning_keeps_the_thresholds_of_a_rare_label():
    probabilities = np.r_[np.linspace(0.2, 1, 30), np.linspace(0, 0.1, 100_000)]
    curve = threshold_curve(1.0 * (probabilities > 0.15), probabilities)
    with house_style():
        drawn = plots.threshold_curves(Thresholds("fraud", curve, 0.15)).lines[0].get_xdata()
    assert np.sum(drawn > 0.12) == 30


def test_thinning_keeps_the_worst_residual_and_a_rare_class():
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    axis, rare = np.linspace(-4, 4, 2), (np.arange(len(points)) < 5).astype(int)
    boundary = DecisionBoundary(Grid("a", "b", axis, axis, np.eye(2)), points, rare)
    with house_style():
        residuals = plots.residuals(Residuals("y", *points.T)).lines[0].get_ydata()
        assert len(plots.decision_boundary(boundary, ["common", "rare"]).lines[1].get_xdata()) == 5
    assert residuals.max() == np.max(points[:, 0] - points[:, 1])


def test_filling_a_report_imports_nothing_heavy():
    code = "import sys, thetalab.report.content; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"matplotlib", "jinja2", "pandas", "scipy", "sklearn"} & set(imported.stdout.split())
