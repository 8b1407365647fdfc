"""What a user may assume of rows, whatever their order, weights and structure."""

import numpy as np
import pandas as pd
import pytest
from finished import model_and_dataset
from trials import configure, run_trial, saved

import thetalab
from thetalab.base.errors import UserError
from thetalab.resampling import TEST

QUICK = {"track": False, "jobs": 1}


def sites(rows, seed):
    """Two sites in alternate rows, one of them far noisier."""
    random = np.random.default_rng(seed)
    noisy, x = np.arange(rows) % 2 == 1, random.normal(size=rows)
    y = 10 + 2 * x + 3 * noisy + random.normal(size=rows) * np.where(noisy, 5, 0.5)
    return pd.DataFrame({"site": np.where(noisy, "b", "a"), "x": x, "y": y})


@pytest.mark.slow
@pytest.mark.parametrize("order", ["alternate", "shuffled", "sorted"])
def test_scores_and_coverage_survive_any_order_of_the_rows(order):
    table, fresh = sites(30_000, seed=0), sites(20_000, seed=1)
    table = {
        "alternate": table,
        "shuffled": table.sample(frac=1, random_state=0),
        "sorted": table.sort_values("site"),
    }
    model = thetalab.fit(table[order], "y", models=["linear"], set={"evaluation.curve_points": 0}, **QUICK)
    found = model.predict(fresh, interval=0.9)
    rmse = np.sqrt(np.mean((found.prediction - fresh.y) ** 2))
    assert [card["score"] for card in model.scores.values()] == pytest.approx([rmse, rmse], rel=0.05)
    assert fresh.y.between(found.low, found.high).groupby(fresh.site).mean().tolist() == pytest.approx(
        [0.9, 0.9], abs=0.03
    )


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("amount", ""),
        ("amount", "evaluation.metric=mae"),
        ("amount", "training.log_target=true"),
        ("large", "evaluation.threshold=0.5"),
        ("grade", ""),
    ],
)
def test_a_weight_of_two_is_a_repeated_row(target, words, tmp_path):
    random = np.random.default_rng(0)
    x, weight = random.normal(size=300), random.integers(1, 3, 300)
    amount = np.exp(x / 2 + weight + random.normal(0, 0.5, 300))
    targets = {
        "amount": amount,
        "large": amount > 8,
        "grade": np.array(list("abc"))[np.digitize(amount, [3, 8])],
    }
    table = pd.DataFrame({"x": x, "part": np.repeat(["train", "val", "test"], 100), target: targets[target]})

    def trial(rows, more=""):
        settings = (
            f"split=given split.column=part regularization=none evaluation.curve_points=0 {words} {more}"
        )
        return run_trial(configure(settings, saved(rows, tmp_path, f"{len(rows)}.csv"), target))

    weighted, repeated = (
        trial(table.assign(w=weight), "data.weight=w"),
        trial(table.loc[table.index.repeat(weight)]),
    )
    assert weighted.predictor.outputs(table) == pytest.approx(
        repeated.predictor.outputs(table), rel=1e-3, abs=1e-4
    )
    assert weighted.outcome.train == pytest.approx(repeated.outcome.train, rel=1e-3)
    assert weighted.outcome.val.baseline == pytest.approx(repeated.outcome.val.baseline)
    # Each row's correction of a log target comes from the other rows, which are drawn anew.
    assert weighted.outcome.val.scores == pytest.approx(
        repeated.outcome.val.scores, rel=0.1 if "log" in words else 1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["counts", "skewed", "series"])
def test_the_targets_of_the_test_rows_change_only_the_test_score_and_the_final_fit(kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=400), "town": random.choice(list("pqr"), 400)})
    table["y"] = (
        random.poisson(np.exp(1.5 + table.x))
        if kind == "counts"
        else np.exp(table.x + random.normal(0, 0.3, 400))
    )
    words = ""
    if kind == "series":
        table = table.assign(day=pd.date_range("2020-01-01", periods=400), y=table.y + np.arange(400) / 10)
        words = "split=time split.column=day"
    test_rows = model_and_dataset(table, words)[1].rows(TEST)
    changed = table.astype({"y": float})
    changed.loc[test_rows, "y"] -= random.uniform(1, 3, len(test_rows))
    flags = QUICK | {
        "models": ["linear", "boosted_trees"],
        "set": {"evaluation.folds": 2, "evaluation.curve_points": 0},
    }
    first, second = (thetalab.fit(rows, "y", **flags) for rows in (table, changed))
    assert first.scores["validation"] == second.scores["validation"]
    pd.testing.assert_frame_equal(first.leaderboard, second.leaderboard)
    assert first.scores["test"]["score"] != second.scores["test"]["score"]


