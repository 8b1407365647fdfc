"""A file gives the same bytes, notes and errors in chunks of any size as when it is read whole."""

import csv
import gzip
import io
import logging
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chunked import cut_into
from finished import finished_model

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.workers import Workers
from thetalab.data.files.writing import csv_text
from thetalab.data.options import ReadOptions
from thetalab.workflows.scoring import Scoring

ROWS = 1000


def orders(random, rows):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 360, rows), "D")
    table = pd.DataFrame(
        {
            "town": random.choice(["Köln", "Bonn", "Aue", "None"], rows),
            "amount": random.uniform(1, 9, rows).round(3),
            "count": random.integers(1, 60, rows).astype(float),
            "day": days,
            "zip": random.choice(["01067", "10115", "04109"], rows),
        }
    )
    effects = (
        table.amount * table["count"] / 30 + (table.town == "Bonn") + days.month / 3 + (table.zip < "02")
    )
    return table.assign(y=effects + random.normal(0, 0.1, rows))


@cache
def model(words="model=boosted_trees model.rounds=15"):
    return finished_model(orders(np.random.default_rng(0), 300), f"{words} data.kinds.count=numeric")


class Said(logging.Handler):
    def __enter__(self):
        self.notes = []
        log.addHandler(self)
        return self.notes

    def __exit__(self, *_):
        log.removeHandler(self)

    def emit(self, record):
        self.notes.append(record.getMessage())


def scoring(path, out, options=None, keep=(), jobs=1, fitted=None):
    return Scoring((fitted or model()).predictor, path, options or ReadOptions(), keep, out, Workers(jobs))


def streamed(path, options=None, keep=(), jobs=1, name="out.csv"):
    with Said() as notes:
        scoring(path, path.with_name(name), options, keep, jobs).predict(0.9)
    return path.with_name(name).read_bytes(), notes


def whole(path, options=None, keep=()):
    with Said() as notes:
        return csv_text(model().predict(path, interval=0.9, keep=keep, options=options)).encode(), notes


