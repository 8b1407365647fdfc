import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation.problems import predicted
from report.reading import BARE, Page, evidence_of, report_of, trial_and_report
from sklearn.metrics import mean_absolute_error
from trials import TARGETS, configure, parts_table, saved

from thetalab.data.target import Target
from thetalab.evaluation.scorecard import Scorecard
from thetalab.predictor import Effect, Explanation, Importance, Words
from thetalab.report.content import parts as content
from thetalab.report.content.scores import by_output
from thetalab.report.content.words import models_told_apart
from thetalab.report.page import render
from thetalab.report.plots.charts import Chart, Scale
from thetalab.report.plots.errors import confusion_map, residual_charts
from thetalab.report.plots.training import cost_by_iteration

pytestmark = pytest.mark.filterwarnings("error")
QUESTIONS = ["Which model is it?", "How good is it on unseen rows?", "What drives it?", "What to type next"]


@pytest.mark.parametrize(
    ("task", "plots"),
    [
        ("binary", {"Threshold for “yes”", "Gains", "Calibration"}),
        ("multiclass", {"Calibration"}),
        ("multilabel", {"Threshold for “large”", "Threshold for “shiny”", "Calibration"}),
        ("regression", {"Residuals of price", "Actual against predicted"}),
        ("several targets", {"Residuals of price", "Residuals of cost"}),
    ],
)
def test_each_task_opens_with_four_answers_in_a_page_that_needs_nothing_else(task, plots, tmp_path):
    report = report_of(configure("", saved(parts_table(task), tmp_path), TARGETS[task]))
    page = Page(replace(report, warnings=["A leak."]))
    order = [report.title, "A leak.", *QUESTIONS, "The columns that matter", "Coefficients"]
    places = list(map(page.texts.index, order))
    assert places == sorted(places)
    assert "thetalab promote 01234567" in page.texts
    assert page.plots.keys() >= plots | {"length", "weight", "Learning curve"}
    assert not page.tags & {"script", "link", "iframe"}
    links = re.findall(r'href="(.*?)"', page.html)
    assert len(links) > 5
    assert links == [f"#{each}" for each in re.findall(r'<section id="(.*?)"', page.html)]
    assert not re.search(r"https?://|url\(|@import", page.html)


@pytest.mark.parametrize("name", ["<script>1</script>", r"_$\nosuch{$ & $", '顧客 ग्राहक "{{ 7 }}"'])
def test_names_are_shown_as_typed_in_text_and_plots(name, tmp_path):
    table = parts_table("binary")[["length", "weight", "sold"]].replace({"yes": name})
    report = report_of(configure("", saved(table.rename(columns={"length": name}), tmp_path), ["sold"]))
    standings = content.Standings(
        content.TextTable([name] * 7, [[name] * 7]), [["best"]], [name], [(name, name)]
    )
    page = Page(replace(report, title=name, warnings=[name], advice=[(name, name)], standings=standings))
    assert "script" not in page.tags
    assert name in page.plots["Decision boundary"]
    assert page.after("Decision boundary", 2) == ["no", name]


def test_importance_comes_with_intervals_idle_and_correlated_columns():
    columns = [
        Importance("area", 5200, 4000, 6400, ["rooms"], ["rooms"], 3000),
        Importance("rooms", 12.4, 2, 23, ["area"]),
        Importance("colour", -0.2, -9, 9, []),
    ]
    words = [Words("advert", "price", ["sunny", "quiet"], ["cosy"])]
    page = Page(replace(BARE, explanation=Explanation("rmse", 300, columns, [], words)))
    assert page.after("area + rooms", 5) == ["5,200", "(4,000 to 6,400)", "colour", "0", "(-9 to 9)"]
    assert page.after("No measurable effect:", 1) == ["'colour'."]
    assert page.texts.count("Correlated:") == 1
    assert page.after("advert", 3) == ["price", "sunny, quiet", "cosy"]


