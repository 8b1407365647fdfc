"""The rules that forecast a series without a model, against pandas' own shifts."""

import numpy as np
import pandas as pd
import pytest

from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.series import History


def panel(times, **keys):
    index = pd.MultiIndex.from_product([times, *keys.values()], names=["time", *keys])
    frame, random = index.to_frame(index=False), np.random.default_rng(0)
    frame = frame.assign(noise=random.normal(size=len(frame)), y=random.normal(size=len(frame)))
    return frame.astype({name: "category" for name in keys if isinstance(keys[name][0], str)})


def history_of(frame):
    dated = frame["time"].dtype.kind == "M"
    times = frame["time"].to_numpy("datetime64[s]" if dated else float).astype(float)
    return History.found_in(frame.drop(columns="y"), frame[["y"]].to_numpy(), None, times, dated, None)


def maes(frame, held, known_until=None):
    history, Y = history_of(frame), frame.loc[held, ["y"]].to_numpy()
    until = np.full(len(Y), history.times[~held].max()) if known_until else None
    return history.scores(Predictions("regression", np.flatnonzero(held), Y, Y, Y), "mae", until)


@pytest.mark.parametrize(
    ("step", "periods", "season", "lag"),
    [
        ("h", 400, "at the same time of day", 24),
        ("h", 400, "at the same time of the week", 168),
        ("D", 60, "on the same weekday", 7),
        ("W", 130, "at the same time of year", 52),
        ("MS", 60, "in the same month of the year", 12),
        ("QE", 30, "in the same month of the year", 4),
    ],
)
def test_each_series_is_forecast_by_its_last_value_and_that_of_a_season_ago(step, periods, season, lag):
    times = pd.date_range("2015-01-01", periods=periods, freq=step)
    frame = panel(times, state=["CA", "VT", "UT"]).sample(frac=1, random_state=0).reset_index(drop=True)
    wide, start = frame.pivot(index="time", columns="state", values="y"), periods * 3 // 4
    held, later = (frame["time"] >= times[start]).to_numpy(), wide.iloc[start:].to_numpy()

    fresh = maes(frame, held)
    for name, shift in (("", 1), (f" {season}", lag)):
        expected = (wide - wide.shift(shift)).iloc[start:].abs().to_numpy().mean()
        assert fresh[f"the last value of each 'state'{name}"] == pytest.approx(expected)

    fair, known = maes(frame, held, known_until=True), wide.iloc[:start].to_numpy()
    forecasts = {
        "the average value of each 'state'": known.mean(axis=0),
        "the last value of each 'state'": known[-1],
        f"the last value of each 'state' {season}": known[-lag:][np.arange(len(later)) % lag],
    }
    for name, forecast in forecasts.items():
        assert fair[name] == pytest.approx(np.abs(later - forecast).mean())


def test_numbered_periods_get_the_season_that_fits_them():
    frame = panel(np.arange(120)).assign(y=lambda rows: rows["time"] % 12 * 1.0 + rows["time"] / 1000)
    *_, (name, error) = maes(frame, (frame["time"] >= 100).to_numpy()).items()
    assert (name, error) == ("the last value at the same point of a cycle of 12", pytest.approx(0.012))


def test_series_are_told_apart_by_the_columns_that_do_so_and_events_have_none():
    days = pd.date_range("2024-01-01", periods=50)
    assert history_of(panel(days)).key == ()
    assert history_of(panel(days, shop=[3, 7, 8], item=["tea", "jam"])).key == ("item", "shop")
    random = np.random.default_rng(0)
    orders = panel(days, order=np.arange(30)).drop(columns="order")
    orders["customer"] = pd.Categorical(random.integers(0, 900, len(orders)))
    assert history_of(orders.assign(till=random.integers(0, 4, len(orders)))) is None
