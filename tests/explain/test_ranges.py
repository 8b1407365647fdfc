import numpy as np
import pandas as pd
import pytest
from driving import STORED
from finished import BAGGED, finished_model, model_and_dataset, normal_table
from trials import TARGETS, parts_table

import thetalab
from thetalab.base.errors import UserError
from thetalab.resampling import TEST

NOISES = {
    "step": lambda table: np.where(table.x2 > 0, 2.5, 0.5),
    "category": lambda table: np.where(table.kind == "b", 3, 0.5),
    "both ends": lambda table: 0.4 + table.x2.abs(),
    "with the prediction": lambda table: np.exp(0.3 * (2 * table.x0 - table.x1)),
}


def draw(random, rows, noise):
    table = normal_table(random, rows, 5).assign(kind=random.choice(list("abc"), rows))
    return table.assign(y=2 * table.x0 - table.x1 + noise(table) * random.standard_normal(rows))


def inside(model, table, level=0.9):
    ranges = model.predict(table, interval=level)
    return table.y.between(ranges.low, ranges.high).to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_ranges_cover_calm_and_noisy_rows_alike(noise):
    shares = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        model, fresh = finished_model(draw(random, 3000, noise)), draw(random, 6000, noise)
        calmest_first = inside(model, fresh)[np.argsort(np.asarray(noise(fresh)))]
        shares.append([calmest_first.mean(), calmest_first[:2000].mean(), calmest_first[-2000:].mean()])
    overall, calm, noisy = np.mean(shares, axis=0)
    assert 0.88 <= overall <= 0.93
    assert 0.85 <= calm <= 0.95
    assert 0.85 <= noisy <= 0.95


@pytest.mark.slow
def test_other_levels_of_a_bagged_model_hold_once_it_is_saved(tmp_path):
    random = np.random.default_rng(0)
    finished_model(draw(random, 3000, NOISES["step"]), BAGGED).save(tmp_path / "model.npz")
    model, fresh = thetalab.load(tmp_path / "model.npz"), draw(random, 10_000, NOISES["step"])
    for level in (0.5, 0.8, 0.99):
        assert inside(model, fresh, level).mean() == pytest.approx(
            level, abs=3 * np.sqrt(level * (1 - level) / 1900)
        )


@pytest.mark.slow
def test_ranges_hold_for_new_groups_although_a_model_can_recognise_the_old():
    def patients(random, count):
        table = normal_table(random, count, 3).assign(own=2 * random.standard_normal(count))
        table = table.loc[table.index.repeat(8)].rename_axis("patient").reset_index()
        return table.assign(y=table.x0 + table.pop("own") + random.normal(0, 0.3, len(table)))

    shares, words = [], "model=kernel_ridge split=group split.column=patient split.val=0.4"
    for seed in range(8):
        random = np.random.default_rng(seed)
        shares.append(inside(finished_model(patients(random, 150), words), patients(random, 300)).mean())
    assert 0.87 <= np.mean(shares) <= 0.95


@pytest.mark.slow
def test_ranges_hold_in_a_future_that_is_noisier_than_the_early_past():
    shares = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        table = normal_table(random, 2500, 2).assign(day=np.arange(2500.0))
        table["y"] = table.x0 + np.where(table.day > 800, 2, 0.5) * random.standard_normal(2500)
        model = finished_model(table[:2000], "split=time split.column=day evaluation.folds=4")
        shares.append(inside(model, table[2000:]).mean())
    assert 0.87 <= np.mean(shares) <= 0.94


def test_each_target_has_its_own_range_and_floor():
    table = parts_table("several targets").assign(price=lambda table: (table.price - 90).clip(lower=0))
    ranges = finished_model(table, target=TARGETS["several targets"]).predict(table, interval=0.9)
    assert list(ranges)[2:] == ["low_price", "high_price", "low_cost", "high_cost"]
    assert ranges.low_price.min() == 0 > ranges.low_cost.min()
    for name in ("price", "cost"):
        assert ranges[f"prediction_{name}"].between(ranges[f"low_{name}"], ranges[f"high_{name}"]).all()


