import re
from xml.etree import ElementTree

import numpy as np
import pytest
from evaluation.problems import predicted
from report.reading import trial_and_report
from trials import configure, parts_table, run_trial, saved

from thetalab.postprocess import threshold_curve
from thetalab.predictor import Effect
from thetalab.report.content.parts import ValidationCurve
from thetalab.report.plots import training as plots
from thetalab.report.plots.canvas import svg_of
from thetalab.report.plots.charts import Chart, Scale, Series, class_colours
from thetalab.report.plots.errors import residual_charts, threshold_costs, threshold_scores
from thetalab.report.plots.model import decision_boundary, effect_chart

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("values", [[1.0], np.geomspace(1e-4, 1e4, 20), range(12), ["a", "日本語" * 9]])
def test_a_validation_curve_is_a_file_of_its_own(values):
    errors = np.geomspace(1, 1000, len(values)).tolist()
    chart = plots.validation_curve(ValidationCurve("λ", list(values), errors, errors, "rmse"))
    texts = [
        each.text for each in ElementTree.fromstring(svg_of(chart, with_legend=True)).iterfind(".//{*}text")
    ]
    assert {"RMSE (lower is better)", "● training", "● validation"} <= set(texts)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("linear", [-3.5, 0.25, 8]),
        ("linear", [1_000_001, 1_000_002.5, 1_000_004]),
        ("linear", [1e-9, 4e-9, 7e-9]),
        ("whole", [0, 1, 3]),
        ("percent", [0.001, 0.002, 0.004]),
        ("log", [1e-3, 5, 2e7]),
    ],
)
def test_a_point_is_drawn_where_the_ticks_say_that_its_value_lies(kind, values):
    svg = svg_of(Chart("", "", Scale("", kind), Scale("", ticks={0: "y"}), [Series(values, [0] * 3, "pink")]))
    units = {"k": "e3", "M": "e6", "%": "e-2", "−": "-"}
    ticks = re.findall(r'<text x="([\d.]+)" [^>]*"middle"[^>]*>(.*?)<', svg)
    places, shown = np.array([(x, text.translate(str.maketrans(units))) for x, text in ticks], float).T
    drawn = np.array(
        re.findall(r"[ML]([\d.]+) ", re.search(r'd="([^"]*)" fill="none" stroke="#cc79a7"', svg)[1]), float
    )
    along = np.log10 if kind == "log" else np.asarray
    slope = (places[1] - places[0]) / (along(shown[1]) - along(shown[0]))
    assert drawn == pytest.approx(places[0] + slope * (along(values) - along(shown[0])), abs=0.7)
    assert kind != "whole" or not (shown % 1).any()


@pytest.mark.parametrize(("metric", "best"), [("rmse", "0"), ("f1", "10")])
def test_the_ring_is_on_the_best_setting(metric, best):
    chart = plots.validation_curve(ValidationCurve("λ", [0, 0.1, 10], [1, 1, 1], [0.2, 0.5, 0.9], metric))
    assert list(chart.x.ticks.values()) == ["0", "0.1", "10"]
    assert chart.x.ticks[chart.series[-1].x[0]] == best


def test_equally_good_settings_each_get_a_ring_on_an_axis_that_stops_near_1():
    chart = plots.validation_curve(ValidationCurve("λ", [1, 2], [1, 1], [1, 1], "f1"))
    assert chart.series[-1].x.tolist() == [0, 1]
    assert 1 < chart.y.limits[1] < 1.01


def test_a_training_error_of_0_does_not_flatten_the_curves():
    scale = plots.validation_curve(ValidationCurve("degree", [1, 9], [3, 1e-15], [3, 500], "rmse")).y
    low, high = scale.limits
    assert scale.kind == "log"
    assert 0.01 < low < 3 < 500 < high < 1000


def test_effects_share_a_scale_and_classes_keep_their_colours():
    strong = Effect("age", "number", [1, 2], {"a": [0.1, 0.9], "b": [0.9, 0.1]}, "")
    weak = Effect("day", "date", ["2024-01-01", "2024-03-01"], {"b": [0.5, 0.51], "a": [0.5, 0.49]}, "")
    first, second = (effect_chart(each, [strong, weak], class_colours("abc")) for each in (strong, weak))
    assert first.y.limits == second.y.limits
    assert [each.colour for each in first.series] == [each.colour for each in second.series][::-1]
    assert list(second.x.ticks.values()) == weak.values


def test_the_cost_runs_from_flagging_no_one_to_flagging_everyone():
    curve = threshold_curve(np.array([1.0, 0, 1, 0, 0]), np.array([0.9, 0.7, 0.4, 0.2, 0.1]))
    cost, without_model, _ = threshold_costs("left", curve, 0.3, 20, 180).series
    assert cost.y.tolist() == [360, 180, 200, 20, 40, 60, 60]
    assert without_model.y == [60, 60]


def test_thinning_keeps_the_thresholds_of_a_rare_label():
    probabilities = np.r_[np.linspace(0.2, 1, 30), np.linspace(0, 0.1, 100_000)]
    curve = threshold_curve(1.0 * (probabilities > 0.15), probabilities)
    assert np.sum(threshold_scores("fraud", curve, 0.15).series[0].x > 0.12) == 30


def test_thinning_keeps_the_worst_residual_and_a_rare_class(tmp_path):
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    rare = 1.0 * (np.arange(len(points)) < 5)[:, None]
    table = parts_table("binary")[["length", "weight", "sold"]]
    predictor = run_trial(configure("", saved(table, tmp_path), ["sold"])).predictor
    assert len(decision_boundary(predictor, points, rare).series[1].x) == 5
    rows = predicted("regression", points[:, :1], points[:, 1:], points[:, 1:])
    assert next(residual_charts(["y"], rows)).series[0].y.max() == np.max(points[:, 0] - points[:, 1])


@pytest.mark.parametrize("weight", ["", "data.weight=count"])
def test_the_cost_surface_is_the_objective_that_training_lowered(weight, tmp_path):
    table = parts_table("regression")[["length", "price"]]
    table = table.assign(count=1 + 9 * (table.price > 110)) if weight else table
    words = f"optimizer=gradient_descent regularization.strength=80 {weight}"
    trial, report = trial_and_report(configure(words, saved(table, tmp_path), ["price"]))
    J = report.charts["model"][-1].surface.values
    assert J[len(J) // 2, len(J) // 2] == pytest.approx(trial.outcome.evidence.cost_history[-1], rel=1e-9)
