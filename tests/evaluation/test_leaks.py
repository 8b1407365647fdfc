import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside

from thetalab.data.dataset import load_dataset
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.diagnostics.leaks import find_leaks
from thetalab.resampling import TRAIN

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def leaking(task, columns, y):
    y = np.asarray(y)
    Y = pd.get_dummies(y).to_numpy(float) if task == "multiclass" else y.reshape(len(y), -1).astype(float)
    return [leak.columns for leak in find_leaks(task, pd.DataFrame(columns), Y)]


@pytest.mark.parametrize(("task", "classes"), [("binary", 2), ("multiclass", 7)])
def test_leaks_of_every_kind_are_found_and_honest_columns_are_not(rng, task, classes):
    y = rng.integers(classes, size=ROWS)
    columns = {
        "code": (y * 5 % 7) + rng.random(ROWS) / 2,
        "word": pd.Categorical([f"outcome {value}" for value in y]),
        "closed on": pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * y + rng.integers(9, size=ROWS), "D"),
        "strong": y + 0.3 * rng.normal(size=ROWS),
        "id": pd.Categorical([f"A{row}" for row in range(ROWS)]),
        "telling id": pd.Categorical([f"{value}-{row}" for row, value in enumerate(y)]),
        "serial": rng.permutation(ROWS).astype(float),
        "empty": np.full(ROWS, np.nan),
    }
    assert leaking(task, columns, y) == [("code",), ("word",), ("closed on",), ("telling id",)]


def test_a_column_whose_missing_values_give_the_target_away(rng):
    y = rng.random(ROWS) < 0.4
    filled = y ^ (rng.random(ROWS) < 0.02)
    frame = pd.DataFrame({"lifeboat": np.where(filled, rng.random(ROWS), np.nan)})
    [leak] = find_leaks("binary", frame, y[:, None].astype(float))
    assert "'lifeboat' gives the target away by where it is empty" in leak.message


def test_a_rare_class_in_a_large_sorted_table(rng):
    y = np.arange(100_000) < 40
    assert leaking("binary", {"refund": y * 9.0, "flat": np.ones(len(y))}, y) == [("refund",)]


def test_a_leak_of_one_label(rng):
    Y = rng.random((ROWS, 3)) < 0.3
    assert leaking("multilabel", {"noise": rng.random(ROWS), "copy": Y[:, 2] * 1.0}, Y) == [("copy",)]


def test_a_transformed_copy_of_a_skewed_target(rng):
    logs = 3 * rng.normal(size=ROWS)
    columns = {"log price": logs, "estimate": logs + 0.5 * rng.normal(size=ROWS)}
    assert leaking("regression", columns, np.exp(logs)) == [("log price",)]


def test_a_formula_names_just_its_terms(rng):
    columns = {f"x{j}": rng.normal(size=ROWS) for j in range(40)}
    columns["start"] = 1000 * rng.random(ROWS)
    columns["end"] = columns["start"] + rng.random(ROWS)
    columns["mostly empty"] = np.where(rng.random(ROWS) < 0.95, np.nan, 1.0)
    duration = columns["end"] - columns["start"]
    columns["end"][:20] = np.nan
    assert leaking("regression", columns, duration) == [("start", "end")]


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_more_columns_than_rows_are_no_leak(rng, task):
    columns = {f"x{j}": rng.normal(size=40) for j in range(500)}
    assert leaking(task, columns, rng.normal(size=40) if task == "regression" else np.arange(40) % 2) == []


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_copies_of_rows_do_not_make_honest_columns_leak(rng, task):
    y = rng.normal(size=60) if task == "regression" else np.arange(60) % 2
    honest = {f"x{j}": rng.normal(size=60).repeat(10) for j in range(5)}
    assert leaking(task, honest, y.repeat(10)) == []
    assert leaking(task, honest | {"copy": y.repeat(10) * 2.0}, y.repeat(10)) == [("copy",)]


