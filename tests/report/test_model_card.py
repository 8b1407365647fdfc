"""`evaluate` by group, and its page."""

import argparse
import hashlib
import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score
from trials import COMPOSER, TARGETS, configure, model_of, parts_table, saved

import thetalab
from thetalab.base.errors import UserError
from thetalab.cli import evaluate
from thetalab.resampling import TRAIN
from thetalab.training import ingest

CONSTRAINED = {"training": {"monotone": {"length": "up"}}, "features": {"drop": ["metal"]}}


def run(capsys, *words):
    parser = argparse.ArgumentParser()
    evaluate.add_arguments(parser)
    evaluate.run(parser.parse_args(list(map(str, words))))
    return capsys.readouterr().out


def text_of(page):
    return html.unescape(
        " ".join(re.sub(r"<style.*</style>|<[^>]*>", " ", page.read_text(), flags=re.S).split())
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    config = configure("model=boosted_trees", saved(parts_table("binary"), folder), ["sold"], **CONSTRAINED)
    model_of(config).save(folder / "model.npz")
    new = parts_table("binary", 500, seed=1)
    new["site"] = np.resize(["<b>north</b>", "south", None, "south"], 500)
    # Rows without a target are in no group.
    saved(pd.concat([new.head(9).assign(sold=None, site="south"), new]), folder, "new.csv")
    return folder


@pytest.mark.slow
def test_groups_have_the_scores_of_the_models_own_predictions(folder, capsys):
    asked = ["--by", "site", "--by", "METAL", "--by", "weight", "--json"]
    found = json.loads(
        run(capsys, folder / "model.npz", folder / "new.csv", *asked), parse_constant=pytest.fail
    )
    rows = pd.read_csv(folder / "new.csv").dropna(subset="sold")
    rows = rows.join(thetalab.load(folder / "model.npz").predict(rows))
    assert found["scores"]["gini"] == pytest.approx(
        2 * roc_auc_score(rows["sold"], rows["probability_yes"]) - 1
    )
    assert list(found["by"]) == ["site", "METAL", "weight"]
    for name, groups in found["by"].items():
        assert sum(each["rows"] for each in groups) == found["rows"] == 500
        column = rows[name.lower()]
        for each in groups:
            own = column.isna() if each["value"] is None else column == each["value"]
            if "from" in each:
                own = column.between(each["from"] or -np.inf, each["below"] or np.inf, "left")
            assert each["rows"] == own.sum()
            expected = f1_score(rows["sold"][own], rows["prediction"][own], pos_label="yes")
            assert each["scores"]["f1"] == pytest.approx(expected)
            assert each["scores"]["flagged"] == pytest.approx((rows["prediction"][own] == "yes").mean())


@pytest.mark.slow
def test_a_column_that_is_not_there_is_named(folder, capsys):
    with pytest.raises(UserError, match=r"no column 'sit' for --by.*site"):
        run(capsys, folder / "model.npz", folder / "new.csv", "--by", "sit")


def test_the_card_names_what_was_judged_and_its_constraints(folder, capsys):
    model, table, page = (folder / name for name in ("model.npz", "new.csv", "card.html"))
    assert "<b>north</b>" in run(capsys, model, table, "--by", "site", "-o", page)
    text = text_of(page)
    for file in (model, table):
        assert (
            f"{file.name}, whose SHA-256 starts {hashlib.sha256(file.read_bytes()).hexdigest()[:16]}" in text
        )
    assert "the probability of 'yes' never falls as 'length' rises" in text
    assert all(each in text for each in ("on 500 new rows", "By site", "<b>north</b>", "Gini", "Signature"))
    with pytest.raises(UserError, match="overwrite"):
        run(capsys, model, table, "-o", table)


def test_a_card_of_training_rows_does_not_call_them_unseen(folder, capsys):
    table = pd.read_csv(folder / "table.csv")
    dataset = ingest(configure("", folder / "table.csv", ["sold"]), COMPOSER.project)
    saved(table.iloc[dataset.rows(TRAIN)], folder, "trained.csv")
    run(capsys, folder / "model.npz", folder / "trained.csv", "-o", folder / "trained.html")
    text = text_of(folder / "trained.html")
    assert "say nothing about new rows" in text
    assert "unseen" not in text


def test_a_card_states_the_exposure_and_each_groups_balance(tmp_path, capsys):
    random = np.random.default_rng(0)
    policies = pd.DataFrame(
        {"years": random.uniform(0.2, 1, 1200), "car": random.choice(["van", "bus"], 1200)}
    )
    policies["claims"] = random.poisson(policies["years"] * np.where(policies["car"] == "van", 1, 3))
    model = model_of(configure("data.exposure=years", saved(policies[:600], tmp_path), ["claims"]))
    model.save(tmp_path / "model.npz")
    new = policies[600:].assign(predicted=model.predict(policies[600:])["prediction"])
    words = [tmp_path / "model.npz", saved(new, tmp_path, "new.csv"), "--by", "car", "--json"]
    groups = json.loads(run(capsys, *words, "-o", tmp_path / "card.html"))["by"]["car"]
    totals = new.groupby("car").sum()
    expected = (totals["predicted"] / totals["claims"]).to_dict()
    assert {each["value"]: each["scores"]["balance"] for each in groups} == pytest.approx(expected)
    assert "Predictions are totals, in proportion to 'years'." in text_of(tmp_path / "card.html")


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression", "several targets"])
def test_every_task_has_groups_and_a_card(task, tmp_path, capsys):
    model_of(configure("", saved(parts_table(task), tmp_path), TARGETS[task])).save(tmp_path / "model.npz")
    new = saved(parts_table(task, 90, seed=1), tmp_path, "new.csv")
    printed = run(capsys, tmp_path / "model.npz", new, "--by", "made", "-o", tmp_path / "card.html")
    bands = re.findall(r"^(?:before )?2024-\S+(?: to before \S+| or later)? +(\d+) ", printed, re.M)
    assert sum(map(int, bands)) == 90
    assert "By made" in text_of(tmp_path / "card.html")
