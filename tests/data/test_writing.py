import csv
import io

import pandas as pd

from thetalab.data.files.writing import csv_text


def test_formulas_stay_text_and_numbers_stay_numbers():
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-1", "<=50K", "a,b", "x\r=1", None]
    frame = pd.DataFrame({"=label": labels, "value": [-0.1] * 9})
    header, *rows = csv.reader(io.StringIO(csv_text(frame), newline=""))
    assert header == ["'=label", "value"]
    assert [row[0] for row in rows] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-2+3",
        "'+cmd",
        "-1",
        "<=50K",
        "a,b",
        "x\r=1",
        "",
    ]
    assert {row[1] for row in rows} == {"-0.1"}
