"""Files that are easy to misread. Where reading stops, its advice is followed to the letter."""

import argparse
import re
import shlex
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from outside import ROOT

from thetalab.base.codec import decode, encode
from thetalab.base.errors import UserError
from thetalab.cli.table_options import add_table_options, read_options
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.predictor.migrations import columns

FAULTS = ROOT / "tests/faults"


def advice(attempt, flag):
    """The options that an attempt's error gives with this flag, as the command line would take them."""
    with pytest.raises(UserError) as error:
        attempt()
    assert "--pad-rows" not in str(error.value)
    parser = argparse.ArgumentParser()
    add_table_options(parser)
    given = read_options(parser.parse_args(shlex.split(re.search(f"{flag} \\S+", str(error.value))[0])))
    return {key: value for key, value in vars(given).items() if value != getattr(ReadOptions(), key)}


def new_rows(dataset, source, formats=None):
    return read_like(source, formats or dataset.formats, dataset.layout, ReadOptions())


def test_times_are_read_off_the_clock_unless_the_model_was_trained_on_utc(load):
    dataset = load(FAULTS / "timezone_offset_train.csv", "load")
    assert dataset.frame["when"].iloc[0] == pd.Timestamp("2024-02-26 11:00")
    typed = pd.DataFrame({"when": pd.to_datetime(["2024-02-10 12:00"]).tz_localize("Asia/Tokyo")})
    format_1 = dict(vars(dataset.formats["when"]))
    for key in ("local_clock", "flag", "missing_category", "annotated"):
        del format_1[key]
    for source, utc_hours in ((FAULTS / "timezone_offset_new.csv", [3, 12, 12]), (typed, [3])):
        assert set(new_rows(dataset, source).frame["when"].dt.hour) == {12}
        old = new_rows(dataset, source, {"when": columns.column_format(format_1)})
        assert old.frame["when"].dt.hour.tolist() == utc_hours


@pytest.mark.parametrize(
    ("file", "codes", "other"),
    [
        ("long_integer_ids.csv", "store_id", "sales"),
        ("decimal_codes_feature.csv", "diagnosis", "cost"),
        ("decimal_codes_target.csv", "version", "x"),
    ],
)
def test_codes_keep_every_digit_under_any_name(load, file, codes, other):
    frame = pd.read_csv(FAULTS / file, dtype=str).rename(columns={codes: "c"})
    assert load(frame, other).frame["c"].tolist() == frame["c"].tolist()
    dataset = load(frame, "c")
    assert dataset.target.decode(dataset.Y)["c"].tolist() == frame["c"].tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "1.50", "2.0", "2.00", "2.25"] * 9,
        ["012.5", "007.5", "110.0"] * 9,
        ["3.10", "4.5", "2"] * 9,
        [str(1_700_000_000_000_000_000 + n * 10**9) for n in range(30)],
    ],
)
def test_amounts_with_spare_zeros_stay_amounts(read_column, cells):
    assert read_column(cells).frame["x"].tolist() == list(map(float, cells))


@pytest.mark.parametrize("mark", ["None", "NA", "n/a", "-"])
def test_class_named_like_a_missing_value_is_asked_about(labelled, load, saved, mark):
    path = saved((FAULTS / "class_named_None.csv").read_text().replace("None", mark))
    kept = load(path, "severity", **advice(lambda: load(path, "severity"), "--not-missing"))
    assert (set(kept.target.classes), len(kept.Y)) == ({"1", "2", mark}, 300)
    assert len(labelled(path, kept)[1]) == 300
    assert len(load(path, "severity", **advice(lambda: load(path, "severity"), "--missing")).Y) == 225


def test_rare_mark_among_numbered_classes_is_missing_when_evaluating_too(labelled, load, saved):
    path = saved((FAULTS / "class_named_None.csv").read_text().replace("None", "3", 73))
    dataset = load(path, "severity")
    _, Y = labelled(path, dataset)
    assert len(Y) == len(dataset.Y) == 298


def test_truth_values_stand_for_0_and_1_only_in_a_flag(load, saved):
    dataset = load(FAULTS / "flag_01_train.csv", "rent")
    assert new_rows(dataset, FAULTS / "flag_truefalse_new.csv").frame["member"].tolist() == [1, 0]
    with pytest.raises(UserError, match=r"'x' .* 'True'"):
        new_rows(dataset, saved("member,x\n1,True\n"))


