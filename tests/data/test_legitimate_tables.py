"""Legitimate tables, each aimed at a reading rule. None may lose a row, a value or its meaning."""

import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside

from thetalab.base.errors import UserError
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.reading import read_table
from thetalab.resampling import TEST

FAULTS = ROOT / "tests/faults"


def with_noise(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(noise=np.random.default_rng(0).normal(size=len(frame)).round(4))


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        *((yes, no, yes) for yes, no in [("1", "0"), ("1.0", "0.0"), ("+1", "-1"), ("1", "2"), ("Y", "N")]),
        *((yes, no, yes) for yes, no in [("TRUE", "FALSE"), ("t", "f"), ("Yes", "No"), ("yes", "maybe")]),
        *((common, rare, rare) for common, rare in [("good", "bad"), ("T", "C"), ("Y", "X"), ("0", "1")]),
    ],
)
@pytest.mark.parametrize("task", [None, "binary"])
def test_one_true_and_yes_are_positive_and_otherwise_the_rarer_class(load, common, rare, positive, task):
    target = load(with_noise(y=[common, common, rare] * 10), "y", task=task).target
    assert (target.labels, target.positive_in_doubt) == ((positive,), False)


def test_rarity_goes_by_weight_and_near_even_classes_take_no_guess(load):
    path = FAULTS / "downsampled.csv"
    for sure in (load(path, "y", weight="w"), load(path, "y", positive="bad")):
        assert sure.target.labels == ("bad",)
        sure.target.require_positive()
    load(FAULTS / "loans.csv", "defaulted").target.require_positive()
    with pytest.raises(UserError, match="--positive"):
        load(path, "y").target.require_positive()


@pytest.mark.parametrize("task", [None, "multiclass"])
def test_numbered_classes_with_a_letter(load, task):
    dataset = load(with_noise(y=["1", "2", "3", "5"] * 20 + ["U"] * (1 if task else 4)), "y", task=task)
    assert dataset.target.classes == ("1", "2", "3", "5", "U")


def test_word_in_a_numeric_target_is_named(load):
    frame = with_noise(y=["0", "1", "2", "3", "unknown"] * 10)
    with pytest.raises(UserError, match="--missing 'unknown'"):
        load(frame, "y", task="regression")
    assert len(load(frame, "y", task="regression", missing=("unknown",)).Y) == 40


def test_many_numbered_classes_under_a_name_that_says_so(load):
    letters = np.arange(260) % 26
    assert load(with_noise(label=letters), "label").target.task == "multiclass"
    assert load(with_noise(age=letters), "age").target.task == "regression"


def test_dearest_price_is_no_mark_for_a_missing_value(load):
    prices = np.resize([4.99, 9.99, 19.99, 29.99, 49.99], 200)
    prices[::40] = 999.99
    np.testing.assert_array_equal(load(with_noise(price=prices), "price").Y[:, 0], prices)


def test_test_rows_do_not_shape_a_numeric_target(load):
    frame = with_noise(y=np.random.default_rng(0).poisson(9, 200).astype(float))
    before = load(frame, "y")
    frame.loc[before.parts == TEST, "y"] = -3.0
    assert before.target.counts
    assert load(frame, "y").target == before.target


def test_total_knees_are_patients(load, read):
    assert len(load(FAULTS / "knees.csv", "pain_after").Y) == 201
    frame = pd.read_csv(FAULTS / "knees.csv").assign(visits=1)
    frame["side"] = np.where(frame["procedure"] == "Total knee", "", "medial")
    for rows in (frame, frame.sample(frac=1, random_state=0), frame.sort_values("procedure")):
        assert len(read(rows).frame) == 201


def test_bundle_whose_fee_is_the_sum_of_its_parts_is_asked_about(read):
    frame = with_noise(cover=["Fire", "Theft", "Total"] * 20, fee=[30, 45, 75] * 20)
    with pytest.raises(UserError, match=r"20 rows that look like subtotals.*--skip-footer 0"):
        read(frame)
    assert len(read(frame, skip_footer=0).frame) == 60


def test_film_called_total_recall_outlives_the_totals_below_it(read):
    content = "film,genre,gross\nAlien,horror,106\nTotal Recall,action,261\nHeat,crime,187\nTotal,,554\n"
    assert read(content).frame["gross"].tolist() == [106, 261, 187]


@pytest.mark.parametrize("footer", ["Average,5,20\n", "Total,15,60\nMean,5,20\n", "Mean,5,20\nSum,15,60\n"])
def test_row_of_means_is_left_out(read, footer):
    assert len(read("shop,staff,sold\na,2,10\nb,4,15\nc,9,35\n" + footer).frame) == 3


def test_first_run_of_a_factorial_design_is_no_rule(read):
    assert len(read("heat,stir,sets\n-,-,-\n-,+,-\n+,-,+\n+,+,+\n").frame) == 4


@pytest.mark.parametrize("names", [["2020-01", "2020-02"], ["1/22/20", "1/23/20"], ["2020Q1", "2020Q2"]])
def test_dates_may_name_columns(read, names):
    frame = read(f"region,{','.join(names)}\n" + "".join(f"r{n},{n}.5,{7 * n}\n" for n in range(9))).frame
    assert (frame.columns.tolist(), len(frame)) == (["region", *names], 9)


