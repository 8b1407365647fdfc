"""Files of statistical packages, JSON Lines and zip archives give the table that was saved."""

import zipfile

import pandas as pd
import pyreadstat
import pytest
from outside import ROOT

from thetalab.base.errors import UserError
from thetalab.data.columns.formats import ColumnFormat, Layout
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.reading import read_table

FRAME = pd.DataFrame({"size": [1.234, None, -3.5], "city": ["Köln", "Rome", "Köln"], "sex": [1.0, 2.0, 1.0]})


def read(path):
    return read_table(path, ReadOptions()).frame.reset_index(drop=True)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.sav", pyreadstat.write_sav),
        ("t.DTA", lambda frame, path: frame.to_stata(path, write_index=False, version=118)),
        ("t.xpt", pyreadstat.write_xport),
        ("t.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
    ],
)
def test_other_formats_read_like_csv(saved, tmp_path, name, write):
    write(FRAME, str(tmp_path / name))
    archive = zipped(tmp_path / "t.zip", {f"data/{name}": (tmp_path / name).read_bytes()})
    for path in (tmp_path / name, archive):
        pd.testing.assert_frame_equal(read(path), read(saved(FRAME)))


def test_value_labels_and_dates_of_spss(tmp_path):
    frame = FRAME.assign(day=pd.date_range("2024-01-31", periods=3))
    pyreadstat.write_sav(
        frame, str(tmp_path / "t.sav"), variable_value_labels={"sex": {1: "man", 2: "woman"}}
    )
    found = read(tmp_path / "t.sav")
    assert (found["sex"].tolist(), found["day"].tolist()) == (["man", "woman", "man"], frame["day"].tolist())


def test_json_lines_may_nest_and_lack_keys(saved):
    found = read(
        saved('\ufeff{"a": 1, "at": {"x": "1,5"}}\n\n{"at": {"x": 2.125}, "b": "new"}\n', "t.ndjson")
    )
    assert (found.columns.tolist(), found["at.x"].tolist()) == (["a", "at.x", "b"], [1.5, 2.125])


@pytest.mark.parametrize("name", ["t.sav", "t.dta", "t.sas7bdat", "t.xpt", "t.jsonl"])
@pytest.mark.parametrize("content", [b"", b"$FL2 and no more", b"[1, 2]\n"])
def test_damaged_files_are_named(saved, name, content):
    with pytest.raises(UserError, match=name):
        read(saved(content, name))


def test_broken_line_of_json_is_named(saved):
    with pytest.raises(UserError, match="line 3"):
        read(saved('{"a": 1}\n\n{"a": 2,}\n', "t.jsonl"))


@pytest.mark.parametrize("content", ['["a", "b"]\n[1, 2]\n', '{"a": 1}\n[2]\n', "7\n", '[{"a": 1}]\n'])
def test_json_lines_must_be_objects(saved, content):
    with pytest.raises(UserError, match="each line must be an object"):
        read(saved(content, "t.jsonl"))


def test_zip_must_hold_one_table(tmp_path):
    files = {"a/t.csv": "x,y\n1,2\n", "a/": "", "README.txt": "Hello", "__MACOSX/a/._t.csv": "\0"}
    assert read(zipped(tmp_path / "t.zip", files)).to_dict("list") == {"x": [1], "y": [2]}
    with pytest.raises(UserError, match=r"'a/t\.csv', 'u\.csv'"):
        read(zipped(tmp_path / "t.zip", files | {"u.csv": "x\n1\n"}))


def test_years_as_periods_are_dates_but_to_a_model_that_learned_their_count(tmp_path):
    pd.DataFrame({"year": pd.PeriodIndex(["1999", None], freq="Y")}).to_parquet(
        path := tmp_path / "t.parquet"
    )
    assert read(path)["year"].tolist() == [pd.Timestamp("1999-01-01"), pd.NaT]
    old = read_like(path, {"year": ColumnFormat("number")}, Layout(("year",)), ReadOptions())
    assert old.frame["year"].fillna(-1).tolist() == [29, -1]


def test_periods_in_parquet_are_dates():
    path = ROOT / "tests/faults/months.parquet"
    assert read(path)["month"].tolist() == pd.read_parquet(path)["month"].dt.start_time.tolist()