def test_the_first_screen_leaves_out_a_column_that_barely_matters(tmp_path):
    columns = [
        Importance("area", 5200, 4000, 6400, []),
        Importance("age", 60, 20, 100, []),
        Importance("door", 3, 1, 5, []),
    ]
    effects = [
        Effect(name, "number", [1.0, 2.0], {"price": [1.0, 2.0]}, f"Price rises with {name}.")
        for name in ("area", "door")
    ]
    report = report_of(configure("", saved(parts_table("regression"), tmp_path), TARGETS["regression"]))
    texts = Page(replace(report, explanation=Explanation("rmse", 300, columns, effects, []))).texts
    details = texts.index("The columns that matter")
    assert {"area", "age", "Price rises with area."} <= set(texts[:details])
    assert not {"door", "Price rises with door."} & set(texts[:details])
    assert "door" in texts[details:]


def test_long_class_names_are_written_in_full():
    classes = [f"{'A complaint about the delivery, ' * 5}{end}" for end in ("early", "late")]
    page = Page(replace(BARE, classes=classes, confusion=np.array([[5, 2], [0, 7]])))
    assert page.after("(2)", 4) == [f"{classes[0]}\xa0(1)", "5", "2", f"{classes[1]}\xa0(2)"]


@pytest.mark.slow
def test_a_mistake_is_found_again_by_its_row_and_its_identifier(tmp_path):
    table = parts_table("regression").assign(part_id=lambda parts: [f"P{at:04}" for at in parts.index])
    path = saved(table, tmp_path)
    mistakes = report_of(configure("", path, ["price"])).mistakes
    assert mistakes.header[:3] == ["row", "part_id", "price"]
    lines = path.read_text().splitlines()
    assert all(lines[int(row) - 1].endswith(identifier) for row, identifier, *_ in mistakes.rows)
    assert "a header is row 1" in mistakes.note


def test_a_diverged_run_has_only_its_cost_curve():
    costs = np.array([0.7, 1e3, 1e308, np.inf, np.nan])
    page = Page(
        replace(
            BARE,
            charts={"training": list(cost_by_iteration(evidence_of(costs, "diverged")))},
            warnings=["The rate is too large."],
        )
    )
    assert page.after("Training diverged.", 1) == ["The rate is too large."]
    assert list(page.plots) == ["Training loss by iteration"]
    assert "table" not in page.tags


def test_a_header_may_wrap_at_underscores_and_is_still_escaped():
    page = Page(replace(BARE, mistakes=content.TextTable(["<b>_& a long name"], [["1"]])))
    assert "<th>&lt;b&gt;_<wbr>&amp; a long name</th>" in page.html


def test_a_solution_in_one_step_has_no_cost_curve():
    assert not list(cost_by_iteration(evidence_of([9.0, 1.0])))
    assert list(cost_by_iteration(evidence_of([9.0, 1.0], "diverged")))


def test_several_targets_are_scored_one_by_one():
    Y = np.array([[0.0, 1], [4, 1]])
    table = by_output(
        Target("regression", ("heat", "cold"), ()), predicted("regression", Y, *[Y + np.array([1, 3])] * 2)
    )
    assert table.rows == [["heat", "1.000", "1.000", "0.750"], ["cold", "3.000", "3.000", "–"]]


@pytest.mark.slow
def test_each_targets_scores_go_by_the_weights_and_the_mistakes_say_that_they_do_not(tmp_path):
    table = parts_table("several targets").assign(count=lambda parts: 1 + 50 * (parts.index % 9 == 0))
    trial, report = trial_and_report(
        configure("data.weight=count", saved(table, tmp_path), TARGETS["several targets"])
    )
    found, page = trial.outcome.val.predictions, Page(report)
    weights = table["count"].iloc[found.rows]
    expected = mean_absolute_error(found.Y, found.outputs, sample_weight=weights, multioutput="raw_values")
    shown = page.after("By target, on the validation rows", 12)
    assert [float(shown[6]), float(shown[10])] == pytest.approx(expected, rel=1e-3)
    assert "every row counts once" in page.html
    assert not {"loss J"} & set(page.after("By metric", 20))