def test_category_that_pandas_takes_for_a_missing_value_is_still_known(load, saved):
    path = saved("garage,y\n" + "".join(f"{('None', 'Attached')[n % 2]},{n}.5\n" for n in range(12)))
    dataset = load(path, "y")
    assert new_rows(dataset, pd.read_csv(path)).frame["garage"].tolist() == ["None", "Attached"] * 6


@pytest.mark.parametrize("options", [{}, {"pad_rows": True}, {"skip_footer": 6}])
def test_subtotals_and_footer_are_left_out_and_counted(load, options):
    dataset = load(FAULTS / "health_export_subtotals_footer.txt", "Cases", **options)
    assert (len(dataset.Y), dataset.Y.sum()) == (45, 19_720)
    assert any("16 rows of totals" in note for note in dataset.notes)


def test_subtotals_as_a_spreadsheet_writes_them(read):
    data = ["East,a,1\n", "East,b,2\n", "West,a,4\n", "West,b,9\n"]
    below = [*data[:2], "East Total,,3\n", *data[2:], "West Total,,13\n", "Grand Total,,16\n"]
    above = ["East,Total,3\n", *data[:2], "West,Total,13\n", *data[2:]]
    for rows in (below, above):
        assert read("region,shop,sold\n" + "".join(rows)).frame["sold"].tolist() == [1, 2, 4, 9]
    rates = "region,shop,rate\n" + "".join([*data[:2], "Total,,1.5\n", *data[2:], "Total,,6.5\n"])
    with pytest.raises(UserError, match="2 rows that look like subtotals"):
        read(rates)
    assert len(read(rates, skip_footer=0).frame) == 6


def test_total_and_average_may_be_categories(read):
    assert len(read("cover,fee\n" + "Basic,3\nTotal,8\nPart,4\n" * 9).frame) == 27
    assert len(read("state,year,price\nGood,1990,5\nPoor,2010,7\nGood,2000,6\nAverage,2001,9\n").frame) == 4


@pytest.mark.parametrize(
    "last", ["Average,2001", "Total,6000", "Total,1", "Good,6000", "Note: call back,", "-,-"]
)
def test_no_row_that_could_be_data_is_dropped_when_predicting(load, saved, last):
    dataset = load("state,year,y\n" + "".join(f"{'GP'[n % 2]}ood,{1990 + n},{n}.5\n" for n in range(12)), "y")
    rows = ["Good,1990", "Pood,2010", "Good,2000"]
    for lines in ([*rows, last], [last, *rows]):
        assert len(new_rows(dataset, saved("\n".join(["state,year", *lines]), "new.csv")).frame) == 4


def test_survey_with_two_header_rows(read):
    content = (FAULTS / "survey_two_header_rows.csv").read_text()
    assert advice(lambda: read(content), "--header-rows") == {"header_rows": 2}
    for title in ("", "Travel survey\n"):
        assert read(title + content, header_rows=2).frame["Respondent"].tolist() == list(range(9000, 9050))


@pytest.mark.parametrize("given", [{}, {"header_rows": 2}])
@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4], [2, 4], [4, 5], [4, 6]])
def test_survey_with_three_header_rows(load, columns, given):
    cells = pd.read_csv(FAULTS / "survey_three_header_rows.csv", header=None, dtype=str)
    cells[5] = ["Q4", "Your region", "QID4 region", *["North", "South", "East"] * 20]
    cells[6] = ["Q5", "Why?", "QID5 why", *(f"reason {chr(0x100 + n)}" for n in range(60))]
    content = cells[columns].to_csv(header=False, index=False)
    options = advice(lambda: load(content, "Q3", **given), "--header-rows")
    dataset = load(content, "Q3", **options)
    assert (set(dataset.target.classes), len(dataset.Y)) == ({"Yes", "No"}, 60)


def test_aligned_text_under_a_preamble(read):
    content = (FAULTS / "weather_station_preamble.txt").read_text()
    frame = read(content, **advice(lambda: read(content), "--header-rows")).frame
    assert (frame.columns.tolist(), len(frame)) == (["yyyy", "mm", "tmax", "tmin", "rain"], 48)
    assert frame.iloc[-1].tolist() == [2004, 12, 18.4, 1.1, 42.7]