def test_an_exact_fit_has_ranges_of_no_width():
    table = normal_table(np.random.default_rng(0), 200, 2)
    ranges = finished_model(table.assign(y=table.x0 - table.x1), "regularization=none").predict(
        table, interval=0.9
    )
    assert (ranges.high - ranges.low).between(0, 1e-9).all()


@pytest.mark.parametrize(
    ("task", "level", "message"),
    [
        ("binary", 0.9, "read the probabilities"),
        *(("regression", level, "between 0 and 1") for level in (90, 0, 1, float("nan"), "0.9")),
        ("regression", 0.999, "needs 999 independent rows"),
    ],
)
def test_a_range_that_cannot_be_given_says_why(task, level, message):
    table = parts_table(task, 100)
    with pytest.raises(UserError, match=message):
        finished_model(table, target=TARGETS[task]).predict(table, interval=level)


def test_a_model_of_format_1_has_no_ranges():
    with pytest.raises(UserError, match=r"saved by thetalab 0\.1"):
        thetalab.load(STORED / "models/linear.npz").predict(
            pd.read_csv(STORED / "models/rows.csv"), interval=0.9
        )


IN_TIME = "split=time split.column=day evaluation.folds=5 split.test=0 split.val=0.02"
SERIES = {
    "random walk": ("", lambda steps: steps.cumsum()),
    "drift that the model cannot follow": (
        "features=piecewise features.knots=8",
        lambda steps: (0.2 + steps).cumsum(),
    ),
    "steady": ("", lambda steps: steps),
}


def series(seed, level):
    random = np.random.default_rng(seed)
    table = normal_table(random, 400, 1).assign(day=pd.date_range("2022-01-01", periods=400).astype(str))
    return table.assign(y=100 + table.x0 + level(random.standard_normal(400)))


@pytest.mark.slow
@pytest.mark.parametrize(("words", "level"), SERIES.values(), ids=SERIES)
def test_ranges_hold_in_the_future_of_a_series(words, level):
    tables = [series(seed, level) for seed in range(100, 120)]
    shares = [inside(finished_model(each[:320], f"{IN_TIME} {words}"), each[320:]).mean() for each in tables]
    assert 0.85 <= np.mean(shares) <= 0.97


def test_ranges_widen_with_the_horizon_and_say_where_the_checks_end(tmp_path, caplog):
    table = series(0, np.cumsum)
    finished_model(table[:320], IN_TIME).save(tmp_path / "model.npz")
    model = thetalab.load(tmp_path / "model.npz")
    near = model.predict(table[320:321], interval=0.9)
    assert "ever checked" not in caplog.text
    far = model.predict(table[320:321].assign(day="2024-11-17"), interval=0.9)
    assert "1 value past 2023-01-0" in caplog.text
    assert (far.high - far.low).item() > 5 * (near.high - near.low).item()


def test_the_ends_for_counts_are_whole_and_keep_the_coverage():
    random = np.random.default_rng(0)
    table = normal_table(random, 8000, 1)
    table["y"] = random.poisson(np.exp(1 + table.x0 / 2))
    model, fresh = finished_model(table[:3000], "model.loss=poisson"), table[3000:]
    ends = model.predict(fresh, interval=0.9)[["low", "high"]]
    assert not (ends % 1).any(axis=None)
    assert ends.low.min() == 0
    assert not np.signbit(ends.low).any()
    assert 0.9 <= inside(model, fresh).mean() <= 0.97


