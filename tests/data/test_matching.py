"""New rows are read as the training rows were."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from outside import CASES

from thetalab.base.codec import decode, encode
from thetalab.base.errors import UserError
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.data.plain_rows import read_plain_rows

HEADER = "zip;price;day;clock;member;floor;y\n"
ROWS = ["02134;1.234;01/02/2024;18:30;True;1;a\n", "10001;2,5;13/02/2024;07:00;False;2;b\n"]
HEADERLESS = "".join(f"{n % 2},{n}.5,{'ab'[n % 3 == 0]}\n" for n in range(12))
OPTIONS = ReadOptions()


@pytest.fixture
def trained(load):
    return load(HEADER + "".join(ROWS * 6), "y", kinds={"floor": "categorical"}, missing=("-1",))


@pytest.fixture
def like(saved):
    """Read new rows with what a model file would hold of the dataset."""

    def read(dataset, content, keep=(), **options):
        formats, layout = decode(json.loads(json.dumps(encode([dataset.formats, dataset.layout]))))
        assert formats == dataset.formats
        source = saved(content, "new.csv") if isinstance(content, str) else content
        return read_like(source, formats, layout, ReadOptions(**options), keep)

    return read


def rows_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_one_row_alone_reads_as_in_training(trained, like):
    for position, row in enumerate(ROWS):
        assert rows_of(like(trained, HEADER + row).frame) == [rows_of(trained.frame)[position]]
    assert trained.frame["price"].iloc[0] == 1234


def test_frame_of_python_values(trained, like):
    row = {
        "Floor ": 1.0,
        "zip": 2134,
        "price": 1234,
        "day": pd.Timestamp("2024-02-01 00:00+01:00"),
        "clock": datetime.time(18, 30),
        "member": True,
    }
    expected = [rows_of(trained.frame)[0], [None] * 6]
    for frame in (pd.DataFrame([row, {}]), pd.DataFrame([row, dict.fromkeys(row)], dtype=object)):
        assert rows_of(like(trained, frame).frame) == expected
        assert rows_of(like(trained, frame.convert_dtypes()).frame) == expected
    assert rows_of(like(trained, trained.frame).frame) == rows_of(trained.frame)


def test_missing_values_and_no_rows_keep_the_types(trained, like):
    for content, rows in ((HEADER + ";-1;;;;;\n", 1), (HEADER, 0), (trained.frame[:0], 0)):
        frame = like(trained, content).frame
        assert rows_of(frame) == [[None] * 6] * rows
        assert frame.dtypes.astype(str).tolist() == trained.frame.dtypes.astype(str).tolist()


def test_cells_that_contradict_training_are_refused(trained, like):
    with pytest.raises(UserError, match=r"'price' in row 2 of new\.csv holds 'cheap'"):
        like(trained, HEADER + ROWS[1].replace("2,5", "cheap"))
    month_first = HEADER + ROWS[1].replace("13/02", "02/13")
    with pytest.raises(UserError, match="--date-order mdy"):
        like(trained, month_first)
    assert like(trained, month_first, date_order="mdy").frame["day"].dt.day.tolist() == [13]


def test_fractions_are_not_taken_for_percentages(load, like):
    dataset = load("share,y\n" + "".join(f"{n}%,{n}.5\n" for n in range(12)), "y")
    assert rows_of(like(dataset, "share\n0.5%\n12\n0\n").frame) == [[0.5], [12], [0]]
    assert rows_of(like(dataset, pd.DataFrame({"share": [0.5]})).frame) == [[0.5]]
    with pytest.raises(UserError, match=r"'0\.12'.*% sign"):
        like(dataset, "share\n0.12\n")


def test_every_row_alone_reads_as_in_the_batch(load, like):
    header = "price,lap,day,store_id,level,note,y\n"
    rows = [
        '"$1,200.50",45:10,01/02/24,7,1,None,1.5\n',
        '"$1,200",12:30,13/02/24,8,3+,12,2.5\n',
        "($3),1:02:03,,9,2,2024-01-31,3.5\n",
        "$-,,2024-03-01,,NA,Total,4.5\n",
        "NA,0:59,02/02/24,7,1,,5.5\n",
    ]
    dataset = load(header + "".join(rows * 4), "y")
    alone = [rows_of(like(dataset, header + row).frame)[0] for row in rows]
    assert alone == rows_of(like(dataset, header + "".join(rows * 4)).frame)[:5] == rows_of(dataset.frame)[:5]
    assert alone[1] == [1200, 750, pd.Timestamp("2024-02-13"), "8", "3+", "12"]


def test_columns_match_by_name(load, like):
    dataset = load(CASES / "05_column_order_train.csv", "price")
    same, swapped = (
        like(dataset, CASES / f"05_column_order_predict_{way}.csv") for way in ("same", "swapped")
    )
    pd.testing.assert_frame_equal(swapped.frame, same.frame)
    with pytest.raises(UserError, match="lacks the column 'weight'"):
        like(dataset, CASES / "05_column_order_predict_missing.csv")
    assert rows_of(like(dataset, "Title\nn,n,WEIGHT,length\n01/02/03,x,1,2\n").frame) == [[2, 1]]
    with pytest.raises(UserError, match="more than one column named 'weight'"):
        like(dataset, "weight,weight,length\n1,2,3\n")
    with pytest.raises(UserError, match="--header-rows 0"):
        like(dataset, "1.5,2.5\n")


@pytest.mark.parametrize(
    "content",
    [
        "1,7.5,a\n",
        "7.5,a\n",
        "1,7.5,a,\n",
        ",7.5,a,\n",
        "1,,7.5,a\n",
        "column_3,column_2\na,7.5\n",
        pd.DataFrame([[7.5, "a"]]),
        pd.DataFrame({1: [7.5], 2: ["a"]}),
    ],
)
def test_headerless_rows_match_by_position(load, like, content):
    assert rows_of(like(load(HEADERLESS, "column_1"), content).frame)[0] == [7.5, "a"]


@pytest.mark.parametrize(
    ("features", "content", "expected"),
    [
        ("ab", "a,b,note\n1,2,x\n,,x\n", [1, None]),
        ("ab", "a,b\n1,2\n,\n\n3,4\n\n", [1, None, 3]),
        ("ab", "a,b\n1,2\n,\n", [1, None]),
        ("ab", "a,b\n1,2\n,\n,\n,\n", [1]),
        ("a", 'a\n1\n\n3\n""\n\n', [1, None, 3, None]),
    ],
)
def test_which_empty_rows_count(load, like, features, content, expected):
    dataset = load(pd.DataFrame(np.arange(30.0).reshape(10, 3), columns=list("aby"))[[*features, "y"]], "y")
    assert [row[0] for row in rows_of(like(dataset, content).frame)] == expected


def test_empty_row_that_counts_is_named(trained, like):
    assert "every cell empty, first row 3 " in like(trained, HEADER + ROWS[0] + ";;;;;;\n" + ROWS[1]).notes[0]


def test_kept_columns_are_verbatim(trained, like):
    kept = like(trained, "ref;" + HEADER + "NA;" + ROWS[0], keep=["ref", "zip", "price"]).kept
    assert {name: values.tolist() for name, values in kept.items()} == {
        "ref": ["NA"],
        "zip": ["02134"],
        "price": ["1.234"],
    }


def test_labelled_rows(labelled, trained, saved):
    def read(content):
        return labelled(saved(content), trained)

    table, Y = read(HEADER + ROWS[0] + ROWS[0].replace(";a", ";") + ROWS[1])
    assert (table.frame.index.tolist(), Y.tolist()) == ([2, 4], [[0], [1]])
    assert "Left out 1 row " in table.notes[0]
    with pytest.raises(UserError, match="'c' in row 2"):
        read(HEADER + ROWS[0].replace(";a", ";c"))


PLAIN = {"zip": "02134", "price": 2.5, "day": "2024-02-13", "member": True, "floor": 1}


@pytest.mark.parametrize(
    ("changes", "is_plain"),
    [
        ({}, True),
        (dict.fromkeys(PLAIN), True),
        ({"price": -1, "zip": np.nan, "day": pd.Timestamp("2024-02-13 06:30:01.5")}, True),
        ({"price": np.inf, "day": "2024-02-13T06:30"}, True),
        ({"price": np.float32(0.1)}, False),
        ({"price": "2,5"}, False),
        ({"zip": 2134}, False),
        ({"zip": "NA"}, False),
        ({"day": pd.Timestamp("2024-02-13 06:30+09:00")}, False),
    ],
)
def test_short_way_reads_as_the_long_way_does(trained, changes, is_plain):
    rows = pd.DataFrame([PLAIN | changes] * 2)
    assert (
        read_plain_rows(rows, {name: trained.formats[name] for name in PLAIN}, []) is not None
    ) == is_plain
    for names in (PLAIN, ["price"]):
        formats = {name: trained.formats[name] for name in names}
        short, long = (
            read_like(rows, formats, trained.layout, OPTIONS, keep).frame for keep in ([], ["zip"])
        )
        pd.testing.assert_frame_equal(short, long, check_exact=True)
