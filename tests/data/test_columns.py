"""Cells become the values that their writer meant, and columns get the right kind."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan

from thetalab.base.errors import UserError
from thetalab.data.columns.kinds import kind_of

AMOUNTS = [str(n / 4) for n in range(40)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "+2", "-.5", "3504."], [1000, 2, -0.5, 3504]),
        (["1,234.5", "2,000", "1,00,000"], [1234.5, 2000, 100_000]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1\xa0234,5", "2 000", "1’000"], [1234.5, 2000, 1000]),
        (["1,234,567", "1,234"], [1_234_567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["(12.5)", "3-", "−4", "１２"], [-12.5, -3, -4, 12]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["$ 5.50", "$ -"], [5.5, 0]),
        (["kr 12,50", "kr 3"], [12.5, 3]),
        (["01", "12"], [1, 12]),
        (["45:10", "1:02:03", "0:59.5"], [2710, 3723, 59.5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["12 kg", "7.5kg"], [12, 7.5]),
        (["1", "NA", "?", " ", "#N/A", "None", "-", "inf", "1e999", "2"], [1, *[nan] * 8, 2]),
    ],
)
def test_numbers(read_column, cells, values):
    np.testing.assert_array_equal(read_column(cells).frame["x"], values)


def test_sentinels_match_by_value(read_column):
    for cells in (["-200", "-200.0", "1.5"], ["-200", "-200,0", "1,5"]):
        np.testing.assert_array_equal(read_column(cells, missing=("-200",)).frame["x"], [nan, nan, 1.5])


def test_doubtful_mark_follows_the_option_or_the_other_columns(read, read_column):
    with pytest.raises(UserError, match=r"row 2 .*'1,234'.*--decimal \(data.decimal\)"):
        read_column(["1,234", "5,678"])
    assert read_column(["1,234"], decimal=",").frame["x"].tolist() == [1.234]
    assert read_column(["1,234"], decimal=".").frame["x"].tolist() == [1234]
    assert read("x;y\n1.234;2,5\n").frame["x"].tolist() == [1234]
    assert read('x,y\n"1,234",2.5\n').frame["x"].tolist() == [1234]
    with pytest.raises(UserError, match="--decimal"):
        read_column(["955", "870", "1.360", "990"])


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (AMOUNTS, "about 7"),
        (["0", "1", "2"] * 20, "two"),
        (["45:10", "38:02", "51:59"], "DNF"),
        (["12%", "15%", "9.5%"], "0.12"),
        (["$5", "$6.5", "$7"], "€8"),
        (["2024-01-31", "2024-02-01", "2024-02-02"], "2024-02-30"),
    ],
)
def test_stray_cell_is_named(read_column, cells, stray):
    with pytest.raises(UserError, match=f"'x' in row {len(cells) + 2} of table.csv holds '{stray}'"):
        read_column([*cells, stray])
    assert read_column([*cells, stray], missing=(stray,)).frame["x"].isna().sum() == 1


def test_frequent_word_among_amounts_is_still_a_stray(read_column):
    cells = AMOUNTS + ["unknown"] * 60
    with pytest.raises(UserError, match="'unknown'"):
        read_column(cells)
    table = read_column(cells, kinds={"X ": "numeric"})
    assert table.frame["x"].isna().sum() == 60
    assert "60 cells" in table.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"],
        ["2", "3", "4", "5more"] * 5,
        ["1", "2", "3", "unknown"] * 10,
        ["1st", "2nd", "3rd", "3rd"] * 5,
        ["1 year", "2 years", "3 years", "10+ years", "< 1 year"] * 5,
        ["02134", "10001", "94105"],
        ["True", "False"],
        ["None", "Gas", "Oil"],
        ["18-24", "25-34", "35-44"],
        ["1.2.10", "1.3.0", "2.0.1"],
        ["10.0.0.1", "192.168.100.200", "10.0.0.2"],
        ["AA", "Aa", "aa"],
        [*map(str, range(113_700, 113_730)), "A/5 21171", "PC 17599", "C.A. 2315"],
    ],
)
def test_categories_that_resemble_values_stay_as_written(read_column, cells):
    assert read_column(cells).frame["x"].tolist() == cells


def test_spellings_of_one_category_merge_into_the_commonest(read_column):
    cells = ["New York", "new york", "New York", "NEW  YORK.", "Rome"]
    assert read_column(cells).frame["x"].tolist() == ["New York"] * 4 + ["Rome"]
    assert read_column(cells, keep_case=True).frame["x"].nunique() == 4
    assert read_column(["Y", "Y", "y", "N"]).frame["x"].tolist() == ["Y", "Y", "Y", "N"]
    assert read_column(["1", "1.0", "1"], kinds={"x": "categorical"}).frame["x"].tolist() == ["1"] * 3


def test_na_can_be_a_value(read_column):
    assert read_column(["EU", "NA"]).frame["x"].isna().tolist() == [False, True]
    assert read_column(["EU", "NA"], not_missing=("NA",)).frame["x"].tolist() == ["EU", "NA"]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *((cell, "2024-01-31") for cell in ("2024/1/31", "31/01/2024", "1/31/24", "31-Jan-24", "20240131")),
        *((cell, "2024-01-31") for cell in ("Wed, 31 Jan 2024", "January 31st, 2024", "45322")),
        ("01.02.2024", "2024-02-01"),
        *((cell, "2024-02-01") for cell in ("2024-02", "02/2024", "Feb-24", "2024年2月1日")),
        *(
            (cell, "2024-01-31 18:00")
            for cell in (
                "20240131T180000",
                "Wed Jan 31 18:00:00 PST 2024",
                "31JAN2024:18:00:00",
                "1/31/24 6 PM",
            )
        ),
        ("2024-01-31 18:30:05,25", "2024-01-31 18:30:05.25"),
        ("31/01/55", "1955-01-31"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05"),
        ("2024-01-31T18:30:05.25Z", "2024-01-31 18:30:05.25"),
        ("2024-01-31 23:30:00-05:00", "2024-01-31 23:30"),
        ("18.00.00", "1970-01-01 18:00"),
        ("6:15 pm", "1970-01-01 18:15"),
    ],
)
def test_dates_and_times(read_column, cell, moment):
    table = read_column([cell, ""], name="date")
    assert table.frame["date"].tolist() == [pd.Timestamp(moment), pd.NaT]
    assert table.formats["date"].storage == ("time" if moment.startswith("1970") else "date")


def test_forms_of_date_may_be_mixed(read_column):
    cells = ["2024-01-31", "31/01/2024", "Jan 31, 2024", "31 January 2024"]
    assert read_column(cells).frame["x"].tolist() == [pd.Timestamp("2024-01-31")] * 4


def test_doubtful_date_order(read, read_column):
    with pytest.raises(UserError, match=r"'01/02/2024'.*--date-order dmy or mdy"):
        read_column(["01/02/2024", "03/04/2024"])
    assert read_column(["01/02/2024"], date_order="mdy").frame["x"].dt.month.tolist() == [1]
    assert read("a,b\n01/02/2024,13/02/2024\n").frame["a"].dt.month.tolist() == [2]
    with pytest.raises(UserError, match="not a date"):
        read_column(["13/02/2024", "14/02/2024", "02/15/2024"])


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        *((name, range(60), "identifier") for name in ("PassengerId", "instant", "invoice no", "")),
        *((name, range(1960, 2020), "numeric") for name in ("year", "x", "paid", "number of rooms")),
        ("id", [n + 0.5 for n in range(60)], "numeric"),
        ("Reynolds number", [n**3 for n in range(60)], "numeric"),
        ("store_id", [7, 8, 9] * 20, "categorical"),
        ("ZipCode", [10001, 94105, 60601] * 20, "categorical"),
        ("billing zip", ["10001-1234", "94105", "60601"] * 20, "categorical"),
        ("phone", range(5_550_000, 6_150_000, 10_000), "identifier"),
        ("class", [1, 2, 3] * 20, "numeric"),
        ("code", [f"AB{n}" for n in range(60)], "identifier"),
        ("remark", [f"it broke on day {n % 50}" for n in range(60)], "text"),
        ("city", [f"Town {n % 90}" for n in range(600)], "categorical"),
        ("review", [f"这个产品很好用{chr(0x4E00 + n)}" for n in range(60)], "text"),
        ("comment", [f"it broke on day {n}" if n % 20 == 0 else "" for n in range(400)], "text"),
        ("shop_id", [f"S{n % 200}" for n in range(800)], "categorical"),
        ("site", ["Anvers"] * 60, "constant"),
        ("nothing", [""] * 60, "constant"),
        ("flagged", ["x", ""] * 30, "categorical"),
        ("clock", [f"10:{n:02}" for n in range(60)], "date"),
    ],
)
def test_kind_holds_on_a_shuffled_part(read_column, name, cells, kind):
    table = read_column(cells, name=name)
    name = table.frame.columns[0]
    for values in (table.frame[name], table.frame[name].sample(frac=0.6, random_state=0)):
        assert kind_of(name, values, table.formats[name]) == kind


def test_declared_kind_wins_and_its_column_must_exist(read_column):
    table = read_column(range(60), name="id", kinds={"id": "numeric"})
    assert kind_of("id", table.frame["id"], table.formats["id"]) == "numeric"
    with pytest.raises(UserError, match="Did you mean 'other'"):
        read_column([1], kinds={"othr": "text"})