def two_sites(random, rows):
    table = normal_table(random, rows, 1).assign(site=np.tile(["calm", "noisy"], rows // 2))
    return table.assign(y=table.x0 + np.where(table.site == "calm", 0.2, 3) * random.standard_normal(rows))


ORDERS = {
    "alternate": lambda table: table,
    "sorted": lambda table: table.sort_values("site"),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("rows", [8000, pytest.param(36_000, marks=pytest.mark.slow)])
def test_coverage_survives_any_order_of_the_rows(order, rows):
    random = np.random.default_rng(0)
    model = finished_model(order(two_sites(random, rows)), "evaluation.folds=2")
    fresh = two_sites(random, 10_000)
    assert pd.Series(inside(model, fresh)).groupby(fresh.site).mean().between(0.88, 0.92).all()


def test_ranges_cover_their_share_of_the_weight():
    random = np.random.default_rng(0)
    table = two_sites(random, 14_000)
    table["w"] = np.where(table.pop("site") == "calm", 9, 1)
    model, fresh = finished_model(table[:4000], "data.weight=w evaluation.folds=3"), table[4000:]
    assert np.average(inside(model, fresh), weights=fresh.w) == pytest.approx(0.9, abs=0.02)


@pytest.mark.slow
def test_ranges_grow_with_a_series_that_grows():
    shares = []
    for seed in range(5):
        table = series(seed, lambda steps: 0)
        noise = np.random.default_rng([seed, 1]).normal(0, 0.05, 400)
        table["y"] = 100 * np.exp(0.009 * np.arange(400) + noise)
        shares.append(inside(finished_model(table[:300], f"{IN_TIME} training.log_target=true"), table[300:]))
    assert 0.85 <= np.mean(shares) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize("words", ["", "split.group=shop"])
def test_ranges_hold_for_shops_that_each_drift_their_own_way(words):
    shares = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        day, shop = np.indices((150, 12)).reshape(2, -1)
        y = 100 + random.standard_normal((150, 12)).cumsum(axis=0).ravel()
        table = pd.DataFrame({"day": day, "shop": np.char.add("shop ", shop.astype(str)), "y": y})
        shares.append(
            inside(finished_model(table[day < 130], f"{IN_TIME} {words}"), table[day >= 130]).mean()
        )
    assert min(shares) >= 0.85


def amounts(y_of):
    table = normal_table(random := np.random.default_rng(0), 300, 1)
    return table.assign(y=y_of(table.x0, random))


@pytest.mark.parametrize(
    ("y_of", "words", "floor"),
    [
        (lambda x, random: 50 + 10 * x + random.normal(size=300), "", None),
        (lambda x, random: (80 + 10 * x).round(), "", None),
        (lambda x, random: np.maximum(10 * x + random.normal(size=300), 0), "", 0),
        (lambda x, random: random.poisson(np.exp(2 + x / 2)), "", 0),
        (lambda x, random: random.poisson(np.exp(2 + x / 2)), "training.floor=null", None),
        (lambda x, random: 50 + 10 * x + random.normal(size=300), "training.floor=5", 5),
    ],
    ids=["never negative", "whole amounts", "pile of zeros", "counts", "switched off", "set"],
)
def test_a_floor_needs_evidence_or_a_setting_and_predict_says_when_it_clipped(y_of, words, floor, caplog):
    model = finished_model(amounts(y_of), words)
    lowest = model.predict(pd.DataFrame({"x0": [-9.0, 1.0]})).prediction[0]
    assert lowest < 0 if floor is None else lowest == floor
    assert (f"Raised 1 prediction of 'y' to its floor of {floor}" in caplog.text) == (floor is not None)


def test_the_test_rows_change_neither_the_floor_nor_the_ranges():
    table = amounts(lambda x, random: random.poisson(np.exp(2 + x / 2)).astype(float))
    model, dataset = model_and_dataset(table)
    changed = finished_model(table.assign(y=np.where(dataset.parts == TEST, -table.y - 0.5, table.y)))
    rows = pd.DataFrame({"x0": np.linspace(-9, 3, 20)})
    pd.testing.assert_frame_equal(changed.predict(rows, interval=0.9), model.predict(rows, interval=0.9))


@pytest.mark.parametrize("words", ["", "split=time split.column=day"])
@pytest.mark.parametrize("rows", [80, 300])
def test_awkward_columns_and_few_moments_still_give_ranges(words, rows):
    random = np.random.default_rng(0)
    table = normal_table(random, rows, 1).assign(
        day=np.arange(rows) * 5 // rows,
        sparse=np.where(np.arange(rows) < 3, random.random(rows), np.nan),
        far=np.where(np.arange(rows) % 40, random.random(rows), 1e30),
        ends=np.where(np.arange(rows) % 2, "9999-12-31", "2020-03-01"),
    )
    table["y"] = 50 + table.x0 + random.standard_normal(rows)
    ranges = finished_model(table, words).predict(table.assign(day=6, far=-1e20), interval=0.8)
    assert (ranges.high - ranges.low).between(0.5, 20).all()