@pytest.mark.parametrize("grouped", [False, True])
def test_the_variation_that_lies_between_series_is_not_credited_to_the_model(grouped, tmp_path):
    day, shop = np.divmod(np.arange(400), 4)
    sales = 100 * shop + np.random.default_rng(0).normal(size=400)
    path = saved(pd.DataFrame({"day": day, "shop": np.array(list("abcd"))[shop], "sales": sales}), tmp_path)
    report = report_of(
        configure("split=time split.column=day" + " split.group=shop" * grouped, path, ["sales"])
    )
    assert "of the variation" not in report.meaning
    assert "the average value of each 'shop'" in report.meaning


def test_long_names_and_control_characters_do_not_break_a_plot():
    chart = Chart("Fitted curve", "", Scale("a\x00\nb"), Scale("y" * 500))
    page = Page(replace(BARE, charts={"model": [chart]}))
    assert {"a  b", "…"} <= set(page.plots["Fitted curve"])
    assert max(map(len, page.plots["Fitted curve"])) < 50


def test_a_row_of_the_confusion_matrix_is_an_actual_class():
    page = Page(replace(BARE, classes=["no", "yes"], confusion=np.array([[5000, 2], [0, 7]])))
    assert page.after("yes", 6) == ["no", "5,000", "2", "yes", "0", "7"]


def test_each_labels_confusion_is_put_in_words():
    page = Page(replace(BARE, classes=["calm"], confusion=np.array([[[50, 2], [3, 7]]])))
    counts = dict(zip(page.after("Label", 4), page.after("calm", 4), strict=True))
    assert counts == {"Found": "7", "Missed": "3", "False alarms": "2", "Rightly absent": "50"}


def test_a_hundred_classes_get_a_map_and_their_commonest_confusions():
    matrix = 20 * np.eye(100, dtype=int)
    matrix[3, 8], matrix[70, 1], matrix[99, 99] = 2, 9, 0
    classes = [f"c{index}" for index in range(100)]
    charts = {"errors": list(confusion_map(classes, matrix))}
    page = Page(replace(BARE, classes=classes, confusion=matrix, charts=charts))
    grid = charts["errors"][0].grid
    assert grid.texts[grid.rows.index("c70")][grid.columns.index("c1")] == "9"
    assert {"The 40 of 100 classes with the most mistakes", "c70", "10% wrong"} <= set(page.texts)
    assert page.after("Rows", 6) == ["c70", "c1", "9", "c3", "c8", "2"]


def test_a_metric_that_is_undefined_on_one_part_shows_a_dash():
    rows = predicted("binary", *[np.ones((1, 1))] * 3)
    scores = {"test": {"f1": 0.7, "roc_auc": 0.75}, "validation": {"f1": 0.8}}
    cards = {part: Scorecard(rows, found, (0, 1), 0) for part, found in scores.items()}
    page = Page(replace(BARE, train={"f1": 0.9, "roc_auc": 0.95}, cards=cards))
    assert page.after("F1", 7) == ["0.900", "0.800", "0.700", "ROC AUC", "0.950", "–", "0.750"]


def test_the_page_does_not_grow_with_the_rows():
    rows = predicted("regression", *np.random.default_rng(0).normal(size=(3, 200_000, 1)))
    page = render(replace(BARE, charts={"errors": list(residual_charts(["y"], rows))}))
    assert len(page) < 400_000
    assert "A sample of the 200,000 rows is drawn." in page


def test_the_two_forms_of_a_linear_model_on_text_have_different_names():
    forms = [
        ("logistic", {"features.sparse": sparse, "regularization.strength": 1}) for sparse in (True, False)
    ]
    assert models_told_apart(forms) == ["logistic regression, a weight for each word", "logistic regression"]
