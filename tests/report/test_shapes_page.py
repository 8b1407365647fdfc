"""The report of an additive model shows the whole of it."""

import re

import numpy as np
import pandas as pd
import pytest
from report.reading import Page, trial_and_report
from report.test_browser import CHROMIUM, layout_faults
from trials import configure, saved

from thetalab.fitted_model import FittedModel


def additive_page(folder, target):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": np.where(random.random(900) < 0.1, np.nan, random.integers(20, 30, 900)),
            "savings": random.lognormal(9, 2, 900),
            "<i>job": random.choice(["clerk", "<i>pilot", "a cook in the kitchen of a large hotel"], 900),
        }
    )
    z = (
        (table.age > 24) * (1 + 3 * (table["<i>job"] == "clerk"))
        + np.log(table.savings)
        + random.normal(size=900)
    )
    config = configure("model=additive", saved(table.assign(y=target(z)), folder), ["y"])
    trial, report = trial_and_report(config)
    return FittedModel(trial.predictor), Page(report)


@pytest.mark.slow
def test_the_numbers_on_the_page_add_up_to_a_prediction(tmp_path):
    model, page = additive_page(tmp_path, lambda z: z)
    (pair,) = model.predictor.members[0].model.pairs[:1]
    assert set(pair.curves) == {0, 2}
    assert "<i>pilot" not in page.html
    start = float(re.search(r"Start at (\S+),", page.html)[1])
    numbers = page.texts[page.texts.index("Every entry, as numbers") :]
    own = ["27.5 to 28.5", "clerk", next(text for text in numbers if re.match(r"over \d{5}", text))]
    entries = [float(numbers[numbers.index(label) + 2]) for label in own]
    for table in re.findall(r'<table class="heat.*?</table>', page.html, re.DOTALL):
        heads = re.findall("<th><span>(.*?)</span>", table)
        rows = {
            name: re.findall(">([^<]*)</td>", cells)
            for name, cells in re.findall("<tr><th>(.*?)</th>(.*)", table)
        }
        row, column = (
            [at for at, name in enumerate(names) if re.match(r".* to 28.5|clerk|over \d{5}", name)]
            for names in (rows, heads)
        )
        entries.append(float(list(rows.values())[row[0]][column[0]].replace("−", "-")))
    assert len(entries) > 3
    row = pd.DataFrame({"age": [28], "savings": [1e9], "<i>job": ["clerk"]})
    assert start + sum(entries) == pytest.approx(model.predict(row).prediction[0], abs=0.02)


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed.")
def test_nothing_overflows(tmp_path):
    page = additive_page(tmp_path, lambda z: np.array(["low", "middle", "high"])[np.digitize(z, [9, 12])])[1]
    assert layout_faults({"three classes": page.html}, tmp_path) == []