def as_saved(random, folder):
    """A file as people save them, whose telling cells come late. With its options and the typed rows."""
    table = orders(random, ROWS).drop(columns="y")
    late, happens = int(random.integers(300, 900)), lambda: random.random() < 0.5
    # The first rows have no day past the 12th, and no amount that tells decimals from thousands.
    table.loc[:late, "day"] = table.day[: late + 1].map(lambda day: day.replace(day=1 + day.day % 12))
    table.loc[late:, "amount"] = table.amount[late:].round(1)
    table.loc[random.integers(0, ROWS, 5), "amount"] = 500.5
    table.loc[:late, "amount"] = table.amount[: late + 1].clip(upper=9)
    table.loc[random.integers(0, ROWS, 20), "town"] = [f"New {at % 8}" for at in range(20)]
    if happens():
        table.loc[: late // 2 * happens() + late // 2, random.choice(["amount", "day", "zip"])] = None
    table.loc[random.integers(0, ROWS, 12), "count"] = np.nan

    separator, mark = [(",", "."), (";", ","), ("\t", "."), ("|", ","), (",", ",")][random.integers(5)]
    amounts = [f"{each:.{3 if at < late else 1}f}".replace(".", mark) for at, each in enumerate(table.amount)]
    remarks = ["plain", " spaced", "007", "=1+1", ""] + ['two\nlines, "quoted"', "a\n\n# b"] * happens()
    cells = table.assign(
        amount=[text.replace("nan", "") for text in amounts],
        count=[f"lost {at}" if np.isnan(each) else f"{each:.0f}" for at, each in enumerate(table["count"])],
        day=table.day.dt.strftime(str(random.choice(["%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d"]))),
        remark=random.choice(remarks, ROWS),
    ).fillna("")
    rows = cells.to_numpy().tolist()
    for row in [[], ["# checked"], list(cells)] * int(random.integers(3)):
        rows.insert(random.integers(1, len(rows)), row)
    above = [["Orders"], []] * happens()
    below = [[], ["Source: the shop's books"]] if happens() else [[""] * 6] * 450 * happens()
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if happens() and not above else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([*above, list(cells), *rows, *below])
    encoding = str(random.choice(["utf-8", "utf-16", "cp1252"]))
    data, path = text.getvalue().encode(encoding), folder / "new.csv"
    if happens():
        path.write_bytes(gzip.compress(data) if happens() else data)
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("new.csv", data)
    return path, ReadOptions(encoding=encoding), table


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_bytes_and_notes_are_those_of_the_whole_file(tmp_path, seed):
    random = np.random.default_rng(seed)
    path, options, table = as_saved(random, tmp_path)
    keep = ["remark", "zip"]
    expected, notes = whole(path, options, keep)
    truth = model().predict(table).prediction
    assert pd.read_csv(io.BytesIO(expected)).prediction.tolist() == pytest.approx(truth.tolist())
    found = []
    for rows, jobs, long_from in ((64, 1, 250), (256, 3, 250), (512, 2, 5000)):
        with cut_into(rows, int(random.integers(500, 9000)), long_from):
            found.append(streamed(path, options, keep, jobs))
    assert found[0] == found[1] == found[2]
    assert (found[0][0], sorted(found[0][1])) == (expected, sorted(notes))


def lines_of(rows=ROWS):
    return orders(np.random.default_rng(1), rows).drop(columns="y").to_csv(index=False).splitlines()


def written(folder, lines):
    (folder / "new.csv").write_bytes("\n".join(lines).encode(errors="surrogateescape"))
    return folder / "new.csv"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("Aue,1.5x,3,2024-01-01,10115", r"Column 'amount' in row 701 of new.csv holds '1.5x'"),
        ('Aue,"1,5",3,2024-01-01,10115', r"Column 'amount' in row 701 of new.csv holds '1,5'"),
        ("Aue,1.5,3,2024-02-31,10115", r"row 701 of new.csv holds '2024-02-31'.* below it were not checked"),
        ("Aue,1.5,3,2024-01-01,10115,9", r"Found 6 cells in row 701 of new.csv"),
        ("Aue,1.5,3", r"Found 3 cells in row 701 of new.csv"),
        ('"Aue,1.5,3,2024-01-01,10115', r"Line 701 of new.csv opens a quote"),
        ("K\udcf6ln,1.5,3,2024-01-01,10115", r"not utf-8 text in line 701"),
    ],
)
def test_a_late_fault_is_named_by_its_row_and_nothing_is_written(tmp_path, capfdbinary, line, said):
    lines = lines_of()
    lines[700] = lines[705] = lines[900] = line
    lines[705] = lines[900] = lines[1] if line.startswith('"') else line
    path, out, errors = written(tmp_path, lines), tmp_path / "out.csv", set()
    out.write_text("earlier")
    for rows, jobs, target in ((128, 1, out), (512, 2, None)):
        with cut_into(rows, 10 * rows), pytest.raises(UserError, match=said) as raised:
            scoring(path, target, jobs=jobs).predict(None)
        errors.add(str(raised.value))
    assert len(errors) == 1
    assert (out.read_text(), capfdbinary.readouterr().out) == ("earlier", b"")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["new.csv", "out.csv"]


@pytest.mark.slow
def test_a_column_that_has_shrunk_is_judged_on_all_its_rows(tmp_path):
    table = orders(np.random.default_rng(1), 1025)
    for small, is_said in ((1024, True), (600, False)):
        table.assign(amount=table.amount / np.where(table.index < small, 1000, 1)).to_csv(
            path := tmp_path / "new.csv"
        )
        with cut_into(512):
            notes = streamed(path)[1]
        assert notes == whole(path)[1]
        assert any("times smaller" in note for note in notes) == is_said


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"skip_footer": 2}, {"header_rows": 0, "skip_rows": 1}])
def test_totals_and_footers_are_found_as_in_a_short_table(tmp_path, options):
    lines, table = lines_of(), orders(np.random.default_rng(1), ROWS)
    lines += [f"Total,{table.amount.sum():.2f},{table['count'].sum()},,", "Note: amounts in euros,,,,"]
    path, options = written(tmp_path, lines), ReadOptions(**options)
    expected, notes = whole(path, options)
    with cut_into(256):
        found, said = streamed(path, options)
    assert (found, sorted(said)) == (expected, sorted(notes))
    assert found.count(b"\n") == 1 + ROWS + 2 * (not options.skip_footer)


def aligned(table):
    return table.to_string(index=False)


def with_remarks(table):
    lines = table[["amount", "count"]].to_csv(sep=" ", index=False).splitlines()
    return "\n".join(f"{line} see note" if at % 90 == 89 else line for at, line in enumerate(lines))


def as_from_r(table):
    return table.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC)


def without_header(table):
    return table.assign(town=table.town.where(table.index > 500)).to_csv(index=False, header=False)


def one_column(table):
    return "# Amounts\n" + table.amount.where(table.index % 7 > 0).to_csv(index=False).replace('""', "")