@pytest.mark.parametrize(
    "cells",
    [
        ["AABB", "AaBb", "aabb", "AaBB", "aaBb"] * 4,
        [f"{250 + n}.{n % 7 + 1}" for n in range(40)] * 3 + ["V57", "V58", "E909"],
        ["1", "2", "3", "4", ">4", "never"] * 5,
        ["<10", "10/49", "50-99", "100-500", "10000+"] * 5,
        ["21", "26", "31", "50plus", "below21"] * 5,
        [f"{year} {form}" for year in range(5, 13) for form in "abcd"] * 3,
    ],
)
def test_categories_stay_apart_and_as_written(read_column, cells):
    assert read_column(cells).frame["x"].tolist() == cells


def test_first_moment_without_a_clock_is_no_header(read):
    assert (
        len(read("2024-01-31,1.5\n" + "".join(f"2024-01-31 0{n}:00,{n}\n" for n in range(1, 9))).frame) == 9
    )


def test_north_america_is_not_merged_with_empty_cells(read_column):
    values = read_column(["EU", "NA", "AS", ""] * 3).frame["x"]
    assert ((values == "NA").sum(), values.isna().sum()) == (3, 3)


def test_estimates_in_words_do_not_turn_amounts_into_codes(read_column):
    with pytest.raises(UserError, match="'about 7'"):
        read_column([*range(40), "about 7", "about 9", "ca 12"])


def test_bounded_numbers_keep_their_order(load, read_column):
    dataset = load(FAULTS / "bounded_numbers.csv", "salary")
    written = pd.read_csv(FAULTS / "bounded_numbers.csv")["experience"]
    expected = written.replace({"<1": "0.5", ">20": "20.5"}).astype(float).tolist()
    assert dataset.frame["experience"].tolist() == expected
    alone = read_like(
        pd.DataFrame({"experience": [">20"], "hours": 1}), dataset.formats, dataset.layout, ReadOptions()
    )
    assert alone.frame["experience"].tolist() == [20.5]
    assays = read_column(["<0,01", "0,02", "0,35", "≥9,5"]).frame["x"]
    assert assays.tolist() == pytest.approx([0.005, 0.02, 0.35, 9.5])


def test_flagged_numbers_keep_their_values(read_column):
    table = read_table(FAULTS / "flagged_numbers.tsv", ReadOptions())
    written = pd.read_csv(FAULTS / "flagged_numbers.tsv", sep="\t", dtype=str).iloc[:, 1:]
    expected = written.apply(lambda cells: pd.to_numeric(cells.str.split().str[0], errors="coerce"))
    np.testing.assert_array_equal(table.frame.iloc[:, 1:], expected)
    provisional = read_column(["1.5 p", "2.5 p", "3.5 ep", "4.5", ": c", "5.5[2]"]).frame["x"]
    np.testing.assert_array_equal(provisional, [1.5, 2.5, 3.5, 4.5, np.nan, 5.5])


@pytest.mark.parametrize("cell", ["2.5 bn", "2.5 cr", "2.5 k", "2.50+"])
def test_scale_or_sign_is_not_taken_for_a_flag(read_column, cell):
    with pytest.raises(UserError, match="not a number"):
        read_column([*(n / 4 for n in range(40)), cell])


def test_model_that_learned_bounds_as_missing_still_reads_them_so(load):
    dataset = load(with_noise(x=range(30)), "noise", kinds={"x": "numeric"})
    new = read_like(pd.DataFrame({"x": ["<1", "2*"]}), dataset.formats, dataset.layout, ReadOptions())
    np.testing.assert_array_equal(new.frame["x"], [np.nan, 2])


@pytest.mark.parametrize(
    ("frequency", "spelling"),
    [
        *(("D", each) for each in ("%Y%m%d", "%Y%m%d.0")),
        *(("h", each) for each in ("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S")),
        *(("M", each) for each in ("%Y%m", "%YM%m")),
        *(("Q", each) for each in ("%YQ%q", "%Y-Q%q", "Q%q %Y")),
        ("W", None),
    ],
)
def test_periods_and_compact_dates_under_any_name(read_column, frequency, spelling):
    periods = pd.period_range("1999-11-01", periods=40, freq=frequency)
    assert read_column(periods.strftime(spelling)).frame["x"].tolist() == periods.start_time.tolist()


def test_weeks_begin_on_monday(read_column):
    found = read_column(["2020-W01", "2020W53"]).frame["x"]
    assert found.tolist() == [pd.Timestamp("2019-12-30"), pd.Timestamp("2020-12-28")]


@pytest.mark.parametrize("numbers", [range(20150101, 20150160), range(190001, 190050), [20150101, 20160202]])
def test_numbers_that_only_begin_like_dates_stay_numbers(read_column, numbers):
    assert read_column(numbers).frame["x"].tolist() == list(numbers)


@pytest.mark.parametrize(("file", "far"), [("open_ended", "9999-12-31"), ("one_typo_year", "3021-")])
def test_far_dates_are_kept_and_named(file, far):
    table = read_table(FAULTS / f"{file}.csv", ReadOptions())
    assert str(table.frame["contract_end"].max()).startswith(far)
    assert far in table.notes[0]


@pytest.mark.parametrize("name", ["anneal", "Marketing_Campaign", "coil2000_insurance_policies"])
def test_benchmark_tables_lose_nothing_as_csv(read, name):
    frame = pd.read_parquet(outside(f"tabarena/{name}.parquet"))[:1000]
    assert read(frame).frame.nunique().tolist() == frame.nunique().tolist()
