"""Files as people save them give the clean file's table, or a message that names the way out."""

import gzip
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from outside import CASES, outside

from thetalab.base.errors import UserError
from thetalab.data.columns.kinds import kind_of
from thetalab.data.files import limits
from thetalab.data.options import ReadOptions
from thetalab.data.reading import read_table

CLEAN = "size,count,city\n1.5,3,Köln\n2.25,4,Rome\n-3.5,9,Köln\n4.75,1,Oslo\n6.5,2,Rome\n8.25,7,Oslo\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
EXPECTED = {
    "size": [1.5, 2.25, -3.5, 4.75, 6.5, 8.25],
    "count": [3, 4, 9, 1, 2, 7],
    "city": ["Köln", "Rome", "Köln", "Oslo", "Rome", "Oslo"],
}


def quote_all(mark):
    return "".join(mark + line.replace(",", f"{mark},{mark}") + f"{mark}\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "uneven tabs": CLEAN.replace(",", "\t").replace("\t9", "\t\t9"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas between spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quotes": quote_all('"'),
    "single quotes": quote_all("'"),
    "spaces round quotes": quote_all('"').replace(",", " , "),
    "byte-order mark": "\ufeff" + quote_all('"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "spaces round cells": CLEAN.replace(",", " ,\xa0"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "empty rows": "\n" + CLEAN.replace("Oslo\n", "Oslo\n,,\n\n  \n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
    "separator after the header only": HEADER.replace("\n", ",\n") + BODY,
    "separator after the rows only": HEADER + BODY.replace("\n", ",\n"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title as wide as the table": "Survey, spring, final\n\n" + CLEAN,
    "details": "Rows:,6\nBy:,me\n" + CLEAN,
    "comments": "# made, with, some, care\n" + CLEAN.replace("Oslo\n", "Oslo\n#checked\n"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Measures,,Place\n" + CLEAN,
    "rule": HEADER + "----,-----,----\n" + BODY,
    "totals": CLEAN + "Total,26,\n",
    "totals on top": HEADER + "Total,26,\n" + BODY,
    "footnotes": CLEAN + "\nSource: us\nDraft\n",
    "padded footnote": CLEAN + ",,\nAll figures are for spring,,\n",
    "header again": CLEAN.replace("Oslo\n", "Oslo\n" + HEADER, 1),
    "title with other marks": "Survey, spring; final\n" + CLEAN.replace(",", ";").replace(".", ","),
    "fenced": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_same_table_however_it_is_saved(read, way):
    assert read(SAVED_AS[way]).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "mend"),
    [
        (CLEAN.encode("cp1252"), r"--encoding \(data.encoding\)", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (HEADER + "cm,pieces,\n" + BODY, "row 2 .* 'cm'.*--header-rows 2", {"header_rows": 2}),
        (CLEAN + "19.75,26,\n", "row 8 .*totals.*--skip-footer 1", {"skip_footer": 1}),
        (CLEAN + "Total,99,\n", "totals.*--skip-footer 1", {"skip_footer": 1}),
        (CLEAN + "\nDraft\nv2\n", "row 9 .*--skip-footer 2", {"skip_footer": 2}),
        (HEADER + "Total,99,\n" + BODY, "row 2 .*totals.*--header-rows 2", {"header_rows": 2}),
        ("Run,7,1\n2,5,1\n" + CLEAN, "--skip-rows|--header-rows", {"skip_rows": 2}),
    ],
)
def test_doubt_is_an_error_whose_option_settles_it(read, content, message, mend):
    with pytest.raises(UserError, match=message):
        read(content)
    assert read(content, **mend).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (HEADER, "no rows"),
        ("size   count   city\n", "no rows"),
        (CLEAN.replace("9,Köln", "9,Köln,Germany"), "4 cells in row 4"),
        (CLEAN.replace("9,Köln", '9,"Köln'), "Line 4 .* not closed"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
        (b"PK\x03\x04 and no more", "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        ((CASES / "09_duplicate_columns.csv").read_text(), "more than one column named 'length'"),
        ((CASES / "09_duplicate_target.csv").read_text(), "more than one column named 'grade'"),
    ],
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_short_rows_are_padded_only_on_request(read):
    content = CLEAN.replace("9,Köln", "9")
    with pytest.raises(UserError, match=r"row 4 .*--pad-rows"):
        read(content)
    assert read(content, pad_rows=True).frame["city"].isna().tolist() == [0, 0, 1, 0, 0, 0]


def test_last_row_that_only_sounds_like_totals_is_data(read):
    assert len(read("film,year\nAlien,1979\nHeat,1995\nTotal Recall,1990\n").frame) == 3


def test_last_row_with_missing_values_is_no_footnote(read):
    assert len(read("film,year\nAlien,1979\nHeat,1995\nThe Silence of the Lambs,\n").frame) == 3


def test_slip_in_the_first_row_makes_no_header(read):
    with pytest.raises(UserError, match=r"'about 1\.5'.*--header-rows"):
        read("about 1.5,2.5\n3.5,4.5\n5.5,6.5\n")


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("n\tx\n1\tSmith, John\n2\tDoe, Jane\n", ["Smith, John", "Doe, Jane"]),
        ("n,x\n1,a;b;c\n2,d;e;f\n", ["a;b;c", "d;e;f"]),
        ("n,x\n1,'tis\n2,boys'\n", ["'tis", "boys'"]),
        ('n,x\n1,5" disk\n2,3" disk\n', ['5" disk', '3" disk']),
        ('n,x\n1,"say \\"hi\\", Al"\n2,"no"\n', ['say "hi", Al', "no"]),
        ('n,x\n1,"C:\\"\n2,"say ""hi"""\n', ["C:\\", 'say "hi"']),
        ("row no  x\n     1  New York\n     2  Rome\n", ["New York", "Rome"]),
        ('n;x\n1;"a, b\nc, d\ne, f\ng, h"\n2;z\n', ["a, b c, d e, f g, h", "z"]),
        ("   n x\n0  1 a\n1  2 b\n", ["a", "b"]),
    ],
)
def test_marks_inside_cells_stay_there(read, content, cells):
    assert read(content).frame["x"].tolist() == cells


@pytest.mark.parametrize("separator", ";\t|")
@pytest.mark.parametrize("around", ["Sales, by town, 2024\n\n{}", "{}\nSource: us, them, all\n", "Sales\n{}"])
def test_decimal_commas_without_a_header_are_no_separators(read, separator, around):
    frame = read(around.format(f"1,5{separator}2,25\n" * 4)).frame
    assert frame.to_numpy().tolist() == [[1.5, 2.25]] * 4


def test_index_is_the_row_number_in_the_file(read):
    assert read("Title\n\nx,y\n1,2\n\n3,4\n").frame.index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 6),
        ("?,,Rome\n" + BODY, ["column_1", "column_2", "column_3"], 7),
        ("Survey\n" + BODY, ["column_1", "column_2", "column_3"], 6),
        ("1,5;2,5\n3,5;4,25\n", ["column_1", "column_2"], 2),
        ("１.５,2.5\n3.5,4.5\n5.5,6.5\n", ["column_1", "column_2"], 3),
        ("x,2020\n1.5,2.5\n3.5,4.5\n", ["x", "2020"], 2),
        ("0,1,2\n" + BODY, ["0", "1", "2"], 6),
        ("2019,2020,city\n" + BODY, ["2019", "2020", "city"], 6),
        ("400,402,404,406,408\n3,1,4,1,5\n9,2,6,5,3\n", ["400", "402", "404", "406", "408"], 2),
        (",x\n0,5\n1,7\n", ["Unnamed: 0", "x"], 2),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ["Unnamed: 0", "x", "y"], 2),
        ("cap,smell\nflat,none\nbell,foul\nflat,foul\n", ["cap", "smell"], 3),
        ("flat,none\nbell,foul\nflat,foul\nflat,none\n", ["column_1", "column_2"], 4),
        ("price\n1,5\n2,25\n3,5\n", ["price"], 3),
        ("city\nNew York\nSan Diego\nLos Angeles\n", ["city"], 3),
        ("mass\n12 kg\n14 kg\n", ["mass"], 2),
        ("colour,n\n#ff0000,1\n#00ff00,2\n", ["colour", "n"], 2),
        ("# of rooms,n\n3,1\n4,2\n", ["# of rooms", "n"], 2),
    ],
)
def test_header_is_told_from_data(read, content, names, rows):
    frame = read(content).frame
    assert (frame.columns.tolist(), len(frame)) == (names, rows)