def test_a_table_of_two_distinct_rows_can_leak():
    y = np.arange(ROWS) % 2
    assert leaking("binary", {"copy": y * 1.0}, y) == [("copy",)]


def test_a_column_that_names_the_group_leaks_only_if_groups_are_not_held_out(rng):
    groups = np.arange(60).repeat(10)
    frame = pd.DataFrame({"height": rng.normal(size=60)[groups], "pulse": rng.normal(size=600)})
    Y = groups[:, None] % 2.0
    assert [leak.columns for leak in find_leaks("binary", frame, Y)] == [("height",)]
    assert find_leaks("binary", frame, Y, groups=groups) == []


def leaks_in(data):
    dataset = load_dataset(data, SplitOptions(), ROOT)
    rows = dataset.rows(TRAIN)
    frame = dataset.frame.iloc[rows].select_dtypes(["number", "category", "datetime"])
    return [leak.columns for leak in find_leaks(dataset.target.task, frame, dataset.Y[rows])]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_the_bundled_tables_have_no_leak(name):
    assert leaks_in(DataOptions(name=name)) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "targets", "leaks"),
    [
        ("bike_hour.csv", ["cnt"], [("casual", "registered")]),
        ("titanic.csv", ["Survived"], []),
        ("adult.data", ["column_15"], []),
        ("bank.csv", ["y"], []),
        ("mammography.csv", ["column_7"], []),
        ("penguins_raw.csv", ["Species"], []),
        ("letter-recognition.data", ["column_1"], []),
        ("auto-mpg.data", ["column_1"], []),
        ("california_housing.csv", ["median_house_value"], []),
        ("AirQualityUCI.csv", ["CO(GT)"], []),
        ("ENB2012_data.xlsx", ["Y1", "Y2"], []),
        ("emotions.csv", ["happy-pleased", "quiet-still", "sad-lonely"], []),
    ],
)
def test_of_the_public_tables_only_the_bike_counts_leak(name, targets, leaks):
    data = DataOptions(
        name="file", path=str(outside(f"tables/{name}")), target=tuple(targets), missing=("-200",)
    )
    assert leaks_in(data) == leaks


def comments(rng, endings):
    words = rng.choice([f"word{number}" for number in range(60)], (len(endings), 5))
    return pd.Categorical([" ".join([*start, end]) for start, end in zip(words, endings, strict=True)])


def test_a_comment_that_holds_the_outcome(rng):
    y = rng.random(ROWS) < 0.2
    columns = {
        "comment": comments(rng, np.where(y, rng.choice(["Cancelled.", "closed"], ROWS), "")),
        "honest": comments(rng, np.where(rng.random(ROWS) < 0.1 + 0.6 * y, "unhappy", "")),
    }
    [leak] = find_leaks("binary", pd.DataFrame(columns), y[:, None].astype(float))
    assert leak.columns == ("comment",)
    assert "'closed'" in leak.message


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_review_that_holds_its_stars(rng, task):
    stars = rng.integers(5, size=ROWS)
    endings = np.array(["one", "two", "three", "four", "five"])[stars]
    assert leaking(task, {"review": comments(rng, endings)}, stars) == [("review",)]


def test_a_comment_that_quotes_the_price(rng):
    price = rng.lognormal(11, 0.5, ROWS).round()
    columns = {
        "comment": comments(rng, [f"sold for ${value:,.0f}" for value in price]),
        "honest": comments(rng, [f"asking ${value:,.0f}" for value in price * rng.normal(1, 0.1, ROWS)]),
    }
    assert leaking("regression", columns, price) == [("comment",)]


@pytest.mark.parametrize("public", [False, True])
def test_spam_is_no_leak(public):
    path = outside("arena/sms_spam.csv.gz") if public else ROOT / "examples/messages.csv"
    assert leaks_in(DataOptions(name="file", path=str(path), target=("label",))) == []
