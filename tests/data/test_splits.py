"""Parts last when rows are appended, copies stay together, and trained rows are known again."""

import numpy as np
import pandas as pd
import pytest
from outside import ROOT

import thetalab
from thetalab.base.archive import load_record, save_record
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.resampling import TEST, TRAIN, VAL


def measured(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return frame.assign(
        city=rng.choice(["Köln", "Rome", "Oslo"], rows),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**7, rows), unit="s"),
        y=np.where(frame["a"] + rng.normal(size=rows) > 0, "yes", "no"),
    )


def categories(rows, seed=0, levels=(3, 4, 2)):
    """A few categorical columns, and a target that they shift."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, levels, (rows, len(levels)))
    effects = np.random.default_rng(99).normal(0, 2, levels)[tuple(codes.T)]
    frame = pd.DataFrame(np.char.add("level", codes.astype(str)), columns=list("abcdef")[: len(levels)])
    return frame.assign(y=np.where(effects + rng.logistic(size=rows) > 0, "yes", "no"))


def products(rows, seed=0):
    """Columns that all follow from one, so that rows look rarer than they are."""
    frame = categories(rows, seed, levels=(40,))
    number = frame["a"].str[5:].astype(int)
    return frame.assign(price=number * 1.25 + 0.99, maker="maker" + (number // 2).astype(str))


def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


@pytest.fixture
def split_up(load):
    return lambda frame, *target, **split: load(frame, *target or "y", split=split, in_memory=True)


GROWING = {
    "classes near a tie": (measured(900), "y", {}),
    "amounts": (measured(900), "a", {"val": 0.15, "test": 0.25}),
    "labels": (measured(900).assign(z=lambda f: np.where(f["b"] > 0, "up", "down")), "yz", {}),
    "a new first class": (measured(900).assign(y=["b", "c", "c"] * 290 + ["a"] * 30), "y", {}),
    "groups": (
        measured(900).assign(shop=np.random.default_rng(0).integers(0, 300, 900)),
        "y",
        {"name": "group", "column": "shop"},
    ),
    "copies": (shuffled(pd.concat([measured(450)] * 2)), "y", {}),
    "few categories": (categories(900), "y", {}),
    "sparse categories": (categories(900, levels=(4,) * 6), "y", {}),
    "products": (products(900), "y", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", GROWING)
def test_appended_rows_move_no_earlier_row(split_up, kind):
    frame, target, split = GROWING[kind]
    whole = split_up(frame, *target, **split)
    for rows in (61, 302, 853):
        np.testing.assert_array_equal(split_up(frame[:rows], *target, **split).parts, whole.parts[:rows])
    val, test = split.get("val", 0.2), split.get("test", 0.2)
    np.testing.assert_allclose(np.bincount(whole.parts) / 900, [1 - val - test, val, test], atol=0.04)


def test_in_time_no_row_moves_to_a_later_part(split_up):
    frame = measured(300).sort_values("day")
    before, after = (split_up(frame[:rows], name="time", column="day").parts for rows in (200, 300))
    assert (after[:200] <= before).all()


def test_time_is_ordered_across_zones(split_up):
    moments = pd.date_range("2024-01-01", periods=20, freq="h", tz="UTC")
    written = [str(each.tz_convert(["Asia/Tokyo", "America/Lima"][n % 2])) for n, each in enumerate(moments)]
    parts = split_up(measured(20).assign(day=written), name="time", column="day").parts
    assert parts.tolist() == [TRAIN] * 12 + [VAL] * 4 + [TEST] * 4


@pytest.mark.parametrize("seed", range(5))
def test_tiny_tables_fill_every_part(split_up, seed):
    assert set(split_up(measured(8).assign(y=list("aabbccdd")), seed=seed).parts) == {TRAIN, VAL, TEST}


COPIED = {
    "measurements": measured(80),
    "one measurement": measured(80)[["a", "y"]],
    "whole numbers": (measured(80)[["a", "b", "c"]] * 20 + 90).round().rename(columns={"c": "y"}),
    "categories and an amount": categories(80).assign(y=measured(80)["a"]),
    "messages": measured(80)[["y"]].assign(text=[f"please call me back about order {n}" for n in range(80)]),
}


@pytest.mark.parametrize("kind", COPIED)
@pytest.mark.parametrize("order", [np.repeat(range(80), 5), np.tile(range(80), 5)], ids=["runs", "tiles"])
def test_copies_share_a_part_and_a_fold_whatever_their_identifier(split_up, kind, order):
    dataset = split_up(COPIED[kind].iloc[order].assign(id=range(400)))
    assert pd.Series(dataset.parts).groupby(order).nunique().max() == 1
    assert len(np.unique(dataset.groups)) == 80
    for train, held in dataset.folds(5, seed=0):
        assert not set(order[train]) & set(order[held])
    assert any("copies of earlier rows in 320 rows" in note for note in dataset.notes)


def memoriser_flattery(dataset, frame, fresh):
    """By how much a table of means per distinct row seems better on held-out rows than on fresh ones."""
    keys = [name for name in frame if name != "y"]
    frame, fresh = (each.assign(y=each["y"] == "yes") for each in (frame, fresh))
    trained = frame[dataset.parts == TRAIN]
    means = trained.groupby(keys)["y"].mean().rename("answer")

    def error(rows):
        return ((rows.join(means, on=keys)["answer"].fillna(trained["y"].mean()) - rows["y"]) ** 2).mean()

    return error(fresh) - error(frame[dataset.parts != TRAIN])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "times"),
    [(measured, 5), (categories, 1), (products, 1), (lambda *given: categories(*given, (4, 4, 4, 4)), 1)],
    ids=["copies", "few categories", "products", "sparse categories"],
)
def test_held_out_rows_score_as_fresh_ones_do(split_up, draw, times):
    flattery = []
    for seed in range(12):
        frame = shuffled(pd.concat([draw(600 // times, seed)] * times))
        flattery.append(memoriser_flattery(split_up(frame, seed=seed), frame, draw(2000, 100 + seed)))
    # Split up, the copies would flatter by 0.25. Kept together, the categories would lose about 0.1.
    assert abs(np.mean(flattery)) < 0.015


def trained_on(dataset, tmp_path):
    save_record(tmp_path / "rows.npz", TrainedRows.of(dataset, dataset.rows(TRAIN, VAL)))
    return load_record(tmp_path / "rows.npz"), dataset.parts != TEST


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_trained_rows_are_known_after_edits_in_any_format(labelled, load, tmp_path, suffix):
    frame = measured(200).assign(id=range(200))
    dataset = load(frame, "y")
    known, trained = trained_on(dataset, tmp_path)
    frame = frame.assign(trained=trained)
    frame.loc[:9, "b"] = 7.5
    frame.loc[10:19, "y"] = frame["y"].map({"yes": "no", "no": "yes"})
    later = shuffled(pd.concat([frame[:170], measured(300, seed=1).assign(trained=False)]))
    later = later.assign(id=range(470), city=later["city"].str.upper()).iloc[:, ::-1]
    path = tmp_path / f"later.{suffix}"
    if suffix == "parquet":
        later.astype({"a": "float32"}).to_parquet(path)
    else:
        (later.to_excel if suffix == "xlsx" else later.to_csv)(path, index=False)
    assert known.among(load(path, "y", positive="no")).tolist() == later["trained"].tolist()


def test_a_few_trained_rows_are_found_among_fresh_ones(split_up, tmp_path):
    known, trained = trained_on(split_up(measured(200)), tmp_path)
    found = known.among(split_up(pd.concat([measured(200)[:10], measured(300, seed=1)])))
    assert found.tolist() == [*trained[:10], *[False] * 300]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [categories, products, lambda *given: categories(*given, (4,) * 6)])
def test_fresh_rows_that_repeat_by_nature_are_not_called_trained(split_up, tmp_path, draw):
    frame = draw(600, 0)
    known, trained = trained_on(split_up(frame), tmp_path)
    for seed, rows in enumerate((40, 300, 600, 600, 700, 3000), start=1):
        assert not known.among(split_up(draw(rows, seed))).any()
    assert not known.among(split_up(draw(600, 9).sort_values(["a", "y"]))).any()
    assert known.among(split_up(pd.concat([frame, draw(900, 1)]))).tolist() == [*trained, *[False] * 900]
    assert known.among(split_up(shuffled(frame))).sum() == trained.sum()
    assert known.among(split_up(shuffled(frame[20:]))).sum() >= trained[20:].sum() - 10


def applicants(rows, seed=0):
    """One in five has no history, so many columns are 0 together, and such rows seem rarer than they are."""
    rng = np.random.default_rng(seed)
    history = rng.lognormal(5, 1, (rows, 8)).round() * (rng.random((rows, 1)) > 0.2)
    return pd.DataFrame(history, columns=list("abcdefgh")).assign(
        age=rng.integers(20, 70, rows),
        income=1000 * rng.integers(10, 200, rows),
        y=np.where(rng.random(rows) < 0.2, "yes", "no"),
    )


def located(split_up, old, new):
    known, dataset = TrainedRows.of(split_up(old), np.arange(len(old))), split_up(new)
    return known.locate(dataset.frame, dataset.Y, dataset.target)


@pytest.mark.slow
def test_new_applicants_who_equal_old_ones_by_chance_stay_new(split_up):
    old, new = applicants(4000), applicants(4000, seed=1)
    assert len(new.merge(old.drop_duplicates())) > 30
    fresh = [-1] * 4000
    assert located(split_up, old, new).tolist() == fresh
    assert located(split_up, old, pd.concat([old, new])).tolist() == [*range(4000), *fresh]
    assert located(split_up, old, pd.concat([new, old])).tolist() == [*fresh, *range(4000)]
    assert (located(split_up, old, shuffled(pd.concat([old, new]))) >= 0).sum() == 4000
    mixed = located(split_up, old, pd.concat([old[500:1500], new]))
    assert mixed[1000:].tolist() == fresh
    assert (mixed[:1000] == range(500, 1500)).mean() > 0.99


@pytest.mark.parametrize("draw", [measured, categories, products])
def test_a_window_that_rolls_on_and_rows_that_are_added_twice_are_located(split_up, draw):
    old, new = draw(400), draw(300, 1)
    assert located(split_up, old, pd.concat([old[150:], new])).tolist() == [*range(150, 400), *[-1] * 300]
    assert (located(split_up, old, pd.concat([old, old])) >= 0).all()


def test_an_experiment_that_is_run_again_gives_fresh_rows(split_up):
    def run(seed):
        design = pd.MultiIndex.from_product([range(5)] * 4, names=list("abcd")).to_frame(index=False)
        noise = np.random.default_rng(seed).logistic(size=len(design))
        return design.assign(y=np.where(2 * design.a + design.b - 6 + noise > 0, "yes", "no"))

    assert (run(0).y == run(1).y).mean() > 0.75
    assert (located(split_up, run(0), run(1)) == -1).all()


@pytest.mark.slow
def test_no_fresh_row_is_taken_for_a_trained_one_however_often_rows_recur(split_up):
    for seed, levels in enumerate([(2,), (2, 2), (3, 4), (4,) * 3, (4,) * 4, (5,) * 5, (7,) * 6]):
        old = categories(40 * 3 ** (seed % 4), seed, levels)
        for rows in (10, len(old), 2000):
            assert (located(split_up, old, categories(rows, 100 + seed, levels)) == -1).all()


def test_rows_are_known_by_the_hashes_of_release_0_2_0(load):
    folder = ROOT / "tests/stored/release_0_2_0/known_rows"
    known = thetalab.load(folder / "model.npz").predictor.trained_rows
    table = pd.read_csv(folder / "table.csv").sample(frac=1, random_state=0)
    dataset = load(table.reset_index(drop=True), "y")
    assert known.locate(dataset.frame, dataset.Y, dataset.target).tolist() == table.index.tolist()


def test_orders_from_a_price_list_are_no_copies(split_up):
    orders = products(2000).assign(y=lambda frame: frame.price * 0.37)
    assert split_up(orders).groups is None


@pytest.mark.parametrize(
    "frame",
    [categories(600), products(600), shuffled(pd.concat([measured(300)] * 2))],
    ids=["few categories", "products", "copies"],
)
@pytest.mark.parametrize("change", [lambda y: y + 1000.5, lambda y: 0 * y + 12.25])
def test_the_numeric_targets_of_test_rows_move_no_row(split_up, frame, change):
    frame = frame.assign(y=frame.a.round() if "day" in frame else np.random.default_rng(0).poisson(3.0, 600))
    frame["y"] += 0.5
    parts = split_up(frame).parts
    changed = frame.assign(y=np.where(parts == TEST, change(frame.y), frame.y))
    np.testing.assert_array_equal(split_up(changed).parts, parts)