@pytest.mark.parametrize("plain_rows", range(96, 101))
def test_quoted_line_breaks_survive_block_boundaries(read, plain_rows):
    """The first block ends after 100 lines, so one of these cells runs over its end."""
    rows = [
        f'{n},"a\nb, c"\n' if n >= plain_rows and (n - plain_rows) % 7 == 0 else f"{n},plain\n"
        for n in range(300)
    ]
    frame = read("n,note\n" + "".join(rows)).frame
    assert frame["n"].tolist() == list(range(300))
    assert frame["note"].tolist() == ["a b, c" if '"' in row else "plain" for row in rows]


def test_file_name_is_not_a_pattern(saved):
    saved("x,y\n9,9\n", "it's a=1 b.csv")
    path = saved(CLEAN, "it's a=1 [b]*.csv")
    assert read_table(path, ReadOptions()).frame.to_dict("list") == EXPECTED


def test_workbook_and_parquet_read_like_csv(read, tmp_path):
    frame = pd.DataFrame(EXPECTED).assign(
        fine=[1.234, 5.678, 9.125, 2.345, 3.456, None],
        day=pd.date_range("2024-01-30 06:30", periods=6),
        ok=[True, False] * 3,
    )
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Cover": []}).to_excel(book, sheet_name="cover", index=False)
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        frame[:4].to_excel(book, sheet_name="few", index=False)
    expected = read(frame).frame.reset_index(drop=True)
    for name in ("t.parquet", "t.xlsx"):
        found = read_table(tmp_path / name, ReadOptions()).frame
        pd.testing.assert_frame_equal(found.reset_index(drop=True), expected)
    assert len(read_table(tmp_path / "t.xlsx", ReadOptions(sheet="Few")).frame) == 4


