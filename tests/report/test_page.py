import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from report import examples

from thetalab.evaluation.diagnosis import Diagnosis
from thetalab.report import content
from thetalab.report.page import render

pytestmark = pytest.mark.filterwarnings("error")
BARE = content.Report(title="A run", verdict=Diagnosis("diverged", "Training diverged.", ()))


class Page(HTMLParser):
    """A rendered report as a browser reads it."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.texts, self.plots = set(), [], {}
        self.html = render(report)
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            named = dict(attributes)
            svg = ElementTree.fromstring(b64decode(named["src"].removeprefix("data:image/svg+xml;base64,")))
            self.plots[named["alt"].removeprefix("Plot: ")] = [
                text.text for text in svg.iterfind(".//{*}text")
            ]

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())

    def after(self, text, count):
        start = self.texts.index(text) + 1
        return self.texts[start : start + count]


@pytest.mark.parametrize(
    ("example", "plots"),
    [
        (examples.binary, {"Threshold for “left”", "Decision boundary"}),
        (examples.multiclass, set()),
        (examples.multilabel, {"Threshold for “mood 0”", "Threshold for “mood 2”"}),
        (examples.regression, {"Residuals of price", "Fitted curve", "Cost surface", "The path of descent"}),
    ],
)
def test_each_task_gets_its_plots_in_a_page_that_needs_nothing_else(example, plots):
    page = Page(example())
    assert page.plots.keys() >= plots | {"Cost by iteration", "Learning curve", "Validation curve: model"}
    assert not page.tags & {"script", "link", "a", "iframe"}
    assert not re.search(r"https?://|url\(|@import", page.html)


def test_warnings_come_first_then_the_verdict_then_the_scores():
    report = examples.binary()
    order = [report.title, report.warnings[0], report.verdict.headline, "Scores", "Leaderboard"]
    places = list(map(Page(report).texts.index, order))
    assert places == sorted(places)


def test_a_diverged_run_has_only_its_cost_curve():
    costs = np.array([0.7, 1e3, 1e308, np.inf, np.nan])
    page = Page(replace(BARE, cost_history=costs, warnings=["The rate is too large."]))
    assert page.after("Training diverged.", 1) == ["The rate is too large."]
    assert list(page.plots) == ["Cost by iteration"]
    assert "table" not in page.tags


@pytest.mark.parametrize(
    "name", ["<script>1</script>", r"$\nosuch{$ & $", "_hidden", "顧客 ग्राहक", '"{{ 7 }}"']
)
def test_names_are_shown_as_typed_in_text_and_plots(name):
    report = examples.binary(classes=("other", name), feature=name)
    parts = {"validation_curves": (), "learning_curve": None, "cost_history": None}
    table = content.Table([name], [[name]])
    parts |= {"warnings": [name], "advice": [(name, name)], "mistakes": table, "settings": {name: name}}
    parts |= {"leaderboard": content.Leaderboard(table, [["best"]], [(name, name)]), "data_notes": [name]}
    page = Page(replace(report, title=name, importances={name: 1}, commands=[name], **parts))
    assert "script" not in page.tags
    assert page.after("How to reproduce it", 1) == [name]
    assert page.plots["Decision boundary"].count(name) == 2  # an axis and the legend


def test_a_header_may_wrap_at_underscores_and_is_still_escaped():
    page = Page(replace(BARE, mistakes=content.Table(["<b>_& a long name"], [["1"]])))
    assert "<th>&lt;b&gt;_<wbr>&amp; a long name</th>" in page.html


def test_a_solution_in_one_step_has_no_cost_curve():
    fine = Diagnosis("fine", "Fine.", ())
    assert not Page(replace(BARE, verdict=fine, cost_history=np.array([9.0, 1.0]))).plots


def test_several_targets_are_scored_one_by_one():
    varied, flat = np.array([0.0, 4.0]), np.ones(2)
    residuals = [content.Residuals("heat", varied, varied + 1), content.Residuals("cold", flat, flat + 3)]
    page = Page(replace(BARE, scores=content.Scores([], {}, {"rmse": 2}), residuals=residuals))
    assert page.after("heat", 7) == ["1.000", "1.000", "0.750", "cold", "3.000", "3.000", "–"]


def test_long_names_and_control_characters_do_not_break_a_plot():
    values = np.arange(3.0)
    page = Page(replace(BARE, fitted_curve=content.FittedCurve("a\x00\nb", "y" * 500, *[values] * 4)))
    assert {"a  b", "y" * 37 + "…"} <= set(page.plots["Fitted curve"])


def test_the_page_is_the_same_whatever_matplotlibs_settings_and_leaves_them_alone():
    report = replace(BARE, cost_history=np.geomspace(1, 1e-4, 50))
    first = render(report)
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        assert render(report) == first
        assert matplotlib.rcParams["lines.linewidth"] == 9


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
    page = Page(replace(BARE, classes=[f"c{index}" for index in range(100)], confusion=matrix))
    assert list(page.plots) == ["All 100 classes"]
    assert page.after("Rows", 6) == ["c70", "c1", "9", "c3", "c8", "2"]


def test_a_metric_that_is_undefined_on_one_part_shows_a_dash():
    scores = content.Scores([], {"f1": 0.9, "roc_auc": 0.95}, {"f1": 0.8}, {"f1": 0.7, "roc_auc": 0.75})
    page = Page(replace(BARE, scores=scores))
    assert page.after("F1", 7) == ["0.900", "0.800", "0.700", "ROC AUC", "0.950", "–", "0.750"]


def test_features_are_listed_by_importance():
    page = Page(replace(BARE, importances={"small": 12.4, "harmful": -0.2, "large": 5200.0}))
    assert page.after("Importance", 6) == ["large", "5,200", "small", "12", "harmful", "0"]


def test_the_page_does_not_grow_with_the_rows():
    values = np.random.default_rng(0).normal(size=(2, 200_000))
    page = render(replace(BARE, residuals=[content.Residuals("y", *values)]))
    assert len(page) < 400_000
    assert "A sample of the 200,000 rows is drawn." in page
