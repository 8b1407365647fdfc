"""A random split is doubted where later rows or new groups are harder, and only there."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside

from thetalab.data.dataset import load_dataset
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.diagnostics.split_checks import SplitFindings, check_split
from thetalab.features.options import FeatureOptions
from thetalab.resampling.parts import TEST

SERIES = pd.read_csv(ROOT / "tests/faults/daily_series_past.csv").rename(columns={"close": "y"})
SHUFFLED = SERIES.sample(frac=1, random_state=0)


def dataset_of(frame):
    return load_dataset(DataOptions(name="file", target=("y",)), SplitOptions(), Path(), frame)


def check(frame):
    return check_split(dataset_of(frame), FeatureOptions())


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


@pytest.mark.parametrize("as_classes", [False, True])
def test_new_groups_are_named_with_both_scores(as_classes):
    frame = visits(0, patient_effect=3).drop(columns="date").rename(columns={"patient": "patient no"})
    [note] = check(frame.assign(y=frame["y"] > 1) if as_classes else frame).notes
    new, known = map(float, note.split(" is ")[1].split(". ")[0].split(" against "))
    assert "--group 'patient no'" in note
    assert new > known


@pytest.mark.parametrize("seed", range(4))
def test_dates_and_groups_without_effect_raise_no_alarm(seed):
    assert check(visits(seed, patient_effect=0)) == SplitFindings()


def test_test_rows_are_not_looked_at():
    dataset = dataset_of(SERIES)
    blanked = replace(dataset, Y=np.where(dataset.parts[:, None] == TEST, np.nan, dataset.Y))
    assert check_split(blanked, FeatureOptions()) == check_split(dataset, FeatureOptions())


def test_too_few_rows_give_no_finding():
    assert check(SERIES[:12]) == SplitFindings()


def test_bike_rentals_are_harder_forward():
    rentals = pd.read_csv(outside("tables/bike_hour.csv")).drop(columns=["casual", "registered"])
    assert check(rentals.rename(columns={"cnt": "y"})).time_column == "dteday"
