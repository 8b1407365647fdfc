"""`evaluate` on a long file finds what it does on the same rows in memory."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from chunked import cut_into
from finished import finished_model
from sklearn import metrics
from trials import TARGETS, parts_table, saved

from thetalab.base.errors import UserError
from thetalab.base.workers import Workers
from thetalab.data.options import ReadOptions
from thetalab.evaluation import long_predictions
from thetalab.evaluation.predictions import Predictions
from thetalab.monitor import long_columns
from thetalab.monitor.evaluation import evaluate_table
from thetalab.report import terminal
from thetalab.report.model_card import write_model_card

slow = pytest.mark.slow


def evaluated(model, path, by=(), metric=None, jobs=1):
    return evaluate_table(model.predictor, path, ReadOptions(), metric, by, Workers(jobs))


def assert_alike(found, expected, key=""):
    """Scores are equal. Intervals come from other blocks of rows, so they are only alike."""
    if key == "interval":
        assert np.diff(found) == pytest.approx(np.diff(expected), rel=0.3)
        assert np.mean(found) == pytest.approx(np.mean(expected), abs=0.1 * np.diff(expected)[0] + 1e-12)
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        for name in expected:
            assert_alike(found[name], expected[name], "interval" if key == "intervals" else name)
    elif isinstance(expected, list):
        for ours, theirs in zip(found, expected, strict=True):
            assert_alike(ours, theirs)
    else:
        assert found == (pytest.approx(expected, rel=1e-9) if isinstance(expected, float) else expected), key


def figures_of(evaluation):
    return list(map(float, re.findall(r"-?\d[\d.]*(?:e-\d+)?", json.dumps(evaluation.to_json()))))


def noisy(task, rows, seed):
    table, random = parts_table(task, rows, seed), np.random.default_rng(seed)
    return table.assign(weight=table.weight + random.normal(0, 0.5, rows), counts=random.integers(0, 4, rows))


@slow
@pytest.mark.parametrize("task", TARGETS)
def test_every_figure_is_that_of_the_whole_table(tmp_path, capsys, task):
    model = finished_model(noisy(task, 240, 0), "data.weight=counts", TARGETS[task])
    table = noisy(task, 2000, 1).assign(region=["north"] * 700 + ["North"] * 800 + ["07", None] * 250)
    table.loc[300:700, TARGETS[task][0]] = None  # Whole chunks have nothing to score.
    path, by = saved(table, tmp_path), ["region", "length"]
    expected, found = evaluated(model, path, by), []
    for rows, jobs in ((128, 1), (512, 1), (512, 2)):
        with cut_into(rows, 20 * rows * jobs):
            found.append(evaluated(model, path, by, jobs=jobs))
    assert_alike(found[0].to_json(), expected.to_json())
    assert found[0].notes == found[1].notes == expected.notes
    # BLAS rounds the last rows of a chunk differently, and chunks are ragged once rows are left out.
    assert figures_of(found[0]) == pytest.approx(figures_of(found[1]), rel=1e-12, abs=1e-12)
    assert found[1].to_json() == found[2].to_json()
    tables = []
    for each in (found[0], expected):
        terminal.print_scorecard(each.card, each.metric, model.predictor.target, [1, 5] * (task == "binary"))
        tables.append([line for line in capsys.readouterr().out.splitlines() if " to " not in line])
    assert tables[0] == tables[1]


@pytest.mark.parametrize(
    ("metric", "truth"),
    [("roc_auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)],
)
def test_rankings_are_exact_up_to_the_levels_kept_and_close_beyond(monkeypatch, metric, truth):
    random = np.random.default_rng(0)
    outputs = np.where(random.random(20_000) < 0.3, 0.25, random.random(20_000))[:, None]
    Y, weights = 1.0 * (random.random(outputs.shape) < outputs), random.exponential(size=20_000)
    found = Predictions("binary", np.arange(20_000), Y, outputs, Y, weights=weights)
    for levels, tolerance in ((2**14, 1e-12), (2**10, 2**-10)):
        monkeypatch.setattr(long_predictions, "MOST_LEVELS", levels)
        long = long_predictions.LongPredictions(lambda: map(found.take, np.split(found.rows, 5)))
        assert long.score(metric) == pytest.approx(truth(Y, outputs, sample_weight=weights), abs=tolerance)


def plain(random, rows):
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": x + random.normal(size=rows)})


def shops(random, rows):
    shop = random.integers(0, 60, rows)
    table = plain(random, rows).assign(shop=shop)
    return table.assign(y=table.y + 2 * random.normal(size=60)[shop])


@slow
@pytest.mark.parametrize("kind", ["copies", "shop", "time", "by nature"])
def test_rows_that_belong_together_widen_the_interval_across_chunks(tmp_path, kind):
    random, words = np.random.default_rng(0), ""
    if kind == "copies":
        trained, table = plain(random, 200), pd.concat([plain(random, 500)] * 6)
    elif kind == "by nature":
        trained, table = plain(random, 200).round(), plain(random, 3000).round()
    else:
        trained, table = shops(random, 600), shops(random, 3000)
        words = f"split={'group' if kind == 'shop' else 'time'} split.column=shop features.drop=[shop]"
    model, path = finished_model(trained, f"{words} data.task=regression"), saved(table, tmp_path)
    expected = evaluated(model, path)
    with cut_into(256, long_from=1000):
        assert_alike(evaluated(model, path).to_json(), expected.to_json())


@slow
def test_claims_over_an_exposure_are_scored_by_date_and_by_very_many_names(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    table = plain(random, 2300).assign(years=random.choice([0, 0.5, 1, 2], 2300))
    table["y"] = random.poisson(table.years * np.exp(table.x / 2))
    model = finished_model(table[:300], "data.exposure=years")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2000) // 40, "D")
    table = table[300:].assign(day=days.strftime("%d/%m/%Y"), agent=[f"a{at % 7}" for at in range(2000)])
    expected = evaluated(model, path := saved(table, tmp_path), ["day"])
    monkeypatch.setattr(long_columns, "_MOST_NAMES", 5)
    with cut_into(256):
        found = evaluated(model, path, ["day", "agent"]).to_json()
    *named, rest = found["by"].pop("agent")
    assert_alike(found, expected.to_json())
    assert (len(named), sum(each["rows"] for each in (*named, rest))) == (5, found["rows"])
    assert rest["value"] == "(rarer values)"


@pytest.mark.slow
def test_trained_rows_are_left_out_wherever_they_stand(tmp_path):
    random = np.random.default_rng(0)
    trained = plain(random, 300)
    model, table = finished_model(trained), pd.concat([plain(random, 700), trained, plain(random, 510)])
    for rows in (table, table.sample(frac=1, random_state=0)):
        expected = evaluated(model, path := saved(rows, tmp_path))
        with cut_into(256):
            found = evaluated(model, path)
        assert found.notes == expected.notes
        assert "The model was trained on" in found.notes[-1]
        assert_alike(found.to_json(), expected.to_json())


@slow
def test_totals_among_the_rows_are_left_out_and_the_page_counts_all_rows(tmp_path):
    random = np.random.default_rng(0)
    model, parts = (
        finished_model(plain(random, 200)),
        [plain(random, 400).abs().assign(name="a") for _ in range(4)],
    )
    rows = [
        each for part in parts for each in (part, part[["x", "y"]].sum().to_frame().T.assign(name="Subtotal"))
    ]
    expected = evaluated(model, path := saved(pd.concat(rows)[["name", "x", "y"]], tmp_path), metric="mae")
    with cut_into(256):
        found = evaluated(model, path, metric="mae")
    assert found.notes == expected.notes
    assert "Left out 4 rows of totals, first row 402 of table.csv." in found.notes
    assert found.card.scores == pytest.approx(expected.card.scores)
    assert found.card.baseline == pytest.approx(expected.card.baseline, rel=0.01)
    write_model_card(found, "model.npz", path, tmp_path / "card.html")
    assert "250 of the 1,600 new rows, drawn at random" in (tmp_path / "card.html").read_text()


@pytest.mark.slow
def test_a_long_table_without_targets_or_with_a_strange_class_is_refused(tmp_path):
    model, table = finished_model(parts_table("binary"), target=["sold"]), parts_table("binary", 900, 1)
    with cut_into(256):
        with pytest.raises(UserError, match=r"No row of table\.csv can be scored\. Left out 900 rows"):
            evaluated(model, saved(table.assign(sold=None), tmp_path))
        with pytest.raises(UserError, match="holds 'may' in row 802"):
            evaluated(model, saved(table.assign(sold=table.sold.mask(table.index >= 800, "may")), tmp_path))


def test_weights_count_though_the_first_rows_of_a_parquet_file_have_none(tmp_path):
    random = np.random.default_rng(0)
    train, new = (plain(random, rows).assign(w=random.lognormal(size=rows)) for rows in (100, 600))
    model, known = finished_model(train, "data.weight=w"), new[300:]
    new.assign(y=known.y, w=known.w).to_parquet(tmp_path / "new.parquet")
    with cut_into(256):
        found = evaluated(model, tmp_path / "new.parquet").card.scores["mae"]
    predictions = model.predict(known).prediction
    assert found == pytest.approx(metrics.mean_absolute_error(known.y, predictions, sample_weight=known.w))