@pytest.mark.parametrize("footer", ["Sum,x,99\n\nSource: us\n", "Draft\n" * 15, "end,of,file\nSource: us\n"])
def test_advice_on_a_footer_counts_all_of_it(read, footer):
    content = "a,b,c\n" + "".join(f"{n},{n % 3},{n}.5\n" for n in range(20)) + footer
    assert len(read(content, **advice(lambda: read(content), "--skip-footer")).frame) == 20


def test_arff_is_refused_by_name(load):
    with pytest.raises(UserError, match="is ARFF"):
        load(FAULTS / "loans.arff", "class")


def test_tab_separated_messages_with_lone_quotes(read):
    messages = ['"Keep it, he said', "ok, fine, see you", 'a 5" disk"', '"Hi" she said', "it's, like, 'ok'"]
    messages = [*messages * 30, '"the end']
    content = "".join(f"{('ham', 'spam')[n % 2]}\t{text}\n" for n, text in enumerate(messages))
    assert read(content).frame["column_2"].tolist() == messages
    quoted = pd.DataFrame({"n": range(4), "x": ['say "hi"', "two\nlines", "a\ttab", '"']})
    found = read(quoted.to_csv(sep="\t", index=False)).frame["x"]
    assert found.tolist() == ['say "hi"', "two lines", "a tab", '"']


def with_target(values, name="y"):
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(values)), name: values})


@pytest.mark.parametrize(
    ("name", "rows_by_value", "task", "ordered"),
    [
        ("y", dict(enumerate([65, 92, 65, 37, 18, 15, 6, 2])), "regression", False),
        ("y", dict(enumerate([200, 60, 15, 3])), "regression", False),
        ("n_children", {1: 50, 2: 60, 3: 30}, "regression", False),
        ("y", dict.fromkeys(range(10), 30), "multiclass", False),
        ("class", dict(enumerate([200, 60, 15, 3])), "multiclass", False),
        ("y", {1: 70, 2: 76, 3: 17, 5: 13, 6: 9, 7: 29}, "multiclass", False),
        ("y", {3: 10, 4: 53, 5: 681, 6: 638, 7: 199, 8: 18}, "multiclass", True),
        ("y", {1: 60, 2: 20, 3: 30, 4: 70, 5: 200}, "multiclass", True),
        ("stars", dict(enumerate([200, 60, 15, 3])), "multiclass", True),
    ],
)
def test_counts_are_regression_and_ratings_are_ordered_classes(load, name, rows_by_value, task, ordered):
    target = load(
        with_target(np.repeat(list(rows_by_value), list(rows_by_value.values())), name), name
    ).target
    assert (target.task, target.counts, target.ordered) == (task, task == "regression", ordered)
    assert decode(encode(target)) == target


def test_targets_of_format_1(load):
    claims = load(FAULTS / "zero_inflated_claims.csv", "claim").target
    assert not claims.counts
    format_1 = {key: asdict(claims)[key] for key in ("task", "columns", "formats", "levels")}
    assert columns.target(format_1) == claims


@pytest.mark.parametrize(("outlier", "rows"), [(99999, 1), (-9999, 1), (-9999, 40), (999, 2), (123456.7, 1)])
@pytest.mark.parametrize("draw", ["normal", "poisson"])
def test_outlier_target_is_named_with_two_ways_on(load, draw, outlier, rows):
    values = getattr(np.random.default_rng(0), draw)(2, size=300).astype(float)
    values[7 : 7 + rows] = outlier
    frame = with_target(values)
    with pytest.raises(UserError, match=f"'y' holds {outlier} in row 9"):
        load(frame, "y")
    assert len(load(frame, "y", **advice(lambda: load(frame, "y"), "--missing")).Y) == 300 - rows
    assert outlier in load(frame, "y", **advice(lambda: load(frame, "y"), "--kind")).Y


@pytest.mark.parametrize("rows", [40, 1000])
def test_heavy_tails_are_no_outliers(load, rows):
    rng = np.random.default_rng(0)
    for _ in range(5):
        tails = {
            "log_normal": rng.lognormal(0, 3, rows),
            "pareto": rng.pareto(1, rows),
            "cauchy": rng.standard_cauchy(rows),
            "claims": (np.arange(rows) % 12 == 0) * rng.lognormal(7, 2, rows),
        }
        assert len(load(with_target(range(rows)).assign(**tails), *tails, in_memory=True).Y) == rows
