"""Frames, Arrow tables, Parquet files and workbooks keep their types."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from thetalab.base.archive import load_record, save_record
from thetalab.base.errors import UserError
from thetalab.data.files.sources import table_source
from thetalab.data.files.typed_tables import table_digest
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.reading import read_table

CONVERSIONS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes().astype({"left": "Float64"}),
    "objects": lambda frame: frame.astype(object),
    "arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
}


def customers(rows=40):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "spend ": np.where(np.arange(rows) == 3, np.nan, rng.normal(size=rows)),
            "visits": rng.integers(0, 30, rows),
            "account": 10**18 + rng.integers(0, 4, rows),
            "member": rng.random(rows) < 0.5,
            "city": rng.choice(["Köln", "None", "Rome"], rows),
            "plan": pd.Categorical(rng.choice(["basic", "plus", None], rows)),
            "price": [f"${n},200.50" for n in range(1, rows + 1)],
            "joined": pd.date_range("2024-03-20 06:30", periods=rows, tz="Europe/Berlin", unit="us"),
            "left": np.resize([0.0, 1.0, 0.0], rows),
        }
    )


@pytest.mark.parametrize("way", CONVERSIONS)
def test_table_in_memory_is_the_csv_written_from_it(labelled, load, way):
    table = CONVERSIONS[way](customers())
    assert table_source(table) is table
    ours, written = load(table, "left", in_memory=True), load(customers(), "left")
    pd.testing.assert_frame_equal(ours.frame.set_axis(written.frame.index), written.frame, check_exact=True)
    assert (ours.formats, ours.layout) == (written.formats, written.layout)
    assert replace(ours.target, given_as=written.target.given_as) == written.target
    np.testing.assert_array_equal(ours.parts, written.parts)
    again, Y = labelled(table, written)
    pd.testing.assert_frame_equal(again.frame, ours.frame)
    np.testing.assert_array_equal(Y, written.Y)


@pytest.mark.parametrize("other", [pd.Series([1]), pl.Series([1]), np.ones((2, 2)), {"x": [1]}])
def test_other_things_are_no_tables(other):
    with pytest.raises(UserError, match="Give a DataFrame"):
        table_source(other)


def test_digest_follows_names_types_and_values_alone():
    frame = customers()
    arrow = pa.Table.from_pandas(frame)
    assert table_digest(frame) == table_digest(pa.concat_tables([arrow[:7], arrow[7:]]))
    assert table_digest(frame[5:]) == table_digest(frame[5:].copy().reset_index(drop=True))
    changed = [
        frame[::-1],
        frame.rename(columns={"city": "town"}),
        frame.astype({"visits": "category"}),
        frame.assign(account=frame["account"] + 1),
        frame.fillna({"spend ": 0}),
    ]
    assert len(set(map(table_digest, [frame, *changed]))) == 6


def test_categorical_of_numbers_stays_categorical(load, tmp_path):
    frame = pd.DataFrame({"floor": pd.Categorical([1, 2, 3] * 10), "y": np.arange(30.0)})
    frame["region"] = pd.Categorical(["EU", "NA"] * 15)
    frame.to_parquet(tmp_path / "t.parquet")
    for dataset in (load(frame, "y", in_memory=True), load(tmp_path / "t.parquet", "y")):
        assert dataset.frame["floor"].tolist()[:3] == ["1", "2", "3"]
        assert dataset.frame["region"].tolist()[:2] == ["EU", "NA"]
    assert load(frame, "floor", in_memory=True, task="regression").Y[:3, 0].tolist() == [1, 2, 3]


def test_typed_numbers_ignore_how_the_text_beside_them_is_written(load, tmp_path):
    exact = [Decimal("2.500"), Decimal("1.250")] * 5
    frame = pd.DataFrame({"exact": exact, "written": ["1,5", "2,25"] * 5, "y": range(10)})
    frame.to_parquet(tmp_path / "t.parquet")
    frame["mixed"] = [1.234, "1,5"] * 5
    frame.assign(exact=list(map(float, exact))).to_excel(tmp_path / "t.xlsx", index=False)
    found = [read_table(tmp_path / name, ReadOptions(decimal=",")) for name in ("t.parquet", "t.xlsx")]
    found += [load(frame, "y", in_memory=True), load(tmp_path / "t.parquet", "y")]
    for table in found:
        assert table.frame[["exact", "written"]][:2].to_numpy().tolist() == [[2.5, 1.5], [1.25, 2.25]]
    for table in found[1:3]:
        assert table.frame["mixed"].tolist()[:2] == [1.234, 1.5]


def test_given_parts_in_parquet_keep_their_types(load, tmp_path):
    frame = pd.DataFrame({"x": [1.234, 2.345] * 5, "written": ["1,5", "2,25"] * 5, "y": range(10)})
    frame.to_parquet(tmp_path / "train.parquet")
    frame.assign(x=7).to_parquet(tmp_path / "val.parquet")
    dataset = load(tmp_path / "train.parquet", "y", split={"name": "given", "val_path": "val.parquet"})
    assert dataset.frame["x"].tolist() == [1.234, 2.345] * 5 + [7] * 10


def test_unusual_types_are_read_by_their_text(load):
    frame = pd.DataFrame({"band": pd.cut(np.arange(12), 2), "y": np.arange(12.0), "nothing": None})
    frame["month"] = pd.period_range("2024-01", periods=12, freq="M")
    found = load(frame, "y", in_memory=True).frame
    assert found.iloc[-1][["band", "month"]].tolist() == ["(5.5, 11.0]", pd.Timestamp("2024-12-01")]


@pytest.mark.parametrize(
    ("frame", "message"),
    [(pd.DataFrame(), "no rows"), (pd.DataFrame([[1, 2]], columns=["y", "y"]), "more than one column")],
)
def test_unusable_frames_are_refused(load, frame, message):
    with pytest.raises(UserError, match=message):
        load(frame, "y", in_memory=True)


DAYS = pd.date_range("2024-01-01", periods=12, unit="us")


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (DAYS, ["time index"]),
        (DAYS.to_period("D").rename("day"), ["day"]),
        (pd.Index(DAYS.date), ["time index"]),
        (pd.Index(DAYS.strftime("%Y-%m-%d"), name="when"), ["when"]),
        (pd.MultiIndex.from_arrays([["a", "b"] * 6, DAYS], names=["shop", "day"]), ["shop", "day"]),
    ],
)
def test_time_in_an_index_is_a_column(load, tmp_path, index, names):
    frame = pd.DataFrame({"x": np.arange(12.0), "y": np.arange(12) / 7}, index=index)
    frame.to_parquet(tmp_path / "t.parquet")
    for dataset in (load(frame, "y", in_memory=True), load(tmp_path / "t.parquet", "y")):
        assert dataset.frame.columns.tolist() == ["x", *names]
        assert dataset.frame[names[-1]].tolist() == DAYS.tolist()
        new = read_like(frame[-1:], dataset.formats, dataset.layout, ReadOptions())
        assert new.frame[names[-1]].tolist() == [DAYS[-1]]


@pytest.mark.parametrize(("trained", "new"), [("day", None), (None, "day")])
def test_time_in_an_index_matches_under_any_name(load, trained, new):
    frame = pd.DataFrame({"y": np.arange(12) / 7}, index=DAYS)
    dataset = load(frame.rename_axis(trained), "y", in_memory=True)
    found = read_like(pd.DataFrame(index=DAYS.rename(new)), dataset.formats, dataset.layout, ReadOptions())
    assert found.frame.iloc[:, 0].tolist() == DAYS.tolist()


def test_other_indexes_are_no_columns(load):
    frame = pd.DataFrame({"day": DAYS, "key": range(12), "y": np.arange(12) / 7})
    assert load(frame.set_index("key"), "y", in_memory=True).frame.columns.tolist() == ["day"]
    twice = frame.set_index("day", drop=False)
    assert load(twice, "y", in_memory=True).frame.columns.tolist() == ["day", "key"]


def test_polars_types_that_arrow_lacks(load):
    frame = pl.DataFrame(
        [
            pl.Series("city", ["Rome", "Oslo", None] * 4, pl.Object),
            pl.Series("wide", range(12), pl.Int128),
            pl.Series("y", np.arange(12) / 7),
        ]
    )
    found = load(frame, "y", in_memory=True).frame
    assert (found["city"].tolist()[:2], found["wide"].tolist()) == (["Rome", "Oslo"], list(range(12)))


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([True, False]),
        pd.Series([True, False], dtype="boolean"),
        pd.Series([0.5, 2.0], dtype="float32"),
        pd.Series([0, 1, 2], dtype="int8"),
        pd.Series([10**18 + 1, 10**18 + 2], dtype="Int64"),
        pd.Series(["0", "1"]),
        pd.Series([" <=50K", " >50K"]),
        pd.Series([1, 2, "U"]),
        pd.Series(pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)),
        pd.Series(pd.Categorical([3, 1, 2])),
        pd.Series(pd.cut([1, 5], [0, 2, np.inf])),
    ],
)
def test_labels_are_decoded_in_their_own_type(load, tmp_path, labels):
    frame = pd.DataFrame({"x": np.arange(30.0), "y": pd.concat([labels] * 15, ignore_index=True)[:30]})
    dataset = load(frame, "y", in_memory=True)
    save_record(tmp_path / "target.npz", dataset.target)
    decoded = load_record(tmp_path / "target.npz").decode(dataset.Y)["y"]
    pd.testing.assert_series_equal(pd.Series(decoded, name="y"), frame["y"])


def test_bands_in_an_arrow_table_come_back_as_bands(load):
    frame = pd.DataFrame({"x": np.arange(30.0), "y": pd.cut(np.arange(30), [0, 9, 99])})
    dataset = load(pa.table(frame), "y", in_memory=True)
    decoded = pd.Series(dataset.target.decode(dataset.Y)["y"], index=range(1, 30), name="y")
    pd.testing.assert_series_equal(decoded, frame["y"][1:])
    kept = read_like(pa.table(frame), dataset.formats, dataset.layout, ReadOptions(), ["y"]).kept
    pd.testing.assert_series_equal(kept["y"], frame["y"], check_names=False)