@pytest.mark.slow
@pytest.mark.parametrize("words", ["model=boosted_trees", "data.weight=w"])
def test_a_log_target_predicts_the_mean_of_fresh_rows(words):
    def rows(count, seed):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(count, 6))).add_prefix("x")
        noisy = random.random(count) < 0.5
        y = np.exp(np.sin(2 * table).sum(axis=1) / 3 + random.normal(size=count) * np.where(noisy, 1, 0.5))
        return table.assign(y=y, w=np.where(noisy, 1, 9) if "weight" in words else 1)

    model, _ = model_and_dataset(rows(3000, 0), f"training.log_target=true evaluation.folds=3 {words}")
    fresh = rows(20_000, 1)
    means = [np.average(each, weights=fresh.w) for each in (model.predict(fresh).prediction, fresh.y)]
    assert means[0] == pytest.approx(means[1], rel=0.05)


def shops(days=120):
    random = np.random.default_rng(0)
    day, shop = np.divmod(np.arange(days * 8), 8)
    offer = random.random(len(day)) < 0.3
    sales = random.uniform(100, 1000, 8)[shop] + 40 * offer + random.normal(0, 5, len(day))
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "shop": shop + 101,
            "offer": offer,
            "y": sales,
        }
    )


@pytest.mark.slow
def test_shops_by_day_are_judged_on_later_rows_against_each_shops_own_level():
    table = shops()
    model = thetalab.fit(table, "y", group="shop", time_column="day", models=["linear"], **QUICK)
    test, earlier, later = model.scores["test"], table[: 72 * 8], table[96 * 8 :]
    own_mean = later.shop.map(earlier.groupby("shop").y.mean())
    assert test["rows"] == len(later)
    assert test["baseline"] == pytest.approx(np.sqrt(np.mean((later.y - own_mean) ** 2)))
    assert test["score"] < test["baseline"] / 2


@pytest.mark.slow
def test_a_group_column_may_be_named_0():
    table = shops(20).drop(columns="day").set_axis([0, 1, 2], axis=1)
    assert thetalab.fit(table, 2, group=0, models=["linear"], **QUICK).predictor.layout.group == "0"


@pytest.mark.slow
def test_the_learning_curve_of_a_text_shows_what_fewer_rows_really_cost(tmp_path):
    random = np.random.default_rng(0)
    words, effects = (
        np.array([f"w{chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(600)]),
        random.normal(size=600),
    )
    drawn = random.integers(600, size=(2400, 6))
    table = pd.DataFrame({"text": [" ".join(words[own]) for own in drawn], "y": effects[drawn].sum(axis=1)})
    table["part"] = np.where(np.arange(2400) < 1400, "train", "val")
    settings = (
        "split=given split.column=part features.sparse=false features.text=always evaluation.curve_points=2"
    )
    whole, half = (
        run_trial(configure(settings, saved(rows, tmp_path, f"{len(rows)}.csv"), "y")).outcome
        for rows in (table, table[700:])
    )
    assert whole.curves["rmse"].val[0] == pytest.approx(half.score, rel=0.06)
    assert half.score > 1.1 * whole.score


@pytest.mark.slow
def test_a_setting_holds_for_every_candidate_and_a_bad_one_is_named():
    table = sites(200, seed=0)
    model = thetalab.fit(
        table, "y", models=["linear"], set=["regularization.strength=7", "features.keep=[x]"], **QUICK
    )
    assert model.predictor.columns == ["x"]
    assert not any("regularization.strength" in settings for settings in model.leaderboard.settings)
    for setting, cause in (
        ("model.depth=3", "model=boosted_trees"),
        ("model=linear", "--models"),
        ("a=1,2", "one value"),
    ):
        with pytest.raises(UserError, match=cause):
            thetalab.fit(table, "y", set=[setting], **QUICK)


@pytest.mark.slow
def test_python_is_told_what_the_command_prints(caplog):
    table = sites(200, seed=0).assign(
        id=[f"C{at:04}" for at in range(200)], y=lambda t: np.where(t.y > 14, "up", "down")
    )
    thetalab.fit(table, "y", models=["logistic"], **QUICK)
    assert "identifiers: id" in caplog.text
    assert "'up' as the positive class" in caplog.text


def test_costs_between_near_even_classes_ask_which_is_positive():
    table = sites(200, seed=0).assign(y=lambda t: np.where(t.y > t.y.median(), "up", "down"))
    with pytest.raises(UserError, match="--positive"):
        thetalab.fit(table, "y", cost_fp=1, cost_fn=9, **QUICK)
