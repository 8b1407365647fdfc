import argparse
import json
import logging
import sys

import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from driving import call, runs_in
from nbclient import NotebookClient
from trials import parts_table, saved

import thetalab
from thetalab.base.errors import UserError
from thetalab.cli import predict

QUICK = {"models": ["logistic"], "track": False, "jobs": 1}


@pytest.fixture(scope="module")
def model():
    return thetalab.fit(parts_table("binary"), "sold", **QUICK)


@pytest.mark.slow
def test_it_returns_what_load_does(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded, rows = thetalab.load(tmp_path / "model.npz"), parts_table("binary", seed=1)
    assert type(loaded) is type(model)
    assert loaded.scores == model.scores
    assert loaded.scores["test"]["score"] > 0.8
    assert loaded.leaderboard.val_log_loss.is_monotonic_increasing
    assert loaded.predict_proba(rows).columns.tolist() == ["no", "yes"]
    pd.testing.assert_frame_equal(loaded.predict(rows), model.predict(rows))
    assert len(repr(loaded).splitlines()) < 8


@pytest.mark.slow
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, saved])
def test_polars_arrow_and_a_path_give_the_same_model(model, convert, tmp_path):
    def converted(table):
        return saved(table, tmp_path) if convert is saved else convert(table)

    other, rows = (
        thetalab.fit(converted(parts_table("binary")), "sold", **QUICK),
        parts_table("binary", seed=1),
    )
    pd.testing.assert_frame_equal(other.predict(converted(rows)), model.predict(rows))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"modles": ["linear"]}, "Did you mean 'models'"),
        ({"cost_fp": 20}, "Give both"),
        ({"choose": "worst"}, "best, single, simplest"),
        ({"models": "jungle"}, "no model=jungle"),
    ],
)
def test_a_mistaken_keyword_is_named(keywords, message):
    with pytest.raises(UserError, match=message):
        thetalab.fit(parts_table("binary"), "sold", **QUICK | keywords)


@pytest.mark.slow
def test_it_logs_and_leaves_its_host_as_it_was(tmp_path):
    saved(parts_table("binary"), tmp_path)
    (tmp_path / "script.py").write_text(
        "import logging, os, pandas, sys, thetalab\n"
        "def state():\n"
        "    loggers = [logging.root, logging.getLogger('thetalab')]\n"
        "    return dict(os.environ), os.getcwd(), [(each.level, each.handlers[:]) for each in loggers]\n"
        "before = state()\n"
        "thetalab.fit(pandas.read_csv(sys.argv[1]), 'sold', models=['logistic'], jobs=int(sys.argv[2]))\n"
        "assert state() == before\n"
    )
    call(tmp_path, "python script.py table.csv 2")
    assert sum("test_f1" in run.data.metrics for run in runs_in(tmp_path)) == 1
    assert "models:/table-sold@champion" in call(tmp_path, "thetalab promote").stdout

    saved(parts_table("binary", seed=1), tmp_path, "other.csv")
    call(tmp_path, "python script.py other.csv 1")
    assert "Registered version 1 as models:/table-sold-" in call(tmp_path, "thetalab promote").stdout


@pytest.mark.slow
def test_a_jupyter_kernel_shows_a_summary_in_which_names_stay_text(tmp_path, monkeypatch):
    saved(parts_table("binary").rename(columns={"metal": "<b>metal"}), tmp_path)
    kernel = tmp_path / "jupyter/kernels/ours/kernel.json"
    kernel.parent.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel.write_text(json.dumps({"argv": command, "display_name": "ours", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    cell = "import pandas, thetalab\nthetalab.fit(pandas.read_csv('table.csv'), 'sold', models=['logistic'])"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, kernel_name="ours", resources={"metadata": {"path": tmp_path}}).execute()
    shown = notebook.cells[0].outputs[-1].data["text/html"]
    assert "F1" in shown
    assert "&lt;b&gt;metal" in shown


@pytest.mark.slow
@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_types_come_back_as_they_went_in(convert, tmp_path):
    frame = parts_table("binary").assign(sold=lambda rows: rows["sold"] == "yes")
    thetalab.fit(convert(frame), "sold", **QUICK).save(tmp_path / "model.npz")
    rows = frame[::-1].assign(ref=10**18 + np.arange(len(frame)), seen=pd.Timestamp("2024-01-31", tz="UTC"))
    found = thetalab.load(tmp_path / "model.npz").predict(convert(rows), keep=["ref", "seen"])
    assert found["prediction"].dtype == bool
    assert (found["prediction"].to_numpy() == rows["sold"]).mean() > 0.8
    pd.testing.assert_frame_equal(found[["ref", "seen"]].set_axis(rows.index), rows[["ref", "seen"]])


@pytest.mark.parametrize("split", ["group", "time_column"])
@pytest.mark.slow
def test_columns_may_be_named_by_integers(split):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 6)))
    frame[0], frame[3], frame[4] = np.arange(120) // 4, rng.integers(3, size=120), rng.uniform(1, 2, 120)
    frame[5] = (frame[1] > 0).astype(int)
    keywords = {split: 0, "drop": 2, "kinds": {3: "categorical"}, "weight": np.int64(4), "positive": 0}
    model = thetalab.fit(frame, target=5, **keywords | QUICK)
    layout, formats = model.predictor.layout, model.predictor.formats
    assert (layout.group or layout.time, layout.weight, model.predictor.target.labels) == ("0", "4", ("0",))
    assert (formats.keys() - {"0"}, formats["3"].storage) == ({"1", "3"}, "text")
    found = model.predict(frame, keep=0)
    assert found[0].equals(frame[0])
    assert (found["prediction"] == frame[5]).mean() > 0.9
    assert thetalab.fit(frame[[0, 1]], target=0, **QUICK | {"models": "linear"}).predictor.columns == ["1"]


@pytest.mark.slow
def test_it_says_what_it_left_out_and_which_class_it_chose(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("thetalab"), "propagate", True)
    thetalab.fit(parts_table("binary").assign(plant="Leeds"), "sold", **QUICK)
    warnings = " ".join(each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING)
    assert "plant" in warnings
    assert "'yes' as the positive class" in warnings


@pytest.mark.slow
def test_escape_codes_in_classes_reach_a_file_but_not_standard_output(tmp_path, capsysbinary):
    frame = parts_table("binary").replace({"sold": {"yes": "\x1b[2Jsold"}})
    thetalab.fit(frame, "sold", **QUICK).save(tmp_path / "model.npz")
    parser = argparse.ArgumentParser()
    predict.add_arguments(parser)
    for more in ([], ["-o", tmp_path / "out.csv"]):
        predict.run(parser.parse_args(map(str, [tmp_path / "model.npz", saved(frame, tmp_path), *more])))
    written = (tmp_path / "out.csv").read_bytes()
    assert b"\x1b[2Jsold" in written
    assert capsysbinary.readouterr().out == written.replace(b"\x1b", rb"\x1b")