def ragged(table):
    return table.assign(zip=table.zip.where(table.index % 400 < 399)).to_csv(index=False).replace(",\n", "\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("save", "columns", "options"),
    [
        (aligned, None, {}),
        (with_remarks, ["amount", "count"], {}),
        (as_from_r, None, {}),
        (without_header, None, {"header_rows": 0}),
        (one_column, ["amount"], {}),
        (ragged, None, {"pad_rows": True}),
    ],
)
def test_every_layout_of_text_is_read_in_chunks(tmp_path, save, columns, options):
    table, out = orders(np.random.default_rng(1), ROWS), tmp_path / "out.csv"
    fitted = finished_model(table[[*columns, "y"]][:200]) if columns else model()
    path, options = written(tmp_path, [save(table.drop(columns="y"))]), ReadOptions(**options)
    with Said() as notes:
        expected = fitted.predict(path, options=options)
    with cut_into(256), Said() as said:
        scoring(path, out, options, fitted=fitted).predict(None)
    assert len(expected) == ROWS
    assert pd.read_csv(out).prediction.tolist() == pytest.approx(expected.prediction.tolist(), rel=1e-12)
    assert sorted(said) == sorted(notes)


@pytest.mark.slow
def test_parquet_keeps_its_types_whatever_the_first_chunk_holds(tmp_path):
    table = orders(np.random.default_rng(1), ROWS).drop(columns="y")
    late = table.index >= 600
    table = table.assign(
        id=pd.Series(table.index + 2**60, dtype="Int64").where(late),
        seen=table.day.dt.tz_localize("UTC").where(late),
        kind=pd.Categorical(table.town.where(late)),
        amount=[
            f"{each:.{1 if is_late else 3}f}".replace(".", ",")
            for each, is_late in zip(table.amount, late, strict=True)
        ],
    )
    pq.write_table(pa.table(table), path := tmp_path / "new.parquet", row_group_size=170)
    keep, files = ["id", "seen", "kind", "zip"], set()
    for rows, jobs, long_from in ((128, 1, 250), (512, 2, 250), (2048, 1, 5000)):
        with cut_into(rows, long_from=long_from):
            files.add(streamed(path, keep=keep, jobs=jobs, name="out.parquet")[0])
    assert len(files) == 1
    found = pq.read_table(tmp_path / "out.parquet")
    assert found.select(["id", "seen"]).equals(pq.read_table(path, columns=["id", "seen"]))
    assert found["kind"].to_pylist() == pa.array(table.kind).to_pylist()
    assert found["prediction"].to_pylist() == model().predict(path).prediction.tolist()
    with cut_into(256):
        assert streamed(path, keep=keep)[0] == whole(path, keep=keep)[0]


def test_text_is_kept_as_written_in_parquet_and_gzip(tmp_path):
    path = written(
        tmp_path, ["id," + lines_of(1)[0], *(f"{id},{lines_of(1)[1]}" for id in ("007", "", "=1"))]
    )
    streamed(path, keep=["id"], name="out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["id"].to_pylist() == ["007", None, "=1"]
    assert gzip.decompress(streamed(path, name="out.csv.gz")[0]) == whole(path)[0]
    for ending in (".xlsx", ".tsv", ".zst", ".parquet.gz"):
        with pytest.raises(UserError, match=f"does not write {ending} files"):
            streamed(path, name=f"out{ending}")
    with pytest.raises(UserError, match="two columns named 'low'"):
        streamed(written(tmp_path, [f"{line},low" for line in lines_of(2)]), keep=["low"], name="out.parquet")


def test_a_header_alone_gives_a_header(tmp_path):
    assert streamed(written(tmp_path, lines_of(0)))[0] == b"prediction,low,high\n"
    with cut_into(256):
        found, _ = streamed(written(tmp_path, lines_of(300)), ReadOptions(skip_footer=300))
    assert found == b"prediction,low,high\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", ["model=boosted_trees model.rounds=15", "model=linear", "model=kernel_ridge"]
)
def test_reasons_in_chunks_are_those_of_the_whole(tmp_path, words):
    path, fitted, files = written(tmp_path, lines_of(300)), model(words), []
    for rows, jobs in ((64, 1), (64, 2), (128, 2)):
        with cut_into(rows):
            scoring(path, tmp_path / "out.parquet", jobs=jobs, fitted=fitted).explain(2, "standard")
        files.append((tmp_path / "out.parquet").read_bytes())
    assert files[0] == files[1]
    for each in files[1:]:
        found, expected = pd.read_parquet(io.BytesIO(each)), fitted.explain(path, top=2)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-4, atol=1e-5)
