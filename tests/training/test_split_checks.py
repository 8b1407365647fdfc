"""A random split is doubted where later rows or new groups are harder, and only there."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside
from scipy.signal import lfilter

from thetalab.data.dataset import load_dataset
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.diagnostics.split_checks import SplitFindings, check_split
from thetalab.features.options import FeatureOptions
from thetalab.resampling import TEST

SERIES = pd.read_csv(ROOT / "tests/faults/daily_series_past.csv").rename(columns={"close": "y"})
SHUFFLED = SERIES.sample(frac=1, random_state=0)


def dataset_of(frame, split=None):
    return load_dataset(DataOptions(name="file", target=("y",)), split or SplitOptions(), Path(), frame)


def check(frame):
    return check_split(dataset_of(frame), FeatureOptions(), SplitOptions())


def visits(seed, patient_effect, rows=600):
    rng = np.random.default_rng(seed)
    x, patient = rng.normal(size=rows), rng.integers(0, 60, rows)
    y = x**2 + patient_effect * rng.normal(size=60)[patient] + rng.normal(size=rows)
    return pd.DataFrame(
        {"date": pd.date_range("2023-01-01", periods=rows), "patient": patient, "x": x, "y": y}
    )


@pytest.mark.parametrize(
    ("frame", "name", "is_found"),
    [
        (SERIES, "closed", True),
        (SERIES[::-1], "closed", True),
        (SHUFFLED, "created_at", True),
        (SHUFFLED, "licence issued", False),
        (SERIES, "date of birth", False),
    ],
)
def test_drifting_series_is_found_by_the_time_of_its_records(frame, name, is_found):
    found = check(frame.rename(columns={"date": name}))
    assert found.time_column == (name if is_found else None)
    assert ["split=time" in note for note in found.notes] == [True] * is_found
    assert ["--split random" in note for note in found.notes_if_split_by_time] == [True] * is_found


@pytest.mark.parametrize(
    ("name", "shuffled", "is_found"),
    [
        ("year", False, True),
        ("Fiscal Year", False, True),
        ("year", True, False),
        ("year_built", False, False),
        ("model year", False, False),
        ("size", False, False),
    ],
)
def test_a_whole_number_is_a_time_by_its_name_and_its_order(name, shuffled, is_found):
    rng = np.random.default_rng(0)
    year, other = np.sort(rng.integers(2010, 2024, 800)), rng.normal(size=800)
    frame = pd.DataFrame({name: year, "other": other, "y": year / 8 + 3 * other + rng.normal(size=800)})
    found = check(frame.sample(frac=1, random_state=0) if shuffled else frame)
    assert found.time_column == (name if is_found else None)


def test_a_month_of_the_year_is_no_time():
    month = np.tile(np.arange(1, 13), 30)
    assert check(pd.DataFrame({"month": month, "y": np.sin(month / 2) + np.arange(360) % 7 / 9})).notes == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["trend", "seasons", "memory"])
def test_a_weekly_series_with_only_a_date_is_judged_forward(kind, seed):
    weeks, noise = np.arange(262), np.random.default_rng(seed).normal(size=262)
    y = {
        "trend": weeks / 80 + noise,
        "seasons": 1.5 * np.sin(weeks / 52 * 2 * np.pi) + noise,
        "memory": lfilter([1], [1, -0.8], noise),
    }[kind]
    frame = pd.DataFrame({"ending": pd.date_range("2015-01-04", periods=262, freq="7D"), "y": y})
    assert check(frame).time_column == "ending"
    assert check(frame.set_index("ending")).time_column == "ending"


@pytest.mark.parametrize("order", [["shop", "week"], ["week", "shop"], ["x"]])
def test_series_whose_drifts_cancel_are_judged_forward_in_any_order_of_the_rows(order):
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(60, 20)).cumsum(axis=0)
    week, shop = np.indices(walks.shape).reshape(2, -1)
    y = (walks - walks.mean(axis=1, keepdims=True)).ravel()
    frame = pd.DataFrame({"week": week, "shop": shop, "x": rng.normal(size=1200), "y": y})
    assert check(frame.sort_values(order)).time_column == "week"


def test_classes_that_were_collected_one_after_another_keep_their_random_split():
    frame = visits(0, patient_effect=0).assign(y=np.repeat(["a", "b", "c"], 200))
    found = check(frame)
    assert found.time_column is None
    assert "--time-column date" in found.notes[0]


@pytest.mark.parametrize("effect", [1, 3])
def test_new_groups_are_named_with_their_true_share_of_the_variance(effect):
    frame = visits(0, effect, rows=1500).drop(columns="date")
    left = frame.y - frame.x**2
    [note] = check(frame).notes
    assert float(re.search(r"(\d+)%", note)[1]) / 100 == pytest.approx(1 - 1 / left.var(), abs=0.05)
    assert "--group patient" in check(frame.assign(y=frame.y > 1)).notes[0]


@pytest.mark.parametrize("seed", range(4))
def test_dates_and_groups_without_effect_raise_no_alarm(seed):
    assert check(visits(seed, patient_effect=0)) == SplitFindings()


@pytest.mark.parametrize("share", [0.2, 0.35])
def test_no_row_is_read_that_is_a_test_row_under_either_split(share):
    frame, split = visits(0, patient_effect=3), SplitOptions(test=share)
    frame["y"] += np.arange(600) / 60
    dataset, in_time = dataset_of(frame, split), dataset_of(frame, replace(split, name="time", column="date"))
    sealed = (dataset.parts == TEST) | (in_time.parts == TEST)
    blanked = replace(dataset, Y=np.where(sealed[:, None], np.nan, dataset.Y))
    found = check_split(dataset, FeatureOptions(), split)
    assert (found.time_column, len(found.notes)) == ("date", 2)
    assert check_split(blanked, FeatureOptions(), split) == found


def test_too_few_rows_give_no_finding():
    assert check(SERIES[:12]) == SplitFindings()


def test_bike_rentals_are_harder_forward():
    rentals = pd.read_csv(outside("tables/bike_hour.csv")).drop(columns=["casual", "registered"])
    assert check(rentals.rename(columns={"cnt": "y"})).time_column == "dteday"