def test_sheet_is_asked_for_when_a_later_one_is_larger(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"name": list("abcde"), "meaning": list("vwxyz")}).to_excel(book, index=False)
        pd.DataFrame(EXPECTED).to_excel(book, sheet_name="data", index=False)
    with pytest.raises(UserError, match=r"'Sheet1', 'data'.*--sheet"):
        read_table(tmp_path / "t.xlsx", ReadOptions())


def test_merged_cells_hold_for_every_row(tmp_path):
    frame = pd.DataFrame(EXPECTED).sort_values("city")
    frame.set_index(["city", "count"]).to_excel(tmp_path / "t.xlsx", startrow=1, startcol=1)
    assert read_table(tmp_path / "t.xlsx", ReadOptions()).frame.to_dict("list") == frame.to_dict("list")


def test_typed_parquet_columns(tmp_path):
    columns = {
        "single": (np.float32([0.1, 1.234]), [0.1, 1.234]),
        "exact": ([Decimal("1.25"), Decimal("2.50")], [1.25, 2.5]),
        "span": (pd.to_timedelta([1, 30], unit="h"), [3600, 108_000]),
        "bytes": (["Köln".encode(), b"Rome"], ["Köln", "Rome"]),
        "level": (pd.Categorical(["low", "high"]), ["low", "high"]),
        "zoned": (pd.to_datetime(["2024-01-31 00:00+01:00"] * 2), [pd.Timestamp("2024-01-31")] * 2),
    }
    written = {name: values for name, (values, _) in columns.items()}
    pd.DataFrame(written, index=["a", "b"]).to_parquet(tmp_path / "t.parquet")
    found = read_table(tmp_path / "t.parquet", ReadOptions()).frame.to_dict("list")
    assert found == {name: expected for name, (_, expected) in columns.items()}


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(UserError, match="past the limit of 2 "):
        read(CLEAN)


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon"}, {"separator": "::"}, {"skip_rows": -1}, {"kinds": {"x": "float"}}]
)
def test_bad_options_are_named(options):
    with pytest.raises(UserError, match=f"data.{next(iter(options))}"):
        ReadOptions(**options)


@pytest.mark.slow
def test_real_tables_need_no_options():
    specs = json.loads(outside("tables/index.json").read_text())
    assert len(specs) == 12
    for spec in specs:
        path = outside(f"tables/{spec['file']}")
        table = read_table(path, ReadOptions())
        assert table.frame.shape == (spec["rows"], spec["columns"]), spec["file"]
        names = (spec["pandas_read_csv"] or {}).get("names", table.frame.columns)
        ours = dict(zip(names, table.frame.columns, strict=True))
        for name in map(ours.get, spec["numeric"]):
            assert kind_of(name, table.frame[name], table.formats[name]) == "numeric", name
        if sentinel := spec["missing_sentinel"]:
            table = read_table(path, ReadOptions(missing=(str(sentinel),)))
        assert {name: table.frame[ours[name]].isna().sum() for name in spec["missing"]} == spec["missing"]
